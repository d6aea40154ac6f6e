"""Finds tables whose rules, or fills, draw their cells."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator
from operator import attrgetter

import numpy as np

from ocrmill.ocr import CAPTION, is_number
from ocrmill.ocr.image import Rect
from ocrmill.ocr.regions.figures import is_drawn_over
from ocrmill.ocr.regions.graphics import Graphics, Rule, Rules
from ocrmill.ocr.regions.tables.grid import Grid
from ocrmill.ocr.regions.tables.pieces import cut_at_rules, into_pieces
from ocrmill.ocr.regions.tables.records import RowPieces, holds_records, into_records, middle
from ocrmill.ocr.regions.tables.spaced import table_of
from ocrmill.ocr.regions.tables.table import Table, TableCell, is_value
from ocrmill.ocr.text.lines import Row, TextLine, into_rows, joined, lies_in

_MIN_FILLED, _MIN_CELLS = 0.3, 4
_MIN_USED_HEIGHT = 0.3  # A grid with text beside less of its height is a chart's.
_MAX_LOOSE, _MIN_USED = 0.4, 0.4  # These are shares of its rules, and of the cells that they draw.
_MAX_SPANNING = 0.5  # If more of the cells span, the rules are those of a diagram or a form.
_MAX_CELL_LINES, _MAX_WIDE_LINES, _WIDE = 25, 5, 0.7  # More lines, or more of this width, are a column of the page.
_MAX_SPANNER_LENGTH = 60  # In characters. A longer cell across the top of a table is its title.
_MAX_STROKE = 1 / 3  # This is a share of the table's width.
_BLANK_LINE = 0.6  # In line heights.
_MAX_ENTRY_LINES = 3

_middle = attrgetter("middle")


def ruled_tables(lines: list[TextLine], graphics: Graphics, size: float) -> Iterator[Table]:
    for rect in graphics.grids():
        rules = graphics.rules.within(rect, size / 2)
        if not rules.upright or len(rules.level) < 2 or is_drawn_over(graphics, rect):
            continue
        pieces = [
            piece
            for line in lines
            if line.bottom > rect[1] and line.top < rect[3] and not _sits_on_top(line, lines, rect, rules)
            for piece in cut_at_rules(line, rules.upright)
            if lies_in(piece.rect, rect)
        ]
        if len(pieces) >= _MIN_CELLS and (table := _table(sorted(pieces, key=_middle), rect, rules, size)):
            lines = table.others(lines)
            yield table


def _sits_on_top(line: TextLine, lines: list[TextLine], rect: Rect, rules: Rules) -> bool:
    """Tells a caption or a heading just above the top rule. In a scan, a rule can seem to run on through it."""
    if line.top > rect[1] + line.size / 2 or len(cut_at_rules(line, rules.upright)) < 2:
        return False
    is_framed = any(rule.at < line.middle and rule.covers((line.left + line.right) / 2) for rule in rules.level)
    beside = [other for other in lines if other is not line and other.top < line.middle and lies_in(other.rect, rect)]
    return not (is_framed or beside)


def _table(pieces: list[TextLine], rect: Rect, rules: Rules, size: float) -> Table | None:
    level = [rule for rule in rules.level if not _is_a_stroke(rule, pieces, rect, rules.upright)]
    rules = Rules(level, rules.upright)
    if rules.loose_count(rect, 0.8 * size) > _MAX_LOOSE * len(rules.level + rules.upright):
        return None
    grid = Grid(rect, rules, size)
    grid_table = grid.table(pieces)
    table = _without_title_and_notes(grid_table)
    if len(grid.xs) < 3:
        return _one_column(grid_table) if len(rules.upright) > 1 else None
    if table.column_count < 2:
        return None
    pieces = sorted((piece for cell in table.cells for piece in cell.pieces), key=_middle)
    if _hides_columns(table):
        return table_of(pieces, rules)
    if row_separators := list(_unruled_row_separators(table)):
        table = Grid(rect, Rules(rules.level + row_separators, rules.upright), size).table(pieces)
    spanning = sum(cell.last > cell.first or cell.bottom > cell.top for cell in table.cells)
    is_regular = table.filled_share > _MIN_FILLED and spanning <= _MAX_SPANNING * len(table.cells)
    if table.row_count < 2 or len(table.cells) < _MIN_CELLS or not is_regular:
        return None
    if grid.used_share(pieces) < _MIN_USED_HEIGHT or any(_is_prose(cell, rect) for cell in table.cells):
        return None
    is_blank_form = sum(cell.top == 0 for cell in table.cells) >= len(grid.xs) - 2 > 1
    if len(table.cells) < _MIN_USED * grid.cell_count and not is_blank_form:
        return None
    counts = Counter(cell.top for cell in table.cells)
    if counts[0] < 2 and 2 * sum(count > 1 for count in counts.values()) < table.row_count:
        return None  # These are boxes within a frame, such as a chart's bars and its legend.
    _mark_header(table)
    return table


def _one_column(table: Table) -> Table | None:
    """Takes a stack of boxes for a table if a bold header tops short entries. A form's boxes have labels."""
    head, *body = table.cells
    rows = [into_rows(cell.pieces) for cell in table.cells]
    are_entries = all(len(each) <= _MAX_ENTRY_LINES and all(len(row) == 1 for row in each) for each in rows)
    if len(body) < _MIN_CELLS - 1 or not are_entries or any(cell.text.endswith(":") for cell in body):
        return None
    head.header = head.is_bold and not any(cell.is_bold for cell in body)
    return table if head.header else None


