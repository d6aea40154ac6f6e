"""Reads the signs that a born-digital page draws as shapes or pictures, and sets them among its words."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr import is_cjk, trace
from ocrmill.ocr.image import Frame, Pixels, as_pixels, bounds, corners, resize, to_grey
from ocrmill.ocr.networks.ppocr.models import Models
from ocrmill.ocr.text.pdf_layer.glyphs import UNKNOWN, dash_of
from ocrmill.ocr.text.pdf_layer.lone_signs import (
    DOUBTED,
    MENDED,
    SIGNS,
    TYPE_PIXELS,
    Reading,
    SignPicture,
    agreed,
    read_twice,
)
from ocrmill.ocr.text.pdf_layer.marks import Mark
from ocrmill.ocr.text.pdf_layer.word import PdfWord
from ocrmill.ocr.text.ticks import CROSS, TICK, tick_or_cross

_MAX_READINGS = 300  # Each costs about as much as a line of a scan.
_SURE, _LIKELY = 0.9, 0.5
_MAX_COLOUR = 60  # In levels between the channels. What is more colourful and cannot be read is an icon.
_TICKS = dict.fromkeys("✓✔√", TICK) | dict.fromkeys("✗✘×Xx", CROSS)
_MARGIN, _MIN_WIDTH = 0.12, 0.15  # In type sizes. What is narrower is a rule.
_IN_LINE = 0.2  # In type sizes.
_UNREAD = Reading(UNKNOWN, 0)


def read_marks(models: Models, marks: list[Mark], upright: Pixels) -> dict[Mark, Reading]:
    """Reads the marks that are writing."""
    columns = np.array([_middle(mark) for mark in marks if mark.is_a_cell and not mark.is_loose])
    marks = [_within_its_cell(mark, columns) for mark in marks]
    shapes = _ticks_among(marks, upright)
    readings = {mark: Reading(sign, MENDED) for mark, sign in shapes.items()}
    # On a page without ticks, a cross among words may be the letter x.
    settled = {mark for mark in shapes if mark.is_a_cell or TICK in shapes.values()}
    for count, mark in enumerate(mark for mark in marks if not (mark.is_loose or mark in settled)):
        if reading := _read(models, mark, upright) if count < _MAX_READINGS else _UNREAD:
            readings[mark] = reading
    trace.drop(
        "A bullet, a box or an icon beside the text", (("", mark.rect) for mark in marks if mark not in readings)
    )
    return {mark: readings[mark] for mark in marks if mark in readings}


def _middle(mark: Mark) -> float:
    return (mark.rect[0] + mark.rect[2]) / 2


def _is_in_line(mark: Mark, columns: NDArray[np.float64]) -> bool:
    return bool((abs(columns - _middle(mark)) < _IN_LINE * mark.size).any())


def _ticks_among(marks: list[Mark], upright: Pixels) -> dict[Mark, str]:
    """Finds the ticks and crosses, even in a bullet's place: without its cross, a line says the opposite.

    A loose cross with no label is a chart's marker, unless it is in line with a tick.
    """
    apart = (mark for mark in marks if not _may_be_math(mark))
    signs = {mark: tick_or_cross(_picture_of(mark, upright).ink) for mark in apart}
    ticks = np.array([_middle(mark) for mark, sign in signs.items() if sign == TICK])
    return {
        mark: sign
        for mark, sign in signs.items()
        if sign and (mark.after or not mark.is_loose or _is_in_line(mark, ticks))
    }


def _may_be_math(mark: Mark) -> bool:
    """Tells whether a mark stands where a root or a times sign would: in a line of text, or just before a term."""
    is_before_a_term = bool(mark.after and not mark.after.word.text[0].isalpha()) and not mark.is_loose
    return is_before_a_term or (mark.is_writing and not mark.is_a_cell)


def _within_its_cell(mark: Mark, columns: NDArray[np.float64]) -> Mark:
    """Parts a mark from the words beside it, if it is in line with others that are alone in their cells."""
    if not _is_in_line(mark, columns):
        return mark
    before, after = (side if side and side.touches else None for side in (mark.before, mark.after))
    return mark._replace(before=before, after=after)


def _read(models: Models, mark: Mark, upright: Pixels) -> Reading | None:
    piece, picture = _piece_around(mark, upright)[0], _picture_of(mark, upright)
    if (text := _by_shape(picture, mark)) is not None:
        return Reading(text, MENDED) if text else None
    readings = read_twice(models, picture)
    text, (other, best) = agreed(readings), sorted(readings, key=lambda reading: reading.score)
    if mark.is_a_cell and text in _TICKS:
        return Reading(_TICKS[text], MENDED)
    if text in SIGNS or (text and text.isascii() and other.score > _SURE):
        return Reading(text, MENDED)
    is_colourful = piece.ndim == 3 and int(np.ptp(piece, axis=2).max()) - int(np.ptp(piece[0, 0])) > _MAX_COLOUR
    if not mark.is_writing or (is_colourful and not mark.is_a_cell):
        return None
    return Reading(best.text, DOUBTED) if best.score > _LIKELY and not any(map(is_cjk, best.text)) else _UNREAD


def _piece_around(mark: Mark, upright: Pixels) -> tuple[Pixels, float]:
    """Cuts a mark out with a margin, and gives how far below the piece's top its baseline is."""
    margins = np.array([-1, -1, 1, 1]) * max(1, _MARGIN * mark.size)
    left, top, right, bottom = np.add(mark.rect, margins).clip(0).round().astype(int)
    return upright[top:bottom, left:right], mark.baseline - top


