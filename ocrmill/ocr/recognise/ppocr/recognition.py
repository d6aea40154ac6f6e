"""Reads one line from the high-resolution page: quickly at first, and again in full where in doubt.

Reading every line in full, in floats, takes several times as long and is no more accurate. The second reading does
need its floats, though: in 8 bits it is twice as quick, and mends far fewer words.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2

from ocrmill.ocr.image import Pixels, Points, as_pixels, crop_quad, part_of, quad_size, turned
from ocrmill.ocr.recognise.line import RecognisedLine
from ocrmill.ocr.recognise.parts import parts_around, with_part
from ocrmill.ocr.recognise.ppocr.decoding import decoded
from ocrmill.ocr.recognise.ppocr.files import name_of
from ocrmill.ocr.recognise.ppocr.models import Models, load_recogniser
from ocrmill.ocr.recognise.script_classifier import ScriptScores

_QUICK_HEIGHT, _FULL_HEIGHT = 32, 48
_QUICK_STRETCH = 1.1
_MAX_WIDTH = 6000  # Attention grows with the square of the width.
_STEP = 8  # The network gives one output for so many pixels.
_STEPS_PER_LETTER = 2
_SURE = 0.9
_REREAD_LINE_BELOW, _REREAD_LETTER_BELOW = 0.97, 0.6
_REREAD_PHOTOGRAPHED_BELOW = 0.99  # A photograph's blurred type gains more from the full size than a scan's does.


@dataclass(frozen=True)
class OwnRecogniser:
    """A PP-OCR recogniser from --models, for a script that the bundled one lacks."""

    path: Path
    own_letters = ""

    @property
    def name(self) -> str:
        return name_of(self.path)

    def read(self, pixels: Pixels, quad: Points) -> RecognisedLine:
        network, alphabet = load_recogniser(self.path)
        crop, width = _crop(pixels, quad, network.fixed_height or _FULL_HEIGHT, 1.0)
        return decoded(network(crop), alphabet, quad, crop, width)


def glance(models: Models, pixels: Pixels, quad: Points) -> RecognisedLine:
    """Reads a line quickly, and tells its script."""
    crop, width = quick_crop(pixels, quad)
    states, features = models.quick.body.outputs(crop)
    scripts = ScriptScores.of(features[:, 0, : math.ceil(width / _STEP)].T)
    if models.own:
        line = read_in_full(models, pixels, quad)
    else:
        line = decoded(*models.quick.probabilities(states, scripts.looks_latin), quad, crop, width)
    line.scripts = scripts
    return line


def quick_crop(pixels: Pixels, quad: Points) -> tuple[Pixels, int]:
    return _crop(pixels, quad, _QUICK_HEIGHT, _QUICK_STRETCH)


def step_count(quad: Points) -> int:
    """Gives the number of steps in a glance at this line."""
    return math.ceil(_width(quad, _QUICK_HEIGHT, _QUICK_STRETCH) / _STEP)


def read_in_full(models: Models, pixels: Pixels, quad: Points, looks_latin: bool = False) -> RecognisedLine:
    if models.own:
        return OwnRecogniser(models.own).read(pixels, quad)
    crop, width = _crop(pixels, quad, _FULL_HEIGHT, 1.0)
    return decoded(*models.full.probabilities(models.full.body(crop), looks_latin), quad, crop, width)


def first_reading(models: Models, pixels: Pixels, quad: Points) -> RecognisedLine:
    """Glances at a line. `quad` is labelled for the page's own direction. A tall one may run up or down the page."""
    length, thickness = quad_size(quad)
    line = glance(models, pixels, quad)
    if thickness > 1.5 * length and (thickness > 2.5 * length or line.confidence < _SURE):
        sideways = [glance(models, pixels, turned(quad, turns)) for turns in (1, 3)]
        line = max(line, *sideways, key=lambda r: r.evidence + r.scripts.other_steps[0] / _STEPS_PER_LETTER)
    return line


def final_reading(models: Models, pixels: Pixels, line: RecognisedLine, is_photograph: bool = False) -> RecognisedLine:
    """Reads a doubtful line again: upside down, and at full size."""
    length, thickness = quad_size(line.quad)
    if line.confidence < 0.75 and length > 3 * thickness:
        upside_down = glance(models, pixels, turned(line.quad, 2))
        if upside_down.confidence > _SURE and upside_down.evidence > 1.5 * line.evidence + 2:
            line = upside_down
    if not models.own and _is_worth_rereading(line, is_photograph):
        line = _reread(models, pixels, line)
    return line


def read_line(models: Models, pixels: Pixels, quad: Points) -> RecognisedLine:
    return final_reading(models, pixels, first_reading(models, pixels, quad))


def _reread(models: Models, pixels: Pixels, line: RecognisedLine) -> RecognisedLine:
    """Reads the doubtful words at full size, or else the whole line, and keeps the surer reading of each."""
    read = partial(read_in_full, models, pixels, looks_latin=line.scripts.looks_latin)
    doubts = [place for place, score in zip(line.places, line.scores, strict=True) if score < _SURE]
    # Only in clean print are the sure words right. In a photograph, the whole line gains from a second reading.
    parts = parts_around(line, pixels, doubts) if line.is_skimmed and not line.has_skipped_ink else None
    if not parts:
        return max(replace(read(line.quad), scripts=line.scripts), line, key=_confidence)
    for part in reversed(parts):  # From the right, the other parts keep their indices.
        reading = read(part_of(line.quad, part.start, part.stop))
        if reading.text:
            line = max(with_part(line, part, reading), line, key=_confidence)
    return line


def _confidence(line: RecognisedLine) -> float:
    return line.confidence


def _is_worth_rereading(line: RecognisedLine, is_photograph: bool) -> bool:
    if line.skipped_share > 0.7:  # It is in another script.
        return False
    letters = [score for char, score in zip(line.characters, line.scores, strict=True) if char.isalnum()]
    # The tail of a letter on the line above easily passes for an accent.
    accented = [s for char, s in zip(line.characters, line.scores, strict=True) if "À" <= char <= "ž"]
    return (
        line.confidence < (_REREAD_PHOTOGRAPHED_BELOW if is_photograph else _REREAD_LINE_BELOW)
        or min(letters, default=1) < _REREAD_LETTER_BELOW
        or min(accented, default=1) < _SURE
    )


def _crop(pixels: Pixels, quad: Points, height: int, stretch: float) -> tuple[Pixels, int]:
    """Gives the line's picture, padded to whole steps, and its width without the padding."""
    width = _width(quad, height, stretch)
    crop = crop_quad(pixels, quad, width, height)
    return as_pixels(
        cv2.copyMakeBorder(crop, 0, 0, 0, max(-width % _STEP, height - width), cv2.BORDER_REPLICATE)
    ), width


def _width(quad: Points, height: int, stretch: float) -> int:
    length, thickness = quad_size(quad)
    return round(min(max(height * stretch * length / max(thickness, 1), _STEP), _MAX_WIDTH))
