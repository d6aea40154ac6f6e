"""Reads one of our lines with one of Tesseract's models."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import groupby, pairwise

import cv2
import numpy as np

from ocrmill.ocr.direction import as_seen, has_right_to_left, is_right_to_left
from ocrmill.ocr.image import Pixels, Points, as_pixels, crop_quad, elongation, stretched
from ocrmill.ocr.recognise.line import RecognisedLine
from ocrmill.ocr.recognise.tesseract.installed import recogniser_name
from ocrmill.ocr.recognise.tesseract.library import ONE_LINE, RAW_LINE, TesseractWord, recognise

_HEIGHT, _MAX_WIDTH = 48, 8000
_MARGIN = 8
_CERTAIN = 96.5  # No word gets more than about this.
_ASTRAY = 50
_RING, _SARA_AA, _SARA_AM = "\u0e4d\u0e32\u0e33"
_PAPER, _PALEST_RULE, _ACROSS = 245, 170, 0.97
_OWN_LETTERS = {"ara": "ةأإ", "fas": "پچژگکی", "urd": "ٹڈڑںہے", "pus": "ټځڅډړږښګڼۍې"}
# Its models spell some characters as no one types them, so that no search would find the word.
_SPELLINGS = [
    (re.compile(pattern), typed)
    for pattern, typed in (
        ("[\u200e\u200f\u202a-\u202e]", ""),  # These are marks of direction.
        ("\u200c(?=\\W*$)", ""),  # In Tamil, a non-joiner ends many words.
        ("\u00b5", "\u03bc"),  # The micro sign stands for the Greek letter.
        ("(?<=[\u0621-\u065f]),", "\u060c"),  # Arabic has its own comma.
    )
]


@dataclass(frozen=True)
class TesseractRecogniser:
    model: str

    @property
    def name(self) -> str:
        return recogniser_name(self.model)

    @property
    def own_letters(self) -> str:
        return _OWN_LETTERS.get(self.model, "")

    def read(self, pixels: Pixels, quad: Points) -> RecognisedLine:
        width = min(max(round(_HEIGHT * elongation(quad)), 2), _MAX_WIDTH)
        crop = _without_rules(stretched(crop_quad(pixels, quad, width, _HEIGHT)))
        padded = as_pixels(
            cv2.copyMakeBorder(crop, _MARGIN, _MARGIN, _MARGIN, _MARGIN, cv2.BORDER_CONSTANT, value=(_PAPER,))
        )
        text, words = recognise(self.model, padded, ONE_LINE)
        if _sureness(words) < _ASTRAY:  # It looks for the line itself, and may go astray in a short one.
            raw = recognise(self.model, padded, RAW_LINE)
            text, words = raw if not words or _sureness(raw[1]) > _ASTRAY else (text, words)
        line = RecognisedLine(quad, [], [], [], 0.0)
        ordered, runs_left = _from_the_left(text, words), is_right_to_left(text)
        for index, (word, is_spaced) in enumerate(ordered):
            # A box may reach over the next words.
            right = min([word.right, *(other.left for other, _ in ordered[index + 1 :][:1] if other.left > word.left)])
            characters = as_seen(_as_typed(word.text), runs_left)
            start = max((word.left - _MARGIN) / width, line.places[-1] if line.places else 0)
            end = max(start, min((right - _MARGIN) / width, 1))
            if is_spaced and line.characters:
                line.add(" ", 1.0, start)
            elif line.characters and characters and unicodedata.category(characters[0][0]) == "Mn":
                line.characters[-1] += characters.pop(0)  # In Thai, a mark may come as a word of its own.
            # Tesseract is sure of a word as a whole, and its characters share that.
            score = min(max(word.confidence, 1) / _CERTAIN, 1) ** (1 / max(len(word.text), 1))
            for char, place in zip(characters, np.linspace(start, end, 2 * len(characters) + 1)[1::2], strict=True):
                line.add(char, score, float(place))
        _join_sara_am(line.characters)
        return line


def _without_rules(crop: Pixels) -> Pixels:
    """Tesseract reads a table's rules as brackets and underscores. No letter reaches across the whole box."""
    is_ink = crop < _PALEST_RULE
    is_rule = (is_ink.mean(axis=1, keepdims=True) > _ACROSS) | (is_ink.mean(axis=0, keepdims=True) > _ACROSS)
    is_rule[_HEIGHT // 8 : _HEIGHT // 2] = is_rule[_HEIGHT // 2]  # Devanagari hangs from a line.
    crop[cv2.dilate(as_pixels(is_rule), np.ones((3, 3), np.uint8)) > 0] = _PAPER
    return crop


def _sureness(words: list[TesseractWord]) -> float:
    return max((word.confidence for word in words), default=0)


def _as_typed(word: str) -> str:
    for pattern, typed in _SPELLINGS:
        word = pattern.sub(typed, word)
    return unicodedata.normalize("NFC", word).strip()


def _join_sara_am(characters: list[str]) -> None:
    """This Thai vowel comes as a ring on the letter before, and another vowel."""
    for index, (before, char) in enumerate(pairwise(characters)):
        if _RING in before[1:] and char == _SARA_AA:
            characters[index : index + 2] = before.replace(_RING, ""), _SARA_AM


def _from_the_left(text: str, words: list[TesseractWord]) -> list[tuple[TesseractWord, bool]]:
    """Pairs each word with whether a space stands to its left. In Thai or Korean, a word may be one syllable."""
    if has_right_to_left(text):
        by_place = sorted(words, key=lambda word: word.left + word.right)
        runs = [(turns, list(run)) for turns, run in groupby(by_place, lambda word: has_right_to_left(word.text))]
        # Its boxes may overlap, so within a run of such words its own order is the surer.
        return [(word, True) for turns, run in runs for word in sorted(run, key=lambda w: -turns * words.index(w))]
    pairs, position = [], 0
    for word in words:
        start = text.find(word.text, position)
        pairs.append((word, start != position))
        position = max(start, position) + len(word.text)
    return pairs
