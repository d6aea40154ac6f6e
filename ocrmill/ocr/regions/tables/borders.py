"""Finds the borders between a table's columns from its white space."""

from bisect import bisect
from collections import defaultdict
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr import is_number
from ocrmill.ocr.regions.tables.pieces import cut, wide_space
from ocrmill.ocr.regions.tables.table import is_value
from ocrmill.ocr.text.lines import Row, TextLine, TextWord

Span = tuple[float, float, float]  # This is a left edge, a right edge and a weight.

# These are in line heights. Justified text has spaces as wide as the last.
_EDGE_SLACK, _ALIGNED, _JUSTIFIED = 0.1, 0.15, 2.5
_WIDER = 1.6  # A space between cells is this much wider than one between words.
_TOP_ROWS = 3  # Their gaps count double, since a column may be empty below its header.
_BORDER_COST = 1.1  # So one gap further down makes no border.
_WIDE_WEIGHT, _JUSTIFIED_WEIGHT, _LONE_WEIGHT = 0.6, 0.3, 0.03


def find_borders(rows: list[Row]) -> list[float]:
    """Chooses the fewest places that part the most neighbours, and cut the fewest words."""
    gaps, text = _gaps_and_text(rows)
    if not len(gaps):
        return []
    edges = np.unique(np.concatenate([gaps[:, :2], text[:, :2]]))
    places, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
    costs = _cover(text, places) + _BORDER_COST - _LONE_WEIGHT / 4 * widths / widths.max()
    gains = np.pad(_cover(gaps, places) - costs, 1)
    is_peak = (gains[1:-1] > 0) & (gains[1:-1] >= np.maximum(gains[:-2], gains[2:]))
    places, costs = np.append(-np.inf, places[is_peak]), np.append(0, costs[is_peak])
    # By dynamic programming from the left. A border gains only the gaps that the one before it has not parted.
    best, before = np.zeros(len(places)), [0]
    for index in range(1, len(places)):
        open_gaps = gaps[(gaps[:, 0] < places[index]) & (places[index] < gaps[:, 1])]
        totals = best[:index] + open_gaps[:, 2].sum() - _cover(open_gaps, places[:index]) - costs[index]
        best[index] = totals.max()
        before.append(int(totals.argmax()))
    borders, index = [], int(best.argmax())
    while index:
        borders.append(float(places[index]))
        index = before[index]
    return borders[::-1]


def fullness(rows: list[Row]) -> list[float]:
    """Rates each row from 0, for a lone piece, to 1. Notes and totals say less about the columns than full rows do."""
    most = np.percentile([len(row) - 1 for row in rows if row[1:]] or [1], 80)
    return [min(1.0, (len(row) - 1) / most) for row in rows]