def _picture_of(mark: Mark, upright: Pixels) -> SignPicture:
    piece, baseline = _piece_around(mark, upright)
    factor = TYPE_PIXELS / mark.size
    grey = to_grey(resize(piece, piece.shape[1] * factor, piece.shape[0] * factor))
    contrast = np.abs(grey - np.median(np.r_[grey[0], grey[-1], grey[:, 0], grey[:, -1]]))
    contrast -= np.maximum(contrast.min(axis=0), contrast.min(axis=1)[:, None])  # What runs right across is a rule.
    ink = as_pixels(contrast * 255 / max(1, contrast.max()))
    left, top, width, height = cv2.boundingRect(as_pixels(ink > 100))
    return SignPicture(255 - ink[top : top + height, left : left + width], baseline / mark.size - top / TYPE_PIXELS)


def _by_shape(picture: SignPicture, mark: Mark) -> str | None:
    """Tells a dash, a disc and a ring. It gives "" for a rule, a box or a bullet, and None for all else."""
    ink = picture.ink
    height, width = np.divide(ink.shape, TYPE_PIXELS)
    if width < _MIN_WIDTH:
        return ""
    if dash := dash_of(width, picture.top - height, picture.top):
        return "" if not mark.is_writing else "–" if mark.is_a_cell and dash == "−" else dash
    outlines, _ = cv2.findContours(ink, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    filled = cv2.drawContours(np.zeros_like(ink), outlines, -1, 1, cv2.FILLED).mean()
    if filled > 0.92:
        return ""
    if len(outlines) > 1 or abs(width - height) > 0.12 * height or abs(filled - np.pi / 4) > 0.05:
        return None
    middle = ink[len(ink) // 4 : -len(ink) // 4, len(ink) // 4 : -len(ink) // 4].mean()
    if 0.1 < middle < 1:  # It is a sign in a ring, as © is.
        return None
    return "" if not mark.is_a_cell else "●" if middle == 1 else "○"


def with_signs(words: list[PdfWord], signs: dict[Mark, Reading], frame: Frame) -> list[PdfWord]:
    words = list(words)
    for mark, (text, confidence) in signs.items():
        _, top, _, bottom = bounds(frame.to_upright(corners(mark.host.rect)))
        rect = bounds(frame.from_upright(corners((mark.rect[0], top, mark.rect[2], bottom))))
        word = replace(mark.host, text=text, rect=rect, space_before="drawn", confidence=confidence, tracking=0)
        word.is_lone_sign, place = mark.is_a_cell, len(words)
        if mark.after:
            place, mark.after.word.space_before = words.index(mark.after.word), "" if mark.after.touches else "drawn"
        if mark.before:
            place, word.space_before = words.index(mark.before.word) + 1, "" if mark.before.touches else "drawn"
        words.insert(place, word)
    return words
