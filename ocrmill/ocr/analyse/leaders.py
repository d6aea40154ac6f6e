"""Finds the rows of dots that lead the eye across a contents page. The recogniser garbles the words beside them."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr.analyse.binary_image import BinaryImage
from ocrmill.ocr.image import component_rects
from ocrmill.ocr.image.geometry import Rect
from ocrmill.ocr.image.pixels import Pixels, sums_within

_MIN_DOTS = 7  # An ellipsis has fewer.
_MAX_DOT, _MAX_PITCH = 0.45, 2.0  # In letter sizes.
_MIN_LENGTH = 2.0  # In letter sizes, without a break. The stem of a dot-matrix letter is shorter.
_CLEARANCE = 0.5  # In letter sizes, above and below a dot.
_MAX_STEP = 0.25  # In letter sizes, up or down from dot to dot. The page may be askew, or curved.


def find_leaders(binary: BinaryImage, type_size: float) -> list[Rect]:
    """Gives each dot's rectangle in the page's own pixels. The rows may run across or down."""
    size = type_size * binary.scale
    short, long = binary.sides
    dots = binary.components[(long <= _MAX_DOT * size) & (long <= 2 * short) & (binary.components[:, 4] > 1), :4]
    if len(dots) < _MIN_DOTS:
        return []
    # The dots of letters line up too, but have the rest of their letter right beside them.
    rects, reach = component_rects(dots), _CLEARANCE * size
    is_leader, ink_pixels = np.zeros(len(dots), bool), binary.mask // 255
    for order, grown in (([0, 1, 2, 3], [-1, -reach, 1, reach]), ([1, 0, 3, 2], [-reach, -1, reach, 1])):
        is_alone = sums_within(ink_pixels, rects + grown) <= dots[:, 2] * dots[:, 3]
        alone = np.flatnonzero(is_alone)
        if rows := _even_rows(dots[alone][:, order], size) if len(alone) >= _MIN_DOTS else []:
            pairs = alone[np.concatenate([np.column_stack([row[:-1], row[1:]]) for row in rows])]
            is_leader[pairs[_is_bare_between(ink_pixels, rects[pairs], order)]] = True
    return [(x, y, x + width, y + height) for x, y, width, height in (dots[is_leader] / binary.scale).tolist()]


def _is_bare_between(ink: Pixels, pairs: NDArray[np.int32], order: list[int]) -> NDArray[np.bool_]:
    """Tells which pairs of dots have only paper between them. A decimal point may continue the row, beyond a digit."""
    (left, top, start, bottom), (end, other_top, _, other_bottom) = pairs[..., order].transpose(1, 2, 0)
    gaps = np.column_stack(
        [start, np.minimum(top, other_top), np.maximum(start, end), np.maximum(bottom, other_bottom)]
    )
    return np.asarray(3 * sums_within(ink, gaps[:, order]) < (start - left) * (bottom - top))


def _even_rows(dots: NDArray[np.int32], size: float) -> list[NDArray[np.intp]]:
    """Lists the dots of each evenly spaced row. A halftone or dot-matrix print has dots above and below too."""
    middles = dots[:, :2] + dots[:, 2:] / 2
    cells = (middles / [_MAX_PITCH * size / 4, size / 6]).astype(int)
    grid = np.zeros(cells.max(axis=0)[::-1] + 1, np.uint8)
    grid[cells[:, 1], cells[:, 0]] = 1
    labels = cv2.connectedComponents(cv2.dilate(grid, np.ones((2, 4), np.uint8)))[1][cells[:, 1], cells[:, 0]]
    rows = []
    for label in np.flatnonzero(np.bincount(labels) >= _MIN_DOTS):
        row = np.flatnonzero(labels == label)
        row = row[middles[row, 0].argsort()]
        steps, rises = np.abs(np.diff(middles[row], axis=0)).T
        is_even = (np.abs(steps - np.median(steps)) < 0.25 * np.median(steps) + 1) & (rises < _MAX_STEP * size)
        longest = max(np.bincount(np.cumsum(~is_even), steps * is_even))
        if is_even.mean() > 0.75 and np.median(steps) > 1.5 and longest > _MIN_LENGTH * size:
            rows.append(row)
    return rows
