"""Puts the embedded engine's words into a model's grid. A model sees a table's shape well, and misreads its digits."""

from bisect import bisect_right
from collections import defaultdict
from itertools import accumulate, groupby

import numpy as np

from ocrmill.ocr import Block, Cell, Line, Page, Word, is_cjk, mean_confidence, table_text
from ocrmill.ocr.image import Frame, enclosing, set_outline
from ocrmill.ocr.verify.two_readings import TOKEN, TwoReadings


def regrid(old: Block, new: Block, page: Page) -> bool:
    """Gives `old` the cells of `new`, and tells whether it could: each word needs a cell, and each cell its words."""
    cell_of = _cells_of_words(old, new, page)
    if any(id(word) not in cell_of and TOKEN.search(word.text) for word in old.words):
        return False
    lines: list[list[Line]] = [[] for _ in new.cells]
    for line in old.lines:
        known = [cell_of[id(word)] for word in line.words if id(word) in cell_of]
        signs = (index for index, cell in enumerate(new.cells) if cell.text == line.text and not lines[index])
        if (index := next(iter(known or signs), None)) is None:
            return False
        for word in line.words:  # A sign has no partner, and goes with the word before it.
            index = cell_of.setdefault(id(word), index)
        for index, words in groupby(line.words, lambda word: cell_of[id(word)]):
            lines[index].append(_part_of_line(line, list(words)))
    if any(TOKEN.search(cell.text) and not own for cell, own in zip(new.cells, lines, strict=True)):
        return False
    cells = [_cell_with(cell, own, old) for cell, own in zip(new.cells, lines, strict=True)]
    if not _are_in_line(cells, is_turned=bool(page.rotation % 180)):
        return False
    old.cells, old.text, old.lines = cells, table_text(cells), [line for own in lines for line in own]
    return True


def _cells_of_words(old: Block, new: Block, page: Page) -> dict[int, int]:
    """Gives the index of the model's cell for each word that both read, by the word's id."""
    flat = new.model_copy(update={"text": "\t".join(cell.text for cell in new.cells)})
    starts, size = list(accumulate(len(cell.text) + 1 for cell in new.cells)), (page.width, page.height)
    tokens = TwoReadings([flat], page.model_copy(update={"blocks": [old]}), Frame(size, size)).ocr_tokens
    return {id(one.word): bisect_right(starts, one.partners[0].span[0]) for one in reversed(tokens) if one.partners}


def _part_of_line(line: Line, words: list[Word]) -> Line:
    if len(words) == len(line.words):
        return line
    text = ("" if is_cjk(line.text) else " ").join(word.text for word in words)
    part = Line(text=text, words=words, confidence=mean_confidence(words))
    first, last = np.array(words[0].polygon), np.array(words[-1].polygon)
    set_outline(part, np.array([first[0], last[1], last[2], first[3]]))
    return part


def _cell_with(cell: Cell, lines: list[Line], old: Block) -> Cell:
    boxes = [line.bbox for line in lines if line.bbox]
    is_header = cell.row == 0 and any(one.header for one in old.cells)
    text = " ".join(line.text for line in lines)
    return cell.model_copy(update={"text": text, "bbox": enclosing(boxes) if boxes else None, "header": is_header})


def _are_in_line(cells: list[Cell], is_turned: bool) -> bool:
    """Tells whether each cell lies level with the tallest of its row, and under the widest of its column."""
    groups: dict[tuple[str, int], list[tuple[int, ...]]] = defaultdict(list)
    for cell in cells:
        if cell.bbox and cell.row_span == 1:
            groups["row", cell.row].append(cell.bbox[1 - is_turned :: 2])
        if cell.bbox and cell.column_span == 1:
            groups["column", cell.column].append(cell.bbox[is_turned::2])
    for spans in groups.values():
        low, high = max(spans, key=lambda span: span[1] - span[0])
        if any(min(end, high) - max(start, low) < (end - start) / 4 for start, end in spans):
            return False
    return True
