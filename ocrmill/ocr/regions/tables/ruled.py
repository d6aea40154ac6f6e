"""Finds tables whose rules, or fills, draw their cells."""

from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from operator import attrgetter

from ocrmill.ocr import CAPTION, holds, is_number
from ocrmill.ocr.image import Rect
from ocrmill.ocr.regions.figures import is_drawn_over
from ocrmill.ocr.regions.graphics import Graphics, Rule, Rules
from ocrmill.ocr.regions.tables.grid import Grid
from ocrmill.ocr.regions.tables.pieces import cut_at_rules, into_pieces
from ocrmill.ocr.regions.tables.records import holds_records
from ocrmill.ocr.regions.tables.spaced import table_of
from ocrmill.ocr.regions.tables.table import Table, TableCell, is_value
from ocrmill.ocr.text.lines import TextLine, into_rows, is_wordy

_MIN_FILLED, _MIN_CELLS = 0.3, 4
_MIN_USED_HEIGHT = 0.3  # A grid with text beside less of its height is a chart's.
_MAX_LOOSE, _MIN_USED = 0.4, 0.4  # These are shares of its rules, and of the cells that they draw.
_MAX_SPANNING = 0.5  # If more of the cells span, the rules are those of a diagram or a form.
_MAX_CELL_LINES, _MAX_WIDE_LINES, _WIDE = 25, 5, 0.7  # More lines, or more of this width, are a column of the page.
_MAX_SPANNER_LENGTH = 60  # In characters. A longer cell across the top of a table is its title.
_MAX_STROKE = 1 / 3  # This is a share of the table's width.
_HEADLINE = 1.45  # Times the size of the text under it.
_MAX_LIST = 8  # A list within a cell has at most so many lines.
_BLANK_LINE, _MAX_STEMS = 0.6, 5  # In line heights. A longer upright rule is a true one.

_middle = attrgetter("middle")


def ruled_tables(lines: list[TextLine], graphics: Graphics, size: float) -> Iterator[Table]:
    for rect in graphics.grids():
        rules = graphics.rules.within(rect, size / 2)
        inner = [rule for rule in rules.upright if rect[0] + size < rule.at < rect[2] - size]
        if not inner or len(rules.level) < 2 or is_drawn_over(graphics, rect):
            continue
        if rules.loose_count(rect, 0.8 * size) > _MAX_LOOSE * len(rules.level + rules.upright):
            continue
        pieces = [
            piece
            for line in lines
            if line.bottom > rect[1] and line.top < rect[3] and not _sits_on_top(line, lines, rect, rules)
            for piece in cut_at_rules(line, rules.upright)
            if holds(rect, piece.rect)
        ]
        if len(pieces) >= _MIN_CELLS and (table := _table(sorted(pieces, key=_middle), rect, rules, size)):
            lines = table.others(lines)
            yield table


def _sits_on_top(line: TextLine, lines: list[TextLine], rect: Rect, rules: Rules) -> bool:
    """Tells a caption or a heading just above the top rule. In a scan, a rule can seem to run on through it."""
    if line.top > rect[1] + line.size / 2 or len(cut_at_rules(line, rules.upright)) < 2:
        return False
    is_framed = any(rule.at < line.middle and rule.covers((line.left + line.right) / 2) for rule in rules.level)
    beside = [other for other in lines if other is not line and other.top < line.middle and holds(rect, other.rect)]
    return not (is_framed or beside)


def _table(pieces: list[TextLine], rect: Rect, rules: Rules, size: float) -> Table | None:
    rules = Rules(
        [rule for rule in rules.level if not _is_a_stroke(rule, pieces, rect, rules.upright)],
        [rule for rule in rules.upright if not _is_a_stem(rule, pieces, size)],
    )
    grid = Grid(rect, rules, size)
    table = _without_title_and_notes(grid.table(pieces))
    pieces = [piece for cell in table.cells for piece in cell.pieces]
    if not _is_regular(table, grid) or grid.used_share(pieces) < _MIN_USED_HEIGHT:
        return None
    if any(_is_prose(cell, rect) for cell in table.cells):
        return None
    if _hides_columns(table) or _hides_rows(table):
        return table_of(pieces, rules)
    if not any(cell.top and cell.first for cell in table.cells):  # In a blank table, a fill may hide pale rules.
        table = Table([replace(cell, last=0) if cell.top else cell for cell in table.cells])
    _mark_header(table)
    return table


def _is_regular(table: Table, grid: Grid) -> bool:
    """Tells a table from boxes within a frame, as in a diagram, or a chart with its legend."""
    if min(table.row_count, table.column_count) < 2 or len(table.cells) < _MIN_CELLS:
        return False
    counts = Counter(cell.top for cell in table.cells)
    has_columns = counts[0] > 1 or 2 * sum(count > 1 for count in counts.values()) >= table.row_count
    is_used = len(table.cells) >= _MIN_USED * grid.cell_count or counts[0] >= len(grid.xs) - 2 > 1
    spanning = sum(cell.last > cell.first or cell.bottom > cell.top for cell in table.cells)
    return has_columns and is_used and table.filled_share > _MIN_FILLED and spanning <= _MAX_SPANNING * len(table.cells)


