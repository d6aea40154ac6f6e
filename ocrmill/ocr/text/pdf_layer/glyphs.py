"""Reads the glyphs of a PDF page from PDFium: what each means, where it lies, and how it is set."""

import ctypes
import math
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, Literal

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw
from numpy.typing import NDArray

from ocrmill.ocr import TICKED, UNTICKED
from ocrmill.ocr.image import Rect

UNKNOWN = "\ufffd"  # This stands for a glyph that has no meaning in Unicode.

# This tells what parts a glyph or a word from the one before: a space in the file, a gap that PDFium took for one,
# only a step of the baseline, or nothing.
Space = Literal["drawn", "guessed", "shift", ""]

_BLANKS = frozenset(["", *" \u200c\u200d\u200e\u200f"])
_LINE_END_HYPHENS = (0x02, 0xFFFE, 0xAD)  # The first two are PDFium's own marks.
# These are in type sizes. A tilde is thicker, an underscore lower, and a macron higher.
_DASH_THICKNESS, _DASH_HEIGHTS, _DASH_LENGTHS = 0.125, (0.12, 0.42), (("—", 0.8), ("−", 0.38), ("-", 0.18))
_SPECK, _FLAT = 0.06, 0.02  # A full stop is larger than the first, and any rule thicker than the second.
_TOUCHING = 0.1
_MAX_LINE_HEIGHT, _USUAL_LINE = 2.5, (-0.25, 0.95)
_NO_INK_POINTS = 0.05
_BOLD_WEIGHT = 600
_ITALIC_FLAG = 64
# The short forms are those of TeX's fonts.
_BOLD = re.compile(r"bold|black|heavy|demi|-medi(?!um)|-bd|^(cm|sf|ec)(ss)?bx|^cmb\d|Libertine[TO]B", re.I)
_LIGHT = re.compile(r"regu|light|-roman|-book", re.I)
_ITALIC = re.compile(r"ital|obli|-\w*It$|^(cm|sf|ec)(bx)?(ti|sl)", re.I)
_MONOSPACED = re.compile(
    r"mono(?!type)|courier|consol|menlo|monaco|typewriter|code(pro)?\b|MonL|^(cm|sf|ec|tx|t1x)i?tt", re.I
)
# Word takes its bullets and boxes from the Symbol and Wingdings fonts, which have private codes.
_SYMBOLS = {0xF0B7: "•", 0xF0A7: "•", 0xF0A8: UNTICKED, 0xF0FD: TICKED, 0xF0FE: TICKED, 0x2611: TICKED}
# LibreOffice draws Wingdings in a font of its own, and keeps the codes.
_WINGDINGS = {0xF0FB: "✗", 0xF0FC: "✓", 0xF0DF: "←", 0xF0E0: "→", 0xF0E8: "→", 0xF0D8: "•", 0xF076: "•"}
_WINGDINGS_FONT = re.compile(r"(Wingdings(-Regular)?|OpenSymbol)$")
_SYMBOL_FONT = {
    **dict(enumerate("!∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_", 0xF021)),
    **dict(enumerate("αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼", 0xF061)),
    **dict(enumerate("′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈", 0xF0A2)),
}
# Thai fonts of Windows have private codes for the marks that are moved aside, and for two letters without their tails.
# Icon fonts use the same codes, so these count only on a page in a shaped script.
_THAI_VARIANTS = {
    0xF700 + index: 0x0E00 + code
    for index, code in enumerate(bytes.fromhex("10 34353637 48494a4b4c 48494a4b4c 0d 31 4d 47 48494a4b4c 38393a"))
}


@dataclass(eq=False)
class Style:
    """Describes one text object, whose glyphs share a font, a direction and a baseline."""

    address: int
    font: str
    font_address: int  # Several fonts may have one name, or none.
    bold: bool
    italic: bool
    monospaced: bool
    is_invisible: bool
    size: float
    angle: float  # This is anticlockwise, in radians, as is usual in PDF.
    baseline: float  # This is the distance from the page's origin, across the direction of writing.


