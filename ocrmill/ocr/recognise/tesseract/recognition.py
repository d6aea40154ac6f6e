"""Reads one of our lines with one of Tesseract's models."""

import re
from dataclasses import dataclass

import cv2
import numpy as np

from ocrmill.ocr.direction import as_seen, has_right_to_left
from ocrmill.ocr.image import Pixels, Points, as_pixels, crop_quad, elongation, stretched
from ocrmill.ocr.recognise.line import RecognisedLine
from ocrmill.ocr.recognise.tesseract.library import ONE_LINE, RAW_LINE, TesseractWord, recognise

_HEIGHT, _MAX_WIDTH = 48, 8000
_MARGIN = 8
_CERTAIN = 96.5  # No word gets more than about this.
_DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e]")


@dataclass(frozen=True)
class TesseractRecogniser:
    model: str

    @property
    def name(self) -> str:
        return f"tesseract:{self.model}"

    def read(self, pixels: Pixels, quad: Points) -> RecognisedLine:
        width = min(max(round(_HEIGHT * elongation(quad)), 2), _MAX_WIDTH)
        crop = stretched(crop_quad(pixels, quad, width, _HEIGHT))
        padded = as_pixels(
            cv2.copyMakeBorder(crop, _MARGIN, _MARGIN, _MARGIN, _MARGIN, cv2.BORDER_CONSTANT, value=(245,))
        )
        text, words = recognise(self.model, padded, ONE_LINE)
        if not words:  # It looks for the line itself, and may find none in a short word.
            text, words = recognise(self.model, padded, RAW_LINE)
        line = RecognisedLine(quad, [], [], [], 0.0)
        for word, is_spaced in _from_the_left(text, words):
            characters = as_seen(_DIRECTION_MARKS.sub("", word.text).strip())
            start = max((word.left - _MARGIN) / width, line.places[-1] if line.places else 0)
            end = max(start, min((word.right - _MARGIN) / width, 1))
            if is_spaced and line.characters:
                line.add(" ", 1.0, start)
            # Tesseract is sure of a word as a whole, and its characters share that.
            score = min(max(word.confidence, 1) / _CERTAIN, 1) ** (1 / max(len(word.text), 1))
            for char, place in zip(characters, np.linspace(start, end, 2 * len(characters) + 1)[1::2], strict=True):
                line.add(char, score, float(place))
        return line


def _from_the_left(text: str, words: list[TesseractWord]) -> list[tuple[TesseractWord, bool]]:
    """Pairs each word with whether a space stands to its left. In Thai or Korean, a word may be one syllable."""
    if has_right_to_left(text):
        return [(word, True) for word in sorted(words, key=lambda word: word.left + word.right)]
    pairs, position = [], 0
    for word in words:
        start = text.find(word.text, position)
        pairs.append((word, start != position))
        position = max(start, position) + len(word.text)
    return pairs
