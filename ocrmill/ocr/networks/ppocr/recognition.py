"""Runs PP-OCR's recognisers over lists of crops."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr.image import Pixels, as_pixels, elongation, percentiles, to_grey
from ocrmill.ocr.languages import LOOK_ALIKES
from ocrmill.ocr.networks.lattice import Lattice
from ocrmill.ocr.networks.line import Crop, RecognisedLine, Symbol
from ocrmill.ocr.networks.ppocr.decoding import ctc_decode
from ocrmill.ocr.networks.ppocr.files import name_of
from ocrmill.ocr.networks.ppocr.models import Models, load_recogniser
from ocrmill.ocr.networks.script_classifier import ScriptScores
from ocrmill.ocr.networks.threads import parallel_map

FAST_STRETCH = 1.1
LATIN_HEAD_NAME = "PP-OCR, Latin head"

_STEP = 8  # The network gives one output for so many pixels.
_LATIN_LEAD = 0.3  # In line heights. The Latin head has learnt to name a character this much sooner.


@dataclass(frozen=True)
class PpocrRecogniser:
    """Reads at full size, with the bundled model or one from --models."""

    path: Path

    @property
    def name(self) -> str:
        return name_of(self.path)

    def read(self, crops: Sequence[Crop]) -> list[RecognisedLine]:
        network, alphabet = load_recogniser(self.path)

        def read(crop: Crop) -> RecognisedLine:
            strip = crop.strip(network.height)
            given = padded(strip)
            posteriors = alphabet.pruned(network(given)[0])
            symbols, lattice = ctc_decode(posteriors, alphabet, given.shape[1] / strip.shape[1], self.name)
            return RecognisedLine(crop, symbols, _skipped_share(strip, symbols), lattices=(lattice,))

        return parallel_map(read, crops)


def probe(models: Models, crops: Sequence[Crop]) -> list[RecognisedLine]:
    """Reads as `recognise_fast` does, without the Latin head. That is enough to tell a way up or a script."""
    return parallel_map(lambda crop: _with_published_head(models, crop)[0], crops)


def recognise_fast(models: Models, crops: Sequence[Crop]) -> list[RecognisedLine]:
    """Reads at 32 pixels and in 8 bits, and tells each line's scripts. All but Chinese and Japanese get both heads."""

    def read(crop: Crop) -> RecognisedLine:
        line, trunk = _with_published_head(models, crop)
        if models.has_own_recogniser:
            return line
        if line.is_chinese_or_japanese:
            return replace(line, lattices=())
        (own,), lead = line.lattices, _LATIN_LEAD / elongation(crop.quad)
        latin = Lattice.of(models.latin.run(trunk)[0], models.latin_alphabet, LATIN_HEAD_NAME, own.length, lead)
        line = replace(line, lattices=(own, latin))
        # The classifier takes Latin letters that stand far apart for Cyrillic or Greek ones.
        return replace(line, scripts=line.scripts.without(LOOK_ALIKES)) if line.is_spaced else line

    return parallel_map(read, crops)


def _with_published_head(models: Models, crop: Crop) -> tuple[RecognisedLine, NDArray[np.float32]]:
    """Gives the line, and the Latin head's input."""
    strip = crop.strip(models.fast.height, FAST_STRETCH)
    given = padded(strip)
    narrow, is_unclear, whole, features, trunk = models.fast(given)
    scripts = ScriptScores.of(features[:, 0, : math.ceil(strip.shape[1] / _STEP)].T)
    if models.has_own_recogniser:
        return replace(PpocrRecogniser(models.full).read([crop])[0], scripts=scripts), trunk
    posteriors = models.alphabet.merged(narrow, is_unclear > 0, whole)
    symbols, lattice = ctc_decode(posteriors, models.alphabet, given.shape[1] / strip.shape[1], "PP-OCR, fast")
    return RecognisedLine(crop, symbols, _skipped_share(strip, symbols), scripts, lattices=(lattice,)), trunk


def padded(strip: Pixels) -> Pixels:
    """Pads a line to whole steps, and to at least a square."""
    height, width = strip.shape[:2]
    return as_pixels(cv2.copyMakeBorder(strip, 0, 0, 0, max(-width % _STEP, height - width), cv2.BORDER_REPLICATE))


def _skipped_share(strip: Pixels, symbols: list[Symbol]) -> float:
    """Measures the ink that no symbol is near, in the line's middle, so that underlines and leaders do not count."""
    grey, (height, width) = to_grey(strip), strip.shape[:2]
    columns = [symbol.place * width for symbol in symbols if not symbol.text.isspace()]
    contrast = np.abs(grey[height // 4 : -height // 3] - percentiles(grey[::2, ::4], [50])[0])
    inked = np.flatnonzero((contrast > max(30, contrast.max() / 2)).mean(axis=0) > 0.4)
    if not len(inked) or not columns:
        return float(len(inked) > height / 2)
    return float((np.abs(inked[:, None] - columns).min(axis=1) > 0.75 * height).mean())
