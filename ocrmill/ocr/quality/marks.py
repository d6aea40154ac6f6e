"""Finds runs of marks that stand out from the paper, are about equally tall, and follow one line."""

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
    between = cv2.dilate(mask, np.ones((3, 3), np.uint8)) == 0
    uneven = (contrast > limit // 2) & between
    around = rects + short[is_letter, None] * [-1, -1, 1, 1]
    unevenness = sums_within(uneven.view(np.uint8), around) / sums_within(between.view(np.uint8), around).clip(1)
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
        if not is_free.any():
            break
        boxes = np.hstack([rects[:, :2], rects[:, 2:] - rects[:, :2]])
        size_class = np.floor(np.log2(boxes[:, 3] / _MIN_HEIGHT))
        for level in range(int(size_class.max(initial=0)) + 1):  # A run mixes short and tall letters: two classes.
            members = np.flatnonzero(is_free & (size_class >= level) & (size_class <= level + 1))
            chains = [members[chain] for chain in side_by_side(boxes[members])]
            if not chains:
                continue
            chained = np.concatenate(chains)
            numbers = np.repeat(np.arange(len(chains)), [len(chain) for chain in chains])
            widths, heights = (_medians(sides, numbers) for sides in boxes[chained, 2:].T)
            is_writing = _are_print(marks[chained], numbers) & _are_lines(rects[chained], numbers, widths, heights)
            # A column of figures runs down the page too, and its marks are as wide as whole numbers.
            sizes = heights if is_across else np.minimum(heights, 1.3 * widths)
            runs += [Run(marks[chains[n], :4], float(sizes[n]), is_across) for n in np.flatnonzero(is_writing)]
            is_free[chained[is_writing[numbers]]] = False
    return runs


def _are_print(marks: NDArray[np.float64], numbers: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Tells for each chain of marks whether it stands on paper, and is not one shape repeated."""
    counts, unevenness, areas = np.bincount(numbers), marks[:, 4], marks[:, 5]
    is_on_paper = _medians(unevenness, numbers) < np.minimum(_UNEVEN_PER_MARK * counts, 0.9)
    usual = _medians(areas, numbers)
    is_a_pattern = (counts > 6) & (_medians(np.abs(areas - usual[numbers]), numbers) < _PATTERN * usual)
    return np.asarray(is_on_paper & ~is_a_pattern)


def _are_lines(
    rects: NDArray[np.float64], numbers: NDArray[np.intp], widths: NDArray[np.float64], heights: NDArray[np.float64]
) -> NDArray[np.bool_]:
    """Tells for each chain whether its marks follow one line, as letters do. The sizes are those of its usual mark."""
    left, top, right, bottom = rects[np.lexsort((*rects.T[::-1], numbers))].T
    first, last = _ends(numbers)
    lengths = right[last] - left[first]
    slopes = (bottom[last] + bottom[last - 1] - bottom[first] - bottom[first + 1]) / 2 / lengths
    is_step = numbers[1:] == numbers[:-1]
    drift = slopes[numbers[1:]] * np.diff(left)
    of_heads, of_feet = (_medians(abs(np.diff(edge) - drift)[is_step], numbers[1:][is_step]) for edge in (top, bottom))
    is_steady = np.minimum(of_heads, of_feet) <= _MAX_WOBBLE * heights
    # Hatching and fences repeat a narrow mark, and dashed rules and wood grain a flat one.
    is_letter_shaped = (0.25 * heights < widths) & (widths < 4 * heights)
    return np.asarray(is_steady & (lengths > 2.5 * heights) & is_letter_shaped)


def _medians(values: NDArray[np.float64], numbers: NDArray[np.intp]) -> NDArray[np.float64]:
    """Gives the median of each chain's values. A page has hundreds of chains, so all are sorted at once."""
    ordered = values[np.lexsort((values, numbers))]
    first, last = _ends(numbers)
    return np.asarray((ordered[(first + last) // 2] + ordered[(first + last + 1) // 2]) / 2)


def _ends(numbers: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Gives the places of each chain's first and last marks. `numbers` has each mark's chain, in rising order."""
    counts = np.bincount(numbers)
    beyond = counts.cumsum()
    return beyond - counts, beyond - 1
