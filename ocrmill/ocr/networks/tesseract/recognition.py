"""Reads one of our lines with one of Tesseract's models."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import cv2
import numpy as np

from ocrmill.ocr.direction import as_seen, has_right_to_left, is_right_to_left
from ocrmill.ocr.image import Pixels, as_pixels, normalise_contrast
from ocrmill.ocr.languages import BLACKLETTER
from ocrmill.ocr.networks.line import LINE_HEIGHT, Crop, RecognisedLine, Symbol
from ocrmill.ocr.networks.tesseract.installed import recogniser_name
from ocrmill.ocr.networks.tesseract.library import ONE_LINE, RAW_LINE, TesseractWord, recognise
from ocrmill.ocr.networks.threads import parallel_map

_MARGIN = 8
_CERTAIN = 96.5  # No word gets more than about this.
_ASTRAY = 50
_RING, _SARA_AA, _SARA_AM = "\u0e4d\u0e32\u0e33"
_PAPER, _PALEST_RULE, _ACROSS = 245, 170, 0.97
# Its models spell some characters as no one types them, so that no search would find the word.
_SPELLINGS = [
    (re.compile(pattern), typed)
    for pattern, typed in (
        ("[\u200e\u200f\u202a-\u202e]", ""),  # These are marks of direction.
        ("\u200c(?=\\W*$)", ""),  # In Tamil, a non-joiner ends many words.
        ("\u00b5", "\u03bc"),  # The micro sign stands for the Greek letter.
        ("(?<=[\u0621-\u065f]),", "\u060c"),  # Arabic has its own comma.
        ("\u017f", "s"),  # This is the long s.
    )
]
_LIGATURES = [(re.compile("c?<h?"), "ch"), (re.compile("c?>k?"), "ck")]  # The blackletter models give signs for these.


@dataclass(frozen=True)
class TesseractRecogniser:
    model: str

    @property
    def name(self) -> str:
        return recogniser_name(self.model)

    def read(self, crops: Sequence[Crop]) -> list[RecognisedLine]:
        return parallel_map(self._read, crops)

    def _read(self, crop: Crop) -> RecognisedLine:
        strip = _without_rules(normalise_contrast(crop.grey))
        padded = np.pad(strip, _MARGIN, constant_values=_PAPER)
        text, words = recognise(self.model, padded, ONE_LINE)
        if _best_confidence(words) < _ASTRAY:  # It looks for the line itself, and may go astray in a short one.
            raw = recognise(self.model, padded, RAW_LINE)
            text, words = raw if not words or _best_confidence(raw[1]) > _ASTRAY else (text, words)
        return RecognisedLine(crop, _with_sara_am_joined(self._symbols(text, words, strip.shape[1])))

    def _symbols(self, text: str, words: list[TesseractWord], width: int) -> list[Symbol]:
        """Spreads each word's characters evenly over its box."""
        symbols: list[Symbol] = []
        ordered, runs_left = _from_the_left(text, words), is_right_to_left(text)
        for index, (word, is_spaced) in enumerate(ordered):
            # A box may reach over the next words.
            right = min([word.right, *(other.left for other, _ in ordered[index + 1 :][:1] if other.left > word.left)])
            characters = as_seen(_as_typed(word.text, self.model), runs_left)
            start = max((word.left - _MARGIN) / width, symbols[-1].place if symbols else 0)
            end = max(start, min((right - _MARGIN) / width, 1))
            if is_spaced and symbols:
                symbols.append(Symbol(" ", 1.0, start))
            elif symbols and characters and unicodedata.category(characters[0][0]) == "Mn":
                # In Thai, a mark may come as a word of its own.
                symbols[-1] = symbols[-1]._replace(text=symbols[-1].text + characters.pop(0))
            # Tesseract scores a word as a whole, and its characters share that.
            score = min(max(word.confidence, 1) / _CERTAIN, 1) ** (1 / max(len(word.text), 1))
            places = np.linspace(start, end, 2 * len(characters) + 1)[1::2].tolist()
            symbols += [Symbol(char, score, place, self.name) for char, place in zip(characters, places, strict=True)]
        return symbols


def _without_rules(crop: Pixels) -> Pixels:
    """Erases a table's rules, which read as brackets and underscores. No letter reaches across the whole box."""
    is_ink = crop < _PALEST_RULE
    is_rule = (is_ink.mean(axis=1, keepdims=True) > _ACROSS) | (is_ink.mean(axis=0, keepdims=True) > _ACROSS)
    is_rule[LINE_HEIGHT // 8 : LINE_HEIGHT // 2] = is_rule[LINE_HEIGHT // 2]  # Devanagari hangs from a line.
    crop[cv2.dilate(as_pixels(is_rule), np.ones((3, 3), np.uint8)) > 0] = _PAPER
    return crop


def _best_confidence(words: list[TesseractWord]) -> float:
    return max((word.confidence for word in words), default=0)


def _as_typed(word: str, model: str) -> str:
    for pattern, typed in _SPELLINGS + (_LIGATURES if model in BLACKLETTER else []):
        word = pattern.sub(typed, word)
    return unicodedata.normalize("NFC", word).strip()


def _with_sara_am_joined(symbols: list[Symbol]) -> list[Symbol]:
    """Joins this Thai vowel, which comes as a ring on the letter before, and another vowel."""
    for index, (before, symbol) in enumerate(pairwise(symbols)):
        if _RING in before.text[1:] and symbol.text == _SARA_AA:
            symbols[index] = before._replace(text=before.text.replace(_RING, ""))
            symbols[index + 1] = symbol._replace(text=_SARA_AM)
    return symbols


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