def _gaps_and_text(rows: list[Row]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Weighs what speaks for a border, and what against. A space between two words counts half as much as they do."""
    gaps: list[Span] = []
    text: list[Span] = []
    top = [index for index, row in enumerate(rows) if row[1:]][:_TOP_ROWS]
    for index, (row, full) in enumerate(zip(rows, fullness(rows), strict=True)):
        weight, slack = 1 + (index in top or not index), _EDGE_SLACK * row[0].size
        for before, piece in pairwise(row):
            is_justified = piece.text[0].islower() and piece.left - before.right < _JUSTIFIED * piece.size
            share = _JUSTIFIED_WEIGHT if is_justified and before.text[-1].isalpha() else 1
            gaps.append((before.right - slack, piece.left + slack, weight * share))
        for piece in row:
            wide = _wide_space(piece)
            spaces = [(a.rect[2], b.rect[0]) for a, b in pairwise(piece.words)]
            gaps += [(a - slack, b + slack, weight * _WIDE_WEIGHT) for a, b in spaces if b - a > wide]
            text += [(a - slack, b + slack, (full + _LONE_WEIGHT) / 2) for a, b in spaces if b - a <= wide]
            text += [(word.rect[0] + slack, word.rect[2] - slack, full + _LONE_WEIGHT) for word in piece.words]
    return np.array([span for span in gaps if span[0] < span[1]]), np.array(
        [span for span in text if span[0] < span[1]]
    ).reshape(-1, 3)


def _cover(spans: NDArray[np.float64], places: NDArray[np.float64]) -> NDArray[np.float64]:
    """Sums the weights of the spans that lie over each of the sorted places."""
    starts, ends = (np.bincount(places.searchsorted(spans[:, end]), spans[:, 2], len(places) + 1) for end in (0, 1))
    return np.cumsum(starts - ends, dtype=np.float64)[:-1]


def _wide_space(piece: TextLine) -> float:
    """Gives the width above which one of its spaces may lie between cells."""
    spaces = [word.rect[0] - before.rect[2] for before, word in pairwise(piece.words) if word.space_before]
    return max(wide_space(piece), _WIDER * min(spaces)) if spaces[1:] else 1.3 * wide_space(piece)


class Columns:
    def __init__(self, rows: list[Row]) -> None:
        self.borders = find_borders(rows)
        spans: dict[int, list[tuple[float, float]]] = defaultdict(list)
        for piece in (piece for row in rows for piece in row):
            first, last = self.of(piece)
            spans[first] += [(piece.left, piece.right)] * (first == last)
        limits = [min(row[0].left for row in rows), *self.borders, max(row[-1].right for row in rows)]
        edges = [np.array(spans[column] or [span]).T for column, span in enumerate(pairwise(limits))]
        self.extents = [(float(lefts.min()), float(rights.max())) for lefts, rights in edges]
        self._usual = [(float(np.median(lefts)), float(np.median(rights))) for lefts, rights in edges]

    def of(self, piece: TextLine) -> tuple[int, int]:
        """Gives its first and its last column."""
        slack = min(piece.size, piece.width) / 2
        first, last = bisect(self.borders, piece.left + slack), bisect(self.borders, piece.right - slack)
        return first, max(first, last)

    def cut(self, piece: TextLine, is_forced: bool = False) -> Row:
        """Cuts a piece at each border, in the space that best lines its parts up with their columns.

        Unless it is forced, that space must be wide, or lie between figures. Else the piece spans the border.
        """
        first, last = self.of(piece)
        starts: list[TextWord] = []
        left, slack, wide = piece.left, piece.size / 2, _wide_space(piece)
        for (start, end), (next_start, next_end) in pairwise(self._usual[first : last + 1]):
            misses = {}
            for before, word in pairwise(piece.words):
                a, b = before.rect[2], word.rect[0]
                is_sure = b - a > wide or (is_number(before.text) and is_number(word.text))
                is_between = left < a < next_start + slack and end - slack < b
                if is_between and (is_sure or (is_forced and word.space_before)):
                    centres = (left + a - start - end) / 2, (b + piece.right - next_start - next_end) / 2
                    miss = min(map(abs, (a - end, b - next_start, *centres))) - 3 * (b - a)
                    ends_label = word is piece.words[-1] and is_value(word.text) and before.text.isalpha()
                    misses[word] = not is_sure, not ends_label, miss
            if misses:
                starts.append(min(misses, key=misses.__getitem__))
                left = starts[-1].rect[0]
        return cut(piece, lambda _, word: word in starts)

    def cut_if_aligned(self, piece: TextLine, near: Row) -> Row:
        """Parts tight columns, if each part lines up with its column or with a piece `near` it."""
        parts = self.cut(piece, is_forced=True)
        if len(parts) == 1:
            return parts
        spans = [*self._usual, *((other.left, other.right) for other in near)]
        return parts if all(is_aligned(part, spans) for part in parts) else [piece]


def is_aligned(piece: TextLine, spans: list[tuple[float, float]]) -> bool:
    """Tells whether a piece shares its left edge, its right edge or its centre with any of these."""
    offsets = ((piece.left - left, piece.right - right) for left, right in spans)
    return any(min(abs(a), abs(b), abs(a + b) / 2) < _ALIGNED * piece.size for a, b in offsets)
