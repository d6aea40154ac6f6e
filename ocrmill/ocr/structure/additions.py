"""Puts text that was not read into a page, at its place: in a cell, within a line, as a line or as a block."""

import math
from dataclasses import dataclass

import numpy as np

from ocrmill.ocr import Block, Box, Cell, Line, OcrmillError, Page, Word, holds
from ocrmill.ocr.image import Points, corners, enclosing, part_of, set_outline, turned
from ocrmill.ocr.structure.corrections import Correction, apply_correction, lines_in
from ocrmill.ocr.structure.flow import place_among

_LETTER_SHAPE = 0.45  # This is a letter's mean width over the height of its line.
_LINES_ON_A_PAGE = 45
_MARGIN = 0.08
_REACH = 2  # A word joins a line that ends within so many heights of it.


@dataclass(frozen=True)
class Addition:
    """Names a place: a table's `row` and `column`, under a block's `line`, a `bbox`, or else the page's end."""

    text: str
    block: int | None = None
    line: int | None = None
    row: int | None = None
    column: int | None = None
    bbox: Box | None = None


def apply_addition(page: Page, addition: Addition) -> Page:
    page, text = page.model_copy(deep=True), addition.text.strip()
    if not text:
        raise OcrmillError("bad_field", "text: give the text that is to be added.")
    if addition.block is None:
        return _at_place(page, addition.bbox, text)
    block = page.blocks[addition.block] if addition.block < len(page.blocks) else None
    if block and block.cells and addition.row is not None and addition.column is not None:
        index = _cell_at(page, block, addition.row, addition.column)
        return with_correction(page, Correction(addition.block, None, index, "", text))
    if block and not block.cells and addition.line is not None and addition.line < len(block.lines):
        quad = _under(block.lines[addition.line], text, page)
        return _with_line(page, addition.block, addition.line + 1, quad, text)
    raise OcrmillError("bad_field", "block: the page has no such place. Name a `line`, or a `row` and a `column`.")


def with_correction(page: Page, correction: Correction) -> Page:
    """Corrects a page, where the text may be the first of an empty cell, or the last of what a person had added."""
    page = page.model_copy(deep=True)
    if correction.cell is not None and correction.block < len(page.blocks):
        block = page.blocks[correction.block]
        for cell in block.cells[correction.cell :][:1]:
            if cell.bbox and correction.text.strip() and block.lines and not lines_in(block, cell):
                _insert_line(page, block, _quad_of(cell.bbox, page))  # Without one, the text would have no place.
    page, before = apply_correction(page, correction), page
    block = page.blocks[correction.block]
    for line, earlier in zip(block.lines, before.blocks[correction.block].lines, strict=False):
        _track_doubted_words(line, earlier)
    block.lines = [line for line in block.lines if line.text or line.read_as is not None]
    if not (block.text or block.is_corrected or block.lines or block.cells or block.label == "figure"):
        del page.blocks[correction.block]
    return page


def _track_doubted_words(line: Line, earlier: Line) -> None:
    """Keeps those that a correction has replaced, and restores those that it has put back."""
    for old in list(line.replaced_words):
        for index, word in enumerate(line.words):
            if word.confidence is None and word.text == old.text and holds(old.bbox, word.bbox):
                line.words[index] = old
                line.replaced_words.remove(old)
                break
    gone = [word for word in earlier.words if word.has_low_confidence and word not in line.words]
    line.replaced_words = [*line.replaced_words, *(word.model_copy(update={"accepted": False}) for word in gone)]


def upright_box(box: Box, page: Page) -> Box:
    """Turns a box about the origin, as the page would be turned to read it."""
    left, top, right, bottom = box
    by_turn = {90: (top, -right, bottom, -left), 180: (-right, -bottom, -left, -top), 270: (-bottom, left, -top, right)}
    return by_turn.get(page.rotation, box)


def place_among_blocks(page: Page, box: Box) -> int:
    return place_among([block.bbox and upright_box(block.bbox, page) for block in page.blocks], upright_box(box, page))


