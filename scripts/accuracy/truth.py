"""Scores a page's result against the truth of a synthetic page. Each score runs from 0 to 1, and higher is better."""

from collections import Counter
from itertools import pairwise
from statistics import fmean
from typing import Any

from rapidfuzz.distance import Levenshtein

from ocrmill.ocr import Page, Word, cell_grid
from scripts.accuracy.marks import lies_in, place_of, plain, verdicts
from scripts.synthetic.content import UNSEEN
from scripts.synthetic.pages import Truth

_SAME_LABEL = {"title": "heading"}  # One page alone does not tell them apart.


def page_scores(truth: Truth, page: Page) -> dict[str, float]:
    """Leaves formulas out, since the embedded engine gives no LaTeX, and any sign that stands for a gap."""
    formulas = [place_of(region["words"][0], page) for region in truth["regions"] if region["label"] == "formula"]
    gaps = [place_of(word, page) for region in truth["regions"] for word in region["words"] if word["effect"] in UNSEEN]
    true = [
        (region["label"], word)
        for region in truth["regions"]
        for word in region["words"]
        if region["label"] != "formula" and word["effect"] not in UNSEEN
    ]
    found = [
        (block.label, word)
        for block in page.blocks
        for line in block.lines
        for word in line.words
        if not any(lies_in(word.polygon, place) for place in formulas)
        and (any(map(str.isalnum, word.text)) or not any(lies_in(word.polygon, place) for place in gaps))
    ]
    wanted, given = [plain(word["text"]) for _, word in true], [plain(word.text) for _, word in found]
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
    if marked := verdicts(truth, page):
        scores["marked"] = fmean(word.is_right for word in marked)
        scores["marked_or_doubted"] = fmean(word.is_right or word.is_doubted for word in marked)
    return scores


def _f1(wanted: Counter[Any], given: Counter[Any]) -> float:
    return 2 * (wanted & given).total() / (wanted.total() + given.total())


def _labels_in_place(true: list[tuple[str, Truth]], found: list[tuple[str, Word]], page: Page) -> list[tuple[str, str]]:
    """Gives the true and the found label of each true word that was read right, and in its place."""
    by_text: dict[str, list[tuple[str, Word]]] = {}
    for label, word in found:
        by_text.setdefault(plain(word.text), []).append((label, word))
    labels = []
    for label, word in true:
        same = by_text.get(plain(word["text"]), [])
        labels += [(label, other) for other, read in same if lies_in(read.polygon, place_of(word, page))][:1]
    return labels


def _grid(table: Truth) -> list[list[str]]:
    rows, columns = (1 + max(word[axis] for word in table["words"]) for axis in ("row", "column"))
    grid = [[""] * columns for _ in range(rows)]
    for word in table["words"]:
        grid[word["row"]][word["column"]] += f" {word['text']}"
    return grid


def _neighbours(grids: list[list[list[str]]]) -> Counter[tuple[str, str, str]]:
    """Pairs each cell with the next one that has text, to its right and below it."""
    pairs: Counter[tuple[str, str, str]] = Counter()
    for grid in grids:
        for direction, lines in (("right", grid), ("below", zip(*grid, strict=True))):
            for line in lines:
                texts = [plain(" ".join(text.split())) for text in line if text]
                pairs.update((direction, *pair) for pair in pairwise(texts))
    return pairs
