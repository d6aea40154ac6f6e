"""Prepares a picture for recognition: finds its lines, sets it upright, and flattens it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import median

import numpy as np

from ocrmill.ocr.engines.embedded.initials import find_initials
from ocrmill.ocr.image import Frame, Ink, PageImage, Pixels, Points, Rect, Warp, painted_over, quad_size, turned
from ocrmill.ocr.image.dot_matrix import with_dots_joined
from ocrmill.ocr.image.leaders import find_leaders
from ocrmill.ocr.quality.writing import ONE_LINE, Writing
from ocrmill.ocr.recognise.flatten import find_warp
from ocrmill.ocr.recognise.ppocr.detection import Detection, Mapper, detect_in_crop, detect_lines
from ocrmill.ocr.recognise.ppocr.models import Models
from ocrmill.ocr.recognise.way_up import WayUp, find_way_up

_MAX_MISSED_SHARE = 0.3  # With more of the writing outside the lines found, the detector's scale was wrong.
_GLYPH_TO_LETTER = 1.15  # The detector's scale goes by a letter's longer side.
_FEW_MARKS = 100
_LINE_TO_LETTER = 2.4  # The detector's boxes are about this much taller than a small letter.


@dataclass
class Sheet:
    """Holds a page as it is read, and what is known of it. `frame` leads back to the page as shown."""

    pixels: Pixels
    frame: Frame
    ink: Ink
    writing: Writing
    quads: list[Points] = field(default_factory=list)
    initials: list[tuple[str, Rect]] = field(default_factory=list)
    is_vertical_writing: bool = False

    @classmethod
    def of(cls, pixels: Pixels, frame: Frame) -> "Sheet":
        return cls(pixels, frame, Ink.of(pixels), Writing.of(pixels))


def prepared(models: Models, sheet: Sheet, image: PageImage, each: Mapper) -> Sheet:
    """Takes the sheet of the page as shown, and gives the upright one with its lines found."""
    if (joined := with_dots_joined(sheet.pixels, sheet.ink)) is not None:
        image = replace(image, highres=joined, lowres=None)
        sheet = Sheet.of(joined, Frame(image.size, sheet.frame.shown))
    elif sheet.ink.glyph_size and (dots := find_leaders(sheet.ink, sheet.ink.glyph_size)):
        image = replace(image, highres=painted_over(image.highres, dots), lowres=None)
        sheet = replace(sheet, pixels=image.highres)
    found = detect_at_a_fitting_scale(models, sheet, image, each)
    way_up = find_way_up(models, sheet.pixels, found.quads)
    area: Sequence[float] | None = None
    if warp := find_warp(found, way_up.angle, sheet.pixels):
        sheet = Sheet.of(warp.flattened(sheet.pixels), Frame(warp.size, sheet.frame.shown, 0, warp))
        centre, reach = np.divide(warp.size, 2) + warp.centre, np.multiply(warp.reach, warp.span)
        area = (*(centre - reach), *(centre + reach))
    else:
        sheet = set_upright(sheet, found.quads, way_up)
    sheet.is_vertical_writing = way_up.is_vertical_writing
    sheet.initials = [] if way_up.is_vertical_writing else find_initials(models, sheet.pixels, sheet.ink, sheet.writing)
    if sheet.initials:
        sheet.pixels = painted_over(sheet.pixels, [rect for _, rect in sheet.initials])
    # The detector merges an initial with the lines beside it, and lines that are turned with each other.
    if warp or sheet.initials or (way_up.turns and not way_up.is_vertical_writing):
        sheet.quads = _detect_within(models, sheet, area or (0, 0, *sheet.frame.size), found.quads, each)
    return sheet


def set_upright(sheet: Sheet, quads: list[Points], way_up: WayUp) -> Sheet:
    size, shown = sheet.frame.size, sheet.frame.shown
    if not way_up.turns:
        return replace(sheet, frame=Frame(size, shown, way_up.skew), quads=quads)
    turn = Frame(size, shown, way_up.turns * math.pi / 2)
    warp = Warp(size, turn.angle, turn.upright_size)
    upright = Sheet.of(warp.flattened(sheet.pixels), Frame(warp.size, shown, way_up.skew, warp))
    return replace(upright, quads=[turn.to_upright(turned(quad, way_up.turns)) for quad in quads])


def detect_at_a_fitting_scale(models: Models, sheet: Sheet, image: PageImage, each: Mapper) -> Detection:
    """Starts from the ink's estimate of the type's size, which a table top or a shadow can throw far off."""
    glyph_size, writing = sheet.ink.glyph_size, sheet.writing
    first = detect_lines(models.detector, image, glyph_size, each)
    missed = writing.left_over(writing.within(first.quads, ONE_LINE))
    if len(missed) <= _MAX_MISSED_SHARE * len(writing) or 0.75 < (glyph_size or 0) / missed.size < 1.5:
        return first
    second = detect_lines(models.detector, replace(image, lowres=None), _GLYPH_TO_LETTER * missed.size, each)
    return max(first, second, key=lambda found: writing.within(found.quads, ONE_LINE).sum())


def _detect_within(
    models: Models, sheet: Sheet, rect: Sequence[float], earlier: list[Points], each: Mapper
) -> list[Points]:
    """Takes the type's size from the earlier lines or from the marks. Too large a guess does more harm."""
    left, top, right, bottom = (max(0, int(edge)) for edge in rect)
    size = median(min(quad_size(quad)) for quad in earlier) / _LINE_TO_LETTER if earlier else math.inf
    if len(sheet.writing) > _FEW_MARKS or not earlier:
        size = min(size, _GLYPH_TO_LETTER * sheet.writing.size)
    quads = detect_in_crop(models.detector, sheet.pixels[top:bottom, left:right], size, each)
    return [quad + np.array([left, top], np.float32) for quad in quads]
