"""The header of a table that white space divides: how far it reaches, and its cells."""

import math
from bisect import bisect
from itertools import pairwise
from statistics import median

from ocrmill.ocr import is_number
from ocrmill.ocr.regions.graphics import Rule
from ocrmill.ocr.regions.tables.borders import Columns, is_aligned
from ocrmill.ocr.regions.tables.records import OVERLAP, SAME_STEP
from ocrmill.ocr.regions.tables.table import YEARS, TableCell, is_amount
from ocrmill.ocr.text.lines import Row, TextLine

Span = tuple[int, int]  # This is a first column and a last one.

_MAX_ROWS = 9


def header_length(rows: list[Row], columns: Columns, row_separators: list[float]) -> int:
    """Counts the rows above the first values, or above a rule that comes before those."""
    has_stub = [columns.of(row[0])[0] == 0 for row in rows]
    is_data = [stub and _has_values(row) for stub, row in zip(has_stub, rows, strict=True)]
    bands = [bisect(row_separators, row[0].middle) for row in rows[: _MAX_ROWS + 1]]
    ruled = [index for index in range(1, len(bands)) if bands[index] != bands[index - 1]]
    for index in ruled:
        is_end = has_stub[index] or _ends_bold(rows, index) or _names_all(rows[:index], columns)
        most = max(map(len, rows[:index]))
        is_tier = most < 2 or (len(rows[index]) > 1.5 * most and not is_data[index])
        if is_end and not is_tier and sum(is_data[:index]) < 2:
            return index if not is_data[0] or len(ruled) < 3 else 0
    if is_data[0]:
        return int(rows[0][-1].face.bold and not rows[1][-1].face.bold)
    length = next((index for index, row in enumerate(rows) if len(row) > 1), 0)
    length += not is_data[length]
    while length < min(_MAX_ROWS, len(rows) - 1) and not is_data[length] and _goes_on(rows, length, columns):
        length += 1
    return length


def _names_all(rows: list[Row], columns: Columns) -> bool:
    named = {span for row in rows for span in map(columns.of, row) if span[0] == span[1]}
    return len(named) > len(columns.borders)


def _ends_bold(rows: list[Row], index: int) -> bool:
    """Tells whether the rows are bold up to this one."""
    return all(row[-1].face.bold for row in rows[:index]) and not any(piece.face.bold for piece in rows[index])


def _has_values(row: Row) -> bool:
    """Tells whether a row holds figures after its first piece.

    A bold row may be a header with a few figures in it, so it must have nothing else.
    """
    values = sum(is_amount(piece.text) and not YEARS.fullmatch(piece.text) for piece in row[1:])
    return values > 0 and values >= (len(row) - 1) / (1 if row[-1].face.bold else 2)


def _goes_on(rows: list[Row], index: int, columns: Columns) -> bool:
    """Tells whether the header goes on in this row. A stub is a piece in the first column."""
    above, row = rows[index - 1 : index + 1]
    steps = [(b[0].middle - a[0].middle) / row[0].size for a, b in pairwise(rows[index - 1 : index + 4])]
    runs_on = 2 * sum(piece.text[0].islower() or piece.text[0] == "(" for piece in row) > len(row)
    has_stub, had_stub = columns.of(row[0])[0] == 0, any(columns.of(each[0])[0] == 0 for each in rows[:index])
    if steps[0] < OVERLAP or (steps[0] < median(steps) - 2 * SAME_STEP and not _ends_bold(rows, index)):
        return True
    if _names_all(rows[:index], columns) and steps[0] > min(steps) + SAME_STEP:
        return False
    if has_stub and len(row) == 1:
        return runs_on and had_stub and len(above) > 1
    if all(piece.face.bold for piece in (*above, *row)) or not has_stub or runs_on:
        return True
    # A header that leaves its first column bare has fewer pieces than its data only in that.
    is_wordy = not any(is_number(piece.text) for piece in row)
    return not had_stub and (len(row) > len(above) + 1 or (is_wordy and index > 1))


def cut_header(rows: list[Row], columns: Columns, rules: list[Rule]) -> list[Row]:
    """Parts the names of tight columns, which run together. Only a piece over others, and under none, may span."""
    spans = [[columns.of(piece) for piece in row] for row in rows]
    named = [{first for first, last in row if first == last} for row in spans]
    parts: list[Row] = [[] for _ in rows]
    for index, row in enumerate(rows):
        above, below = set().union(*named[:index]), set().union(*named[index + 1 :])
        near = [piece for other in rows[index + 1 : index + 2] for piece in other]
        for piece, (first, last) in zip(row, spans[index], strict=True):
            reach = set(range(first, last + 1))
            may_span = (reach & below or (len(row) == 1 and len(reach) <= len(columns.borders))) and not reach <= above
            if near and _is_ruled_off(piece, near[0], rules):
                parts[index].append(piece)
            else:
                parts[index] += columns.cut_if_aligned(piece, near) if may_span else columns.cut(piece, is_forced=True)
    return parts