def _at_place(page: Page, box: Box | None, text: str) -> Page:
    if box is None:
        return _with_block(page, len(page.blocks), _room_at_the_end(page, text), text)
    if not (0 <= box[0] < box[2] <= page.width + 1 and 0 <= box[1] < box[3] <= page.height + 1):
        raise OcrmillError("bad_field", f"bbox: give left,top,right,bottom within {page.width} x {page.height}.")
    is_one_line = "\n" not in text
    for index, block in enumerate(page.blocks):
        if block.cells and holds(block.bbox, box) and all(cell.bbox for cell in block.cells):
            return _into_table(page, index, box, text)
        for number, line in enumerate(block.lines if is_one_line and not block.cells else ()):
            if line.words and _is_on(line, box, page):
                return _into_line(page, index, number, box, text)
    for index, block in enumerate(page.blocks):
        if is_one_line and block.lines and not block.cells and holds(block.bbox, box):
            return _with_line(page, index, _place_among_lines(page, block, box), _quad_of(box, page), text)
    return _with_block(page, place_among_blocks(page, box), _quad_of(box, page), text)


def _with_block(page: Page, index: int, quad: Points | None, text: str) -> Page:
    rows = [row for row in text.splitlines() if row.strip()]
    page.blocks.insert(index, block := Block(text=""))
    if quad is not None:
        set_outline(block, quad)
    for number, row in enumerate(rows):
        own = None
        if quad is not None:
            down = (quad[3] - quad[0]) / len(rows)
            strip = np.array([quad[0], quad[1], quad[1] + down, quad[0] + down]) + number * down
            own = part_of(strip, 0, len(row) / max(map(len, rows)))
        page = _with_line(page, index, number, own, row)
    page.set_blocks(page.blocks)
    return page


def _with_line(page: Page, index: int, number: int, quad: Points | None, text: str) -> Page:
    page.blocks[index].lines.insert(number, line := Line(text=""))
    if quad is not None:
        set_outline(line, quad)
        _widen(page.blocks[index], line)
    return apply_correction(page, Correction(index, number, None, "", text))


def _into_line(page: Page, index: int, number: int, box: Box, text: str) -> Page:
    line, middle = page.blocks[index].lines[number], sum(upright_box(box, page)[::2])
    is_backwards = page.blocks[index].direction == "rtl"
    before = [
        end
        for word, (_, end) in zip(line.words, line.word_spans(), strict=True)
        if word.bbox and (sum(upright_box(word.bbox, page)[::2]) < middle) != is_backwards
    ]
    at, old = max(before, default=0), {word.bbox for word in line.words}
    page = apply_correction(
        page, Correction(index, number, None, line.text, f"{line.text[:at]} {text} {line.text[at:]}")
    )
    line = page.blocks[index].lines[number]
    new = [word for word in line.words if word.bbox not in old]
    for position, word in enumerate(reversed(new) if is_backwards else new):
        set_outline(word, part_of(_quad_of(box, page), position / len(new), (position + 1) / len(new)))
        _widen(line, word)
    _widen(page.blocks[index], line)
    return page


def _into_table(page: Page, index: int, box: Box, text: str) -> Page:
    block, (left, top, right, bottom) = page.blocks[index], upright_box(box, page)
    boxes = [(cell, upright_box(cell.bbox, page)) for cell in block.cells if cell.bbox]
    row = min(boxes, key=lambda each: (each[0].row_span, abs(each[1][1] + each[1][3] - top - bottom)))[0].row
    column = min(boxes, key=lambda each: (each[0].column_span, abs(each[1][0] + each[1][2] - left - right)))[0].column
    cell = block.cells[number := _cell_at(page, block, row, column)]
    # A sign that was missed stands before the cell's text.
    starts = [upright_box(line.bbox, page)[0] for line in lines_in(block, cell) if line.bbox]
    pieces = (text, cell.text) if starts and (left + right) / 2 < min(starts) else (cell.text, text)
    return with_correction(page, Correction(index, None, number, cell.text, " ".join(pieces)))


