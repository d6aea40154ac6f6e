"""Cuts the lines that the detector ran across a narrow gutter. One such line would part both columns in two."""

from bisect import bisect
from itertools import pairwise
from statistics import median

from ocrmill.ocr.regions.tables.pieces import cut
from ocrmill.ocr.text.lines import TextLine, TextWord

_REACH = 5  # In line heights, up and down.
_FLUSH, _MAX_GUTTER = 0.5, 2  # In line heights.
_MIN_LINES = 3  # So many lines on each side show a gutter.
_SAME_TYPE = 1.3


def cut_at_gutters(lines: list[TextLine]) -> list[TextLine]:
    """Leaves a PDF's own lines alone, for their gaps are exact."""
    prose = sorted((line for line in lines if line.is_long and line.face.size is None), key=lambda line: line.middle)
    middles, parts = [line.middle for line in prose], {}
    for line in prose:
        first, end = (bisect(middles, line.middle + side * _REACH * line.size) for side in (-1, 1))
        alike = [other for other in prose[first:end] if 1 / _SAME_TYPE < other.size / line.size < _SAME_TYPE]
        parts[line] = _cut(line, alike)
    return [part for line in lines for part in parts.get(line, [line])]


def _cut(line: TextLine, near: list[TextLine]) -> list[TextLine]:
    inside = [other for other in near if line.left + _MAX_GUTTER * line.size < other.left < line.right]
    if len(inside) < _MIN_LINES:
        return [line]
    space = median([word.rect[0] - before.rect[2] for before, word in pairwise(line.words)] or [0])

    def is_gutter(before: TextWord, word: TextWord) -> bool:
        edge = word.rect[0]
        right = [other for other in inside if abs(other.left - edge) < _FLUSH * line.size]
        left = [other for other in near if 0 < edge - other.right < _MAX_GUTTER * line.size]
        if min(len(left), len(right)) < _MIN_LINES:
            return False
        # A line above or below both columns may span them, and have a word begin at the gutter by chance.
        is_between = right[0].middle < line.middle < right[-1].middle
        gutter = median(other.left for other in right) - max(other.right for other in left)
        return is_between or edge - before.rect[2] > max(space + gutter, 3 * space) / 2

    return cut(line, is_gutter)
