"""Scores a page's result against the truth of a synthetic page. Each score runs from 0 to 1, and higher is better."""

from collections import Counter
from itertools import groupby, pairwise
from typing import Any

import cv2
import numpy as np
from rapidfuzz.distance import Levenshtein

from ocrmill.ocr import Page, Word, cell_grid
from scripts.synthetic.pages import Truth

_TYPOGRAPHY = str.maketrans("‘’“”„–−", '\'\'"""--')  # No reader could be blamed for these, but for any other sign.
_SAME_LABEL = {"title": "heading"}  # One page alone does not tell them apart.


def page_scores(truth: Truth, page: Page) -> dict[str, float]:
    """Leaves formulas out, since the embedded engine gives no LaTeX."""
    formulas = [region["words"][0]["polygon"] for region in truth["regions"] if region["label"] == "formula"]
    true = [
        (region["label"], word)
        for region in truth["regions"]
        for word in region["words"]
        if region["label"] != "formula" and word["effect"] != "covered"
    ]
    found = [
        (block.label, word)
        for block in page.blocks
        for line in block.lines
        for word in line.words
        if not any(_lies_in(word, polygon, page) for polygon in formulas)
    ]
    wanted, given = [_plain(word["text"]) for _, word in true], [_plain(word.text) for _, word in found]
    labels = _labels_in_place(true, found, page)
    scores = {
        "words": _f1(Counter(wanted), Counter(given)),
        "order": max(0.0, 1 - Levenshtein.distance(" ".join(wanted), " ".join(given)) / len(" ".join(wanted))),
        "boxes": len(labels) / len(true),
        "labels": sum(_SAME_LABEL.get(one, one) == _SAME_LABEL.get(other, other) for one, other in labels) / len(true),
    }
    tables = [_grid(region) for region in truth["regions"] if region["label"] == "table"]
    if tables:
        read = [cell_grid(block.cells) for block in page.blocks if block.cells]
        scores["cells"] = _f1(_neighbours(tables), _neighbours(read))
    return scores


def _plain(text: str) -> str:
    return text.translate(_TYPOGRAPHY)


def _f1(wanted: Counter[Any], given: Counter[Any]) -> float:
    return 2 * (wanted & given).total() / (wanted.total() + given.total())


def _lies_in(word: Word, polygon: list[list[float]], page: Page) -> bool:
    """Tells whether the middle of a result's word lies in a polygon of the truth."""
    middle = np.mean(word.polygon, axis=0).tolist()
    return cv2.pointPolygonTest(np.float32(np.multiply(polygon, (page.width, page.height))), middle, False) >= 0


def _labels_in_place(true: list[tuple[str, Truth]], found: list[tuple[str, Word]], page: Page) -> list[tuple[str, str]]:
    """Gives the true and the found label of each true word that was read right, and in its place."""
    by_text: dict[str, list[tuple[str, Word]]] = {}
    for label, word in found:
        by_text.setdefault(_plain(word.text), []).append((label, word))
    labels = []
    for label, word in true:
        same = by_text.get(_plain(word["text"]), [])
        labels += [(label, other) for other, read in same if _lies_in(read, word["polygon"], page)][:1]
    return labels


def _grid(table: Truth) -> list[list[str]]:
    return [
        [" ".join(word["text"] for word in cell) for _, cell in groupby(row, lambda word: word["column"])]
        for _, row in groupby(table["words"], lambda word: word["row"])
    ]


def _neighbours(grids: list[list[list[str]]]) -> Counter[tuple[str, str, str]]:
    """Pairs each cell with the next one that has text, to its right and below it."""
    pairs: Counter[tuple[str, str, str]] = Counter()
    for grid in grids:
        for direction, lines in (("right", grid), ("below", zip(*grid, strict=True))):
            for line in lines:
                texts = [_plain(" ".join(text.split())) for text in line if text]
                pairs.update((direction, *pair) for pair in pairwise(texts))
    return pairs
