"""Gives a measured document the form in which the other synthetic pages have their truth."""

from itertools import groupby
from operator import itemgetter
from typing import Any

from ocrmill.ocr import raised
from ocrmill.ocr.image import enclosing, scaled
from scripts.synthetic.content import Box, Content, Region, Typeset, Word
from scripts.synthetic.documents.browser import PIXELS_PER_POINT, Measured

_TOUCHING = 0.12  # In ems. Parts that stand so close are one word.


def content_of(page: Measured) -> tuple[Content, Typeset]:
    assert page.pdf
    regions, boxes = [], {}
    for (_, label), parts in groupby(page.words, itemgetter("region", "label")):
        rows: dict[int, dict[int, list[Word]]] = {}
        for text, box, (row, column, _) in _words(list(parts), is_one=label == "formula"):
            boxes[word := Word(text)] = scaled(box, 1 / PIXELS_PER_POINT)
            rows.setdefault(row, {}).setdefault(column, []).append(word)
        width = 1 + max(column for cells in rows.values() for column in cells)
        regions.append(Region(label, [[cells.get(column, []) for column in range(width)] for cells in rows.values()]))
    return Content(regions), Typeset(page.pdf(), boxes)


def _words(parts: list[dict[str, Any]], is_one: bool) -> list[tuple[str, Box, list[int]]]:
    words: list[tuple[str, Box, list[int]]] = []
    for part in parts:
        text, box = raised(part["text"]) if part["raised"] else part["text"], tuple(part["box"])
        if words and (is_one or abs(box[0] - words[-1][1][2]) < _TOUCHING * part["size"]):
            before, place, _ = words.pop()
            text, box = before + text, enclosing([place, box])
        words.append((text, box, part["cell"] or [0, 0, 1]))
    return words
