"""Undoes two things that PDFium makes of shaped scripts: words in the order drawn, and clusters given twice."""

import unicodedata
from itertools import groupby, pairwise

from ocrmill.ocr.pdf_text.glyphs import Glyph

_CLUSTER = 6  # A cluster has at most this many characters.
_SAME_PLACE = 0.3  # In type sizes. A real second letter lies further on.


def in_reading_order(glyphs: list[Glyph]) -> list[Glyph]:
    ordered: list[Glyph] = []
    for is_right_to_left, group in groupby(
        glyphs, lambda glyph: unicodedata.bidirectional(glyph.char[0]) in ("R", "AL")
    ):
        run = list(group)
        if not is_right_to_left:
            ordered += (
                glyph
                for index, glyph in enumerate(run)
                if not _is_repeated(glyph, run[max(0, index - _CLUSTER) : index])
            )
            continue
        starts = [index for index, glyph in enumerate(run) if not index or glyph.space_before]
        for start, end in pairwise([*starts, len(run)]):
            word = run[start:end]
            if word[0].style.angle == 0 and word[0].box[2] < word[-1].box[2] and word[0].box[0] < word[-1].box[0]:
                word[0].space_before, word[-1].space_before = "", word[0].space_before
                word.reverse()
            ordered += word
    return ordered


def _is_repeated(glyph: Glyph, before: list[Glyph]) -> bool:
    """A cluster that is drawn in several pieces comes with its whole text for each piece."""
    if not "\u0900" <= glyph.char <= "\u17ff":  # These are the scripts from Devanagari to Khmer.
        return False
    near = _SAME_PLACE * glyph.style.size
    return any(
        other.char == glyph.char
        and abs(other.box[0] - glyph.box[0]) + abs(other.style.baseline - glyph.style.baseline) < near
        for other in before
    )