@dataclass(eq=False, slots=True)
class Glyph:
    """Holds one drawn character.

    `box` is left, bottom, right and top, in points, and spans the line's height. `ink` is tight around its shape.
    """

    char: str
    box: Rect
    ink: Rect
    style: Style
    space_before: Space
    code: int = 0  # For a glyph without Unicode, this is its code in the font.
    confidence: float = 1  # It is less if the picture gave its text, or disagrees with it.
    # Only shaped scripts need the rest.
    start: float = 0  # This is where its pen starts, along the direction of writing.
    is_typed: bool = False  # Its text is known to be in the order of typing.
    is_unplaced: bool = False  # It is a blank, which has no box of its own.
    bidi_level: int = 0

    @property
    def extent(self) -> tuple[float, float]:
        return extent_of(self.box, self.style.angle)

    @property
    def heights(self) -> tuple[float, float]:
        """Gives the bottom and the top of its ink, in type sizes above the baseline."""
        size, (low, high) = max(self.style.size, 0.01), extent_of(self.ink, self.style.angle + math.pi / 2)
        return (low - self.style.baseline) / size, (high - self.style.baseline) / size

    @property
    def width(self) -> float:
        """Measures its ink, in type sizes."""
        start, end = extent_of(self.ink, self.style.angle)
        return (end - start) / max(self.style.size, 0.01)

    @property
    def has_ink(self) -> bool:
        """A space, a joiner and a mark of direction have none, and nor have some of a shaped font's glyphs."""
        is_a_speck = max(self.ink[2] - self.ink[0], self.ink[3] - self.ink[1]) < _NO_INK_POINTS
        return not (self.is_unplaced or is_a_speck or self.char in _BLANKS)


def read_glyphs(text: pdfium.PdfTextPage, draws_ink: Callable[[Glyph], bool]) -> list[Glyph]:
    """Reads the glyphs in PDFium's order, with its guesses at the spaces.

    A sign may have the Unicode of a blank. So `draws_ink` is asked about each blank that has the box of a sign.
    """
    reader, codes = _GlyphReader(text), [raw.FPDFText_GetUnicode(text.raw, i) for i in range(text.count_chars())]
    found = [reader.glyph_at(index, code) for index, code in enumerate(codes)]
    glyphs: list[Glyph] = []
    space: Space = "drawn"
    for index, glyph in enumerate(found):
        if glyph is None:
            space = space or ("" if codes[index] != ord(" ") and _is_no_break(glyphs, found, index) else "guessed")
            continue
        if (
            glyph.char in _BLANKS
            and _has_a_box_of_its_own(glyph, found[max(0, index - 1) : index + 2])
            and draws_ink(glyph)
        ):
            glyph.char = by_shape(glyph)
        if glyph.char == " ":
            space = "drawn"
        elif glyph.char and not glyph.style.is_invisible:
            glyph.space_before, space = space, ""
            glyphs.append(glyph)
    return glyphs


def _is_no_break(before: list[Glyph], found: list[Glyph | None], index: int) -> bool:
    """On a page of few lines PDFium may take the writing for vertical, and part letters that touch."""
    last, after = before[-1], next(filter(None, found[index : index + 3]), None)
    is_level = after is not None and not after.style.angle and after.style.baseline == last.style.baseline
    return bool(after and is_level and abs(after.box[0] - last.box[2]) < _TOUCHING * after.style.size)


def _has_a_box_of_its_own(blank: Glyph, around: list[Glyph | None]) -> bool:
    """A glyph that stands for several characters lends its box to each."""
    left, bottom, right, top = blank.ink
    is_thick = min(right - left, top - bottom) > _FLAT * blank.style.size
    return is_thick and not any(other and other is not blank and other.ink == blank.ink for other in around)


def read_raw_glyphs(text: pdfium.PdfTextPage) -> Iterator[Glyph]:
    """Reads the glyphs with none of PDFium's guesses. A drawn space is a glyph too."""
    reader, x, y = _GlyphReader(text), ctypes.c_double(), ctypes.c_double()
    for index in range(text.count_chars()):
        code = raw.FPDFText_GetUnicode(text.raw, index)
        glyph = reader.glyph_at(index, _THAI_VARIANTS.get(code, code))
        if glyph and glyph.char and not glyph.style.is_invisible:
            raw.FPDFText_GetCharOrigin(text.raw, index, x, y)
            glyph.start = x.value * math.cos(glyph.style.angle) + y.value * math.sin(glyph.style.angle)
            yield glyph


