"""Reads the marks that the detector missed or boxed too tightly, each at the height of its row.

In a box of its own size, a dash looks like a 1 on its side, and a point like a ●.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr import trace
from ocrmill.ocr.analyse.lone_marks import LoneMark, find_lone_marks
from ocrmill.ocr.analyse.page import Analysis
from ocrmill.ocr.image import Points, Rect, as_pixels, bounds, corners, overlap, part_of, quad_angle, quad_size
from ocrmill.ocr.networks.line import Crop, RecognisedLine, Symbol
from ocrmill.ocr.networks.ppocr.models import Models
from ocrmill.ocr.networks.ppocr.recognition import recognise_fast
from ocrmill.ocr.text.ticks import CROSS, TICK, tick_or_cross

CHART_KEYS = "■", "□"  # Before a word, these are mostly the patches of colour in a chart's legend.

_SOUND_ROW, _SURE_MARK = 0.8, 0.35
_LEVEL = 0.3  # In radians.
_MARGIN, _MIN_TICK = 0.25, 0.35  # In line heights.
_BY_SHAPE = {TICK: 0.9, CROSS: 0.7}  # These are confidences. A cross is doubted, as it may be a faded x.
_MEANINGFUL = re.compile(r"[-−–—+*/%=?✓✗●■•×$€£]|[-−+<>$€£]?[0-9A-Za-z][0-9A-Za-z%.,]{0,2}")


def with_lone_marks(
    models: Models, analysis: Analysis, lines: list[RecognisedLine], others: Sequence[Rect]
) -> list[RecognisedLine]:
    """Adds a line for each mark, or widens the line that it ends. `others` are places that are explained already."""
    level = {line for line in lines if abs(quad_angle(line.quad) - analysis.frame.angle) < _LEVEL}
    rows = [line for line in lines if line in level and _is_sound(line, 2)]
    may_be_turned = any(_is_sound(line, 3) for line in lines if line not in level)
    loose = dict.fromkeys(line for line in lines if _may_be_marks(line, line in level, may_be_turned))
    taken = [line.quad for line in lines if line not in loose] + list(map(corners, others))
    marks = list(find_lone_marks(analysis, [line.quad for line in rows], taken))
    new = _widened(models, analysis, [(rows[mark.row], mark) for mark in marks if mark.ends_its_line])
    found = _read_alone(
        models, analysis, [mark for mark in marks if rows[mark.row] not in new or not mark.ends_its_line]
    )
    places = np.reshape([bounds(line.quad) for line in (*found, *new.values())], (-1, 4))
    spoilt = dict.fromkeys(line for line in loose if _lies_on_any(bounds(line.quad), places))
    trace.drop("It was read again with more around it", ((line.text, line.quad) for line in (*spoilt, *new)))
    # What is left of the loose lines is dust, or a piece of a drawing. The Latin head would make a sign of it.
    new |= {line: replace(line, lattices=()) for line in loose if not (line.text.isascii() and _is_sound(line, 1))}
    return [new.get(line, line) for line in lines if line not in spoilt] + found


def _lies_on_any(rect: Rect, places: NDArray[np.float64]) -> bool:
    is_near = (places[:, :2] < rect[2:]).all(axis=1) & (places[:, 2:] > rect[:2]).all(axis=1)
    return any(overlap(rect, place) > 0.5 for place in places[is_near].tolist())


def _is_sound(line: RecognisedLine, least_letters: int) -> bool:
    return sum(map(str.isalnum, line.text)) >= least_letters and line.confidence > _SOUND_ROW


def _may_be_marks(line: RecognisedLine, is_level: bool, page_has_turned_text: bool) -> bool:
    """Tells whether a line may be lone marks. The detector may take stacked ones for one sideways line."""
    if line.script or not line.lattices:
        return False
    return len(line.text) < 2 if is_level else not page_has_turned_text


def _widened(
    models: Models, analysis: Analysis, ends: list[tuple[RecognisedLine, LoneMark]]
) -> dict[RecognisedLine, RecognisedLine]:
    quads: dict[RecognisedLine, Points] = {}
    for line, mark in ends:
        if len(line.lattices) > 1 and not line.script and line.crop.pixels is analysis.pixels:
            quad = quads.get(line, line.quad)
            (left, _, right, _), margin = bounds(analysis.frame.to_upright(quad)), _MARGIN * quad_size(quad)[1]
            start, end = (np.array([mark.rect[0] - margin, mark.rect[2] + margin]) - left) / (right - left)
            quads[line] = part_of(quad, min(0, start), max(1, end))
    read = recognise_fast(models, [replace(line.crop, quad=quad) for line, quad in quads.items()])
    return {
        old: new
        for old, new in zip(quads, read, strict=True)
        if len(new.text) > len(old.text) and new.confidence > old.confidence - 0.05
    }


def _read_alone(models: Models, analysis: Analysis, marks: list[LoneMark]) -> list[RecognisedLine]:
    """Asks the Latin head whether each is a character, for the published one has hardly seen a sign alone.

    A tick is told by its shape, however pale. So is a cross, unless it was read: it may be the letter x.
    """
    crops = {mark: _crop_of(analysis, mark) for mark in marks}
    dark = [mark for mark in marks if not mark.is_pale]
    read = dict(zip(dark, recognise_fast(models, [crops[mark] for mark in dark]), strict=True))
    kept = {mark: line for mark, line in read.items() if _is_a_character(line, mark)}
    for mark, crop in crops.items():
        if (sign := _tick_or_cross(crop, mark)) and (sign == TICK or mark not in kept):
            kept[mark] = RecognisedLine(crop, [Symbol(sign, _BY_SHAPE[sign], 0.5, source="shape")])
    unread = ((read[mark].text if mark in read else "", crops[mark].quad) for mark in marks if mark not in kept)
    trace.drop("A lone mark was too pale, or read as no character", unread)
    return [replace(line, is_confirmed=True) for line in kept.values()]


def _crop_of(analysis: Analysis, mark: LoneMark) -> Crop:
    (left, top, right, bottom), margin = mark.rect, _MARGIN * (mark.bottom - mark.top)
    rect = left - margin, min(mark.top, top - margin / 3), right + margin, max(mark.bottom, bottom + margin / 3)
    return Crop(analysis.pixels, analysis.frame.from_upright(corners(rect)))


def _tick_or_cross(crop: Crop, mark: LoneMark) -> str | None:
    if mark.rect[3] - mark.rect[1] < _MIN_TICK * (mark.bottom - mark.top):
        return None
    is_light = cv2.threshold(crop.grey, 0, 1, cv2.THRESH_OTSU)[1]
    return tick_or_cross(as_pixels(is_light != (is_light.mean() > 0.5)))


def _is_a_character(line: RecognisedLine, mark: LoneMark) -> bool:
    symbols = line.latin_symbols
    text = "".join(symbol.text for symbol in symbols).strip()
    if text in CHART_KEYS and mark.is_before_its_line:
        return False
    return bool(_MEANINGFUL.fullmatch(text)) and min(symbol.score for symbol in symbols) > _SURE_MARK
