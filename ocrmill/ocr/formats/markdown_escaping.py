"""Keeps what was read from passing for Markdown."""

import re
from collections.abc import Callable

_INLINE_MARKUP = re.compile(r"[\\`*\[\]<$|~]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)")
_LINE_MARKUP = re.compile(r"^(?=[#>=+-])|(?<=\d)(?=[.)](?:\s|$))")


def escaped_paragraph(text: str, formulas: list[str]) -> str:
    return escaped_line_start(with_math(text.strip(), formulas, escaped))


def escaped_line_start(markdown: str) -> str:
    first_word, space, rest = markdown.partition(" ")
    if first_word[:-1].isdecimal() or not first_word[:1].isalnum():
        first_word = _LINE_MARKUP.sub(r"\\", first_word, count=1) if first_word[:1] != "$" else first_word
    return first_word + space + rest


def safe_math(latex: str) -> str:
    """Defuses LaTeX, so that a viewer that knows no math finds no tag or link in it either."""
    return latex.replace("<", "\\lt ").replace("](", "] (").replace("]:", "] :").replace("`", "'")


def with_math(
    text: str, formulas: list[str], plain: Callable[[str], str], math: Callable[[str], str] = safe_math
) -> str:
    """`formulas` has the parts of the text that are markup: math, and words that are struck out."""
    if not formulas:
        return plain(text)
    pattern = "|".join(map(re.escape, sorted(set(formulas), key=len, reverse=True)))
    return "".join(
        plain(part) if index % 2 == 0 else f"~~{plain(part[2:-2])}~~" if part.startswith("~~") else math(part)
        for index, part in enumerate(re.split(f"({pattern})", text))
    )


def escaped(text: str) -> str:
    return _INLINE_MARKUP.sub(lambda match: {"<": "&lt;", "&": "&amp;"}.get(match[0], "\\" + match[0]), text)
