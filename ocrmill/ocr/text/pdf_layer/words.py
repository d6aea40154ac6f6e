"""Groups a PDF page's glyphs into the words that a person reads."""

import math
import re
import unicodedata
from collections import defaultdict

import pypdfium2 as pdfium

from ocrmill.ocr import is_cjk, trace
from ocrmill.ocr.text.pdf_layer.accents import ACCENTS, with_accents
from ocrmill.ocr.text.pdf_layer.glyphs import UNKNOWN, Glyph, Space, Style, extent_of, on_page_as_shown
from ocrmill.ocr.text.pdf_layer.shaping import in_whole_runs
from ocrmill.ocr.text.pdf_layer.spacing import correct_spaces, with_spaced_letters_joined
from ocrmill.ocr.text.pdf_layer.superscripts import MAX_SHIFT, MIN_SHIFT, is_shifted, with_superscripts
from ocrmill.ocr.text.pdf_layer.word import PdfWord

BLANK = re.compile("[_.…]{5,}")  # This is a line to be filled in.

_DINGBATS, _DINGBAT_BULLETS = re.compile("wingdings|dingbats", re.I), frozenset("lnsuvwz§Ø")  # These draw no letters.

# These are in type sizes.
_SAME_PLACE = 0.15  # Text that is drawn again for bold or for a shadow moves by less.
_MAX_SIGN_HEIGHT = 1.15


def into_words(glyphs: list[Glyph], page: pdfium.PdfPage, size: tuple[int, int]) -> list[PdfWord]:
    if not all(glyph.char.isascii() and glyph.char not in ACCENTS for glyph in glyphs):
        glyphs = in_whole_runs(with_accents(_without_large_brackets(glyphs)))
    correct_spaces(glyphs)
    words = with_superscripts(with_spaced_letters_joined(_without_copies(_runs(glyphs))))
    page_angle = math.radians(page.get_rotation())
    for word, rect in zip(words, on_page_as_shown([word.box for word in words], page, size).tolist(), strict=True):
        if word.text in _DINGBAT_BULLETS and _DINGBATS.search(word.style.font):
            word.text = "•"
        word.text, word.rect, word.angle = _spelt(word.text), tuple(rect), page_angle - word.style.angle
    return words


def _without_large_brackets(glyphs: list[Glyph]) -> list[Glyph]:
    """Drops the unknown glyphs that are taller than a line, which they would tie to its neighbours."""
    kept = []
    for glyph, after in zip(glyphs, [*glyphs[1:], None], strict=True):
        bottom, top = extent_of(glyph.ink, glyph.style.angle + math.pi / 2) if glyph.char == UNKNOWN else (0, 0)
        if top - bottom <= _MAX_SIGN_HEIGHT * glyph.style.size:
            kept.append(glyph)
            continue
        trace.drop("A glyph without Unicode that is taller than its line, such as a large bracket", [("", glyph.ink)])
        if after:
            after.space_before = after.space_before or glyph.space_before
    return kept


def _runs(glyphs: list[Glyph]) -> list[PdfWord]:
    """Joins glyphs that touch on one baseline. A Chinese or Japanese glyph is a word, and so is a blank."""
    blank_ends = {end for blank in BLANK.finditer("".join(glyph.char[0] for glyph in glyphs)) for end in blank.span()}
    words: list[PdfWord] = []
    for index, glyph in enumerate(glyphs):
        space = glyph.space_before
        if words and (not space or (space == "guessed" and _follows_closely(words[-1], glyph))):
            word, may_join = words[-1], index not in blank_ends and glyph.bidi_level == words[-1].bidi_level
            if may_join and _is_next_letter(word, glyph):
                word.text, word.box[2] = word.text + glyph.char, glyph.box[2]
                continue
            space = _space_between(word, glyph)
            if may_join and not space and not is_cjk(glyph.char):
                word.take_in(glyph.char, glyph.box, glyph.confidence)
                continue
        words.append(
            PdfWord(glyph.char, list(glyph.box), glyph.style, space, glyph.bidi_level, confidence=glyph.confidence)
        )
    return words


def _is_next_letter(word: PdfWord, glyph: Glyph) -> bool:
    """Tells quickly whether a glyph is a Latin letter at the end of its level word, as nearly all are."""
    style, is_latin = glyph.style, glyph.char.isascii() and glyph.char.isalpha() and glyph.confidence == 1
    return is_latin and style is word.style and not style.angle and abs(glyph.box[0] - word.box[2]) < style.size / 4


def _space_between(word: PdfWord, glyph: Glyph) -> Space:
    """Gives "drawn" if they stand apart, "shift" if they touch on different baselines, and else nothing."""
    box, (left, bottom, right, top) = word.box, glyph.box
    reach = max(top - bottom, right - left) / 2
    touches = max(left - box[2], box[0] - right) < reach and max(bottom - box[3], box[1] - top) < reach
    is_wrapped = word.text[-1] == "-" and top < box[1] + reach and right < box[2]
    if is_wrapped or not touches or on_different_lines(word.style, glyph.style):
        return "drawn"
    return "shift" if is_shifted(word.style, glyph.style) else ""


def _follows_closely(word: PdfWord, glyph: Glyph) -> bool:
    """Tells whether the space that PDFium guessed before a glyph is none.

    PDFium guesses a new line at each step of turned text, and where a baseline returns after an exponent.
    """
    one, other = word.style, glyph.style
    if not (one.angle or is_shifted(one, other)):
        return False
    size, gap = max(one.size, other.size), glyph.extent[0] - word.extent[1]
    return abs(one.baseline - other.baseline) < MAX_SHIFT * size and abs(gap) < MIN_SHIFT * size


def on_different_lines(one: Style, other: Style) -> bool:
    """Tells a drop cap from the text beside it.

    A drop cap touches the first of its lines, but stands on the baseline of the last.
    """
    small, large = sorted((one.size, other.size))
    return one.angle == other.angle and large > 1.5 * small and abs(one.baseline - other.baseline) > 1.05 * small


def _without_copies(words: list[PdfWord]) -> list[PdfWord]:
    """Drops the words that are drawn again in the same place, for bold or for a shadow."""
    places: dict[tuple[str, int], list[PdfWord]] = defaultdict(list)
    kept = []
    for word in words:
        near, band = _SAME_PLACE * word.style.size, round(word.box[1] / 20)
        earlier = (other for step in (-1, 0, 1) for other in places.get((word.text, band + step), ()))
        if not any(max(abs(other.box[0] - word.box[0]), abs(other.box[1] - word.box[1])) < near for other in earlier):
            places[word.text, band].append(word)
            kept.append(word)
        else:
            trace.drop("A word that is drawn again in its place, for bold or a shadow", [(word.text, word.box)])
    return kept


def _spelt(text: str) -> str:
    """Spells out ligatures, and joins the accents and quotation marks that are drawn in parts."""
    if text.isascii():
        return text
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # Rare characters arrive in halves.
    text = re.sub("[\ufb00-\ufb06]", lambda match: unicodedata.normalize("NFKC", match[0]), text)
    return unicodedata.normalize("NFC", text).replace("‘‘", "“").replace("’’", "”")
