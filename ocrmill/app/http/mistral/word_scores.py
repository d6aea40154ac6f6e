"""Finds a page's words in its Markdown, for Mistral's API gives each word's confidence with its index there."""

import re
from collections.abc import Iterable
from typing import Any

from ocrmill.ocr import Word

# These are tags, and links to figures and tables. The page's own `<` and `[` are escaped.
_NOT_READ = re.compile(r"</?(?:table|tr|td|th)\b[^>]*>|!?\[(?:img|tbl)-\d+\.\w+\]\([\w.-]+\)")
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
_TAKEN = "\0"


def word_scores(words: Iterable[Word], markdown: str) -> list[dict[str, Any]]:
    """Gives each word the first place that is still free, the longest first, since `1` is also a part of `12`.

    A word that Markdown leaves out, such as a bullet, gets no score. Nor does one that has no confidence.
    """
    free, scores = _NOT_READ.sub(lambda markup: _TAKEN * len(markup[0]), markdown), {}
    for word in sorted(words, key=lambda word: -len(word.text)):
        # A word that ends a line may have lost its hyphen to be rejoined.
        if word.text and (match := re.search(_as_written(word.text), free) or _without_hyphen(word.text, free)):
            free = free[: match.start()] + _TAKEN * len(match[0]) + free[match.end() :]
            if word.confidence is not None:
                scores[match.start()] = {"text": match[0], "confidence": word.confidence, "start_index": match.start()}
    return [scores[start] for start in sorted(scores)]


def _without_hyphen(text: str, free: str) -> re.Match[str] | None:
    return re.search(_as_written(text[:-1]), free) if len(text) > 1 and text.endswith("-") else None


def _as_written(text: str) -> str:
    """Makes a pattern of a word, in which any sign may be escaped."""
    return "".join(
        char if char.isalnum() else rf"(?:{_ENTITIES.get(char, '(?!)')}|\\?{re.escape(char)})" for char in text
    )
