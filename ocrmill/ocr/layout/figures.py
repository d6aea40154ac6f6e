"""Finds photographs and filled charts: large patches that are neither paper nor text."""

import cv2
import numpy as np

from ocrmill.ocr.image import Frame, Pixels, Rect, paper_colour
from ocrmill.ocr.layout.lines import TextLine
from ocrmill.ocr.layout.ruled_tables import MIN_CONTRAST

_CELLS = 30_000  # At this size, letters blur away and pictures do not.
_MIN_SIDE, _MIN_CELLS = 0.08, 8  # As a share of the page's shorter side, and in cells. Logos and bullets are smaller.
_MAX_AREA = 0.8  # A larger patch is the page's background.
_MIN_FILL, _MAX_TEXT = 0.35, 0.1  # A frame fills less of its box, and a shaded table holds more text.


def find_figures(pixels: Pixels, lines: list[TextLine], frame: Frame) -> list[Rect]:
    """Finds figures in upright coordinates. `pixels` is the page as shown, at any resolution."""
    thumbnail, scale = frame.thumbnail(pixels, _CELLS)
    marked = (np.abs(thumbnail - np.float32(paper_colour(thumbnail)[0])) > MIN_CONTRAST).astype(np.uint8)
    text = np.zeros_like(marked)
    for line in lines:
        left, top, right, bottom = (max(0, int(edge * scale)) for edge in line.rect)
        text[top : bottom + 2, left : right + 2] = 1
    patches = cv2.morphologyEx(marked & ~text, cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
    patches = cv2.morphologyEx(patches, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    figures = []
    for left, top, width, height, area in cv2.connectedComponentsWithStats(patches)[2][1:].tolist():
        is_large = (
            min(width, height) > max(_MIN_CELLS, _MIN_SIDE * min(marked.shape))
            and width * height < _MAX_AREA * marked.size
        )
        if (
            is_large
            and area > _MIN_FILL * width * height
            and text[top : top + height, left : left + width].mean() < _MAX_TEXT
        ):
            figures.append((left / scale, top / scale, (left + width) / scale, (top + height) / scale))
    return figures
