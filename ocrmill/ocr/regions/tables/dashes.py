"""Puts back the dashes that stand for no value in a scanned table."""

from ocrmill.ocr.regions.graphics import Graphics
from ocrmill.ocr.regions.tables.table import Table, TableCell, extents_of
from ocrmill.ocr.text.lines import TextLine, TextWord

_CONFIDENCE = 0.9
# These are in line heights, with the blur around a stroke. A hyphen is shorter than an em dash.
_THICKNESS, _EM_DASH, _LENGTH = 0.33, 0.65, 1.5


def with_dashes(table: Table, graphics: Graphics) -> Table:
    size = table.cells[-1].pieces[0].size
    if table.cells[-1].pieces[0].face.size is not None or table.filled_share == 1:
        return table
    heights, widths = extents_of([cell for cell in table.cells if not cell.header], 1), extents_of(table.cells, 0)
    taken = {place for cell in table.cells for place in cell.places}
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
