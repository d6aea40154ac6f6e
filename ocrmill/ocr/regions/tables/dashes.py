"""Puts back the dashes that stand for no value in a scanned table."""

from collections import defaultdict
from itertools import product

from ocrmill.ocr.image import Rect, enclosing
from ocrmill.ocr.regions.graphics import Graphics
from ocrmill.ocr.regions.tables.table import Table, TableCell
from ocrmill.ocr.text.lines import TextLine, TextWord

_CONFIDENCE = 0.9
# These are in line heights, with the blur around a stroke. A hyphen is shorter than an em dash.
_THICKNESS, _EM_DASH, _LENGTH = 0.33, 0.65, 1.5


def with_dashes(table: Table, graphics: Graphics) -> Table:
    size = table.cells[-1].pieces[0].size
    if table.cells[-1].pieces[0].face.size is not None or table.filled_share == 1:
        return table
    rows: dict[int, list[Rect]] = defaultdict(list)
    columns: dict[int, list[Rect]] = defaultdict(list)
    for cell in table.cells:
        rows[cell.top] += [cell.rect] * (cell.top == cell.bottom and not cell.header)
        columns[cell.first] += [cell.rect] * (cell.first == cell.last)
    heights = {row: enclosing(rects)[1::2] for row, rects in rows.items() if rects}
    widths = {column: enclosing(rects)[::2] for column, rects in columns.items() if rects}
    taken = {place for c in table.cells for place in product(range(c.top, c.bottom + 1), range(c.first, c.last + 1))}
    cells, (left, top, right, bottom) = list(table.cells), table.rect
    for start, upper, end, lower in graphics.spots((left, top, right + size, bottom)):
        if not (lower - upper <= _THICKNESS * size and 1.4 * (lower - upper) < end - start < _LENGTH * size):
            continue
        x, y = (start + end) / 2, (upper + lower) / 2
        row = next((row for row, (a, b) in heights.items() if a + size / 4 < y < b - size / 5), None)
        column = next((column for column, (a, b) in widths.items() if a - size / 2 < x < b + size / 2), None)
        if row is not None and column and (row, column) not in taken:
            dash = "—" if end - start > _EM_DASH * size else "-"
            word = TextWord(dash, (start, y - size / 2, end, y + size / 2), _CONFIDENCE, source="dash in a table")
            cells.append(TableCell([TextLine([word])], row, row, column, column))
            taken.add((row, column))
    return Table(cells, table.is_guess)
