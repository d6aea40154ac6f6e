"""Gives each turned part of a page one direction. Its words decide it, and what reads either way up follows them."""

import math
import re
from dataclasses import replace
from itertools import permutations

import numpy as np

from ocrmill.ocr import trace
from ocrmill.ocr.analyse.page import Analysis
from ocrmill.ocr.image import bounds, corners, elongation, enclosing, quad_angle, quad_size
from ocrmill.ocr.networks.line import Crop, RecognisedLine
from ocrmill.ocr.networks.ppocr.models import Models
from ocrmill.ocr.networks.ppocr.recognition import probe, recognise_fast
from ocrmill.ocr.text.ocr.passes import first_pass, second_pass
from ocrmill.timing.stages import stage

Readings = dict[int, RecognisedLine]  # These are of one box, by the text's quarter turns clockwise.

_UPRIGHT, _DOWNWARDS, _UPSIDE_DOWN, _UPWARDS = range(4)
_SURE, _MIN_LETTERS = 0.96, 3  # The model reads many words upside down too, but less surely.
_TIE = 0.75  # Readings whose evidence differs by less than a sure character's decide nothing.
_PROBES, _MAX_PROBE_LENGTH = 6, 8  # The second pass has tried the longer lines upside down.
_LEVEL = 1.5  # A box that is so many times wider than tall holds no sideways text.
_LYING = 1.15  # Characters that are so much wider than tall lie on their sides.
_REACH = 15  # In line heights. A value stands no further from its label.
_DOUBTED = 0.5
_LEADING_ZERO = re.compile(r"0\d")


@stage("turn")
def with_parts_turned(models: Models, analysis: Analysis, lines: list[RecognisedLine]) -> list[RecognisedLine]:
    """Reads the lines of each turned part in its direction. On most pages it only probes a few unsure lines."""
    lines = _with_pieces_joined(models, analysis, lines)
    words = {line: _turns(line) for line in lines if _is_a_word(line)}
    others, level = list(filter(_is_open, lines)), [_UPRIGHT]
    if _UPSIDE_DOWN in words.values() or _has_a_word_upside_down(models, others):
        level.append(_UPSIDE_DOWN)
    ways = {line: [_DOWNWARDS, _UPWARDS] if _is_sideways(analysis, line) else level for line in others}
    # Upright digits that stand under each other may have been taken for one sideways number.
    stacked = [line for line in others if _turns(line) % 2 and ways[line] is level]
    options = {line: _best_readings(models, line, ways[line]) for line in others if line not in stacked}
    decided = words | {line: turns for line, readings in options.items() if len(readings) == 1 for turns in readings}
    decided = _spread(decided, {line: readings for line, readings in options.items() if line not in decided})

    directions = {line: decided.get(line, _usual_direction(line, readings)) for line, readings in options.items()}
    changed = [line for line, turns in directions.items() if turns != _turns(line)]
    trace.drop("It was read again in the direction of its part", ((line.text, line.quad) for line in changed))
    final = dict(zip(changed, second_pass(models, [options[line][directions[line]] for line in changed]), strict=True))
    unsettled = [line for line in options if line not in decided and _is_another_number_downwards(options[line])]
    final |= {line: _doubted(final.get(line, line)) for line in unsettled + stacked}
    return [final.get(line, line) for line in lines]


def _turns(line: RecognisedLine) -> int:
    return round(quad_angle(line.quad) / (math.pi / 2)) % 4


def _is_a_word(line: RecognisedLine) -> bool:
    return line.confidence > _SURE and sum(map(str.isalpha, line.text)) >= _MIN_LETTERS


def _is_open(line: RecognisedLine) -> bool:
    """Tells whether a line may yet be turned. Other scripts have their own ways, and a dash would become a 1."""
    is_latin = not line.script and line.cjk_count < 2
    return is_latin and not _is_a_word(line) and any(one.text.isalnum() for one in line.symbols or line.latin_symbols)


def _has_a_word_upside_down(models: Models, lines: list[RecognisedLine]) -> bool:
    short = [line for line in lines if not _turns(line) and _LEVEL < elongation(line.quad) < _MAX_PROBE_LENGTH]
    unsure = [line for line in short if line.confidence < _SURE and any(map(str.isalpha, line.text))]
    probes = sorted((line for line in unsure if line.scripts.may_be_upside_down), key=lambda line: line.confidence)
    return any(map(_is_a_word, probe(models, [line.crop.turned(2) for line in probes[:_PROBES]])))


