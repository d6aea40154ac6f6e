"""The header of a table that white space divides: how far it reaches, and its cells."""

from bisect import bisect
from itertools import pairwise

from ocrmill.ocr.regions.graphics import Rule
from ocrmill.ocr.regions.tables.borders import Columns, is_aligned
from ocrmill.ocr.regions.tables.records import OVERLAP, SAME_STEP
from ocrmill.ocr.regions.tables.table import TableCell, is_value
from ocrmill.ocr.text.lines import Row, TextLine

Span = tuple[int, int]  # This is a first column and a last one.
_MAX_ROWS = 9


def header_length(rows: list[Row], columns: Columns, row_separators: list[float]) -> int:
    """Counts the rows above the first values, or above a rule before those. A stub is a piece in the first column."""
    rows = rows[: _MAX_ROWS + 1]
    has_stub = [columns.of(row[0])[0] == 0 for row in rows]
    is_data = [stub and _has_values(row) for stub, row in zip(has_stub, rows, strict=True)]
    bands = [bisect(row_separators, row[0].middle) for row in rows]
    ruled = [index for index in range(1, len(rows)) if bands[index] != bands[index - 1]]
    first_item = next((i for i in range(1, len(rows)) if is_data[i] and _names_all(rows[:i], columns)), len(rows))
    for index in (index for index in ruled if index <= first_item):
        most = max(map(len, rows[:index]))
        is_tier = most < 2 or (len(rows[index]) > 1.5 * most and not is_data[index])
        if (has_stub[index] or _names_all(rows[:index], columns)) and not is_tier and sum(is_data[:index]) < 2:
            return index if not is_data[0] or len(ruled) < 3 else 0
    if is_data[0]:
        return int(rows[0][-1].face.bold and not rows[1][-1].face.bold)
    length = next((index + (not is_data[index]) for index, row in enumerate(rows[:-1]) if len(row) > 1), 1)
    while length < len(rows) - 1 and not is_data[length] and _goes_on(rows, length, columns, has_stub):
        length += 1
    return length


def _names_all(rows: list[Row], columns: Columns) -> bool:
    return len({first for row in rows for first, last in map(columns.of, row) if first == last}) > len(columns.borders)


def _has_values(row: Row) -> bool:
    """Tells whether figures follow a row's first piece. A bold one must have nothing else, or it may be a header."""
    values = sum(is_value(piece.text) for piece in row[1:])
    return values > 0 and values >= (len(row) - 1) / (1 if row[-1].face.bold else 2)


def _goes_on(rows: list[Row], index: int, columns: Columns, has_stub: list[bool]) -> bool:
    above, row = rows[index - 1 : index + 1]
    steps = [(b[0].middle - a[0].middle) / row[0].size for a, b in pairwise(rows[index - 1 : index + 4])]
    is_set_off = _names_all(rows[:index], columns) and steps[0] > min(steps) + SAME_STEP
    if is_set_off or (has_stub[index] and len(row) == 1) or steps[0] < OVERLAP:
        return steps[0] < OVERLAP
    sequels = sum(piece.text[0] == "(" or (piece.text[0].islower() and len(piece.text) > 1) for piece in row)
    is_next_tier = not any(has_stub[:index]) and len(row) > len(above) + 1
    is_bold = all(piece.face.bold for piece in above + row)
    return 2 * sequels > len(row) or is_next_tier or not has_stub[index] or is_bold


def cut_header(rows: list[Row], columns: Columns, rules: list[Rule]) -> list[Row]:
    """Parts the names of tight columns, which run together. Only a piece that stands over others may span."""
    parts: list[Row] = [[] for _ in rows]
    for index, row in enumerate(rows):
        for piece in row:
            below = _under(piece, rows[index + 1 :])
            may_span = bool(below) or (len(row) == 1 and columns.of(piece) != (0, len(columns.borders)))
            is_underlined = below and _underlines(piece, below[-1], rules)
            parts[index] += [piece] if is_underlined else columns.cut(piece, below, is_forced=not may_span)
    return parts


