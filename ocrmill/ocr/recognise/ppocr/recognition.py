"""Reads one line from the high-resolution page: quickly at first, and again in full if in doubt."""

import re
import unicodedata
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr.image import Pixels, Points, Rect, as_pixels, crop_quad, quad_size, to_grey, turned
from ocrmill.ocr.recognise.ppocr.models import Models, Network

_QUICK_HEIGHT, _FULL_HEIGHT = 32, 48
_QUICK_STRETCH = 1.1
_MAX_WIDTH = 6000  # Attention grows with the square of the width.
_STEP = 8  # The network gives one output for so many pixels.
_SURE = 0.9
_REREAD_LINE_BELOW, _REREAD_LETTER_BELOW = 0.97, 0.6


@dataclass(eq=False)
class RecognisedLine:
    """The characters of a line, each with its probability and its place along the line from 0 to 1."""

    quad: Points
    characters: list[str]
    scores: list[float]
    places: list[float]
    skipped_share: float  # This share of its inked length has no character near.

    @property
    def text(self) -> str:
        return "".join(self.characters).strip()

    @property
    def confidence(self) -> float:
        scores = [score for char, score in zip(self.characters, self.scores, strict=True) if char != " "]
        return sum(scores) / len(scores) if scores else 0.0

    def indices_in(self, rect: Rect) -> list[int]:
        """Finds the characters whose places lie in a rectangle of the page."""
        start, end = (self.quad[0] + self.quad[3]) / 2, (self.quad[1] + self.quad[2]) / 2
        x, y = (start + np.outer(self.places, end - start)).T
        return np.flatnonzero((rect[0] <= x) & (x <= rect[2]) & (rect[1] <= y) & (y <= rect[3])).tolist()

    @property
    def evidence(self) -> float:
        """Measures how much was read with certainty. A wrong way up gives few characters, or unsure ones."""
        return sum(s**4 for char, s in zip(self.characters, self.scores, strict=True) if char.isalnum())


def glance(models: Models, pixels: Pixels, quad: Points) -> RecognisedLine:
    if models.quick_recogniser is None:
        return read_in_full(models, pixels, quad)
    return _read(models.quick_recogniser, models.alphabet, pixels, quad, _QUICK_HEIGHT, _QUICK_STRETCH)


def read_in_full(models: Models, pixels: Pixels, quad: Points) -> RecognisedLine:
    return _read(models.recogniser, models.alphabet, pixels, quad, models.recogniser.fixed_height or _FULL_HEIGHT, 1.0)


def read_line(models: Models, pixels: Pixels, quad: Points) -> RecognisedLine:
    """Recognises one line. `quad` is labelled for the page's own direction. A tall one may run up or down the page."""

    length, thickness = quad_size(quad)
    line = glance(models, pixels, quad)
    if thickness > 1.5 * length and (thickness > 2.5 * length or line.confidence < _SURE):
        sideways = [glance(models, pixels, turned(quad, turns)) for turns in (1, 3)]
        line = max(line, *sideways, key=lambda r: r.evidence)
    elif line.confidence < 0.75 and length > 3 * thickness:
        upside_down = glance(models, pixels, turned(quad, 2))
        if upside_down.confidence > _SURE and upside_down.evidence > 1.5 * line.evidence + 2:
            line = upside_down
    if models.quick_recogniser and _is_worth_rereading(line):
        line = max(read_in_full(models, pixels, line.quad), line, key=lambda r: r.confidence)
    return line


def _is_worth_rereading(line: RecognisedLine) -> bool:
    if line.skipped_share > 0.7:  # It is in another script.
        return False
    letters = [score for char, score in zip(line.characters, line.scores, strict=True) if char.isalnum()]
    # The tail of a letter on the line above easily passes for an accent.
    accented = [s for char, s in zip(line.characters, line.scores, strict=True) if "À" <= char <= "ž"]
    return (
        line.confidence < _REREAD_LINE_BELOW
        or min(letters, default=1) < _REREAD_LETTER_BELOW
        or min(accented, default=1) < _SURE
    )


def _read(
    network: Network, alphabet: list[str], pixels: Pixels, quad: Points, height: int, stretch: float
) -> RecognisedLine:
    length, thickness = quad_size(quad)
    width = round(min(max(height * stretch * length / max(thickness, 1), _STEP), _MAX_WIDTH))
    crop = crop_quad(pixels, quad, width, height)
    padded = cv2.copyMakeBorder(crop, 0, 0, 0, max(-width % _STEP, height - width), cv2.BORDER_REPLICATE)
    probabilities = network(as_pixels(padded))
    best = probabilities.argmax(axis=1)
    starts = np.flatnonzero(np.diff(best, prepend=-1))  # In CTC, a run of one class is one character.
    scores = np.maximum.reduceat(probabilities[np.arange(len(best)), best], starts)
    middles = (starts + np.append(starts[1:], len(best))) / 2 * padded.shape[1] / len(best) / width
    keep = best[starts] != 0
    characters = [alphabet[index] for index in best[starts][keep]]
    places = middles[keep].clip(0, 1)
    marks = places[[not char.isspace() for char in characters]]
    return RecognisedLine(quad, characters, scores[keep].tolist(), places.tolist(), _skipped_share(crop, marks * width))


def _skipped_share(crop: Pixels, character_columns: NDArray[np.float64]) -> float:
    """Looks at the middle of the line only, so that underlines, dot leaders and dashes do not count."""
    grey, height = to_grey(crop), len(crop)
    contrast = np.abs(grey[height // 4 : -height // 3] - np.median(grey[::2, ::4]))
    inked = np.flatnonzero((contrast > max(30, contrast.max() / 2)).mean(axis=0) > 0.4)
    if not len(inked) or not len(character_columns):
        return float(len(inked) > height / 2)
    return float((np.abs(inked[:, None] - character_columns).min(axis=1) > 0.75 * height).mean())


def in_logical_order(text: str) -> str:
    """Reverses Arabic or Hebrew, whose model gives the characters from left to right, as they lie on the page."""
    if not any(unicodedata.bidirectional(char) in ("R", "AL") for char in text):
        return text
    return "".join(reversed(re.findall(r"[A-Za-z\d](?:[A-Za-z\d.,:/% -]*[A-Za-z\d%])?|.", text)))
