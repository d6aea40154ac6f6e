"""Keeps what was read from passing for Markdown."""

import re
from collections.abc import Callable

_INLINE_MARKUP = re.compile(r"[\\`*\[\]<$|~]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)")
_LINE_MARKUP = re.compile(r"^(?=[#>=+-])|(?<=\d)(?=[.)](?:\s|$))")


def escaped_paragraph(text: str, marked: list[str]) -> str:
    return escaped_line_start(escaped_around(text.strip(), marked))


def escaped_line_start(markdown: str) -> str:
    """Escapes a first word that would start a heading, a quotation or a list."""
    first_word, space, rest = markdown.partition(" ")
    may_be_markup = first_word[:-1].isdecimal() or not first_word[:1].isalnum()
    if may_be_markup and not first_word.startswith("$"):
        first_word = _LINE_MARKUP.sub(r"\\", first_word, count=1)
    return first_word + space + rest


def safe_math(latex: str) -> str:
    """Defuses LaTeX, so that a viewer that knows no math finds no tag or link in it either."""
    return latex.replace("<", "\\lt ").replace("](", "] (").replace("]:", "] :").replace("`", "'")


def escaped_around(text: str, marked: list[str], math: Callable[[str], str] = safe_math) -> str:
    """Escapes all but the `marked` parts of the text, which are math, or words that are struck out."""
    if not marked:
        return escaped(text)

    def markup(part: str) -> str:
        return f"~~{escaped(part[2:-2])}~~" if part.startswith("~~") else math(part)

    pattern = "|".join(map(re.escape, sorted(set(marked), key=len, reverse=True)))
    parts = re.split(f"({pattern})", text)
    return "".join(markup(part) if index % 2 else escaped(part) for index, part in enumerate(parts))


def escaped(text: str) -> str:
    return _INLINE_MARKUP.sub(lambda match: {"<": "&lt;", "&": "&amp;"}.get(match[0], "\\" + match[0]), text)
