"""Finds the borders between a table's columns from its white space."""

from bisect import bisect
from collections import defaultdict
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr.regions.tables.pieces import cut
from ocrmill.ocr.text.lines import Row, TextLine, TextWord

Span = tuple[float, float, float]  # This is a left edge, a right edge and a weight.

# These are in line heights. Justified text has spaces as wide as the last.
_EDGE_SLACK, _ALIGNED, _NARROW, _JUSTIFIED = 0.1, 0.15, 0.4, 2.5
_TOP_ROWS = 3  # Their gaps count double, since a column may be empty below its header.
_BORDER_COST = 1.1  # So one gap further down makes no border.
_WEAK_WEIGHT, _LONE_WEIGHT = 0.3, 0.03


def find_borders(rows: list[Row]) -> list[float]:
    """Chooses the fewest places that part the most neighbours, and cut the fewest words."""
    gaps, text = _gaps_and_text(rows)
    gaps, text = gaps[gaps[:, 0] < gaps[:, 1]], text[text[:, 0] < text[:, 1]]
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
            gap = (piece.left - before.right) / piece.size
            is_justified = gap < _JUSTIFIED and piece.text[0].islower() and before.text[-1].isalpha()
            share = _WEAK_WEIGHT if is_justified or gap < _NARROW else 1
            gaps.append((before.right - slack, piece.left + slack, weight * share))
        for piece in row:
            text.append((piece.left + slack, piece.right - slack, full / 2 + _LONE_WEIGHT))
            text += [(word.rect[0] + slack, word.rect[2] - slack, full / 2) for word in piece.words]
    return np.reshape(gaps, (-1, 3)), np.reshape(text, (-1, 3))


def _cover(spans: NDArray[np.float64], places: NDArray[np.float64]) -> NDArray[np.float64]:
    """Sums the weights of the spans that lie over each of the sorted places."""
    starts, ends = (np.bincount(places.searchsorted(spans[:, end]), spans[:, 2], len(places) + 1) for end in (0, 1))
    return np.cumsum(starts - ends, dtype=np.float64)[:-1]


class Columns:
    def __init__(self, rows: list[Row]) -> None:
        self.borders = find_borders(rows)
        spans: dict[int, list[tuple[float, float]]] = defaultdict(list)
        for piece in (piece for row in rows for piece in row):
            first, last = self.of(piece)
            spans[first] += [(piece.left, piece.right)] * (first == last)
        limits = [min(row[0].left for row in rows), *self.borders, max(row[-1].right for row in rows)]
        # These are the usual ends of each column's pieces.
        self.extents = [
            np.median(spans[column] or [span], axis=0).tolist() for column, span in enumerate(pairwise(limits))
        ]

    def of(self, piece: TextLine) -> tuple[int, int]:
        """Gives its first and its last column."""
        slack = min(piece.size, piece.width) / 2
        first, last = bisect(self.borders, piece.left + slack), bisect(self.borders, piece.right - slack)
        return first, max(first, last)

    def cut(self, piece: TextLine, near: Row, is_forced: bool = False) -> Row:
        """Parts tight columns, in the spaces that best line the parts up with them.

        Unless it is forced, each part must line up with its column or a piece `near` it. Else the piece spans.
        """
        first, last = self.of(piece)
        starts: list[TextWord] = []
        left, slack = piece.left, piece.size / 2
        for (start, end), (next_start, next_end) in pairwise(self.extents[first : last + 1]):
            misses = {}
            for before, word in pairwise(piece.words):
                a, b = before.rect[2], word.rect[0]
                if left < a < next_start + slack and end - slack < b and word.space_before:
                    centres = (left + a - start - end) / 2, (b + piece.right - next_start - next_end) / 2
                    misses[word] = min(map(abs, (a - end, b - next_start, *centres))) - 3 * (b - a)
            if misses:
                starts.append(min(misses, key=misses.__getitem__))
                left = starts[-1].rect[0]
        parts = cut(piece, lambda _, word: word in starts)
        spans = self.extents[first : last + 1] + [other.rect[::2] for other in near]
        return parts if is_forced or sum(is_aligned(part, spans) for part in parts) > 0.7 * len(parts) else [piece]


def is_aligned(piece: TextLine, spans: list[tuple[float, float]]) -> bool:
    """Tells whether a piece shares its left edge, its right edge or its centre with any of these."""
    offsets = ((piece.left - left, piece.right - right) for left, right in spans)
    return any(min(abs(a), abs(b), abs(a + b) / 2) < _ALIGNED * piece.size for a, b in offsets)
