"""Finds a page's orientation and skew, by trying to read a few pieces of it."""

import math
from statistics import median
from typing import NamedTuple

import numpy as np

from ocrmill.ocr import is_cjk
from ocrmill.ocr.analyse.components import TextComponents
from ocrmill.ocr.image import (
    PageImage,
    Pixels,
    Points,
    crop_quad,
    elongation,
    part_of,
    quad_angle,
    quad_size,
    turned,
)
from ocrmill.ocr.networks.line import Crop, RecognisedLine
from ocrmill.ocr.networks.ppocr.detection import detect_lines
from ocrmill.ocr.networks.ppocr.models import Models
from ocrmill.ocr.networks.ppocr.recognition import probe

_COARSER = 1.5  # The direction of the lines needs half the pixels that reading them does.
_SAMPLES = 6
_SAMPLE_LENGTH = 7  # This is in line heights.
_OTHER_STEPS = 5  # About so many letters of a sample show another script.
_PLAINLY_UPRIGHT = 0.85  # This share of those letters must stand upright.


class Orientation(NamedTuple):
    """The lines are turned clockwise by `turns` quarter turns, and by `skew` radians beyond those."""

    turns: int = 0
    skew: float = 0.0
    is_vertical_writing: bool = False  # The lines run down a page that is itself upright.
    is_legible: bool = False  # The bundled model read the samples well, so the page is in one of its scripts.

    @property
    def angle(self) -> float:
        return self.turns * math.pi / 2 + self.skew


def find_orientation(models: Models, pixels: Pixels, quads: list[Points]) -> Orientation:
    level = [q for q in quads if elongation(q) > 1.5]
    tall = [turned(q, 1) for q in quads if elongation(q) < 1 / 1.5]
    sideways = sum(quad_size(q)[0] for q in tall) > 1.2 * sum(quad_size(q)[0] for q in level)
    if not sideways and (upright := _upright_samples(models, pixels, level)):
        return Orientation(skew=_find_skew(quads, 0), is_legible=all(map(_is_legible, upright)))
    turns = _find_turns(models, pixels, tall if sideways else level, sideways)
    return Orientation(turns, _find_skew(quads, turns), turns == 1 and _is_vertical_writing(models, pixels, quads))


def find_orientation_from_rows(
    models: Models, image: PageImage, components: TextComponents, type_size: float | None
) -> Orientation:
    """Orients a page whose lines are not needed. The detector runs only if its level rows do not read upright."""
    if min(image.size) < 200 or type_size is None:
        return Orientation()
    rows = components.level_rows()
    if _upright_samples(models, image.highres, rows):
        return Orientation(skew=_find_skew(rows, 0))
    return find_orientation(models, image.highres, detect_lines(models.detector, image, _COARSER * type_size).quads)


def _upright_samples(models: Models, pixels: Pixels, quads: list[Points]) -> list[RecognisedLine]:
    """Makes the cheap test that most pages pass: two pieces of level lines read far better as they are.

    It gives the pieces that it read, or none if the test fails.
    """
    samples = sample_pieces([q for q in quads if elongation(q) > 3], _SAMPLES)
    read: list[RecognisedLine] = []
    legible: list[RecognisedLine] = []
    lead = 0  # This counts the pieces that stand upright, less those that stand on their heads.
    for quad in samples[::2] + samples[1::2]:  # The first few come from all over the page.
        (line,) = probe(models, [Crop(pixels, quad)])
        read.append(line)
        is_other = _is_in_another_script([line])
        if is_other and _upright_share([line]) > _PLAINLY_UPRIGHT:
            lead += 1
        elif _is_legible(line):
            legible.append(line)
            lead += 1
        elif is_other and _upright_share([line]) < 0.5:
            lead -= 1
        if lead == min(2, len(samples)):
            # The model can read some type upside down, so reading well is not enough.
            return read if not legible or _reads_worse_reversed(models, max(legible, key=lambda r: r.evidence)) else []
        if lead == -2:
            break
    return []


def _is_legible(line: RecognisedLine) -> bool:
    """Tells a confident reading. Capitals and worn type pass for another script, so then it must be longer."""
    return line.confidence >= 0.93 and line.evidence >= (7 if _is_in_another_script([line]) else 3)


