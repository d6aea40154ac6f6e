"""Takes redaction bars out of the picture before it is read."""

from statistics import median

import cv2
import numpy as np

from ocrmill.ocr import trace
from ocrmill.ocr.analyse.page import Analysis
from ocrmill.ocr.analyse.strokes import Strokes
from ocrmill.ocr.image import bounds, corners, paper_colour, quad_size
from ocrmill.timing.stages import stage

_LINE_PIXELS = 14  # A bar is large, so a small copy shows it.
_MAX_HEIGHT, _MIN_WIDTH, _MARGIN = 1.6, 0.7, 0.06  # In line heights.
_MIN_ELONGATION = 1.15  # A square is a bullet or a mark in a cell.


@stage("bars")
def without_bars(analysis: Analysis) -> Analysis:
    """Paints each bar over, or the recogniser would join the words around it, and read what barely shows in it."""
    if not analysis.lines:
        return analysis
    size = max(1, median(min(quad_size(quad)) for quad in analysis.lines))
    margin = _MARGIN * size + 1
    lines = [bounds(analysis.frame.to_upright(quad)) for quad in analysis.lines]
    bars = [
        analysis.frame.from_upright(corners((left - margin, top - margin, right + margin, bottom + margin)))
        for left, top, right, bottom in Strokes.of(analysis.pixels, analysis.frame, lines, size, _LINE_PIXELS).boxes
        if bottom - top < _MAX_HEIGHT * size and right - left > max(_MIN_WIDTH * size, _MIN_ELONGATION * (bottom - top))
    ]
    if not bars:
        return analysis
    trace.drop("A black bar, which was painted over", (("", bar) for bar in bars))
    pixels = analysis.pixels.copy()
    for bar in bars:
        left, top, right, bottom = np.add(bounds(bar), np.array([-3, -3, 3, 3]) * size).clip(0).astype(int)
        paper = paper_colour(analysis.pixels[top:bottom, left:right])
        cv2.fillConvexPoly(pixels, bar.round().astype(np.int32), paper)
    return analysis.with_pixels(pixels)
