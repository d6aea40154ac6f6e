"""Finds lines of text that are too blurred to fall into letters: bands that swell and fade along their length."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr.image import Pixels, Rect, as_pixels, rescale, resize, scaled, to_grey

_LETTER = 5  # The picture is scaled to make a small letter this many pixels tall.
_MIN_THICKNESS, _MAX_THICKNESS = 0.65, 2.6  # In letter heights. A rule is thinner.
_MIN_LENGTH = 7  # In letter heights.
_MIN_DEPTH, _MIN_SHARE_OF_TEXT = 10, 0.35  # In grey levels, and against the page's clear lines. Show-through is paler.
_MIN_SWELL = 0.1  # Words and their gaps vary a line's depth by this share of it. A bar or a shadow is even.
_MAX_TILT, _MAX_WOBBLE = 0.15, 0.35  # As a slope, and in letter heights. Creases and curves stray further.
_MAX_STEEPNESS = 2.2  # In depths per letter height. The edge of anything in focus is steeper.
_MIN_PAPER, _MAX_CAST = 0.85, 0.12  # The page is nearly as light as around its clear lines, and of the same hue.
_PAPER_EDGE = 0.1  # The sheet ends where its lightness changes by this share within a few letters.


def find_smears(pixels: Pixels, letter_height: float, clear: NDArray[np.float64]) -> list[NDArray[np.float64]]:
    """Gives a row of letter-sized rectangles for each level smear. `clear` has those of the letters already found."""
    scale = min(1.0, _LETTER / letter_height)
    coloured, letter = rescale(pixels, scale), letter_height * scale
    small = to_grey(coloured)
    along = cv2.blur(small, (round(1.5 * letter), 1))
    paper = cv2.morphologyEx(along, cv2.MORPH_CLOSE, np.ones((round(3 * letter) | 1, 1), np.uint8))
    depth = cv2.subtract(paper, along)
    x, y = ((clear[:, :2] + clear[:, 2:]) / 2 * scale).astype(int).clip(0, np.subtract(small.shape[::-1], 1)).T
    least = max(_MIN_DEPTH, _MIN_SHARE_OF_TEXT * np.median(depth[y, x])) if len(clear) else 2 * _MIN_DEPTH

    peak = cv2.dilate(depth, np.ones((round(2 * letter) | 1, round(3 * letter) | 1), np.uint8))
    is_band = as_pixels((depth > peak // 2) & (peak > least))
    is_band = as_pixels(cv2.morphologyEx(is_band, cv2.MORPH_OPEN, np.ones((2, 1), np.uint8)))
    is_band = as_pixels(cv2.morphologyEx(is_band, cv2.MORPH_CLOSE, np.ones((1, round(2 * letter)), np.uint8)))
    known = np.zeros_like(is_band)
    is_letter = clear[:, 2] - clear[:, 0] < 2 * (clear[:, 3] - clear[:, 1])  # A wider mark is a blurred word.
    known[y[is_letter], x[is_letter]] = 1
    is_band[cv2.dilate(known, np.ones((round(2 * letter) | 1, round(4 * letter) | 1), np.uint8)) > 0] = 0
    _, labels, stats, _ = cv2.connectedComponentsWithStats(is_band, connectivity=4)
    thickness = stats[:, 4] / stats[:, 2] / letter
    fits = (stats[:, 2] > _MIN_LENGTH * letter) & (thickness > _MIN_THICKNESS) & (thickness < _MAX_THICKNESS)
    smears = []
    is_page = _page_around(coloured, letter, x[is_letter], y[is_letter]) if fits[1:].any() else is_band > 0
    for label in np.flatnonzero(fits[1:]) + 1:
        left, top, width, height, _ = stats[label]
        window = np.s_[top : top + height, left : left + width]
        inside = labels[window] == label
        mass = (depth[window] * inside).sum(axis=0)[round(letter) : -round(letter)]
        trend = cv2.blur(mass[None].astype(np.float32), (round(6 * letter), 1))[0]
        swells = np.abs(mass - trend).mean() > _MIN_SWELL * mass.mean()
        columns = np.arange(letter / 2, width, 1.2 * letter).astype(int)
        rows = np.arange(height) @ inside[:, columns] / inside[:, columns].sum(axis=0)
        slope, start = np.polyfit(columns, rows, 1)
        is_a_line = abs(slope) < _MAX_TILT and np.std(rows - slope * columns - start) < _MAX_WOBBLE * letter
        rect = scaled((left, top, left + width, top + height), 1 / scale)
        if swells and is_a_line and is_page[window].mean() > 0.8 and _is_soft(pixels, rect, letter_height):
            middles = np.column_stack([left + columns, top + rows]) + 0.5
            smears.append(np.hstack([middles - letter / 2, middles + letter / 2]) / scale)
    return smears


def _is_soft(pixels: Pixels, rect: Rect, letter_height: float) -> bool:
    """Tells whether a band is blurred. Sharp text is found by its components, so a sharp band is a drawn line."""
    left, top, right, bottom = np.add(rect, [0, -letter_height / 2, 0, letter_height / 2]).clip(0).astype(int).tolist()
    scale = min(1.0, 2 * _LETTER / letter_height)
    piece = resize(to_grey(pixels[top:bottom, left:right]), (right - left) * scale, (bottom - top) * scale)
    steps = np.abs(np.diff(cv2.blur(piece, (3, 1)).astype(np.int16), axis=0))
    darkest, lightest = np.percentile(piece, (3, 97))
    return bool(np.percentile(steps, 97) * letter_height * scale < _MAX_STEEPNESS * (lightest - darkest))


def _page_around(pixels: Pixels, letter: float, x: NDArray[np.intp], y: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Marks the paper that the clear letters stand on. The grain of a wooden table swells and fades too."""
    paper = cv2.morphologyEx(pixels, cv2.MORPH_CLOSE, np.ones((round(5 * letter) | 1,) * 2, np.uint8))
    lightness = to_grey(as_pixels(paper))
    if not len(x):
        return np.asarray(lightness > _MIN_PAPER * np.percentile(lightness, 90))
    change = cv2.morphologyEx(lightness, cv2.MORPH_GRADIENT, np.ones((round(letter) | 1,) * 2, np.uint8))
    is_paper = (change < _PAPER_EDGE * lightness) & (lightness > _MIN_PAPER * np.percentile(lightness[y, x], 25))
    if paper.ndim == 3:
        hue = (paper[..., 0].astype(np.float32) - paper[..., 2]) / lightness.clip(1)
        is_paper &= np.abs(hue - np.median(hue[y, x])) < _MAX_CAST
    sheets = np.asarray(cv2.connectedComponents(as_pixels(is_paper), connectivity=4)[1], np.int32)
    letters = np.bincount(sheets[y, x], minlength=sheets.max() + 1)
    return np.asarray(is_paper & (letters[sheets] > len(x) / 20))
