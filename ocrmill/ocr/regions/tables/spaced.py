"""Makes the grid of a table that white space divides."""

from bisect import bisect
from collections import defaultdict

from ocrmill.ocr.image import enclosing
from ocrmill.ocr.regions.graphics import Rule, Rules
from ocrmill.ocr.regions.tables.borders import Columns, fullness
from ocrmill.ocr.regions.tables.header import cut_header, header_cells, header_length
from ocrmill.ocr.regions.tables.pieces import into_pieces
from ocrmill.ocr.regions.tables.records import into_records
from ocrmill.ocr.regions.tables.table import Table, TableCell, is_amount
from ocrmill.ocr.text.lines import Row, TextLine, into_rows, joined, usual_size

_MAX_MISFITS = 0.05  # So many pieces may cross a border, or share a cell with their neighbour.
_MAX_DOUBTS = 0.15  # So many rows of text may as well begin a row as carry one on.
_MIN_UPRIGHT = 3  # In line heights. Shorter rules may be the stems of letters.
_FULL_RULE = 0.85  # A rule across this share of the table parts its rows. A shorter one underlines some cells.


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
        ends_in_an_amount = any(is_amount(word.text) for word in rows[index][-1].words[-2:])
        start = 0 if full >= 0.5 else len(rows[index]) - ends_in_an_amount
        rows[index][start:] = [part for piece in rows[index][start:] for part in columns.cut(piece, [])]
    rows[:length] = head
    columns = Columns(rows)
    cells, is_guess = _body_cells(rows[length:], columns, row_separators)
    for cell in cells:  # The table closes up any rows that the header does not need.
        cell.top = cell.bottom = cell.top + len(lines)
    return Table(header_cells(rows[:length], columns, level) + cells, is_guess)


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
