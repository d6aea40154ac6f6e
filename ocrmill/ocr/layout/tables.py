"""Finds plain tables: runs of rows whose gaps line up."""

from bisect import bisect
from collections.abc import Iterator
from itertools import pairwise

from ocrmill.ocr import Cell
from ocrmill.ocr.layout.lines import Row, TextLine, joined

MIN_ROWS = 3  # Two rows line up by chance.

# More single lines in a row, or wider ones, are prose after the table.
_MAX_SUBHEADINGS, _MAX_SUBHEADING_WIDTH = 2, 0.65
_MAX_MISFITS = 0.2  # So many cells, or rows, may cross a border, as headings that span do.
_MIN_FILLED = 0.45  # A grid with more gaps is scattered text, as in a diagram.
_MAX_MARKER_LENGTH = 4  # A list's numbers are as short as "(12)".
# In line heights: within a cell, between rows, and a box's error.
_TOUCHING, _MAX_ROW_GAP, _EDGE_SLACK = 0.25, 2.2, 0.1
_CURRENCY = frozenset("$€£¥")


def split_at_tables(rows: list[Row]) -> Iterator[tuple[list[Row], list[Cell]]]:
    """Yields all the rows in order, in runs. A run that is a table comes with its cells."""
    rows = [_close_lines_joined(row) for row in rows]
    done = start = 0
    while start < len(rows):
        end = _end_of_run(rows, start)
        if cells := _cells(rows[start:end]):
            if done < start:
                yield rows[done:start], []
            yield rows[start:end], cells
            done = end
        start = max(end, start + 1)
    if done < len(rows):
        yield rows[done:], []


def _close_lines_joined(row: Row) -> Row:
    """Joins bullets and currency signs to what they belong to. They stand apart, but are no column."""
    groups = [[row[0]]]
    for before, line in pairwise(row):
        is_marker = before is row[0] and len(before.text) == 1 and not before.text.isalnum()
        if line.left - before.right < _TOUCHING * line.size or before.text in _CURRENCY or is_marker:
            groups[-1].append(line)
        else:
            groups.append([line])
    return [joined(group) for group in groups]


def _end_of_run(rows: list[Row], start: int) -> int:
    """Finds where a run ends.

    It holds rows of several cells, and short single lines between them, such as subheadings.
    """
    if len(rows[start]) < 2:
        return start
    end = start + 1
    left, right = rows[start][0].left, rows[start][-1].right
    for index in range(start + 1, len(rows)):
        row, above = rows[index], rows[index - 1]
        if row[0].top - max(line.bottom for line in above) > _MAX_ROW_GAP * row[0].size:
            break
        if len(row) > 1:
            end = index + 1
            left, right = min(left, row[0].left), max(right, row[-1].right)
        elif index - end >= _MAX_SUBHEADINGS or row[0].width > _MAX_SUBHEADING_WIDTH * (right - left):
            break
    return end


def _cells(rows: list[Row]) -> list[Cell]:
    full_rows = [row for row in rows if len(row) > 1]
    if len(full_rows) < MIN_ROWS:
        return []
    borders = column_borders(full_rows)
    is_form = sum(row[0].text.endswith(":") or row[1].text.startswith(":") for row in full_rows) > len(full_rows) / 2
    is_list = len(borders) == 1 and all(
        len(row[0].text) <= _MAX_MARKER_LENGTH and row[0].text[-1] in ".)]" for row in full_rows
    )
    if not borders or is_form or is_list:
        return []
    cells: list[Cell] = []
    misfits = 0
    for index, row in enumerate(rows):
        for line in row:
            first, last = columns_of(line, borders)
            if cells and cells[-1].row == index and first < cells[-1].column + cells[-1].column_span:
                cells[-1].text += f" {line.text}"
                cells[-1].column_span = max(cells[-1].column_span, last - cells[-1].column + 1)
                misfits += 1
            else:
                cells.append(Cell(text=line.text, row=index, column=first, column_span=last - first + 1))
                misfits += last > first
    filled = len(cells) / (len(rows) * (len(borders) + 1))
    return cells if misfits <= _MAX_MISFITS * len(cells) and filled > _MIN_FILLED else []


def column_borders(rows: list[Row]) -> list[float]:
    """Finds where white space runs down through the rows. A few may cross it, as headings that span do."""
    edges = sorted(
        edge
        for row in rows
        for line in row
        for edge in ((line.left + _EDGE_SLACK * line.size, 1), (line.right - _EDGE_SLACK * line.size, -1))
    )
    allowed = int(_MAX_MISFITS * len(rows))
    borders: list[float] = []
    valley: list[tuple[int, float, float]] = []
    depth, seen_column = 0, False
    for (x, change), (next_x, _) in pairwise(edges):
        depth += change
        if depth <= allowed:
            valley.append((depth, x - next_x, (x + next_x) / 2))
            continue
        if valley and seen_column:
            borders.append(min(valley)[2])  # This is the emptiest place, and the widest of those.
        valley, seen_column = [], True
    return borders


def columns_of(line: TextLine, borders: list[float]) -> tuple[int, int]:
    slack = min(line.size, line.width) / 2
    return bisect(borders, line.left + slack), bisect(borders, line.right - slack)