def header_cells(rows: list[Row], columns: Columns, rules: list[Rule]) -> list[TableCell]:
    """Stacks the pieces of one column into one cell, under any cell that spans."""
    cells: list[TableCell] = []
    lowest: dict[int, TableCell] = {}
    for index, (row, spans) in enumerate(zip(rows, _spans(rows, columns, rules), strict=True)):
        is_new_row = index > 0 and _is_ruled_off_in_full(rows[index - 1], row, columns, rules)
        for piece, (first, last) in zip(row, spans, strict=True):
            above = {lowest[column] for column in range(first, last + 1) if column in lowest}
            cell = max(above, key=lambda cell: cell.top, default=None)
            if cell is None or is_new_row or not _is_same_cell(cell, piece, first, last, rules):
                top = cell.top + 1 if cell else 0
                cells.append(cell := TableCell([], top, top, first, last, header=True))
                lowest |= dict.fromkeys(range(first, last + 1), cell)
            cell.pieces.append(piece)
    depth = max((cell.top for cell in cells), default=0)
    for cell in cells:
        if all(lowest[column] is cell for column in range(cell.first, cell.last + 1)):
            cell.bottom = depth
    return cells


def _is_same_cell(cell: TableCell, piece: TextLine, first: int, last: int, rules: list[Rule]) -> bool:
    return (cell.first, cell.last) == (first, last) and not _is_ruled_off(cell.pieces[-1], piece, rules)


def _is_ruled_off(above: TextLine, piece: TextLine, rules: list[Rule]) -> bool:
    middle = (piece.left + piece.right) / 2
    return any(above.middle < rule.at < piece.middle and rule.covers(middle) for rule in rules)


def _is_ruled_off_in_full(above: Row, row: Row, columns: Columns, rules: list[Rule]) -> bool:
    """Tells whether two rows fill the same columns, and a rule parts all but their first cells. It parts those too."""
    is_alike = len(row) > 1 and list(map(columns.of, above)) == list(map(columns.of, row))
    return is_alike and all(_is_ruled_off(one, other, rules) for one, other in zip(above[1:], row[1:], strict=True))


def _spans(rows: list[Row], columns: Columns, rules: list[Rule]) -> list[list[Span]]:
    """Gives each piece's columns, from the lowest row up. A piece spans at least what the piece below it does."""
    spans = [[columns.of(piece) for piece in row] for row in rows]
    for index in reversed(range(len(rows) - 1)):
        own = spans[index]
        for place, piece in enumerate(rows[index]):
            free = (
                own[place - 1][1] + 1 if place else min(1, own[0][0]),
                own[place + 1][0] - 1 if own[place + 1 :] else len(columns.borders),
            )
            for first, last in spans[index + 1]:
                if free[0] <= first <= own[place][0] and own[place][1] <= last <= free[1]:
                    own[place] = first, last
            own[place] = _widened(piece, own[place], free, columns.extents, rules, rows[index + 1 :])
    return spans


def _widened(
    piece: TextLine, span: Span, free: Span, extents: list[tuple[float, float]], rules: list[Rule], lower: list[Row]
) -> Span:
    """Spreads a piece over the columns that its underline covers, or else those that it is centred on."""
    middle, (first, last) = (piece.left + piece.right) / 2, span
    below = lower[0]
    for rule in rules:
        reach = min((other.middle for other in below if rule.covers(other.left + other.width / 2)), default=math.inf)
        if piece.middle < rule.at < min(reach, below[0].bottom + piece.size / 2) and rule.covers(middle):
            under = [column for column, (left, right) in enumerate(extents) if rule.covers((left + right) / 2)]
            is_free = len(under) > 1 and free[0] <= under[0] <= first and last <= under[-1] <= free[1]
            if is_free:
                return under[0], under[-1]
    # The lines of one cell line up.
    under_it = [
        other.rect[::2] for row in lower for other in row if other.left < piece.right and piece.left < other.right
    ]
    is_inside = extents[first][0] - piece.size < middle < extents[first][1] + piece.size
    if first == last and (first == 0 or is_aligned(piece, under_it) or (is_inside and not under_it)):
        return span
    choices = [(a, b) for a in range(free[0], first + 1) for b in range(last, free[1] + 1)]
    misses = {(a, b): abs(extents[a][0] + extents[b][1] - 2 * middle) / piece.size for a, b in choices}
    centred = [choice for choice in choices if misses[choice] < 3 + choice[1] - choice[0]]
    return min(centred, key=lambda each: (each[0] > free[0], each[1] < len(extents) - 1, misses[each]), default=span)
