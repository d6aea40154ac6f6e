"""Makes a table of rows whose gaps line up, or decides that they are none."""

import re
from collections import defaultdict

from ocrmill.ocr import LIST_MARKER, is_number
from ocrmill.ocr.image import enclosing
from ocrmill.ocr.layout.lines import Row, is_wordy, joined
from ocrmill.ocr.layout.marks import Rule
from ocrmill.ocr.layout.tables.borders import Columns, find_borders
from ocrmill.ocr.layout.tables.header import header_cells, header_length
from ocrmill.ocr.layout.tables.records import into_records
from ocrmill.ocr.layout.tables.table import Table, TableCell

MIN_ROWS = 3  # Two rows line up by chance.

_MAX_MISFITS = 0.2  # So many pieces may cross a border, or share a cell with their neighbour.
_MIN_FILLED = 0.45  # A grid with more gaps is scattered text, as in a diagram.
_FULL_RULE = 0.85  # A rule across this share of the table parts its rows. A shorter one underlines some cells.
_CONTACT = re.compile(r"@|www\.|https?:|\b(tel|fax|phone|iban|bic)\b", re.I)


def spaced_table(rows: list[Row], rules: list[Rule]) -> Table | None:
    left, top, right, bottom = enclosing([piece.rect for row in rows for piece in row])
    size = rows[0][0].size
    rules = [rule for rule in rules if top - 2 * size < rule.at < bottom + 2 * size]
    floors = _floors(rules, left, right, size)
    columns = Columns(find_borders(rows))
    if not columns.borders:
        return None
    length = header_length(rows, columns, floors)
    body = [[part for piece in row for part in columns.cut(piece)] for row in rows[length:]]
    rows = [[part for piece in row for part in columns.cut(piece)] for row in rows[:length]] + body
    columns = Columns(find_borders(rows))
    cells, misfits, extents = _body_cells(body, columns, floors)
    head = header_cells(rows[:length], columns, extents, rules)
    depth = max((cell.bottom + 1 for cell in head), default=0)
    for cell in cells:
        cell.top = cell.bottom = cell.top + depth
    table = Table(head + cells)
    if table.column_count < 2 or misfits > _MAX_MISFITS * sum(map(len, body)):
        return None
    return table if _is_a_table(table, len(floors)) else None


def _floors(rules: list[Rule], left: float, right: float, size: float) -> list[float]:
    """Gives the heights at which the rules, in one piece or a piece under each column, cross the table."""
    lengths: dict[float, float] = defaultdict(float)
    at = float("-inf")
    for rule in sorted(rules):
        at = at if rule.at - at < size / 4 else rule.at
        lengths[at] += max(0.0, min(rule.end, right) - max(rule.start, left))
    return [at for at, length in lengths.items() if length > _FULL_RULE * (right - left)]


def _body_cells(
    rows: list[Row], columns: Columns, floors: list[float]
) -> tuple[list[TableCell], int, list[tuple[float, float]]]:
    """Also counts the pieces that fit badly, and gives each column's extent."""
    placed, misfits = [], 0
    edges: list[list[float]] = [[] for _ in range(len(columns.borders) + 1)]
    for row in rows:
        by_column: dict[int, Row] = defaultdict(list)
        for piece in row:
            first, last = columns.of(piece)
            misfits += len(row) > 1 and (last > first or first in by_column)
            by_column[first].append(piece)
            edges[first] += [piece.left, piece.right] * (first == last)
        placed.append({column: joined(pieces) for column, pieces in by_column.items()})
    cells: dict[tuple[int, int], TableCell] = {}
    for number, record in enumerate(into_records(placed, floors)):
        for column, piece in (item for index in record for item in placed[index].items()):
            cells.setdefault((number, column), TableCell([], number, number, column, column)).pieces.append(piece)
    for (number, column), cell in cells.items():
        reach = max(columns.of(piece)[1] for piece in cell.pieces) if column else 0
        while cell.last < reach and (number, cell.last + 1) not in cells:
            cell.last += 1
    places = [columns.places[0], *columns.places, columns.places[-1]] if columns.places else [0.0, 0.0]
    extents = [(min(xs), max(xs)) if xs else (places[index], places[index + 1]) for index, xs in enumerate(edges)]
    return list(cells.values()), misfits, extents


def _is_a_table(table: Table, floor_count: int) -> bool:
    """Tells it from a form, from lists or prose side by side, and from a letterhead."""
    columns: dict[int, list[TableCell]] = defaultdict(list)
    for cell in table.cells:
        columns[cell.first] += [cell] * (not cell.header)
    body = [cell for cells in columns.values() for cell in cells]
    is_ruled = floor_count > 1
    full_rows = len(
        {cell.top for cell in table.cells if cell.first}
        & {cell.top for cell in table.cells if cell.first < table.column_count - 1}
    )
    if full_rows < MIN_ROWS - (floor_count > 2) or table.filled_share < _MIN_FILLED * (0.7 if is_ruled else 1):
        return False
    labels = sum(cell.text.endswith(":") or cell.text.startswith(":") for cell in table.cells if cell.first < 2)
    items = sum(
        bool(LIST_MARKER.match(f"{cell.text} ")) and len(cell.text) > 1 and not is_number(cell.text[:-1] + "0")
        for cell in body
    )
    if labels > table.row_count / 2 or items > len(body) / 2:
        return False
    has_values = any(
        column and sum(is_number(cell.text) for cell in cells) > max(len(cells) / 2, 1 - is_ruled)
        for column, cells in columns.items()
    )
    if has_values or floor_count > 3:
        return True
    pieces = [piece for cell in body for piece in cell.pieces]
    is_prose = all(
        2 * sum(p.is_long and is_wordy(p.text) for c in cells for p in c.pieces) > sum(len(c.pieces) for c in cells)
        for cells in columns.values()
        if cells
    )
    if is_prose or (
        sum(bool(_CONTACT.search(piece.text)) for piece in pieces) > 1
        and not all(cell.pieces[0].face.bold for cell in table.cells if cell.header)
        and table.row_count < 7
    ):
        return False
    is_headed = all(cell.pieces[0].face.bold for cell in table.cells if cell.top == 0) and not all(
        piece.face.bold for piece in pieces
    )
    return floor_count > 2 or (
        table.filled_share > 0.8 and (is_headed or (table.column_count > 2 and table.row_count > MIN_ROWS))
    )
