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
from ocrmill.ocr.networks.threads import in_groups, parallel_map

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
            given = pad_strip(strip)
            posteriors = alphabet.pruned(network(given)[0])
            symbols, lattice = ctc_decode(posteriors, alphabet, given.shape[1] / strip.shape[1], self.name)
            return RecognisedLine(crop, symbols, _skipped_share(strip, symbols), lattices=(lattice,))

        return parallel_map(read, crops)


def probe(models: Models, crops: Sequence[Crop]) -> list[RecognisedLine]:
    """Reads as `recognise_fast` does, without the Latin head. That is enough to tell an orientation or a script."""
    if models.has_own_recogniser:
        return parallel_map(lambda crop: _with_own_recogniser(models, crop), crops)
    return in_groups(lambda group: list(_with_published_head(models, group)), crops)


def recognise_fast(models: Models, crops: Sequence[Crop]) -> list[RecognisedLine]:
    """Reads at 32 pixels and in 8 bits, and tells each line's scripts. All but Chinese and Japanese get both heads."""

    def read(group: Sequence[Crop]) -> list[RecognisedLine]:
        trunks = _with_published_head(models, group)
        latin = {line: models.latin.run(trunk)[0] for line, trunk in trunks.items() if not line.is_chinese_or_japanese}
        return [
            _with_latin_head(models, line, latin[line]) if line in latin else replace(line, lattices=())
            for line in trunks
        ]

    return probe(models, crops) if models.has_own_recogniser else in_groups(read, crops)


def _with_published_head(models: Models, crops: Sequence[Crop]) -> dict[RecognisedLine, NDArray[np.float32]]:
    """Gives each line, and the Latin head's input."""
    strips, outputs, trunks = [crop.strip(models.fast.height, FAST_STRETCH) for crop in crops], [], {}
    for given in map(pad_strip, strips):
        narrow, is_unclear, whole, features, trunk = models.fast(given)
        outputs.append((models.alphabet.merged(narrow, is_unclear > 0, whole), given.shape[1], features, trunk))
    for crop, strip, (posteriors, width, features, trunk) in zip(crops, strips, outputs, strict=True):
        symbols, lattice = ctc_decode(posteriors, models.alphabet, width / strip.shape[1], "PP-OCR, fast")
        skipped, scripts = _skipped_share(strip, symbols), _scripts(strip, features)
        trunks[RecognisedLine(crop, symbols, skipped, scripts, lattices=(lattice,))] = trunk
    return trunks


def _with_own_recogniser(models: Models, crop: Crop) -> RecognisedLine:
    """Takes only the scripts from the fast recogniser."""
    strip = crop.strip(models.fast.height, FAST_STRETCH)
    *_, features, _ = models.fast(pad_strip(strip))
    return replace(PpocrRecogniser(models.full).read([crop])[0], scripts=_scripts(strip, features))


def _scripts(strip: Pixels, features: NDArray[np.float32]) -> ScriptScores:
    return ScriptScores.of(features[:, 0, : math.ceil(strip.shape[1] / _STEP)].T)


def _with_latin_head(models: Models, line: RecognisedLine, probabilities: NDArray[np.float32]) -> RecognisedLine:
    (own,), lead = line.lattices, _LATIN_LEAD / elongation(line.quad)
    latin = Lattice.of(probabilities, models.latin_alphabet, LATIN_HEAD_NAME, own.length, lead)
    line = replace(line, lattices=(own, latin))
    # The classifier takes Latin letters that stand far apart for Cyrillic or Greek ones.
    return replace(line, scripts=line.scripts.without(LOOK_ALIKES)) if line.is_spaced else line


def pad_strip(strip: Pixels) -> Pixels:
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
