"""Finds the baselines of lines: in the pixels for a scan, and from the glyphs' own origins for a text layer."""

from collections.abc import Iterable
from statistics import median_low

import cv2
import numpy as np

from ocrmill.ocr import Line
from ocrmill.ocr.image import Frame, Pixels, Points, crop_quad, quad_size, to_grey
from ocrmill.ocr.text.lines import TextLine, TextWord

_ROWS = 48  # A line is measured at this height.
_HIGHEST = 24  # The search starts at this row, under the stroke that Devanagari hangs from.
_WINDOW = 3  # So many rows are compared on each side of a place.

_Point = tuple[float, float]


def measure_descents(lines: list[TextLine], pixels: Pixels, frame: Frame) -> None:
    """Sets the `descent` of the words that were read from these pixels."""
    scale = pixels.shape[1] / frame.size[0]
    for line in lines:
        if words := [word for word in line.words if word.quad is not None]:
            first, last = words[0].outline, words[-1].outline
            quad = frame.from_upright(np.array([first[0], last[1], last[2], first[3]])) * scale
            descent = _descent(pixels, quad)
            for word in words:
                word.descent = descent


def _descent(pixels: Pixels, quad: Points) -> float:
    """Finds the row under which most upright strokes end. Their edges are counted, so that an underline is not."""
    length, thickness = quad_size(quad)
    width = max(2, round(length * min(1, _ROWS / max(thickness, 1))))
    strip = to_grey(crop_quad(pixels, quad, width, _ROWS))
    edges = cv2.absdiff(strip[:, 1:], strip[:, :-1]).sum(axis=1, dtype=np.int32)
    sums, rows = np.cumsum([0, *edges.tolist()]), np.arange(_HIGHEST, _ROWS)
    ends = np.minimum(rows + _WINDOW, _ROWS)
    drops = (sums[rows] - sums[rows - _WINDOW]) / _WINDOW - (sums[ends] - sums[rows]) / (ends - rows)
    return 1 - (_HIGHEST + int(np.argmax(drops))) / _ROWS


def place_baselines(lines: Iterable[tuple[Line, TextLine]], frame: Frame) -> None:
    """Gives each line of the result the baseline of its source, on the page as shown."""
    known = [(line, ends) for line, source in lines if (ends := _baseline(source))]
    if not known:
        return
    points = frame.from_upright(np.array([ends for _, ends in known]).reshape(-1, 2))
    shown = (frame.in_shares(points) * frame.shown).round().clip(0, frame.shown).astype(int).reshape(-1, 2, 2)
    for (line, _), ends in zip(known, shown[:, :: -1 if frame.is_mirrored else 1].tolist(), strict=True):
        line.baseline = [(x, y) for x, y in ends]


def _baseline(line: TextLine) -> tuple[_Point, _Point] | None:
    words = [word for word in line.words if word.descent is not None]
    if not words:
        return None
    if all(word.quad is None for word in words):  # The line is level, and a raised word must not tilt it.
        y = median_low(word.rect[3] - (word.descent or 0) * (word.rect[3] - word.rect[1]) for word in words)
        return (line.left, y), (line.right, y)
    return _on_edge(words[0], 0, 3), _on_edge(words[-1], 1, 2)


def _on_edge(word: TextWord, top: int, bottom: int) -> _Point:
    """Gives the place where the baseline crosses the edge between two corners of a word."""
    outline = word.outline
    x, y = (outline[bottom] + (word.descent or 0) * (outline[top] - outline[bottom])).tolist()
    return x, y
