"""Finds the borders between a table's columns from its white space."""

from bisect import bisect
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr import is_number
from ocrmill.ocr.regions.tables.pieces import WIDE_SPACE, cut
from ocrmill.ocr.text.lines import Row, TextLine, TextWord

_EDGE_SLACK = 0.1  # In line heights, a box is this inexact.
_WIDER = 1.6  # A space between cells is this much wider than one between words.
_TOP_ROWS = 3  # A gap in one of these is enough for a border, since a column may be empty below its header.


class Border(NamedTuple):
    """Spans the white space between two columns."""

    left: float
    right: float


def find_borders(rows: list[Row]) -> list[Border]:
    """Takes, time and again, the place that parts the most neighbours not yet parted, less the pieces that it cuts."""
    spans = [[(p.left + _EDGE_SLACK * p.size, p.right - _EDGE_SLACK * p.size) for p in row] for row in rows if row[1:]]
    if not spans:
        return []
    pieces = np.sort(np.array([span for row in spans for span in row]))
    gaps = np.array([(a[1], b[0], index) for index, row in enumerate(spans) for a, b in pairwise(row)])
    gaps = gaps[gaps[:, 0] < gaps[:, 1]]
    edges = np.unique(pieces)
    places, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
    crossed, borders = _cover_counts(pieces, places), []
    while len(gaps):
        gains = _cover_counts(gaps, places) - crossed
        best = int(np.argmax(gains + widths / (2 * widths.max())))
        if gains[best] <= 0:
            break
        is_parted = (gaps[:, 0] < places[best]) & (places[best] < gaps[:, 1])
        if is_parted.sum() > 1 or gaps[is_parted, 2].min() < _TOP_ROWS:
            borders.append(Border(float(edges[best]), float(edges[best + 1])))
        gaps = gaps[~is_parted]
    return sorted(borders)


def _cover_counts(spans: NDArray[np.float64], places: NDArray[np.float64]) -> NDArray[np.intp]:
    """Counts the spans that lie over each place."""
    return np.searchsorted(np.sort(spans[:, 0]), places) - np.searchsorted(np.sort(spans[:, 1]), places)


class Columns:
    def __init__(self, borders: list[Border]) -> None:
        self.borders = borders
        self.places = [(border.left + border.right) / 2 for border in borders]

    def of(self, piece: TextLine) -> tuple[int, int]:
        """Gives its first and its last column."""
        slack = min(piece.size, piece.width) / 2
        first, last = bisect(self.places, piece.left + slack), bisect(self.places, piece.right - slack)
        return first, max(first, last)

    def cut(self, piece: TextLine) -> list[TextLine]:
        """Cuts at a border that lies in a wide space, or between figures. Any other is crossed by a cell that spans."""
        first, last = self.of(piece)
        spaces = sorted(word.rect[0] - before.rect[2] for before, word in pairwise(piece.words))

        def is_border(before: TextWord, word: TextWord) -> bool:
            start, end = before.rect[2], word.rect[0]
            slack = WIDE_SPACE * piece.size
            if not any(left - slack < end and start < right + slack for left, right in self.borders[first:last]):
                return False
            is_last_value = is_number(word.text) and (is_number(before.text) or word is piece.words[-1])
            is_wide = end - start > max(slack, _WIDER * spaces[0] * (len(spaces) > 1))
            return is_wide or is_last_value

        return cut(piece, is_border) if last > first else [piece]
