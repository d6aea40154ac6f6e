"""Mends the signs whose Unicode is another character's.

Publishers' symbol fonts keep their signs at the codes of letters and digits, and do not say so: < gives !, and = gives
Z. So each distinct glyph that is never part of a word or a number is looked at, once for the page.
"""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from itertools import compress, groupby, pairwise
from typing import NamedTuple

from ocrmill.ocr.networks.ppocr.models import Models
from ocrmill.ocr.text.pdf_layer.drawing import Drawing
from ocrmill.ocr.text.pdf_layer.glyphs import Glyph, dash_of
from ocrmill.ocr.text.pdf_layer.lone_signs import (
    DOUBTED,
    MENDED,
    SIGNS,
    TYPE_PIXELS,
    SignPicture,
    agreed,
    read_fast,
    read_twice,
)

_MAX_LOOKS = 40  # Each costs a few milliseconds.
_WORD = re.compile("[A-Za-z]{3}|[0-9]{3}")
_IN_NUMBERS = frozenset("0123456789.,:;/()[]-%$")
_DINGBATS = re.compile("[bg]dings|dingbats", re.I)
# Within each of these groups, the picture of one glyph proves nothing.
_ALIKE = (
    *("oO0øØσ", "1Iil|/!jJ7ı", "f∫/", "xX×χ*", "yγ", "vν√", "pρ", "uμµυ", "nη", "kκ", "Bßβ", "S5§8", "Z2", "g9q"),
    *("([{", ")]}", "()", "[]", "{}", "-–—−_¯~", "'`´′’‘\"”“″¨", ".,·•:;", "°º", "Ððδ∂", "¶π", "®R©", "þpb"),
)


class _Kind(NamedTuple):
    """Names a distinct glyph. Its size tells it from another one with the same Unicode."""

    font: int
    char: str
    width: int
    height: int


def mend_wrong_signs(models: Models, drawing: Drawing, glyphs: list[Glyph]) -> None:
    """Gives each such glyph the sign that it shows, or a low confidence if that cannot be read."""
    text_fonts = _fonts_with_words(glyphs)
    suspects = sorted(_suspects(glyphs), key=lambda copies: copies[0].style.font_address in text_fonts)[:_MAX_LOOKS]
    for copies, pixels in zip(suspects, drawing.close_ups([own[0] for own in suspects], TYPE_PIXELS), strict=True):
        first = copies[0]
        shown = _shown_instead(models, first, SignPicture(pixels, first.heights[1]))
        for glyph in copies:
            if shown:
                glyph.char, glyph.confidence = shown, MENDED
            elif shown is not None and glyph.style.font_address not in text_fonts:
                glyph.confidence = DOUBTED


def _shown_instead(models: Models, glyph: Glyph, picture: SignPicture) -> str | None:
    """Gives None if the picture bears the glyph's Unicode out. Otherwise it gives the sign, or "" if that is unsure."""
    if dash := dash_of(glyph.width, *glyph.heights):
        return None if _is_alike(glyph.char, dash) else dash
    if _is_alike(glyph.char, read_fast(models, picture).text):
        return None
    readings = read_twice(models, picture)
    if any(_is_alike(glyph.char, reading.text) for reading in readings):
        return None
    return sign if (sign := agreed(readings)) in SIGNS else ""


def _is_alike(char: str, read: str) -> bool:
    plain, plain_read = (unicodedata.normalize("NFKD", text)[:1] for text in (char, read))
    return plain.lower() == plain_read.lower() or any(
        plain_read and plain in group and plain_read in group for group in _ALIKE
    )


def _fonts_with_words(glyphs: list[Glyph]) -> set[int]:
    runs = groupby(glyphs, lambda glyph: glyph.style.font_address)
    return {font for font, run in runs if _WORD.search("".join(" " * bool(g.space_before) + g.char for g in run))}


def _suspects(glyphs: list[Glyph]) -> list[list[Glyph]]:
    """Gives the copies of each glyph that may be another sign."""
    kinds = list(map(_kind, glyphs))
    pairs = set(compress(pairwise(kinds), (not glyph.space_before for glyph in glyphs[1:])))
    in_words = {
        one
        for pair in pairs
        for one, other in (pair, pair[::-1])
        if one.font == other.font and _belongs_beside(one.char, other.char)
    }
    shapes = Counter(kind[:2] for kind in set(kinds))
    heights = {_height_class(kind) for kind in in_words if kind.char.isalnum()}
    # A digit with two shapes is not trusted, for a sign that passes for it seems part of its number, as in 4±1.
    trusted = {kind for kind in in_words if not kind.char.isdigit()}
    trusted |= {
        kind for kind in set(kinds) if kind.char.isalnum() and _height_class(kind) in heights and shapes[kind[:2]] == 1
    }
    copies = defaultdict(list)
    for glyph, kind in zip(glyphs, kinds, strict=True):
        if kind not in trusted and _may_be_a_bare_code(glyph):
            copies[kind].append(glyph)
    return list(copies.values())


def _kind(glyph: Glyph) -> _Kind:
    # Fonts measure in thousandths. No step of this coarser measure lies on one, where rounding could go either way.
    (left, bottom, right, top), scale = glyph.ink, 50 / (glyph.style.size or 1)
    return _Kind(
        glyph.style.font_address, glyph.char, int((right - left) * scale + 0.025), int((top - bottom) * scale + 0.025)
    )


def _height_class(kind: _Kind) -> tuple[int, int, bool]:
    """A lone letter or digit needs no look if it is as tall as those in its font's words."""
    return kind.font, kind.height, kind.char.islower()


def _belongs_beside(char: str, neighbour: str) -> bool:
    return (neighbour.isalpha() and neighbour.isascii()) or (neighbour.isdigit() and char in _IN_NUMBERS)


def _may_be_a_bare_code(glyph: Glyph) -> bool:
    """A character beyond Latin-1 was put there on purpose. A dingbat is no sign, and a slanting one is not read."""
    is_square = abs(math.remainder(glyph.style.angle, math.pi / 2)) < 0.05
    is_latin = len(glyph.char) == 1 and ord(glyph.char) < 256
    return is_latin and is_square and glyph.has_ink and not _DINGBATS.search(glyph.style.font)