class _GlyphReader:
    def __init__(self, text: pdfium.PdfTextPage) -> None:
        self._handle, self._box, self._ink = text.raw, raw.FS_RECTF(), [ctypes.c_double() for _ in range(4)]
        self._styles: dict[int, Style] = {}

    def glyph_at(self, index: int, code: int) -> Glyph | None:
        """Gives None for a space or a line break that PDFium guessed."""
        handle, box, char = self._handle, self._box, _character(code)
        if char == " " and raw.FPDFText_IsGenerated(handle, index) == 1:
            return None
        if not (drawn := raw.FPDFText_GetTextObject(handle, index)):
            return None
        left, right, bottom, top = self._ink
        raw.FPDFText_GetLooseCharBox(handle, index, box)
        raw.FPDFText_GetCharBox(handle, index, left, right, bottom, top)
        rect, ink = (box.left, box.bottom, box.right, box.top), (left.value, bottom.value, right.value, top.value)
        if (style := self._styles.get(address_of(drawn))) is None:
            style = self._styles[address_of(drawn)] = _style(handle, index, drawn, rect, ink)
        if not style.angle and rect[3] - rect[1] > _MAX_LINE_HEIGHT * style.size:  # A font for math reaches very far.
            lowest, highest = (style.baseline + edge * style.size for edge in _USUAL_LINE)
            rect = rect[0], min(lowest, ink[1]), rect[2], max(highest, ink[3])
        glyph = Glyph(char, rect, ink, style, "", code)
        if char == UNKNOWN or raw.FPDFText_HasUnicodeMapError(handle, index) == 1:
            known = _SYMBOL_FONT.get(code) if base_font(style.font) in ("Symbol", "SymbolMT") else None
            known = _WINGDINGS.get(code) if _WINGDINGS_FONT.search(style.font) else known
            glyph.char = known or by_shape(glyph)
        return glyph


def base_font(font: str) -> str:
    """Strips a subset's tag from a font's name: ABCDEF+Symbol becomes Symbol."""
    return font.rpartition("+")[2]


def by_shape(glyph: Glyph) -> str:
    """Tells a space, a joiner and each dash by its shape. OCR is unsure of a lone minus, and a table has hundreds."""
    width, (low, high) = glyph.width, glyph.heights
    if max(width, high - low) < _SPECK:
        return ""
    if high - low < _FLAT and low < _DASH_HEIGHTS[0] and high > -_FLAT:
        return " "
    return dash_of(width, low, high) or UNKNOWN


def dash_of(width: float, low: float, high: float) -> str:
    """Gives the dash whose ink has these measures, in type sizes and from the baseline, or else nothing."""
    is_a_dash = high - low < _DASH_THICKNESS and _DASH_HEIGHTS[0] < low < _DASH_HEIGHTS[1]
    return next((dash for dash, least in _DASH_LENGTHS if is_a_dash and width > least), "")


def page_objects(page: pdfium.PdfPage) -> Iterator[tuple[int, Any]]:
    """Yields the kind and the handle of all that the page draws, in order, with what its forms hold."""
    return flattened_objects(raw.FPDFPage_GetObject(page, index) for index in range(raw.FPDFPage_CountObjects(page)))


def flattened_objects(objects: Iterable[Any]) -> Iterator[tuple[int, Any]]:
    for drawn in objects:
        if (kind := raw.FPDFPageObj_GetType(drawn)) == raw.FPDF_PAGEOBJ_FORM:
            yield from flattened_objects(
                raw.FPDFFormObj_GetObject(drawn, i) for i in range(raw.FPDFFormObj_CountObjects(drawn))
            )
        else:
            yield kind, drawn


def address_of(drawn: Any) -> int:
    return ctypes.addressof(drawn.contents)


def bounds_of(drawn: Any) -> Rect:
    """Gives the box of something that the page draws, in points."""
    left, bottom, right, top = (ctypes.c_float() for _ in range(4))
    raw.FPDFPageObj_GetBounds(drawn, left, bottom, right, top)
    return left.value, bottom.value, right.value, top.value


