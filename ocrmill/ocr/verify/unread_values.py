"""Finds unread ink after a label. A value that is written by hand is too short to pass for a run of letters."""

from collections.abc import Iterator

import cv2
import numpy as np

from ocrmill.ocr.analyse.page import Analysis
from ocrmill.ocr.image import Pixels, Rect, as_pixels, bounds, connected_components, corners, crop_quad, quad_size
from ocrmill.ocr.text.lines import TextLine

_LINE_PIXELS = 24
# These are in line heights.
_REACH, _MARGIN = 8, 0.3
_MIN_SIZE = 0.25, 0.4  # This is a stroke's width and height. Dust, dots and the teeth of a comb are smaller.
_MIN_RULE = 1.0


def unread_values(analysis: Analysis, text: list[TextLine]) -> Iterator[Rect]:
    """Gives rectangles of the picture."""
    for label in (
        line for line in text if not line.sideways and line.text.endswith((":", "：")) and not line.runs_back
    ):
        _, top, end, bottom = label.words[-1].rect
        size = label.size
        following = [line.left for line in text if line.right > end and line.top < bottom and line.bottom > top]
        left, right = end + _MARGIN * size, min([end + _REACH * size, *following]) - _MARGIN * size
        if right - left > size:
            quad = analysis.frame.from_upright(corners((left, top - _MARGIN * size, right, bottom + _MARGIN * size)))
            width, height = (round(side / size * _LINE_PIXELS) for side in quad_size(quad))
            if _has_writing(crop_quad(analysis.binary.mask, quad * analysis.binary.scale, width, height)):
                yield bounds(quad)


def _has_writing(strip: Pixels) -> bool:
    """Looks for a stroke in the middle of a strip, once the lines and boxes of the form are taken out."""
    ink = as_pixels(strip > 60)
    length = round(_MIN_RULE * _LINE_PIXELS) | 1
    level, upright = (
        cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones(shape, np.uint8)) for shape in ((1, length), (length, 1))
    )
    strokes = connected_components(as_pixels(ink > cv2.dilate(np.maximum(level, upright), np.ones((3, 3), np.uint8))))
    is_level = abs(strokes[:, 1] + strokes[:, 3] / 2 - len(ink) / 2) < _MARGIN * _LINE_PIXELS
    return bool((is_level & (strokes[:, 2:4] > np.multiply(_MIN_SIZE, _LINE_PIXELS)).all(axis=1)).any())
