"""Finds plain tables: runs of rows whose gaps line up."""

from bisect import bisect
from collections.abc import Iterator
from itertools import pairwise

from ocrmill.ocr.layout.lines import Row, TextLine, joined
from ocrmill.ocr.results import Cell

_MIN_ROWS = 3
_CURRENCY = frozenset("$€£¥")


def split_at_tables(rows: list[Row]) -> Iterator[tuple[list[Row], list[Cell]]]:
    """All the rows in order, in runs. A run that is a table comes with its cells."""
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
    """Bullets and currency signs stand apart from what they belong to, but are no column."""
    groups = [[row[0]]]
    for before, line in pairwise(row):
        is_marker = before is row[0] and len(before.text) == 1 and not before.text.isalnum()
        if line.left - before.right < 0.25 * line.size or before.text in _CURRENCY or is_marker:
            groups[-1].append(line)
        else:
            groups.append([line])
    return [joined(group) for group in groups]


def _end_of_run(rows: list[Row], start: int) -> int:
    """Rows of several cells, and between them up to two short single lines, such as subheadings."""
    if len(rows[start]) < 2:
        return start
    end = start + 1
    left, right = rows[start][0].left, rows[start][-1].right
    for index in range(start + 1, len(rows)):
        row, above = rows[index], rows[index - 1]
        if row[0].top - max(line.bottom for line in above) > 2.2 * row[0].size:
            break
        if len(row) > 1:
            end = index + 1
            left, right = min(left, row[0].left), max(right, row[-1].right)
        elif index - end >= 2 or row[0].width > 0.65 * (right - left):
            break
    return end


def _cells(rows: list[Row]) -> list[Cell]:
    full_rows = [row for row in rows if len(row) > 1]
    if len(full_rows) < _MIN_ROWS:
        return []
    borders = column_borders(full_rows)
    is_form = sum(row[0].text.endswith(":") or row[1].text.startswith(":") for row in full_rows) > len(full_rows) / 2
    is_list = len(borders) == 1 and all(len(row[0].text) <= 4 and row[0].text[-1] in ".)]" for row in full_rows)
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
    return cells if misfits <= 0.2 * len(cells) and filled > 0.45 else []


def column_borders(rows: list[Row]) -> list[float]:
    """Where white space runs down through the rows. A few may cross it, as headings that span do."""
    edges = sorted(
        edge
        for row in rows
        for line in row
        for edge in ((line.left + 0.1 * line.size, 1), (line.right - 0.1 * line.size, -1))
    )
    allowed = len(rows) // 5
    borders: list[float] = []
    valley: list[tuple[int, float, float]] = []
    depth, seen_column = 0, False
    for (x, change), (next_x, _) in pairwise(edges):
        depth += change
        if depth <= allowed:
            valley.append((depth, x - next_x, (x + next_x) / 2))
            continue
        if valley and seen_column:
            borders.append(min(valley)[2])  # the emptiest place, and the widest of those
        valley, seen_column = [], True
    return borders


def columns_of(line: TextLine, borders: list[float]) -> tuple[int, int]:
    slack = min(0.5 * line.size, line.width / 2)
    return bisect(borders, line.left + slack), bisect(borders, line.right - slack)
