"""Spells the glyphs of shaped scripts as they were typed: ligatures, presentation forms, and vowel signs in place."""

import re
import unicodedata
from dataclasses import replace
from functools import cache

from ocrmill.ocr.image import enclosing
from ocrmill.ocr.text.pdf_layer.glyphs import Glyph

_SHAPED = re.compile("[\u0590-\u109f\u1780-\u17ff\ufb1d-\ufdff\ufe70-\ufefc]")
_PRESENTATION_FORMS = re.compile("[\ufb1d-\ufdfb\ufe70-\ufefc]")
_INVISIBLE = re.compile("[\u0640\u061c\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")  # With Arabic's kashida.
# Thai's vowel am is drawn as a ring, which lies under any tone mark, and the vowel aa. Lao's is too.
_SPLIT_AM = re.compile("([\u0e48-\u0e4b\u0ec8-\u0ecb]?)[\u0e4d\u0ecd]([\u0e48-\u0e4b\u0ec8-\u0ecb]?)([าำາຳ])")
# These vowel signs are drawn before the consonants that they are typed after.
_DRAWN_FIRST = frozenset("िਿિিেৈେெேைെേൈෙෛေេែៃ")
_VIRAMAS = tuple("्੍્্୍்്්္្")
_REPHS = ("र्", "ર્", "র্", "ର୍")
_BROKEN = re.compile(
    r"(?<![^\W\d_])(?<![\u0900-\u0dff\u0e31-\u0e4e\u200c\u200d])[\u093e-\u094d\u09be-\u09cd\u0e31\u0e33-\u0e3a\u0e47-\u0e4e]"
    r"|[\u093e-\u094c]{2}|[\u0e48-\u0e4b][\u0e31\u0e34-\u0e39]|[ךםןףץ][א-ת]|ة[ء-ي]"
)


def is_shaped(text: str) -> bool:
    return bool(_SHAPED.search(text))


def as_typed(text: str) -> str:
    """Replaces the codes that only say how a letter is drawn."""
    text = _PRESENTATION_FORMS.sub(lambda match: unicodedata.normalize("NFKC", match[0]).strip(), text)
    return _SPLIT_AM.sub(
        lambda match: match[1] + match[2] + ("ำ" if match[3] < "\u0e80" else "ຳ"), _INVISIBLE.sub("", text)
    )


def is_misspelt(word: str) -> bool:
    """Tells whether a word breaks the rules of its script, as with a vowel sign that follows no consonant."""
    return bool(_BROKEN.search(word))


def ligature_text(as_given: str) -> str:
    """Spells a ligature that runs to the left in the order of typing.

    PDFium reverses the letters of a glyph that runs to the left, unless it spelt out a presentation form itself.
    """
    letters = "".join(char for char in as_given if not unicodedata.combining(char))
    is_in_order = letters in _ligatures() and letters[::-1] not in _ligatures()
    return (letters if is_in_order else letters[::-1]) + "".join(filter(unicodedata.combining, as_given))


@cache
def _ligatures() -> frozenset[str]:
    return frozenset(
        unicodedata.normalize("NFKC", chr(code)) for code in (*range(0xFB50, 0xFDFC), *range(0xFEF5, 0xFEFD))
    )


def with_signs_in_place(word: list[Glyph]) -> list[Glyph]:
    """Takes an Indic word's glyphs as drawn. Moves a leading vowel sign behind its syllable, and an r before."""
    placed: list[Glyph] = []
    waiting: Glyph | None = None
    for before, glyph, after in zip([None, *word], word, [*word[1:], None], strict=False):
        lies_over_last = before is not None and glyph.box[0] < (before.box[0] + 3 * before.box[2]) / 4
        is_drawn_in_turn = before is None or glyph.start >= before.start
        if not glyph.is_typed and glyph.char[0] in _DRAWN_FIRST and after and is_drawn_in_turn and not waiting:
            waiting = glyph
            continue
        if not glyph.is_typed and glyph.char.startswith(_REPHS) and lies_over_last and placed:
            first = _start_of_last_syllable(placed)
            placed[first:] = [_merged([replace(glyph, char=glyph.char[:2]), *placed[first:]], glyph.char[2:])]
        else:
            placed.append(glyph)
        goes_on = glyph.char.endswith(_VIRAMAS) or (after and after.char.startswith((*_VIRAMAS, "़", "়")))
        if waiting and not (goes_on and after):
            first = _start_of_last_syllable(placed)
            placed[first:], waiting = [_merged([*placed[first:], waiting])], None
    return placed


def _start_of_last_syllable(glyphs: list[Glyph]) -> int:
    index = len(glyphs) - 1
    while index and (not glyphs[index].char[0].isalpha() or glyphs[index - 1].char.endswith(_VIRAMAS)):
        index -= 1
    return index


def _merged(glyphs: list[Glyph], rest: str = "") -> Glyph:
    text, box = "".join(glyph.char for glyph in glyphs) + rest, enclosing([glyph.box for glyph in glyphs])
    return replace(glyphs[0], char=text, box=box, is_typed=True)
