"""Tries again where the quality check finds writing that no line covers."""

import math
from dataclasses import replace
from functools import partial
from statistics import median

import cv2

from ocrmill.ocr import is_cjk
from ocrmill.ocr.engines.embedded.sheet import Sheet
from ocrmill.ocr.image import Points, quad_angle, quad_size
from ocrmill.ocr.quality.second_look import CloseUp, close_ups
from ocrmill.ocr.quality.writing import ONE_LINE
from ocrmill.ocr.recognise.line import RecognisedLine
from ocrmill.ocr.recognise.ppocr.detection import Mapper
from ocrmill.ocr.recognise.reader import LineReader

_THICK = 1.6  # Times the usual line.
_MIN_CONFIDENCE = 0.8  # What the first pass missed is kept only if it is plainly text.
_SURE, _SAME_LINE = 0.95, 0.6
_ONE_ROW = 1.8  # In character widths. A thicker box has room for a second row of square characters.
_MAX_PITCH = 1.2  # In box thicknesses. Characters spaced more widely leave room for some that were not read.


def read_left_over(reader: LineReader, sheet: Sheet, lines: list[RecognisedLine], each: Mapper) -> list[RecognisedLine]:
    """Returns the lines with those found on a second look. It adds to `sheet.quads` what it took for writing."""
    usual = median(quad_size(line.quad)[1] for line in lines) if lines else 0
    # A thick box that gave nothing may hold several lines, or a column of figures.
    sound = [line.quad for line in lines if line.confidence > _MIN_CONFIDENCE or _thickness(line.quad) < _THICK * usual]
    full = [line.quad for line in lines if _is_full_of_square_characters(line)]
    left_over = sheet.writing.left_over(sheet.writing.within(sound, ONE_LINE) | sheet.writing.within(full))
    for close_up in close_ups(reader.models.detector, sheet.pixels, left_over, list(sheet.quads), each):
        sheet.quads += close_up.quads
        unread = [quad for quad in close_up.quads if not any(_is_read_as(line, quad) for line in lines)]
        found = each(partial(_read, reader, close_up), unread)
        lines = _with_better(lines, [line for line in found if line.confidence > _MIN_CONFIDENCE])
    return lines


def _is_full_of_square_characters(line: RecognisedLine) -> bool:
    """The parts of Chinese characters pass for a run of small print, which is not worth a second look."""
    square = sum(map(is_cjk, line.text))
    if line.confidence <= _SURE or 2 * square <= len(line.text):
        return False
    thickness, length = sorted(quad_size(line.quad))
    pitch = length / ((square + len(line.text)) / 2)  # Other characters are half as wide.
    return thickness / _ONE_ROW < pitch < thickness * _MAX_PITCH


def _is_read_as(line: RecognisedLine, quad: Points) -> bool:
    """The second look often finds the same line again, and reading that twice gains nothing."""
    shared = cv2.intersectConvexConvex(line.quad, quad)[0] if line.confidence > _SURE else 0
    return bool(shared > _SAME_LINE * max(cv2.contourArea(line.quad), cv2.contourArea(quad))) and (
        max(quad_size(quad)) < max(quad_size(line.quad)) + min(quad_size(line.quad)) / 2
    )


def _thickness(quad: Points) -> float:
    """Measures a box down the page, whichever way it was read."""
    return quad_size(quad)[abs(math.sin(quad_angle(quad))) < 0.7]


def _read(reader: LineReader, close_up: CloseUp, quad: Points) -> RecognisedLine:
    line = reader.read(close_up.pixels, quad - close_up.origin)
    return replace(line, quad=line.quad + close_up.origin)


def _with_better(lines: list[RecognisedLine], found: list[RecognisedLine]) -> list[RecognisedLine]:
    """Adds each new line. Where old and new ones lie on each other, the side that read more stays."""
    clashes = {new: [old for old in lines if _lie_on_each_other(old.quad, new.quad)] for new in found}
    dropped: set[RecognisedLine] = set()
    for new, olds in clashes.items():
        allies = [other for other in found if other is new or any(old in olds for old in clashes[other])]
        rivals = {old for ally in allies for old in clashes[ally]}
        is_better = sum(ally.evidence for ally in allies) > sum(old.evidence for old in rivals) + 1
        dropped |= set(olds) if is_better else {new}
    return [line for line in lines + found if line not in dropped]


def _lie_on_each_other(one: Points, other: Points) -> bool:
    shared = cv2.intersectConvexConvex(one, other)[0]
    return bool(shared > 0.45 * min(cv2.contourArea(one), cv2.contourArea(other)))
