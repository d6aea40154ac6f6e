"""Makes a table of rows whose gaps line up, or decides that they are none."""

import re
from collections import Counter, defaultdict

from ocrmill.ocr import LIST_MARKER, is_number
from ocrmill.ocr.image import enclosing
from ocrmill.ocr.regions.graphics import Rule, Rules
from ocrmill.ocr.regions.tables.borders import Columns, find_borders
from ocrmill.ocr.regions.tables.header import header_cells, header_length
from ocrmill.ocr.regions.tables.pieces import into_pieces
from ocrmill.ocr.regions.tables.records import into_records
from ocrmill.ocr.regions.tables.table import Table, TableCell
from ocrmill.ocr.text.lines import Row, TextLine, into_rows, is_wordy, joined

_MIN_ROWS = 3  # Two rows line up by chance.

_MAX_MISFITS = 0.2  # So many pieces may cross a border, or share a cell with their neighbour.
_MIN_FILLED, _MIN_RULED_FILLED = 0.45, 0.3  # A grid with more gaps is scattered text, as in a diagram.
_REGULAR, _LETTERHEAD_ROWS = 0.8, 6
_FULL_RULE = 0.85  # A rule across this share of the table parts its rows. A shorter one underlines some cells.
_CONTACT = re.compile(r"@|www\.|https?:|\b(tel|fax|phone|iban|bic)\b", re.I)


def table_of(lines: list[TextLine], rules: Rules) -> Table | None:
    """Makes the best grid of all the lines of one table. A single row is none."""
    rows = [into_pieces(row, rules.upright) for row in into_rows(lines)]
    return _grid(rows, rules.level)[0] if len(rows) > 1 else None


def spaced_table(rows: list[Row], rules: list[Rule]) -> Table | None:
    if len(rows) < 2:
        return None
    table, rule_count = _grid(rows, rules)
    return table if table.column_count > 1 and not table.is_guess and _is_a_table(table, rule_count) else None


def _grid(rows: list[Row], rules: list[Rule]) -> tuple[Table, int]:
    left, top, right, bottom = enclosing([piece.rect for row in rows for piece in row])
    size = rows[0][0].size
    rules = [rule for rule in rules if top - 2 * size < rule.at < bottom + 2 * size]
    row_separators = _row_separators(rules, left, right, size)
    columns = Columns(find_borders(rows))
    length = header_length(rows, columns, row_separators)
    rows = [[part for piece in row for part in columns.cut(piece)] for row in rows]
    body = rows[length:]
    columns = Columns(find_borders(rows))
    cells, misfits, extents = _body_cells(body, columns, row_separators)
    head = header_cells(rows[:length], columns, extents, rules)
    depth = max((cell.bottom + 1 for cell in head), default=0)
    for cell in cells:
        cell.top = cell.bottom = cell.top + depth
    return Table(head + cells, is_guess=misfits > _MAX_MISFITS * sum(map(len, body))), len(row_separators)


def _row_separators(rules: list[Rule], left: float, right: float, size: float) -> list[float]:
    """Gives the heights at which the rules, in one piece or a piece under each column, cross the table."""
    lengths: dict[float, float] = defaultdict(float)
    at = float("-inf")
    for rule in sorted(rules):
        at = at if rule.at - at < size / 4 else rule.at
        lengths[at] += max(0.0, min(rule.end, right) - max(rule.start, left))
    return [at for at, length in lengths.items() if length > _FULL_RULE * (right - left)]


def _body_cells(
    rows: list[Row], columns: Columns, row_separators: list[float]
) -> tuple[list[TableCell], int, list[tuple[float, float]]]:
    """Gives the cells, the number of pieces that fit badly, and each column's extent."""
    placed, misfits = [], 0
    edges: list[list[float]] = [[] for _ in range(len(columns.borders) + 1)]
    for row in rows:
        by_column: dict[int, Row] = defaultdict(list)
        for piece in row:
            first, last = columns.of(piece)
            misfits += len(row) > 1 and (last > first or first in by_column)
            by_column[first].append(piece)
            if first == last:
                edges[first] += [piece.left, piece.right]
        placed.append({column: joined(pieces) for column, pieces in by_column.items()})
    cells: dict[tuple[int, int], TableCell] = {}
    for number, record in enumerate(into_records(placed, row_separators)):
        for column, piece in (item for index in record for item in placed[index].items()):
            cells.setdefault((number, column), TableCell([], number, number, column, column)).pieces.append(piece)
    for (number, column), cell in cells.items():
        reach = max(columns.of(piece)[1] for piece in cell.pieces) if column else 0
        while cell.last < reach and (number, cell.last + 1) not in cells:
            cell.last += 1
    places = [columns.places[0], *columns.places, columns.places[-1]] if columns.places else [0.0, 0.0]
    extents = [(min(xs), max(xs)) if xs else (places[index], places[index + 1]) for index, xs in enumerate(edges)]
    return list(cells.values()), misfits, extents


def _is_a_table(table: Table, rule_count: int) -> bool:
    """Tells a table from text that only lines up.

    Figures or rules speak for a table. One of words alone must be regular, and neither prose nor a letterhead.
    """
    body = [cell for cell in table.cells if not cell.header]
    columns = [[cell for cell in body if cell.first == column] for column in range(table.column_count)]
    is_ruled, has_ruled_rows = rule_count > 1, rule_count > 3
    full_rows = sum(count > 1 for count in Counter(cell.top for cell in table.cells).values())
    least_filled = _MIN_RULED_FILLED if is_ruled else _MIN_FILLED
    least_rows = _MIN_ROWS - 1 if rule_count > 2 else _MIN_ROWS
    if full_rows < least_rows or table.filled_share < least_filled or _is_a_form_or_lists(table, body):
        return False
    values = [(sum(is_number(cell.text) for cell in cells), len(cells)) for cells in columns[1:]]
    if has_ruled_rows or any(count > max(size / 2, 1 - is_ruled) for count, size in values):
        return True
    is_headed = all(cell.is_bold for cell in table.cells if not cell.top) and not all(cell.is_bold for cell in body)
    is_a_letterhead = table.row_count <= _LETTERHEAD_ROWS and sum(bool(_CONTACT.search(cell.text)) for cell in body) > 1
    if all(map(_is_prose, filter(None, columns))) or (is_a_letterhead and not is_headed):
        return False
    is_large = table.column_count > 2 and table.row_count > _MIN_ROWS
    return rule_count > 2 or (table.filled_share > _REGULAR and (is_headed or is_large))


def _is_a_form_or_lists(table: Table, body: list[TableCell]) -> bool:
    labels = sum(cell.text.endswith(":") or cell.text.startswith(":") for cell in table.cells if cell.first < 2)
    items = sum(bool(LIST_MARKER.match(cell.text)) and not is_number(cell.text) for cell in body)
    return labels > table.row_count / 2 or items > len(body) / 2


def _is_prose(column: list[TableCell]) -> bool:
    pieces = [piece for cell in column for piece in cell.pieces]
    return sum(piece.is_long and is_wordy(piece.text) for piece in pieces) > len(pieces) / 2