def _is_a_stroke(rule: Rule, pieces: list[TextLine], rect: Rect, column_separators: list[Rule]) -> bool:
    """Tells an underline, hatching or a stroke of the pen from a rule, which passes between the lines."""
    is_short = rule.length < _MAX_STROKE * (rect[2] - rect[0])
    for piece in _between(pieces, rule.at - pieces[0].size, rule.at + pieces[0].size):
        slack, gap = piece.size / 4, max(rule.start - piece.right, piece.left - rule.end)
        is_within = piece.left - slack < rule.start and rule.end < piece.right + slack
        if is_within and 0 < rule.at - piece.middle < 3 * slack:
            return True
        if is_short and abs(rule.at - piece.middle) <= slack and gap <= 2 * slack:
            left, right = sorted(((rule.start + rule.end) / 2, (piece.left + piece.right) / 2))
            if not any(left < other.at < right and other.covers(rule.at) for other in column_separators):
                return True
    return False


def _is_a_stem(rule: Rule, pieces: list[TextLine], size: float) -> bool:
    """Tells the stems of letters, which may line up over a few rows."""
    beside = _between(pieces, rule.start, rule.end) if rule.length < _MAX_STEMS * size else []
    return any(piece.left - size / 8 < rule.at < piece.right + size / 8 for piece in beside)


def _between(pieces: list[TextLine], top: float, bottom: float) -> list[TextLine]:
    return pieces[bisect(pieces, top, key=_middle) : bisect(pieces, bottom, key=_middle)]


def _is_prose(cell: TableCell, rect: Rect) -> bool:
    """Tells whether the rules are those of the page's design."""
    wide = sum(piece.width > _WIDE * (rect[2] - rect[0]) for piece in cell.pieces)
    rows, sizes = len(into_rows(cell.pieces)), sorted(piece.size for piece in cell.pieces if is_wordy(piece.text))
    has_a_headline = rows > _MAX_WIDE_LINES and sizes[1:] and sizes[-1] > _HEADLINE * sizes[len(sizes) // 2]
    return rows > _MAX_CELL_LINES or wide > _MAX_WIDE_LINES or bool(has_a_headline)


def _without_title_and_notes(table: Table) -> Table:
    """Leaves out the caption and the notes, which a frame may hold too, each across the whole table."""
    cells = list(table.cells)
    for end in (0, -1):
        while len(cells) > 1 and (cells[end].first, cells[end].last) == (0, table.column_count - 1):
            is_prose = len(cells[end].text) > _MAX_SPANNER_LENGTH or CAPTION.match(cells[end].text)
            if not (is_prose or end):
                break
            cells.pop(end)
    return Table(cells)


def _hides_columns(table: Table) -> bool:
    """Tells whether only some of the columns are ruled, which shows in values side by side within a cell."""
    rows = [row for cell in table.cells for row in into_rows(cell.pieces)]
    crowded = [pieces for row in rows if len(pieces := into_pieces(row, [])) > 1 and is_number(pieces[-1].text)]
    return len(crowded) > max(1, len(into_rows([piece for row in rows for piece in row])) / 2)


def _hides_rows(table: Table) -> bool:
    """Tells whether only some of the rows are ruled, which shows in cells side by side whose lines pair up."""
    for top, band in groupby(table.cells, attrgetter("top")):
        column_of = {piece: cell.first for cell in band if cell.bottom == top for piece in cell.pieces}
        rows = [{column_of[piece]: piece for piece in reversed(row)} for row in into_rows(list(column_of))]
        values = sum(any(column and is_value(piece.text) for column, piece in row.items()) for row in rows)
        entries = [index for index, row in enumerate(rows) if 0 in row and not row[0].text[0].islower()]
        paired = [index for index in entries if len(rows[index]) > 1]
        # Two short lists are no rows. They show in an entry that has nothing beside it.
        is_body = table.row_count < 4 and (paired == entries or len(paired) > max(_MAX_LIST, len(rows) / 2))
        if (values > (1 if top else 3) or (top and is_body)) and holds_records(rows):
            return True
        gaps = (rows[index][0].top - max(p.bottom for p in rows[index - 1].values()) for index in paired if index)
        if top and any(gap > _BLANK_LINE * rows[paired[0]][0].size for gap in gaps):
            return True
    return False


def _mark_header(table: Table) -> None:
    """Marks the first row, unless that has values, and the rows that its spanning cells lie over."""
    depth = 0
    for cell in table.cells:
        if cell.top <= depth:
            is_spanner = cell.last > cell.first and (cell.first > 0 or cell.last == table.column_count - 1)
            depth = max(depth, cell.bottom + is_spanner)
    depth = depth if depth < min(table.row_count - 1, 4) else 0
    head = [cell for cell in table.cells if cell.top <= depth]
    is_bolder = all(cell.is_bold for cell in head) and not table.cells[-1].is_bold
    if depth or is_bolder or not any(is_value(cell.text) for cell in head):
        for cell in head:
            cell.header = True