def _reads_worse_reversed(models: Models, line: RecognisedLine) -> bool:
    if not line.scripts.may_be_upside_down:
        return True
    return probe(models, [line.crop.turned(2)])[0].evidence < 0.7 * line.evidence


def _find_turns(models: Models, pixels: Pixels, quads: list[Points], sideways: bool) -> int:
    """Finds the lines' quarter turns clockwise. Without clear evidence, the page stays as it is."""
    samples = [Crop(pixels, quad) for quad in sample_pieces(quads, _SAMPLES)]
    as_they_lie, reversed_ = (probe(models, [crop.turned(turns) for crop in samples]) for turns in (0, 2))
    if _is_in_another_script(as_they_lie) and _is_in_another_script(reversed_):
        lead = _upright_share(as_they_lie) - _upright_share(reversed_)
        return (1 if lead >= 0 else 3) if sideways else 2 * (lead < -0.2)
    forward, backward = (sum(line.evidence for line in lines) for lines in (as_they_lie, reversed_))
    if sideways:
        return 0 if max(forward, backward) < 2 else 1 if forward >= backward else 3
    # What is illegible gives scraps either way up, and is no reason to turn the page.
    reads_well = backward > 2 * len(samples) and median(line.confidence for line in reversed_) > 0.9
    return 2 if reads_well and backward > 1.15 * forward + 1.5 * len(samples) ** 0.5 else 0


def _is_in_another_script(lines: list[RecognisedLine]) -> bool:
    """Tells lines that the bundled model cannot read either way up. The classifier knows how their letters stand."""
    return sum(sum(line.scripts.other_steps) for line in lines) > _OTHER_STEPS * len(lines)


def _upright_share(lines: list[RecognisedLine]) -> float:
    upright, upside_down = np.sum([line.scripts.other_steps for line in lines], axis=0)
    return float(upright / (upright + upside_down))


def _find_skew(quads: list[Points], turns: int) -> float:
    """Finds the slope of the lines in radians, beyond their quarter turns: a median weighted by length."""
    lines = [q for quad in quads if elongation(q := turned(quad, turns)) > 3]
    if not lines:
        return 0.0
    slopes = np.array([math.remainder(quad_angle(q), math.pi / 2) for q in lines])
    order = np.argsort(slopes)
    weights = np.cumsum([quad_size(lines[index])[0] for index in order])
    return float(slopes[order[np.searchsorted(weights, weights[-1] / 2)]])


def _is_vertical_writing(models: Models, pixels: Pixels, quads: list[Points]) -> bool:
    """Tells upright Chinese or Japanese glyphs that run down the page from a page that is turned.

    The model reads both alike, so glyphs are cut out as they stand and set side by side.
    """
    same = total = 0
    for quad in sample_pieces([q for quad in quads if elongation(q := turned(quad, 1)) > 2], 3):
        (line,) = probe(models, [Crop(pixels, quad)])
        glyphs = [symbol for symbol in line.symbols if is_cjk(symbol.text)]
        if len(glyphs) >= 2:
            row = np.hstack([_standing_glyph(pixels, line, glyph.place) for glyph in glyphs])
            again = probe(models, [Crop.whole(row)])[0].text
            same += sum(glyph.text in again for glyph in glyphs)
        total += len(line.text)
    return same > 0.45 * total


def _standing_glyph(pixels: Pixels, line: RecognisedLine, place: float) -> Pixels:
    pitch = float(np.median(np.diff(line.places)))
    return crop_quad(pixels, turned(part_of(line.quad, place - pitch / 2, place + pitch / 2), 3), 48, 48)


def sample_pieces(quads: list[Points], count: int) -> list[Points]:
    """Takes the starts of some of the longer lines."""
    longest = sorted(quads, key=elongation, reverse=True)[: max(count, len(quads) // 2)]
    chosen = longest[:: max(1, len(longest) // count)][:count]
    return [part_of(quad, 0, min(1.0, _SAMPLE_LENGTH / elongation(quad))) for quad in chosen]
