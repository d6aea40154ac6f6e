"""Tells a drawn tick or cross by its shape. A recogniser is unsure of both, and takes them for signs of math."""

import cv2
import numpy as np

from ocrmill.ocr.image import Pixels, as_pixels

TICK, CROSS = "✓", "✗"

_MIN_SIDE = 7  # In pixels.
_BADGE, _SQUARE = 0.7, 0.85  # A disc fills more of its rectangle than the first, and a square more than the second.
_MOST = 0.9


def tick_or_cross(ink: Pixels) -> str | None:
    """Takes the mask of one mark. The sign may be light on a badge, or stand in a ring."""
    if not (ink := _trimmed(ink)).size:
        return None
    outlines, _ = cv2.findContours(ink, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    filled = as_pixels(cv2.drawContours(np.zeros_like(ink), outlines, -1, 1, cv2.FILLED))
    if filled.mean() < _BADGE:
        return _sign_of(ink)
    is_round = filled.mean() < _SQUARE  # A cross in a square ticks it.
    inner = as_pixels(cv2.connectedComponents(ink)[1] > 1)
    return _sign_of(filled - ink) or (_sign_of(inner) if is_round else None)


def _sign_of(ink: Pixels) -> str | None:
    shape = _trimmed(ink)
    if min(shape.shape) < _MIN_SIDE:
        return None
    return TICK if _is_a_tick(shape) else CROSS if _is_a_cross(_deslanted(shape)) else None


def _trimmed(ink: Pixels) -> Pixels:
    left, top, width, height = cv2.boundingRect(ink)
    return ink[top : top + height, left : left + width]


def _deslanted(ink: Pixels) -> Pixels:
    (height, width), moments = ink.shape, cv2.moments(ink)
    shear = np.array([[1, -moments["mu11"] / moments["mu02"], height], [0, 1, 0]])
    return _trimmed(as_pixels(cv2.warpAffine(ink, shear, (width + 2 * height, height))))


def _is_a_tick(ink: Pixels) -> bool:
    """Looks for one stroke that falls a little way, and then rises to the top right."""
    height, width = ink.shape
    tops, bottoms = ink.argmax(axis=0), height - ink[::-1].argmax(axis=0)
    knee = round(np.flatnonzero(bottoms == height).mean())
    is_one_stroke = (ink.sum(axis=0) == bottoms - tops).mean() > _MOST
    if not (is_one_stroke and 0.5 < width / height < 1.8 and 0.1 * width < knee < 0.48 * width):
        return False
    short_arm = tops[:knee].min()
    has_a_notch = 0.2 * height < short_arm < tops[tops[:knee].argmin() : width // 2].max() - 0.08 * height
    rises = (np.diff(bottoms[knee:]) <= 0).mean() > _MOST
    return bool(has_a_notch and rises and tops.argmin() > 0.7 * width)


def _is_a_cross(ink: Pixels) -> bool:
    """Looks for four arms that run from the middle into the corners."""
    height, width = ink.shape
    down, across = np.meshgrid(abs(np.linspace(-1, 1, height)), abs(np.linspace(-1, 1, width)), indexing="ij")
    outwards = np.maximum(down, across)
    arms = cv2.connectedComponentsWithStats(ink & (outwards > 0.65))[3][1:]
    corners = {(x > width / 2, y > height / 2) for x, y in arms}
    is_diagonal = (abs(down - across)[ink > 0] < 0.55).mean() > _MOST
    is_solid = cv2.findContours(ink, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[1].shape[1] == 1
    return bool(0.65 < width / height < 1.4 and len(arms) == len(corners) == 4 and is_diagonal and is_solid)