def _under(piece: TextLine, rows: list[Row]) -> Row:
    return [other for row in rows for other in row if other.left < piece.right and piece.left < other.right]


def _underlines(piece: TextLine, below: TextLine, rules: list[Rule]) -> list[Rule]:
    return [
        rule for rule in rules if piece.middle < rule.at < below.middle and rule.covers(piece.left + piece.width / 2)
    ]


def header_cells(rows: list[Row], columns: Columns, rules: list[Rule]) -> list[TableCell]:
    """Stacks the pieces of one column into one cell, under any cell that spans."""
    cells: list[TableCell] = []
    lowest: dict[int, TableCell] = {}
    for above, row, spans in zip([[], *rows], rows, _spans(rows, columns, rules), strict=False):
        # A rule that parts all the other cells of two like rows parts the first too, even if it is faint there.
        is_new_row = len(above) == len(row) > 1 and all(_underlines(piece, row[0], rules) for piece in above[1:])
        for piece, (first, last) in zip(row, spans, strict=True):
            over = [lowest[column] for column in range(first, last + 1) if column in lowest]
            cell = max(over, key=lambda cell: cell.top, default=None)
            is_new = is_new_row and cell and cell.pieces[-1] in above
            is_ruled_off = cell and _underlines(cell.pieces[-1], piece, rules)
            if not cell or is_new or is_ruled_off or (cell.first, cell.last) != (first, last):
                top = cell.top + 1 if cell else 0
                cells.append(cell := TableCell([], top, top, first, last, header=True))
                lowest |= dict.fromkeys(range(first, last + 1), cell)
            cell.pieces.append(piece)
    for cell in cells:
        if all(lowest[column] is cell for column in range(cell.first, cell.last + 1)):
            cell.bottom = len(rows)
    return cells


def _spans(rows: list[Row], columns: Columns, rules: list[Rule]) -> list[list[Span]]:
    """Gives each piece's columns, from the lowest row up. A piece spans at least what the piece below it does."""
    spans = [[columns.of(piece) for piece in row] for row in rows]
    for index in reversed(range(len(rows) - 1)):
        own = spans[index]
        for place, piece in enumerate(rows[index]):
            start = own[place - 1][1] + 1 if place else min(1, own[0][0])
            end = own[place + 1][0] if own[place + 1 :] else len(columns.extents)
            choices = [(a, b) for a in range(start, own[place][0] + 1) for b in range(own[place][1], end)]
            own[place] = next((span for span in spans[index + 1] if span in choices), own[place])
            below = _under(piece, rows[index + 1 :])
            underlines = _underlines(piece, rows[-1][0], rules)
            underlines = [
                r for r in underlines if not any(p.middle < r.at and r.covers(p.left) for p in rows[index + 1])
            ]
            own[place] = _widened(piece, own[place], choices, columns, underlines, below)
    return spans


def _widened(piece: TextLine, span: Span, choices: list[Span], columns: Columns, rules: list[Rule], below: Row) -> Span:
    """Spreads a piece over the columns that its underline covers, or else those that it is centred on."""
    for rule in rules:
        under = [column for column, (left, right) in enumerate(columns.extents) if rule.covers((left + right) / 2)]
        if under[1:] and (under[0], under[-1]) in choices:
            return under[0], under[-1]
    left, right = columns.extents[span[0]]
    is_in_column = piece.left < right and left < piece.right
    is_own = is_aligned(piece, [other.rect[::2] for other in below]) if below else is_in_column
    if span[0] == span[1] and (is_own or not span[0]):
        return span  # The lines of one cell line up.
    misses = {(a, b): abs(columns.extents[a][0] + columns.extents[b][1] - piece.left - piece.right) for a, b in choices}
    centred = [(a, b) for a, b in choices if misses[a, b] < (3 + b - a) * piece.size]
    return min(
        centred, key=lambda each: (each[0] > choices[0][0], each[1] < len(columns.borders), misses[each]), default=span
    )
