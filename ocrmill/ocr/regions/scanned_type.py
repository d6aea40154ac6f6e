"""Measures the size and the weight of a scan's type from its ink, since a line's box tells neither."""

from itertools import groupby, pairwise
from statistics import median

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr import REDACTION_SIGN
from ocrmill.ocr.image import Frame, Pixels, corners, crop_quad, percentiles, to_grey
from ocrmill.ocr.regions.graphics import Graphics
from ocrmill.ocr.text.lines import Face, TextLine

_BOLDER = 1.2  # Bold strokes are wider than the body's by at least this factor, for the size of their type.
_MIN_LINES, _MIN_LETTERS = 4, 3
_SAMPLE = 12  # In line heights. So short a piece of a line is straight, even on a photograph.
_SPACE_REACH = 0.6  # In line heights, from where the recogniser put a space.
_ASCENT = 0.72  # Capitals and ascenders rise this share of the type's size above the baseline.


def measure_type(lines: list[TextLine], pixels: Pixels, frame: Frame) -> None:
    scanned = [
        line
        for line in lines
        if line.face.size is None and len(line.text.strip(REDACTION_SIGN + " ")) >= _MIN_LETTERS and not line.sideways
    ]
    if len(scanned) < _MIN_LINES or pixels.shape[1] != frame.size[0]:
        return
    inks = {line: _ink(line, pixels, frame) for line in scanned}
    sizes = {line: _ascent(ink) / _ASCENT for line, ink in inks.items()}
    widths = {line: _stroke_width(ink) for line, ink in inks.items()}
    by_length = [line for line in scanned for _ in range(1 + len(line.text) // 20)]
    usual_width, usual_size = (median(values[line] for line in by_length) for values in (widths, sizes))
    usual_share = median(sizes[line] / line.size for line in scanned)
    for line in lines:
        for word in line.words:
            word.measured_size = sizes.get(line) or usual_share * line.size
    for line in scanned:
        if widths[line] > _BOLDER * usual_width * max(1.0, sizes[line] / max(usual_size, 1)) ** 0.5:
            line.face = Face(bold=True)
            for word in line.words:
                word.face = line.face


def _ink(line: TextLine, pixels: Pixels, frame: Frame) -> NDArray[np.float32]:
    """Gives the start of the line, with paper as 0 and ink as 1."""
    if any(word.text == REDACTION_SIGN for word in line.words):  # A bar would pass for a bold stroke.
        runs = [
            list(run) for is_bar, run in groupby(line.words, lambda word: word.text == REDACTION_SIGN) if not is_bar
        ]
        line = TextLine(max(runs, key=len))
    right = min(line.right, line.left + _SAMPLE * line.size)
    words = [word for word in line.words if word.rect[0] < right] or line.words
    top, bottom = min(word.rect[1] for word in words), max(word.rect[3] for word in words)
    quad = frame.from_upright(corners((line.left, top, right, bottom)))
    grey = to_grey(crop_quad(pixels, quad, max(3, round(right - line.left)), max(3, round(bottom - top))))
    darkest, paper, lightest = percentiles(grey[::2, ::2], (2, 60, 98))
    contrast = np.arange(256) - paper if lightest - paper > paper - darkest else paper - np.arange(256)
    levels = (contrast / max(lightest - paper, paper - darkest, 1.0)).clip(0, 1).astype(np.float32)
    return np.asarray(cv2.LUT(grey, levels), np.float32)


def _ascent(ink: NDArray[np.float32]) -> float:
    """Measures from the baseline, below which the ink thins out at once, up to where it ends."""
    profile = (ink > 0.5).sum(axis=1).tolist()
    middle = len(profile) // 2
    usual = median(profile[len(profile) // 3 : 2 * len(profile) // 3 + 1])
    dense = {row for row, count in enumerate(profile) if count > 0.4 * usual}
    if not profile[middle] or not dense:
        return 0.0
    top, bottom = middle, middle
    while top and profile[top - 1]:
        top -= 1
    while bottom + 1 in dense or (bottom + 2 in dense and profile[bottom + 1]):
        bottom += 1
    return float(bottom - top + 1)


def _stroke_width(ink: NDArray[np.float32]) -> float:
    """Divides the ink's area by half of its outline. Grey counts in part, since a stroke is only a few pixels wide."""
    outline = float(cv2.magnitude(cv2.Sobel(ink, -1, 1, 0), cv2.Sobel(ink, -1, 0, 1)).sum()) / 8
    return 2 * float(ink.sum()) / max(outline, 1.0)


def measure_spaces(line: TextLine, graphics: Graphics) -> TextLine:
    """Moves the words' inner edges to their ink. A recogniser places them too roughly to tell a gutter from a space."""
    has_scanned_words = line.face.size is None and not line.sideways and any(map(str.isalpha, line.text))
    for before, word in pairwise(line.words) if has_scanned_words else ():
        (left, top, end, bottom), (start, _, right, _) = before.rect, word.rect
        reach, trim = _SPACE_REACH * line.size, (bottom - top) / 6
        first, last = max((left + end) / 2, end - reach), min((start + right) / 2, start + reach)
        if space := graphics.widest_space((first, top + trim, last, bottom - trim)):
            before.rect, word.rect = (left, top, space[0], bottom), (space[1], *word.rect[1:])
    return line
