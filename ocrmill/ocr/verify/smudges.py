"""Finds the words of a paragraph that are blurred or faded away. They leave a shadow, but no components to count."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ocrmill.ocr.analyse.page import Analysis
from ocrmill.ocr.image import Pixels, Rect, bounds, corners, crop_quad, to_grey
from ocrmill.ocr.text.lines import TextLine, into_rows

# These are in line heights.
_MIN_GAP, _MAX_GAP, _INSET = 1.3, 8, 0.35
_NEXT_LINE = 2
_STRIP = 16, 20  # This is the width and the height at which a gap is looked at.
_MIDDLE, _EDGES = np.s_[7:14], [0, 1, -2, -1]  # In its rows.
_MIN_SHADOW = 0.03  # This is a share of the paper's brightness.


def smudges(analysis: Analysis, text: list[TextLine]) -> Iterator[Rect]:
    """Gives rectangles of the picture."""
    level = [line for line in text if not line.sideways]
    prose = [line for line in level if line.is_sentence]
    for row in into_rows(level) if prose else ():
        for before, after in pairwise(sorted(word.rect for line in row for word in line.words)):
            top, bottom = (before[1] + after[1]) / 2, (before[3] + after[3]) / 2
            size = bottom - top
            gap = before[2] + _INSET * size, top, after[0] - _INSET * size, bottom
            if _MIN_GAP * size < after[0] - before[2] < _MAX_GAP * size and _is_in_a_paragraph(gap, prose, row):
                quad = analysis.frame.from_upright(corners(gap))
                if _has_a_shadow(to_grey(crop_quad(analysis.pixels, quad, *_STRIP))):
                    yield bounds(quad)


def _is_in_a_paragraph(gap: Rect, prose: list[TextLine], row: list[TextLine]) -> bool:
    """Tells a gap from a gutter or a table's, by the line of prose that runs over or under it."""
    left, top, right, bottom = gap
    return any(
        line.left < left and (left + right) / 2 < line.right and line not in row
        for line in prose
        if abs(line.middle - (top + bottom) / 2) < _NEXT_LINE * (bottom - top)
    )


def _has_a_shadow(strip: Pixels) -> bool:
    """Looks for a band that is darker where the small letters would be. A dash is thinner, and a tint has no edges."""
    rows = strip.mean(axis=1)
    return bool(np.median(rows[_MIDDLE]) < (1 - _MIN_SHADOW) * np.median(rows[_EDGES]))