def _is_sideways(analysis: Analysis, line: RecognisedLine) -> bool:
    """Tells sideways text by its components. A short number's box is square, and a digit reads any way up."""
    if not _turns(line) % 2 and elongation(line.quad) > _LEVEL:
        return False
    rect, sizes = np.multiply(bounds(line.quad), analysis.binary.scale), analysis.binary.components[:, 2:4]
    middles = analysis.binary.components[:, :2] + sizes / 2
    is_inside = ((rect[:2] < middles) & (middles < rect[2:]) & (sizes < rect[2:] - rect[:2])).all(axis=1)
    widths, heights = sizes[is_inside].T / analysis.binary.scale
    # Sideways digits that touch make one tall component, which is too wide for an upright character.
    may_touch = len(line.text) == 1 or _turns(line) % 2
    is_too_wide = (widths > _LYING * (analysis.type_size or math.inf)).any()
    return bool(widths.sum() > _LYING * heights.sum() or (may_touch and is_too_wide))


def _with_pieces_joined(models: Models, analysis: Analysis, lines: list[RecognisedLine]) -> list[RecognisedLine]:
    """Reads as one the pieces of a sideways number, which the detector often cuts at its point."""
    pieces = {line: bounds(line.quad) for line in lines if _is_open(line) and _is_sideways(analysis, line)}
    for (upper, one), (lower, other) in permutations(pieces.items(), 2):
        near = (one[2] - one[0]) / 3
        if max(abs(one[0] - other[0]), other[1] - one[3]) < near and one[1] < other[1] and {upper, lower} <= set(lines):
            (whole,) = first_pass(models, [Crop(analysis.pixels, corners(enclosing([one, other])))])
            if _turns(whole) and whole.evidence > upper.evidence + lower.evidence - _TIE:
                trace.drop("It was read again with the rest of its number", ((p.text, p.quad) for p in (upper, lower)))
                lines = [whole if line is upper else line for line in lines if line is not lower]
    return lines


def _best_readings(models: Models, line: RecognisedLine, ways: list[int]) -> Readings:
    """Gives the line's readings that tie for the best. A line is turned only to read as a word or a number."""
    own = _turns(line)
    tried = [turns for turns in ways if turns != own]
    again = zip(tried, recognise_fast(models, [line.crop.turned(turns - own) for turns in tried]), strict=True)
    readings = {turns: new for turns, new in again if _is_a_word(new) or any(map(str.isdigit, new.text))} | {own: line}
    best = max(reading.evidence for reading in readings.values())
    return {turns: reading for turns, reading in readings.items() if reading.evidence > best - _TIE}


def _spread(decided: dict[RecognisedLine, int], tied: dict[RecognisedLine, Readings]) -> dict[RecognisedLine, int]:
    """Lets each tied line follow its nearest decided one, the closest pair first, so that a column goes as a whole."""
    if not tied:
        return decided
    waiting, decided, fresh = list(tied), dict(decided), list(decided)
    rects = np.array([bounds(line.quad) for line in waiting])
    allows = np.array([[turns in _ways_to_follow(tied[line]) for line in waiting] for turns in range(4)])
    gaps = _REACH * np.array([min(quad_size(line.quad)) for line in waiting])
    leads = np.full(len(waiting), -1)
    while True:
        for line in fresh:
            rect = np.array(bounds(line.quad))
            apart = np.hypot(*np.maximum(rects[:, :2] - rect[2:], rect[:2] - rects[:, 2:]).clip(0).T)
            is_nearer = allows[decided[line]] & (apart < gaps)
            gaps[is_nearer], leads[is_nearer] = apart[is_nearer], decided[line]
        if (leads < 0).all():
            return decided
        nearest = int(np.where(leads < 0, np.inf, gaps).argmin())
        decided[waiting[nearest]], fresh = int(leads[nearest]), [waiting[nearest]]
        allows[:, nearest], leads[nearest] = False, -1


def _ways_to_follow(readings: Readings) -> list[int]:
    """A line that was tried sideways lies on its side, however well it reads as it is."""
    return [turns for turns in readings if turns % 2] or list(readings)


def _usual_direction(line: RecognisedLine, readings: Readings) -> int:
    """Leaves a level line as it is. A sideways one reads from the bottom up, as a drawing's dimensions do."""
    return next(turns for turns in (_turns(line) & _UPSIDE_DOWN, _UPWARDS, *readings) if turns in readings)


def _is_another_number_downwards(readings: Readings) -> bool:
    """Tells whether 1906 may as well be 9061. But 9.60 is hardly 09.6."""
    if not {_DOWNWARDS, _UPWARDS} <= readings.keys():
        return False
    other = readings[_DOWNWARDS].text
    return other != readings[_UPWARDS].text and not _LEADING_ZERO.match(other)


def _doubted(line: RecognisedLine) -> RecognisedLine:
    return replace(line, symbols=[symbol._replace(chance=_DOUBTED) for symbol in line.symbols])