def _is_a_stroke(rule: Rule, pieces: list[TextLine], rect: Rect, column_separators: list[Rule]) -> bool:
    """Tells an underline, hatching or a stroke of the pen from a rule. `pieces` are sorted from the top down."""
    reach = pieces[0].size
    near = pieces[bisect(pieces, rule.at - reach, key=_middle) : bisect(pieces, rule.at + reach, key=_middle)]
    is_short = rule.length < _MAX_STROKE * (rect[2] - rect[0])
    return any(_underlines(rule, piece) or (is_short and _runs_into(rule, piece, column_separators)) for piece in near)


def _underlines(rule: Rule, piece: TextLine) -> bool:
    slack = piece.size / 4
    is_within = piece.left - slack < rule.start and rule.end < piece.right + slack
    return is_within and piece.middle < rule.at < piece.bottom + slack


def _runs_into(rule: Rule, piece: TextLine, column_separators: list[Rule]) -> bool:
    """Tells hatching or a stroke of the pen from a rule, which passes between the lines or stops at a rule."""
    gap = max(rule.start - piece.right, piece.left - rule.end)
    if abs(rule.at - piece.middle) > piece.size / 4 or gap > piece.size / 2:
        return False
    left, right = sorted(((rule.start + rule.end) / 2, (piece.left + piece.right) / 2))
    return not any(left < other.at < right and other.covers(rule.at) for other in column_separators)


def _is_prose(cell: TableCell, rect: Rect) -> bool:
    """Tells whether the rules are those of the page's design."""
    wide = sum(piece.width > _WIDE * (rect[2] - rect[0]) for piece in cell.pieces)
    return len(into_rows(cell.pieces)) > _MAX_CELL_LINES or wide > _MAX_WIDE_LINES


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


def _unruled_row_separators(table: Table) -> Iterator[Rule]:
    """Yields a rule between the rows that the table itself leaves unruled."""
    bands: dict[int, list[TableCell]] = defaultdict(list)
    for cell in table.cells:
        bands[cell.top] += [cell] * (cell.top == cell.bottom)
    for top, cells in bands.items():
        column_of = {piece: cell.first - cells[0].first for cell in cells for piece in cell.pieces}
        rows = [_by_column(row, column_of) for row in into_rows(list(column_of))]
        if len(cells) < 2:
            continue
        named = [index for index, row in enumerate(rows) if 0 in row]
        # Lists in cells side by side are no rows. They show in an entry that has nothing beside it.
        are_paired = all(len(rows[index]) > 1 or not rows[index][0].text[0].isupper() for index in named)
        is_body = table.row_count < 4 and top > 0 and are_paired and len(named) > len(rows) / 2
        values = sum(any(column and is_value(piece.text) for column, piece in row.items()) for row in rows)
        if (values > (1 if top else 3) or is_body) and holds_records(rows):
            starts = into_records(rows, [])[0][1:]
        else:
            starts = [
                index for index in named[1:] if top and len(rows[index]) > 1 and _follows_a_blank_line(rows, index)
            ]
        left = -np.inf if cells[0].first == 0 else min(cell.rect[0] for cell in cells) - cells[0].pieces[0].size
        yield from (Rule((middle(rows[index - 1]) + middle(rows[index])) / 2, left, np.inf) for index in starts)


def _follows_a_blank_line(rows: list[RowPieces], index: int) -> bool:
    above, name = rows[index - 1].values(), rows[index][0]
    return name.top - max(piece.bottom for piece in above) > _BLANK_LINE * name.size


def _by_column(row: Row, column_of: dict[TextLine, int]) -> dict[int, TextLine]:
    pieces: dict[int, Row] = defaultdict(list)
    for piece in row:
        pieces[column_of[piece]].append(piece)
    return {column: joined(group) for column, group in pieces.items()}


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
