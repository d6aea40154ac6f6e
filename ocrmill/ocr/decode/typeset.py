"""Sets text that has no pages, a message's or a spreadsheet's, into pages with boxes, as on a typewriter.

Each character takes one place on a grid, so the boxes do not depend on the fonts of a machine.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate, groupby
from pathlib import Path
from typing import Any

from ocrmill.ocr import WORD, Block, Cell, Font, Line, Page, Word, cannot_open, table_text
from ocrmill.ocr.direction import is_right_to_left

DPI, COLUMN_WIDTH, ROW_HEIGHT, TYPE_SIZE = 144, 12, 26, 20  # The last three are in pixels.

_MARGIN = 96
_COLUMNS, _ROWS = 83, 57  # These fill A4. A page grows where a table or a paragraph needs more.
_INDENT, _CELL_COLUMNS, _CELL_GAP = 3, 60, 2
# A larger table goes on over further pages, so that one page's result and its picture stay within a worker's memory.
_MAX_CELLS, _MAX_TABLE_ROWS = 10_000, 2_000


@dataclass
class Grid:
    """Is a table to be set. Its cells come row by row, and may be more than fit in memory."""

    cells: Iterable[Cell]


@dataclass
class _Sheet:
    blocks: list[Block] = field(default_factory=list)
    rows: int = 0
    columns: int = _COLUMNS


def typeset(sections: Iterable[Iterable[Block | Grid]], folder: Path) -> Iterator[int]:
    """Saves each page in the folder, and yields its number. Each section begins a page."""
    folder.mkdir()
    for number, sheet in enumerate((sheet for section in sections for sheet in _sheets(section)), start=1):
        width, height = 2 * _MARGIN + sheet.columns * COLUMN_WIDTH, 2 * _MARGIN + max(_ROWS, sheet.rows) * ROW_HEIGHT
        status: Any = "ok" if sheet.blocks else "blank"
        page = Page(number=number, status=status, engine="text_layer", width=width, height=height, dpi=DPI)
        page.set_blocks(sheet.blocks)
        (folder / f"{number}.json").write_text(page.model_dump_json(), "utf-8")
        yield number


def typeset_page(folder: Path, number: int) -> Page:
    try:
        return Page.model_validate_json((folder / f"{number}.json").read_bytes())
    except OSError as error:
        raise cannot_open(error) from error


def _sheets(section: Iterable[Block | Grid]) -> Iterator[_Sheet]:
    sheet = _Sheet()
    for item in section:
        for block in _table_parts(item) if isinstance(item, Grid) else [item]:
            follows_a_heading = bool(sheet.blocks) and sheet.blocks[-1].font is not None
            rows = 1 + (block.cells[-1].row if block.cells else len(block.text) // _COLUMNS)
            if block.continues or (sheet.blocks and sheet.rows + rows > _ROWS and not follows_a_heading):
                yield sheet
                sheet = _Sheet()
            (_set_table if block.cells else _set_paragraph)(block, sheet)
            block.confidence = 1
            sheet.blocks.append(block)
            sheet.rows += 1
    yield sheet


def _table_parts(grid: Grid) -> Iterator[Block]:
    cells: list[Cell] = []
    first_row = columns = 0
    for number, row in groupby(grid.cells, lambda cell: cell.row):
        if len(cells) >= _MAX_CELLS or (cells and number - first_row >= _MAX_TABLE_ROWS):
            yield _table_part(cells, first_row, columns)
            cells, first_row = [], number
        for cell in row:
            cells.append(cell)
            columns = max(columns, cell.column + cell.column_span)
    if cells:
        yield _table_part(cells, first_row, columns)


def _table_part(cells: list[Cell], first_row: int, columns: int) -> Block:
    last = cells[-1]
    for cell in cells:
        cell.row_span = min(cell.row_span, last.row - cell.row + 1)
    if all(cell.column + cell.column_span < columns for cell in cells):  # It must be as wide as the parts before it.
        cells.append(Cell(text="", row=last.row, column=columns - 1))
    for cell in cells:
        cell.row -= first_row
    struck = list(dict.fromkeys(run for cell in cells for run in re.findall("~~.+?~~", cell.text)))
    return Block(label="table", text=table_text(cells), cells=cells, continues=bool(first_row), struck=struck)


def _set_paragraph(block: Block, sheet: _Sheet) -> None:
    indent = min(_INDENT * (block.level or 1), _COLUMNS // 2) if block.label == "list_item" else 0
    texts = list(_wrapped(block.text, _COLUMNS - indent))
    columns = max(_COLUMNS - indent, *map(_length, texts))
    block.lines = _lines(texts, indent, sheet.rows, columns)
    _place(block, indent, sheet.rows, columns, len(texts))
    if block.label in ("title", "heading"):
        block.font = Font(size=TYPE_SIZE, bold=True)
    sheet.rows, sheet.columns = sheet.rows + len(texts), max(sheet.columns, indent + columns)


def _set_table(block: Block, sheet: _Sheet) -> None:
    texts = [list(_wrapped(cell.text, _CELL_COLUMNS)) for cell in block.cells]
    widths = [1 + _CELL_GAP] * max(cell.column + cell.column_span for cell in block.cells)
    heights = [1] * (block.cells[-1].row + 1)
    for cell, own in sorted(zip(block.cells, texts, strict=True), key=lambda pair: pair[0].column_span):
        last = cell.column + cell.column_span - 1
        needed = max(map(_length, own), default=0) + _CELL_GAP
        widths[last] = max(widths[last], needed - sum(widths[cell.column : last]))
        heights[cell.row] = max(heights[cell.row], len(own))
    lefts, tops = list(accumulate(widths, initial=0)), list(accumulate(heights, initial=sheet.rows))
    for cell, own in zip(block.cells, texts, strict=True):
        left, top = lefts[cell.column], tops[cell.row]
        columns, rows = lefts[cell.column + cell.column_span] - left, tops[cell.row + cell.row_span] - top
        cell.bbox = _box(left, top, columns, rows)
        block.lines += _lines(own, left + _CELL_GAP // 2, top, columns - _CELL_GAP)
    _place(block, 0, sheet.rows, lefts[-1], tops[-1] - sheet.rows)
    sheet.rows, sheet.columns = tops[-1], max(sheet.columns, lefts[-1])


def _wrapped(text: str, columns: int) -> Iterator[str]:
    """Breaks lines between words only. An address that is longer than a line makes the page wider."""
    for row in text.split("\n"):
        start = end = length = 0
        for word in WORD.finditer(row):
            length += _length(row[end : word.end()])
            if length > columns and end > start:
                yield row[start:end]
                start, length = word.start(), _length(word[0])
            end = word.end()
        if end > start:
            yield row[start:end]


def _lines(texts: list[str], left: int, top: int, columns: int) -> list[Line]:
    lines = []
    for row, text in enumerate(texts, start=top):
        runs_left, words, column, end = is_right_to_left(text), [], 0, 0
        for match in WORD.finditer(text):
            column, length = column + match.start() - end, _length(match[0]) or 1
            words.append(word := Word(text=match[0], confidence=1))
            _place(word, left + (columns - column - length if runs_left else column), row, length, 1)
            column, end = column + length, match.end()
        lines.append(line := Line(text=text.strip(), confidence=1, words=words))
        _place(line, left + (columns - column) * runs_left, row, column, 1)
    return lines


def _place(part: Word, column: int, row: int, columns: int, rows: int) -> None:
    part.bbox = left, top, right, bottom = _box(column, row, columns, rows)
    part.polygon = [(left, top), (right, top), (right, bottom), (left, bottom)]


def _box(column: int, row: int, columns: int, rows: int) -> tuple[int, int, int, int]:
    left, top = _MARGIN + column * COLUMN_WIDTH, _MARGIN + row * ROW_HEIGHT
    return left, top, left + columns * COLUMN_WIDTH, top + rows * ROW_HEIGHT


def _length(text: str) -> int:
    """Counts the places that a text takes: two for a wide character, and none for an accent."""
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in text if not unicodedata.combining(char))
