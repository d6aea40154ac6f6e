"""Makes a table of rows whose gaps line up, or decides that they are none."""

import re
from bisect import bisect
from collections import Counter, defaultdict

from ocrmill.ocr import LIST_MARKER, is_number
from ocrmill.ocr.image import enclosing
from ocrmill.ocr.regions.graphics import Rule, Rules
from ocrmill.ocr.regions.tables.borders import Columns, fullness
from ocrmill.ocr.regions.tables.header import cut_header, header_cells, header_length
from ocrmill.ocr.regions.tables.pieces import into_pieces
from ocrmill.ocr.regions.tables.records import into_records
from ocrmill.ocr.regions.tables.table import Table, TableCell, is_amount
from ocrmill.ocr.text.lines import Row, TextLine, into_rows, is_wordy, joined, usual_size

_MIN_ROWS = 3  # Two rows line up by chance.

_MAX_MISFITS = 0.05  # So many pieces may cross a border, or share a cell with their neighbour.
_MAX_DOUBTS = 0.15  # So many rows of text may as well begin a row as carry one on.
_MIN_UPRIGHT = 3  # In line heights. Shorter rules may be the stems of letters.
_MIN_FILLED, _MIN_RULED_FILLED = 0.45, 0.3  # A grid with more gaps is scattered text, as in a diagram.
_REGULAR, _LETTERHEAD_ROWS = 0.8, 6
_FULL_RULE = 0.85  # A rule across this share of the table parts its rows. A shorter one underlines some cells.
_CONTACT = re.compile(r"@|www\.|https?:|\b(tel|fax|phone|iban|bic)\b", re.I)


def table_of(lines: list[TextLine], rules: Rules) -> Table | None:
    """Makes the best grid of all the lines of one table. A single row is none."""
    if len(rows := into_rows(lines)) < 2:
        return None
    left, top, right, bottom = enclosing([line.rect for line in lines])
    size = usual_size(lines)
    level, upright = rules.within((left, top - 2 * size, right, bottom + 2 * size), 0)
    upright = [rule for rule in upright if rule.length > _MIN_UPRIGHT * size]
    row_separators = _row_separators(level, left, right, size)
    rows = [into_pieces(row, upright) for row in rows]
    columns = Columns(rows)
    length = header_length(rows, columns, row_separators)
    head = cut_header(rows[:length], columns, level)
    for index, full in enumerate(fullness(rows)):
        # A note or a total's label may reach under other columns, unless it runs into an amount.
        start = 0 if full >= 0.5 else len(rows[index]) - is_amount(rows[index][-1].words[-1].text)
        rows[index][start:] = [part for piece in rows[index][start:] for part in columns.cut(piece, [])]
    rows[:length] = head
    columns = Columns(rows)
    cells, is_guess = _body_cells(rows[length:], columns, row_separators)
    for cell in cells:  # The table closes up any rows that the header does not need.
        cell.top = cell.bottom = cell.top + len(lines)
    return Table(header_cells(rows[:length], columns, level) + cells, is_guess)


def spaced_table(rows: list[Row], rules: list[Rule]) -> Table | None:
    table = table_of([piece for row in rows for piece in row], Rules(rules, []))
    if not table or table.column_count < 2 or table.is_guess:
        return None
    left, top, right, bottom = table.rect
    size = rows[0][0].size
    rules = [rule for rule in rules if top - 2 * size < rule.at < bottom + 2 * size]
    return table if _is_a_table(table, len(_row_separators(rules, left, right, size))) else None


def _row_separators(rules: list[Rule], left: float, right: float, size: float) -> list[float]:
    """Gives the heights at which the rules, in one piece or a piece under each column, cross the table."""
    lengths: dict[float, float] = defaultdict(float)
    at = float("-inf")
    for rule in sorted(rules):
        at = at if rule.at - at < size / 4 else rule.at
        lengths[at] += max(0.0, min(rule.end, right) - max(rule.start, left))
    return [at for at, length in lengths.items() if length > _FULL_RULE * (right - left)]


def _body_cells(rows: list[Row], columns: Columns, row_separators: list[float]) -> tuple[list[TableCell], bool]:
    """Gives the cells, and whether they are a guess."""
    placed, misfits = [], 0
    for row in rows:
        by_column: dict[int, Row] = defaultdict(list)
        for piece in row:
            first, last = columns.of(piece)
            misfits += len(row) > 2 and (last > first or first in by_column)
            by_column[first].append(piece)
        placed.append({column: joined(pieces) for column, pieces in by_column.items()})
    starts, doubts = into_records(placed, row_separators)
    cells: dict[tuple[int, int], TableCell] = {}
    for index, pieces in enumerate(placed):
        number = bisect(starts, index) - 1
        for first, piece in pieces.items():
            # A note that reaches under several cells belongs to the widest of them.
            above = [cells[number, at] for at in range(first, columns.of(piece)[1] + 1) if (number, at) in cells]
            if len(pieces) == 1 and above:
                first = max(above, key=lambda cell: cell.pieces[0].width).first
            cells.setdefault((number, first), TableCell([], number, number, first, first)).pieces.append(piece)
    return list(cells.values()), misfits > _MAX_MISFITS * sum(map(len, rows)) or doubts > _MAX_DOUBTS * len(rows)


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
