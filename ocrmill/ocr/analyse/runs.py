"""Finds runs of components that stand on plain paper, are about equally tall, and follow one line."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr.image import as_pixels

_MIN_HEIGHT = 4  # In pixels, at either scale.
_MIN_CHAIN = 4
_PATTERN = 0.02  # Components whose areas differ by less are one shape, repeated.
_FLAT, _SOLID, _DASH_SPREAD = 1.8, 0.6, 0.15  # A dash's width over its height, its fill, and how its width varies.
_MAX_WOBBLE = 0.22  # In letter heights, from one component's foot to the next. Foliage and fabric wobble more.
_UNEVEN_PER_COMPONENT = 0.025  # The longer a run, the less plain its paper need be, as for blurred print.


class Run(NamedTuple):
    rects: NDArray[np.float64]
    size: float  # This is the usual height of its letters.
    is_across: bool


def into_runs(components: NDArray[np.float64]) -> list[Run]:
    """Finds first the runs across the picture, and then those down it."""
    runs = []
    is_free = np.ones(len(components), bool)
    for is_across, rects in ((True, components[:, :4]), (False, components[:, [1, 0, 3, 2]])):
        if is_free.sum() < _MIN_CHAIN:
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
            is_writing = _are_print(components[chained], numbers) & _are_lines(rects[chained], numbers, widths, heights)
            is_writing &= ~_are_dashes(boxes[chained], components[chained, 5], numbers)
            # A column of figures runs down the page too, and its components are as wide as whole numbers.
            sizes = heights if is_across else np.minimum(heights, 1.3 * widths)
            runs += [Run(components[chains[n], :4], float(sizes[n]), is_across) for n in np.flatnonzero(is_writing)]
            is_free[chained[is_writing[numbers]]] = False
    return runs


def side_by_side(glyphs: NDArray[Any]) -> list[NDArray[np.intp]]:
    """Groups glyphs whose middles touch once they are smeared sideways."""
    if len(glyphs) < _MIN_CHAIN:
        return []
    cell = max(1.0, float(np.median(glyphs[:, 3])) / 4)
    left, top, across, down = (glyphs[:, :4] / cell).T
    x0, x1 = (left - 0.6 * down).clip(0).astype(int), (left + across + 0.6 * down).astype(int)
    y0, y1 = (top + 0.3 * down).astype(int), (top + 0.7 * down).astype(int)
    labels = touching_groups(x0, y0, x1 + 1, y1 + 1)
    chained = np.flatnonzero(np.bincount(labels)[labels] >= _MIN_CHAIN)
    order = chained[np.argsort(labels[chained], kind="stable")]
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1) if len(order) else []


def touching_groups(
    left: NDArray[np.intp], top: NDArray[np.intp], right: NDArray[np.intp], bottom: NDArray[np.intp]
) -> NDArray[np.int32]:
    """Gives the same number to rectangles that overlap or share an edge."""
    # Only the order of the edges matters, so a few specks far apart need no grid of the page's size.
    x, y = _ranks(np.array([left, right])), _ranks(np.array([top, bottom]))
    # The running sum of these signed corners fills all the rectangles at once.
    corners = np.zeros((y.max() + 1, x.max() + 1), np.float32)
    for row, column, sign in ((0, 0, 1), (0, 1, -1), (1, 0, -1), (1, 1, 1)):
        np.add.at(corners.ravel(), y[row] * corners.shape[1] + x[column], np.float32(sign))
    filled = as_pixels(cv2.integral(corners, sdepth=cv2.CV_32F)[1:, 1:] > 0)
    return np.asarray(cv2.connectedComponents(filled, connectivity=4)[1][y[0], x[0]], np.int32)


def _ranks(edges: NDArray[np.intp]) -> NDArray[np.intp]:
    return np.asarray(np.cumsum(np.bincount(edges.ravel()) > 0)[edges] - 1)


def _are_print(components: NDArray[np.float64], numbers: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Tells for each chain of components whether it stands on paper, and is not one shape repeated."""
    counts, unevenness, areas = np.bincount(numbers), components[:, 4], components[:, 5]
    is_on_paper = _medians(unevenness, numbers) < np.minimum(_UNEVEN_PER_COMPONENT * counts, 0.9)
    usual = _medians(areas, numbers)
    is_a_pattern = (counts > 6) & (_medians(np.abs(areas - usual[numbers]), numbers) < _PATTERN * usual)
    return np.asarray(is_on_paper & ~is_a_pattern)


def _are_dashes(boxes: NDArray[np.float64], areas: NDArray[np.float64], numbers: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Tells for each chain whether it is flat, solid and even. Blurred words differ in length.

    The boxes are turned with their chain, since letters that lie on their sides are flat too, but across it.
    """
    widths, heights = boxes[:, 2:].T
    width, fill = _medians(widths, numbers), _medians(areas / (widths * heights), numbers)
    is_even = _medians(np.abs(widths - width[numbers]), numbers) < _DASH_SPREAD * width
    return np.asarray((width > _FLAT * _medians(heights, numbers)) & (fill > _SOLID) & is_even)


def _are_lines(
    rects: NDArray[np.float64], numbers: NDArray[np.intp], widths: NDArray[np.float64], heights: NDArray[np.float64]
) -> NDArray[np.bool_]:
    """Tells for each chain whether it follows one line, as letters do. The sizes are its usual component's."""
    left, top, right, bottom = rects[np.lexsort((*rects.T[::-1], numbers))].T
    first, last = _ends(numbers)
    lengths = right[last] - left[first]
    slopes = (bottom[last] + bottom[last - 1] - bottom[first] - bottom[first + 1]) / 2 / lengths
    is_step = numbers[1:] == numbers[:-1]
    drift = slopes[numbers[1:]] * np.diff(left)
    of_heads, of_feet = (_medians(abs(np.diff(edge) - drift)[is_step], numbers[1:][is_step]) for edge in (top, bottom))
    is_steady = np.minimum(of_heads, of_feet) <= _MAX_WOBBLE * heights
    # Hatching and fences repeat a narrow component, and dashed rules and wood grain a flat one.
    is_letter_shaped = (0.25 * heights < widths) & (widths < 4 * heights)
    return np.asarray(is_steady & (lengths > 2.5 * heights) & is_letter_shaped)


def _medians(values: NDArray[np.float64], numbers: NDArray[np.intp]) -> NDArray[np.float64]:
    """Gives the median of each chain's values. A page has hundreds of chains, so all are sorted at once."""
    ordered = values[np.lexsort((values, numbers))]
    first, last = _ends(numbers)
    return np.asarray((ordered[(first + last) // 2] + ordered[(first + last + 1) // 2]) / 2)


def _ends(numbers: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Gives the indexes of each chain's first and last members. `numbers` has each one's chain, in rising order."""
    counts = np.bincount(numbers)
    beyond = counts.cumsum()
    return beyond - counts, beyond - 1
