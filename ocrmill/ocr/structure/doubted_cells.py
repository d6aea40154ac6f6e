"""Finds the cells of a table that hold a doubted word."""

import numpy as np

from ocrmill.ocr import WORD, Block, Page, Word, holds

_WRONG_TEXT = ("readings_differ", "invented_text")  # These doubts of a page give the place of a model's words.


def doubted_cells(block: Block, page: Page) -> set[int]:
    """Gives their indexes. A cell that a person has corrected is not among them."""
    boxes = [doubt.bbox for doubt in page.doubts if doubt.bbox and doubt.code in _WRONG_TEXT]
    words = [word for word in block.words if word.is_unsure or any(holds(box, word.bbox) for box in boxes)]
    if words and any(cell.bbox for cell in block.cells):
        found = _by_place(block, words)
    else:  # A model's cells have no places, and nor has a result without boxes.
        texts = {*block.doubted_words(), *(word.text for word in words)}
        found = _by_text(block, texts)
    return {index for index in found if block.cells[index].read_as is None}


def _by_place(block: Block, words: list[Word]) -> set[int]:
    """Goes by the boxes, and where they overlap on a skewed page, by the text too."""
    left, top, right, bottom = np.array([cell.bbox or (0, 0, -1, -1) for cell in block.cells], float).T
    found: set[int] = set()
    unplaced = set()
    for word in words:
        x0, y0, x1, y1 = word.bbox or (-1, -1, -1, -1)
        x, y = (x0 + x1) / 2, (y0 + y1) / 2
        around = np.flatnonzero((left <= x) & (x <= right) & (top <= y) & (y <= bottom)).tolist()
        found.update([index for index in around if word.text in block.cells[index].text] or around)
        if not around:
            unplaced.add(word.text)
    return found | _by_text(block, unplaced)


def _by_text(block: Block, texts: set[str]) -> set[int]:
    """Gives every cell that has one of these words. A word that stands nowhere alone is looked for within others."""
    if not texts:
        return set()
    own = [set(WORD.findall(cell.text)) for cell in block.cells]
    parts = texts.difference(*own)
    return {
        index
        for index, cell in enumerate(block.cells)
        if own[index] & texts or any(part in cell.text for part in parts)
    }
