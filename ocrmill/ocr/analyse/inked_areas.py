"""Finds the parts of a born-digital page that have more than paper, flat fills and rules. Only they need searching."""

import cv2
import numpy as np

from ocrmill.ocr.image import Pixels, Rect, as_pixels, connected_components, scaled, to_grey

_MIN_STEP = 6  # In grey levels. A gradient changes by less from pixel to pixel.
_DARK = 128
_MARGIN = 7, 13  # In cells, down and across. The words of a line lie nearer to each other than this.
# These are in pixels of a drawing at about 100 dpi.
_CELL = 4
_MIN_RULE, _MAX_RULE_EDGES = 61, 7  # A thicker band of edges is a row of small print, or a barcode.
_MIN_BAR, _MAX_BAR_GAP, _BORDER = 3, 41, 15


def inked_areas(pixels: Pixels, width: int) -> list[Rect]:
    """Takes a small drawing, and gives rectangles that do not overlap, on a drawing that has this `width`."""
    grey = to_grey(pixels)
    edges = (cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3))) > _MIN_STEP).view(np.uint8)
    rules = _opened(edges, 1, _MIN_RULE) | _opened(edges, _MIN_RULE, 1)
    ink = edges & ~rules | _opened(edges, _MAX_RULE_EDGES, _MAX_RULE_EDGES) | edges & _among_bars(grey)
    cells = cv2.dilate(ink, np.ones((_CELL, _CELL)), anchor=(0, 0))[::_CELL, ::_CELL]
    near = as_pixels(cv2.dilate(cells, np.ones(_MARGIN)))
    while True:  # A group's rectangle may reach into another group.
        boxes = [(x, y, x + across, y + down) for x, y, across, down, _ in connected_components(near).tolist()]
        unfilled = [box for box in boxes if not near[box[1] : box[3], box[0] : box[2]].all()]
        if not unfilled:
            return [scaled(box, _CELL * width / grey.shape[1]) for box in boxes]
        for left, top, right, bottom in unfilled:
            near[top:bottom, left:right] = 1


def _among_bars(grey: Pixels) -> Pixels:
    """Marks the inside of a group of thick, dark bars. Those of a large barcode are as long as rules, and far apart."""
    bars = _opened((grey < _DARK).view(np.uint8), _MIN_BAR, _MIN_BAR)
    if not bars.any():
        return bars
    groups = cv2.morphologyEx(bars, cv2.MORPH_CLOSE, np.ones((_MAX_BAR_GAP, _MAX_BAR_GAP), np.uint8))
    return as_pixels(cv2.erode(groups, np.ones((_BORDER, _BORDER), np.uint8)))


def _opened(mask: Pixels, height: int, width: int) -> Pixels:
    return as_pixels(cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((height, width), np.uint8)))
