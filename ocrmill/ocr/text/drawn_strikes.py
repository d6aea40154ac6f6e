"""Measures a stroke that a PDF draws through a word of its own text, which is left out of the page's picture."""

import numpy as np

from ocrmill.ocr.analyse.strokes import Strokes
from ocrmill.ocr.image import Pixels, Rect

BAND = 0.3, 0.72  # A strike lies between these depths of a word. An underline is lower.
# A stroke's evenness is the darkness of its palest place over its usual one.
EVEN, FAIRLY_EVEN = 0.62, 0.48

_MAX_SLOPE = 0.05
_CLEARANCE, _MAX_RISE, _THICK, _MAX_THICKNESS = 0.12, 0.1, 0.14, 0.3  # These are in the word's height.
_MIN_DARKNESS = 0.4  # Everywhere, a strike has this share of the darkness of the darkest ink there.
_MIN_THICK_DARKNESS = 0.45  # Of the paper's brightness. A thick stroke that is paler is a highlighter's.
_MIN_BARE = 0.15  # In so many of a word's columns, nothing else touches the strike.


def evenness_of(rect: Rect, start: float, end: float, strokes: Strokes) -> float:
    """Measures the stroke through a word's rectangle. It is 0 unless that is straight and dark."""
    ink = strokes.crop(strokes.contrast, (start, rect[1], end, rect[3]))
    if not (ink.size and strokes.is_on_paper(rect)):
        return 0
    inked = np.flatnonzero(ink.max(axis=0) >= ink.max() / 2)
    ink = ink[:, inked[0] + 1 : inked[-1]]  # A stroke's ends are pale.
    if min(ink.shape) < 3:
        return 0
    ink, row, palest = _levelled(ink)
    stroke, clearance = np.maximum(ink[row], ink[row + 1]), max(2, round(_CLEARANCE * len(ink)))
    first, last = _thick_rows(ink, row, palest) if palest > _MIN_THICK_DARKNESS * strokes.paper else (row, row)
    above, below = ink[: max(0, min(row - clearance + 1, first - 1))], ink[max(row + clearance + 1, last + 2) :]
    if palest <= _MIN_DARKNESS * np.percentile(ink, 98) or not (above.size and below.size):
        return 0
    evenness = palest / float(np.median(stroke))
    if np.mean(np.maximum(above[-1], below[0]) < stroke / 2) > _MIN_BARE:
        return evenness
    return min(evenness, EVEN) if last - first > _THICK * len(ink) else 0


def _thick_rows(ink: Pixels, row: int, palest: float) -> tuple[int, int]:
    """Gives a stroke's first and last row, or only `row` if it is too thick for a strike."""
    broken = np.flatnonzero(np.percentile(ink, 5, axis=1) < palest / 2)
    first, last = broken[broken <= row].max(initial=-1) + 1, broken[broken > row].min(initial=len(ink)) - 1
    return (first, last) if last - first < _MAX_THICKNESS * len(ink) else (row, row)


def _levelled(ink: Pixels) -> tuple[Pixels, int, float]:
    """Shears a word so that its least broken stroke is level.

    Gives it with the upper of that stroke's two rows, and the darkness of the stroke's palest place.
    """
    height, width = ink.shape
    first, last = (round(depth * height) for depth in BAND)
    most, columns = round(min(_MAX_RISE * height, _MAX_SLOPE * width)), np.arange(width)
    rises = np.array(sorted(range(-most, most + 1), key=abs))
    rows = np.arange(height)[:, None] + np.round(np.outer(rises, columns / width - 0.5)).astype(int)[:, None]
    sheared = ink[rows.clip(0, height - 1), columns]
    strokes = np.maximum(sheared[:, :-1], sheared[:, 1:])[:, first:last]
    palest = np.partition(strokes, rank := width // 30, axis=2)[..., rank]  # A speck of white is forgiven.
    rise, row = np.unravel_index(palest.argmax(), palest.shape)
    return sheared[rise], first + int(row), float(palest.max())