def size_of(drawn: Any) -> tuple[float, float]:
    left, bottom, right, top = bounds_of(drawn)
    return right - left, top - bottom


def is_blank(drawn: Any) -> bool:
    return min(size_of(drawn)) < 0.01


def is_invisible(drawn: Any) -> bool:
    return raw.FPDFTextObj_GetTextRenderMode(drawn) in (raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP)


def extent_of(box: Sequence[float], angle: float) -> tuple[float, float]:
    """Gives where a box starts and ends, along the direction of writing."""
    cos, sin = math.cos(angle), math.sin(angle)
    ends = [x * cos + y * sin for x in box[::2] for y in box[1::2]]
    return min(ends), max(ends)


def _style(handle: object, index: int, drawn: Any, box: Rect, ink: Rect) -> Style:
    name, matrix, x, y = ctypes.create_string_buffer(128), raw.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
    raw.FPDFText_GetFontInfo(handle, index, name, len(name), flags := ctypes.c_int())
    font = name.value.decode(errors="replace")
    is_bold, is_italic, is_monospaced = _traits(font)
    raw.FPDFText_GetMatrix(handle, index, matrix)
    raw.FPDFText_GetCharOrigin(handle, index, x, y)
    size = raw.FPDFText_GetFontSize(handle, index)
    angle = math.atan2(matrix.b * size, matrix.a * size)
    size = abs(size) * math.hypot(matrix.c, matrix.d)
    across = int(abs(math.cos(angle)) > 0.5)
    height, ink_height = box[across + 2] - box[across], ink[across + 2] - ink[across]
    # A bitmap font's size means nothing. It is far off its line's height, and too small for its ink or far too large.
    is_plausible = (height / 4 < size or size > max(height / 8, ink_height / 1.5)) and size < 4 * height
    return Style(
        address_of(drawn),
        font,
        address_of(raw.FPDFTextObj_GetFont(drawn)),
        # The weight is PDFium's guess from the stem width, which many files leave out.
        bold=is_bold or (is_bold is None and raw.FPDFText_GetFontWeight(handle, index) >= _BOLD_WEIGHT),
        italic=is_italic or bool(flags.value & _ITALIC_FLAG),
        monospaced=is_monospaced,
        is_invisible=is_invisible(drawn),
        size=size if is_plausible else height,
        angle=angle,
        baseline=y.value * math.cos(angle) - x.value * math.sin(angle),
    )


@lru_cache(maxsize=1024)
def _traits(font: str) -> tuple[bool | None, bool, bool]:
    """Tells from a font's name whether it is bold, if the name says, and whether it is italic, and monospaced."""
    name = base_font(font)
    is_bold = True if _BOLD.search(name) else False if _LIGHT.search(name) else None
    return is_bold, bool(_ITALIC.search(name)), bool(_MONOSPACED.search(name))


@cache
def _character(code: int) -> str:
    if code in _LINE_END_HYPHENS or code in _SYMBOLS:
        return _SYMBOLS.get(code, "-")
    char = chr(code) if code <= sys.maxunicode else UNKNOWN
    if char in "\t\r\n" or unicodedata.category(char) == "Zs":
        return " "
    if char in "\u200b\ufeff":
        return ""
    return UNKNOWN if unicodedata.category(char) in ("Cc", "Co", "Cn") else char


def in_shares(page: pdfium.PdfPage, points: NDArray[Any]) -> NDArray[np.float64]:
    """Applies the crop box and /Rotate, and gives points as shares of the page's width and height."""
    left, bottom, right, top = page.get_bbox()
    x, y = (points[..., 0] - left) / (right - left), (top - points[..., 1]) / (top - bottom)
    for _ in range(page.get_rotation() // 90):
        x, y = 1 - y, x
    return np.stack([x, y], axis=-1)


def on_page_as_shown(
    boxes: Sequence[Sequence[float]], page: pdfium.PdfPage, size: tuple[int, int]
) -> NDArray[np.float64]:
    """Gives boxes as rectangles in the pixels of a drawing of `size`."""
    return (np.sort(in_shares(page, np.reshape(boxes, (-1, 2, 2))), axis=1) * size).reshape(-1, 4)
