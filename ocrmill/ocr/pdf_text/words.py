"""Reads the words of a PDF page from PDFium, with their places on the page as shown."""

import ctypes
import math
import re
import unicodedata
from dataclasses import dataclass
from functools import cache

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw

from ocrmill.ocr import is_cjk
from ocrmill.ocr.image import Rect
from ocrmill.ocr.layout.drop_caps import is_drop_cap

_LINE_END_HYPHENS = (0x02, 0xFFFE, 0xAD)  # The first two are PDFium's own marks.
_MAX_UNMAPPED_SHARE = 0.02  # A bullet or a large bracket from a symbol font does not spoil a page.
_BOLD_WEIGHT = 600

BLANK = re.compile("[_.…]{5,}")  # This is a line to be filled in.


class UntrustedLayer(Exception):
    """What the file says that the page holds may differ from what it shows."""


@dataclass
class PdfWord:
    text: str
    rect: Rect
    turns: int  # These are quarter turns clockwise.
    bold: bool
    space_before: bool


def read_words(page: pdfium.PdfPage, text: pdfium.PdfTextPage, size: tuple[int, int]) -> list[PdfWord]:
    handle = text.raw
    spans, unmapped = _spans(handle, text.count_chars())
    if len(unmapped) > _MAX_UNMAPPED_SHARE * text.count_chars():
        raise UntrustedLayer
    if not spans:
        return []
    rects = _on_page_as_shown(np.array([rect for *_, rect in spans]), page, size)
    page_turns = page.get_rotation() // 90
    words, hidden = [], 0
    for (word, index, space_before, _), (left, top, right, bottom) in zip(spans, rects, strict=True):
        if right <= 0 or bottom <= 0 or left >= size[0] or top >= size[1]:  # The word is cropped away.
            continue
        if _is_invisible(handle, index):
            hidden += 1
            continue
        turns = (round(raw.FPDFText_GetCharAngle(handle, index) / (math.pi / 2)) + page_turns) % 4
        words.append(PdfWord(word, (left, top, right, bottom), turns, _is_bold(handle, index), space_before))
    if hidden > len(words):
        raise UntrustedLayer
    return words


def _spans(handle: object, count: int) -> tuple[list[tuple[str, int, bool, list[float]]], list[int]]:
    """Gives each word's text, first index, whether a space precedes it, and box; and the glyphs left out."""
    spans: list[tuple[str, int, bool, list[float]]] = []
    unmapped = []
    box = raw.FS_RECTF()
    spaced = True
    chars = [_character(raw.FPDFText_GetUnicode(handle, index)) for index in range(count)]
    blank_ends = {end for blank in BLANK.finditer("".join(char or " " for char in chars)) for end in blank.span()}
    for index, char in enumerate(chars):
        if char is None or (char.strip() and raw.FPDFText_HasUnicodeMapError(handle, index) == 1):
            unmapped.append(index)
            continue
        if not char.strip():
            spaced = spaced or bool(char)
            continue
        raw.FPDFText_GetLooseCharBox(handle, index, box)
        left, bottom, right, top = box.left, box.bottom, box.right, box.top
        if not spaced:
            word, first, space_before, rect = spans[-1]
            reach = 0.5 * max(top - bottom, right - left)
            touches = max(left - rect[2], rect[0] - right) < reach and max(bottom - rect[3], rect[1] - top) < reach
            wrapped = word[-1] == "-" and top < rect[1] + reach and right < rect[2]
            if touches and not wrapped and index not in blank_ends and (char.isascii() or not is_cjk(char)):
                if is_drop_cap(word, rect[3] - rect[1], top - bottom):  # The word keeps the height of its line.
                    rect[1], rect[3] = bottom, top
                rect[:] = min(rect[0], left), min(rect[1], bottom), max(rect[2], right), max(rect[3], top)
                spans[-1] = word + char, first, space_before, rect
                continue
            spaced = wrapped or not touches
        spans.append((char, index, spaced, [left, bottom, right, top]))
        spaced = False
    # Characters beyond 16 bits arrive as two halves.
    return [(w.encode("utf-16", "surrogatepass").decode("utf-16", "replace"), *rest) for w, *rest in spans], unmapped  # type: ignore[misc]


@cache
def _character(code: int) -> str | None:
    """Gives a code's character, or None for a glyph that has no meaning in Unicode."""
    if code in _LINE_END_HYPHENS:
        return "-"
    if code in (0xF0B7, 0xF0A7):  # These are Word's bullets, from the Symbol and Wingdings fonts.
        return "•"
    if code > 0x10FFFF or code == 0xFFFD:
        return None
    char = chr(code)
    if char in "\t\r\n" or unicodedata.category(char) == "Zs":
        return " "
    if char in "\u200b\ufeff":
        return ""
    return None if unicodedata.category(char) in ("Cc", "Co", "Cn") else char


def _is_bold(handle: object, index: int) -> bool:
    """Looks at the font's name too, since the weight is PDFium's guess from a stem width that many files leave out."""
    name = ctypes.create_string_buffer(128)
    raw.FPDFText_GetFontInfo(handle, index, name, len(name), None)
    return b"bold" in name.value.lower() or bool(raw.FPDFText_GetFontWeight(handle, index) >= _BOLD_WEIGHT)


def _is_invisible(handle: object, index: int) -> bool:
    mode = raw.FPDFTextObj_GetTextRenderMode(raw.FPDFText_GetTextObject(handle, index))
    if mode != raw.FPDF_TEXTRENDERMODE_FILL:
        return mode in (raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP)
    colour, alpha = ctypes.c_uint(), ctypes.c_uint(255)
    raw.FPDFText_GetFillColor(handle, index, colour, colour, colour, alpha)
    return alpha.value == 0


def _on_page_as_shown(rects: np.ndarray, page: pdfium.PdfPage, size: tuple[int, int]) -> list[list[float]]:
    """Applies the crop box and /Rotate."""
    left, bottom, right, top = page.get_bbox()
    x, y = (rects[:, ::2] - left) / (right - left), (top - rects[:, 1::2]) / (top - bottom)
    for _ in range(page.get_rotation() // 90):
        x, y = 1 - y, x
    x, y = np.sort(x) * size[0], np.sort(y) * size[1]
    shown: list[list[float]] = np.column_stack([x[:, 0], y[:, 0], x[:, 1], y[:, 1]]).tolist()
    return shown