def _cell_at(page: Page, block: Block, row: int, column: int) -> int:
    """Gives the index of the cell there. A table lists no empty cells, so it may have to be made."""
    for index, cell in enumerate(block.cells):
        if 0 <= row - cell.row < cell.row_span and 0 <= column - cell.column < cell.column_span:
            return index
    row_count = max(cell.row + cell.row_span for cell in block.cells)
    if row >= row_count or column >= max(cell.column + cell.column_span for cell in block.cells):
        raise OcrmillError("bad_field", "row: the table has no such row or column.")
    beside = [each for each in block.cells if each.row == row]
    new = Cell(text="", row=row, column=column, header=bool(beside) and all(each.header for each in beside))
    of_row = _around([each.bbox for each in beside if each.row_span == 1]) or block.bbox
    of_column = _around([each.bbox for each in block.cells if (each.column, each.column_span) == (column, 1)])
    if of_row and any(each.bbox for each in block.cells):
        across, down = (of_row, of_column or of_row) if page.rotation % 180 else (of_column or of_row, of_row)
        new.bbox = across[0], down[1], across[2], down[3]
    block.cells.insert(index := sum((each.row, each.column) < (row, column) for each in block.cells), new)
    return index


def _insert_line(page: Page, block: Block, quad: Points) -> None:
    set_outline(line := Line(text=""), quad)
    assert line.bbox
    block.lines.insert(_place_among_lines(page, block, line.bbox), line)


def _place_among_lines(page: Page, block: Block, box: Box) -> int:
    left, top, _, bottom = upright_box(box, page)
    others = [upright_box(line.bbox, page) for line in block.lines if line.bbox]
    middles = [((other[1] + other[3]) / 2, other[0]) for other in others]
    return sum(middle < top or (middle <= bottom and start < left) for middle, start in middles)


def _is_on(line: Line, box: Box, page: Page) -> bool:
    if not line.bbox:
        return False
    (left, top, right, bottom), own = upright_box(line.bbox, page), upright_box(box, page)
    reach = _REACH * (bottom - top)
    return top <= (own[1] + own[3]) / 2 <= bottom and own[0] < right + reach and own[2] > left - reach


def _under(line: Line, text: str, page: Page) -> Points | None:
    if not line.polygon or len(line.polygon) != 4:
        return None
    quad = np.array(line.polygon, np.float32)
    length, height = (max(1, math.dist(quad[0], corner)) for corner in (quad[1], quad[3]))
    quad = part_of(quad + quad[3] - quad[0], 0, _LETTER_SHAPE * height * len(text) / length)
    return np.array(np.clip(quad, 0, (page.width, page.height)), np.float32)


def _room_at_the_end(page: Page, text: str) -> Points | None:
    """Gives room for the text under all that was read, in type of an ordinary size."""
    if page.blocks and not all(block.bbox for block in page.blocks):
        return None
    whole, rows = (0, 0, page.width, page.height), text.splitlines()
    left, top, right, bottom = upright_box(whole, page)
    width, height = right - left, bottom - top
    line = height / max(_LINES_ON_A_PAGE, len(rows) / (1 - 2 * _MARGIN))
    start = max([top + _MARGIN * height, *(upright_box(block.bbox or whole, page)[3] for block in page.blocks)])
    start = min(start, bottom - line * len(rows))
    length = min(1 - 2 * _MARGIN, _LETTER_SHAPE * line * max(map(len, rows)) / width) * width
    x = left + _MARGIN * width
    box = round(x), round(start), round(x + length) + 1, round(start + line * len(rows))
    return _quad_of(upright_box(box, page.model_copy(update={"rotation": -page.rotation % 360})), page)


def _quad_of(box: Box, page: Page) -> Points:
    """Gives the corners from the text's own top left."""
    return turned(corners(box), page.rotation // 90)


def _around(boxes: list[Box | None]) -> Box | None:
    known = [box for box in boxes if box]
    return enclosing(known) if known else None


def _widen(outer: Word, inner: Word) -> None:
    if outer.bbox:
        outer.bbox = _around([outer.bbox, inner.bbox])
