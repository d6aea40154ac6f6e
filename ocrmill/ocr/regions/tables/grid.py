"""The cells that a set of rules draws."""

from bisect import bisect
from collections import defaultdict
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr.image import Rect
from ocrmill.ocr.regions.graphics import Rule, Rules
from ocrmill.ocr.regions.tables.table import Table, TableCell, is_value
from ocrmill.ocr.text.lines import Row, TextLine

_SAME_RULE = 0.5  # In line heights. Rules that lie closer are a double one.
_ROW_GAP = 0.3  # In line heights. The lines of one cell lie closer.
_MIN_RULED = 0.6  # A rule counts for a side of a cell if it runs along this share of it.


class Grid:
    """Lays all the rules' places over each other. A cell reaches as far as no rule stops it."""

    def __init__(self, rect: Rect, rules: Rules, size: float) -> None:
        self.xs = _places(rules.upright, rect[0], rect[2], size)
        self.ys = _places(rules.level, rect[1], rect[3], size)
        self._column_separators = _drawn(rules.upright, self.xs, self.ys).T
        self._row_separators = _drawn(rules.level, self.ys, self.xs)
        self._owner = self._cells()
        self.cell_count = len(set(self._owner.values()))

    def table(self, pieces: list[TextLine]) -> Table:
        """Fills the cells, so it is called once. `pieces` are sorted from the top down."""
        for piece in pieces:
            self._owner[self._place_of(piece)].pieces.append(piece)
        return Table(
            [part for cell in dict.fromkeys(self._owner.values()) if cell.pieces for part in self._parts(cell)]
        )

    def _parts(self, cell: TableCell) -> list[TableCell]:
        """Parts a cell whose pieces stand in rows or columns of their own, as in a header that has no rules."""
        rows: dict[int, Row] = defaultdict(list)
        columns: dict[int, Row] = defaultdict(list)
        for piece in cell.pieces:
            first, last = self._column_at(piece.left + piece.size / 2), self._column_at(piece.right - piece.size / 2)
            columns[first if first >= last else -1].append(piece)
            rows[self._place_of(piece)[0]].append(piece)
        if len(rows) > 1 and self._are_rows(cell, rows):
            column = min(cell.last, max(cell.first, *columns))
            return [TableCell(pieces, row, row, column, column) for row, pieces in rows.items()]
        if len(columns) < max(2, cell.last - cell.first) or min(columns) < cell.first or max(columns) > cell.last:
            return [cell]
        return [TableCell(pieces, cell.top, cell.bottom, column, column) for column, pieces in columns.items()]

    def _are_rows(self, cell: TableCell, rows: dict[int, Row]) -> bool:
        """Tells whether its neighbours' rules part a cell too, as they do the labels beside ruled totals."""
        # Sentences are a page's within its frame, and figures that stand on the rules are a chart's scale.
        for row, pieces in rows.items():
            top, bottom = self.ys[row : row + 2]
            if any(p.is_sentence or min(p.middle - top, bottom - p.middle) < p.size / 4 for p in pieces):
                return False
        is_outside = not cell.first and self._column_separators[0, 0] > self._column_separators[cell.bottom, 0]
        are_values = 2 * sum(is_value(piece.text) for piece in cell.pieces) > len(cell.pieces) > 2
        are_apart = any(b[0].top - a[-1].bottom > _ROW_GAP * b[0].size for a, b in pairwise(rows.values()))
        return bool(is_outside) or (len(rows) > cell.bottom - cell.top and (are_values or are_apart))

    def used_share(self, pieces: list[TextLine]) -> float:
        """Gives the share of its height that has text beside it. A chart's grid is mostly bare."""
        rows = {self._place_of(piece)[0] for piece in pieces}
        return sum(self.ys[row + 1] - self.ys[row] for row in rows) / (self.ys[-1] - self.ys[0])

    def _place_of(self, piece: TextLine) -> tuple[int, int]:
        row = bisect(self.ys, piece.middle, 1, len(self.ys) - 1) - 1
        return row, self._column_at((piece.left + piece.right) / 2)

    def _column_at(self, x: float) -> int:
        return bisect(self.xs, x, 1, len(self.xs) - 1) - 1

    def _is_open(self, row: int, first: int, end: int) -> bool:
        return bool(np.average(self._row_separators[row, first:end], weights=np.diff(self.xs[first : end + 1])) < 0.5)

    def _cells(self) -> dict[tuple[int, int], TableCell]:
        owner: dict[tuple[int, int], TableCell] = {}
        for row in range(len(self.ys) - 1):
            starts = [0, *(np.flatnonzero(self._column_separators[row, 1:-1]) + 1).tolist(), len(self.xs) - 1]
            for first, end in pairwise(starts):
                cell = owner.get((row - 1, first))
                if cell and (cell.first, cell.last) == (first, end - 1) and self._is_open(row, first, end):
                    cell.bottom = row
                else:
                    cell = TableCell([], row, row, first, end - 1)
                owner |= {(row, column): cell for column in range(first, end)}
        return owner


def _places(rules: list[Rule], start: float, end: float, size: float) -> list[float]:
    groups: list[list[float]] = []
    for place in sorted([start, end, *(min(max(rule.at, start), end) for rule in rules)]):
        if not groups or place - groups[-1][-1] > _SAME_RULE * size or place - groups[-1][0] > size:
            groups.append([])
        groups[-1].append(place)
    return [(group[0] + group[-1]) / 2 for group in groups]


def _drawn(rules: list[Rule], places: list[float], across: list[float]) -> NDArray[np.bool_]:
    """Tells, for each place and each stretch across it, whether most of that is ruled."""
    starts, ends = np.array(across[:-1]), np.array(across[1:])
    ruled = np.zeros((len(places), len(starts)))
    for rule in rules:
        nearest = int(np.argmin(np.abs(np.array(places) - rule.at)))
        ruled[nearest] += (np.minimum(ends, rule.end) - np.maximum(starts, rule.start)).clip(0)
    return np.asarray(ruled > _MIN_RULED * (ends - starts))
