"""Boxed HTML, as Surya and Chandra write it: a `div` for each region, with `data-label` and `data-bbox`."""

import re
from collections.abc import Iterator

from ocrmill.ocr.families.family import Placed
from ocrmill.ocr.families.grammars.html_blocks import TAG, html_blocks, without_half_a_tag
from ocrmill.ocr.families.grammars.regions import Parsing, label_of

_DIV = re.compile(r"<(/?)div\b[^<>]*>")
_FENCE = re.compile(r"^\s*```[a-z]*\n|\n```\s*$")


def parse_boxed_html(parsing: Parsing) -> list[Placed]:
    text = without_fence(parsing.reply.text)
    text = without_half_a_tag(text) if parsing.is_cut_off else text
    if not (TAG.search(text) or parsing.is_cut_off):
        return []
    placed = []
    for opening, start, end in _regions(text):
        label, rect = label_of(_attribute("data-label", opening)), parsing.rect(_attribute("data-bbox", opening))
        blocks = html_blocks(text[start:end], label, parsing.wants_math, by_paragraph=not opening)
        placed += parsing.placed(blocks, rect, start, end)
    return placed


def without_fence(text: str) -> str:
    """Blanks the fence out, so that places in the text stay the same."""
    return _FENCE.sub(lambda fence: " " * len(fence[0]), text) if _FENCE.match(text) else text


def _regions(text: str) -> Iterator[tuple[str, int, int]]:
    """Yields each region's opening tag and the span of its content. What lies between regions has no tag."""
    opening, start, depth = "", 0, 0
    for div in _DIV.finditer(text):
        # A region that is never closed must not swallow the next ones, least of all into a figure.
        is_new = not div[1] and "data-bbox" in div[0] and (not depth or "data-label" in div[0])
        if is_new or (div[1] and depth == 1):
            yield opening, start, div.start()
            opening, start, depth = div[0] * is_new, div.end(), int(is_new)
        elif depth:
            depth += -1 if div[1] else 1
    yield opening, start, len(text)


def _attribute(name: str, tag: str) -> str:
    found = re.search(rf"""{name}\s*=\s*(?:"([^"]*)|'([^']*)|([^\s>]+))""", tag)
    return "".join(found.groups("")) if found else ""
