"""Finds runs of marks that stand out from the paper, are about equally tall, and follow one line."""

from itertools import pairwise
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr.image import Pixels, as_pixels, marks_in, side_by_side, sums_within

_PAPER_CELL, _PAPER_CELLS = 6, 7  # The paper is the median of so many cells across, which no letter fills.
_MIN_CONTRAST, _MIN_RELATIVE_CONTRAST = 4, 0.085  # Show-through and stains stay under their sum.
_MIN_HEIGHT, _MAX_HEIGHT = 4, 48  # In pixels of either look.
_EDGE_CONTRAST = 70  # In grey levels, between the paper on two sides of a mark.
_PATTERN = 0.02  # Marks whose areas differ by less are one shape, repeated.
_MAX_WOBBLE = 0.22  # In letter heights, from one mark's foot to the next. Foliage and fabric wobble more.
_UNEVEN_PER_MARK = 0.025  # The longer a run, the less plain its paper need be, as for blurred print.


class Run(NamedTuple):
    rects: NDArray[np.float64]
    size: float  # This is the usual height of its letters.
    is_across: bool


def find_marks(grey: Pixels) -> NDArray[np.float64]:
    """Finds what could be letters, dark or light. Each row is a rectangle, the unevenness around it, and its area."""
    height, width = grey.shape
    cells = cv2.resize(grey, (-(-width // _PAPER_CELL), -(-height // _PAPER_CELL)), interpolation=cv2.INTER_NEAREST)
    paper = cv2.medianBlur(cells, _PAPER_CELLS)
    contrast = cv2.absdiff(grey, cv2.resize(paper, (width, height), interpolation=cv2.INTER_LINEAR))
    peaks = cv2.dilate(contrast, np.ones((_PAPER_CELL, _PAPER_CELL), np.uint8))[::_PAPER_CELL, ::_PAPER_CELL]
    # Half the contrast nearby keeps the letters of blurred print apart.
    threshold = np.maximum(
        cv2.dilate(peaks, np.ones((3, 3), np.uint8)) * 0.45, _MIN_CONTRAST + _MIN_RELATIVE_CONTRAST * paper
    )
    limit = as_pixels(cv2.resize(as_pixels(threshold), (width, height)))
    mask = cv2.compare(contrast, limit, cv2.CMP_GT)
    left, top, across, down, area = marks_in(as_pixels(mask)).T
    short, long = np.minimum(across, down), np.maximum(across, down)
    is_dot = (area > 0.7 * short * long) & (long < 2 * short)
    is_letter = (long >= _MIN_HEIGHT) & (short <= _MAX_HEIGHT) & (long < 12 * short) & ~is_dot
    rects = np.column_stack([left, top, left + across, top + down])[is_letter].astype(np.float64)
    # Letters stand on plain paper. In a texture, what lies between the marks is uneven too.
    between = as_pixels(cv2.erode(cv2.bitwise_not(mask), np.ones((3, 3), np.uint8))) & 1
    uneven = as_pixels(cv2.compare(contrast, limit // 2, cv2.CMP_GT)) & between
    around = rects + short[is_letter, None] * [-1, -1, 1, 1]
    unevenness = sums_within(as_pixels(uneven), around) / sums_within(as_pixels(between), around).clip(1)
    # The teeth of a torn edge have paper on one side, and the table on the other.
    before, after = (
        paper[y.clip(0, len(paper) - 1), x.clip(0, paper.shape[1] - 1)]
        for x, y in (around / _PAPER_CELL).astype(int).T.reshape(2, 2, -1)
    )
    is_on_edge = np.abs(before.astype(int) - after) > _EDGE_CONTRAST
    is_on_edge |= (rects[:, :2] == 0).any(axis=1) | (rects[:, 2:] == (width, height)).any(axis=1)
    return np.column_stack([rects, np.where(is_on_edge, 1, unevenness), area[is_letter]])


def into_runs(marks: NDArray[np.float64]) -> list[Run]:
    """Finds first the runs across the picture, and then those down it."""
    runs = []
    is_free = np.ones(len(marks), bool)
    for is_across, rects in ((True, marks[:, :4]), (False, marks[:, [1, 0, 3, 2]])):
        boxes = np.hstack([rects[:, :2], rects[:, 2:] - rects[:, :2]])
        size_class = np.floor(np.log2(boxes[:, 3] / _MIN_HEIGHT))
        for level in range(int(size_class.max(initial=0)) + 1):  # A run mixes short and tall letters: two classes.
            members = np.flatnonzero(is_free & (size_class >= level) & (size_class <= level + 1))
            for run in side_by_side(boxes[members]):
                unevenness, areas = marks[members[run], 4:].T.tolist()
                is_on_paper = median(unevenness) < min(_UNEVEN_PER_MARK * len(run), 0.9)
                usual = median(areas)
                is_a_pattern = len(run) > 6 and median(abs(area - usual) for area in areas) < _PATTERN * usual
                if is_on_paper and not is_a_pattern and (size := _letter_height(sorted(rects[members[run]].tolist()))):
                    # A column of figures runs down the page too, and its marks are as wide as whole numbers.
                    size = size if is_across else min(size, 1.3 * median(boxes[members[run], 2].tolist()))
                    runs.append(Run(marks[members[run], :4], size, is_across))
                    is_free[members[run]] = False
    return runs


def _letter_height(run: list[list[float]]) -> float | None:
    """Gives None for marks that do not follow one line, as letters do."""
    size, width = (median(rect[axis + 2] - rect[axis] for rect in run) for axis in (1, 0))
    length = run[-1][2] - run[0][0]
    slope = (run[-1][3] + run[-2][3] - run[0][3] - run[1][3]) / 2 / length
    wobble = min(
        median(abs(after[edge] - before[edge] - slope * (after[0] - before[0])) for before, after in pairwise(run))
        for edge in (1, 3)
    )
    # Hatching and fences repeat a narrow mark, and dashed rules and wood grain a flat one.
    is_letter_shaped = 0.25 * size < width < 4 * size
    return size if wobble <= _MAX_WOBBLE * size and length > 2.5 * size and is_letter_shaped else None
