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
_CLEARANCE = 0.5  # In letter sizes, above and below a dot.
_BESIDE = 0.8  # In letter sizes.
_MAX_TILT = 0.06  # A page may be scanned this far off level.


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
        is_alone[is_alone] = ~_is_between_letters(ink_pixels, rects[is_alone], order, size)
        if is_alone.sum() >= _MIN_DOTS:
            is_leader[is_alone] |= _in_even_rows(dots[is_alone][:, order], size)
    return [(x, y, x + width, y + height) for x, y, width, height in (dots[is_leader] / binary.scale).tolist()]


def _is_between_letters(ink: Pixels, rects: NDArray[np.int32], order: list[int], size: float) -> NDArray[np.bool_]:
    """Tells a decimal point, which may continue a leader's row. On both sides it has ink that is taller than a dot."""
    left, top, right, bottom = rects[:, order].T
    beside = np.maximum(_BESIDE * size, 3 * (right - left))  # The dots themselves may have made `size` too small.
    windows = [
        np.column_stack([start, top - reach, end, bottom + reach])
        for reach in (beside / 1.5, 2)
        for start, end in ((left - beside, left), (right, right + beside))
    ]
    tall, level = sums_within(ink, np.concatenate(windows)[:, order]).reshape(2, 2, -1)
    return np.asarray((tall - level > size / 4).all(axis=0))


def _in_even_rows(dots: NDArray[np.int32], size: float) -> NDArray[np.bool_]:
    """Marks the dots that form one evenly spaced row. A halftone or dot-matrix print has dots above and below too."""
    middles = dots[:, :2] + dots[:, 2:] / 2
    cells = (middles / [_MAX_PITCH * size / 4, size / 6]).astype(int)
    grid = np.zeros(cells.max(axis=0)[::-1] + 1, np.uint8)
    grid[cells[:, 1], cells[:, 0]] = 1
    labels = cv2.connectedComponents(cv2.dilate(grid, np.ones((2, 4), np.uint8)))[1][cells[:, 1], cells[:, 0]]
    is_leader = np.zeros(len(dots), bool)
    for label in np.flatnonzero(np.bincount(labels) >= _MIN_DOTS):
        x, y = middles[labels == label].T
        steps = np.diff(np.sort(x))
        is_even = np.mean(np.abs(steps - np.median(steps)) < 0.25 * np.median(steps) + 1) > 0.75
        if is_even and np.median(steps) > 1.5 and np.ptp(y) < size / 3 + _MAX_TILT * np.ptp(x):
            is_leader[labels == label] = True
    return is_leader
