"""Makes words of the glyphs of shaped scripts, by where they lie.

PDFium's own order and spaces go wrong in Arabic, Hebrew, the Indic scripts and Thai, so neither is used.
"""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import groupby, pairwise
from typing import Any

import pypdfium2.raw as raw

from ocrmill.ocr.direction import has_right_to_left, is_right_to_left, resolved
from ocrmill.ocr.image import enclosing
from ocrmill.ocr.text.pdf_layer.actual_text import Span
from ocrmill.ocr.text.pdf_layer.glyphs import Glyph, address_of, is_blank
from ocrmill.ocr.text.pdf_layer.spelling import as_typed, is_shaped, ligature_text, with_signs_in_place

# These are in type sizes.
_SAME_LINE = 0.7  # A vowel mark or an exponent is drawn off the baseline by less.
_SPACE = 0.17
_NEAR = 3  # A blank's start is believed only this near to the glyph before it.
_WIDE_GAP = 1.2  # Beyond this lies another cell or column, whose direction is its own.


def with_blanks(glyphs: Iterable[Glyph], objects: list[Any], spans: Mapping[int, Span]) -> list[Glyph]:
    """Puts glyphs in the order of the text `objects`, with the spaces and joiners that are drawn by themselves.

    PDFium leaves those out.
    """
    own: dict[int, list[Glyph]] = defaultdict(list)
    for glyph in glyphs:
        own[glyph.style.address].append(glyph)
    ordered: list[Glyph] = []
    for span, group in groupby(objects, lambda drawn: spans.get(address_of(drawn)) or address_of(drawn)):
        members = list(group)
        if found := [glyph for drawn in members for glyph in own[address_of(drawn)]]:
            ordered += found
        elif ordered and is_blank(members[0]):
            blank = span.text if isinstance(span, Span) else " "
            if blank and not any(map(str.isalnum, blank)):
                start = _start_of(members[0], ordered[-1].style.angle)
                ordered.append(replace(ordered[-1], char=blank, start=start, is_unplaced=True))
    return ordered


def _start_of(drawn: Any, angle: float) -> float:
    raw.FPDFPageObj_GetMatrix(drawn, matrix := raw.FS_MATRIX())
    return float(matrix.e * math.cos(angle) + matrix.f * math.sin(angle))


def shaped_glyphs(drawn: list[Glyph]) -> list[Glyph]:
    """Gives the glyphs line by line, from left to right, with their spaces. Each has its marks, and its level."""
    glyphs = list(_with_ligatures_whole(drawn))
    page_runs_left = is_right_to_left("".join(glyph.char for glyph in glyphs))
    shaped: list[Glyph] = []
    for line in _lines(glyphs):
        is_sorted = page_runs_left or has_right_to_left("".join(glyph.char for glyph in line))
        for piece in _pieces(_sorted_by_place(line) if is_sorted else line):
            shaped += _with_levels(piece, page_runs_left)
    return shaped


def _with_ligatures_whole(glyphs: list[Glyph]) -> Iterator[Glyph]:
    """Joins the characters of each ligature, which PDFium gives apart with the same box."""
    for _, group in groupby(glyphs, lambda glyph: (glyph.box, glyph.style.address, glyph.is_unplaced)):
        first, *rest = group
        if rest:
            text = "".join(glyph.char for glyph in (first, *rest))
            first = replace(first, char=ligature_text(text) if has_right_to_left(text) else text)
        yield first


def _lines(glyphs: list[Glyph]) -> list[list[Glyph]]:
    lines: list[list[Glyph]] = []
    for glyph in glyphs:
        one, other = (lines[-1][0] if lines else glyph).style, glyph.style
        is_level = abs(one.baseline - other.baseline) < _SAME_LINE * max(one.size, other.size)
        if not (lines and is_level and abs(one.angle - other.angle) < 0.01):
            lines.append([])
        lines[-1].append(glyph)
    return lines


def _middle(glyph: Glyph) -> float:
    return sum(glyph.extent) / 2


def _is_a_mark(glyph: Glyph) -> bool:
    return unicodedata.category(glyph.char[0]) == "Mn"


def _sorted_by_place(line: list[Glyph]) -> list[Glyph]:
    """Sorts a line from left to right, and gives each mark to the letter that it lies on."""
    letters = [glyph for glyph in line if not (glyph.is_unplaced or _is_a_mark(glyph))]
    if not letters:
        return line
    for mark in (glyph for glyph in line if _is_a_mark(glyph) and not glyph.is_unplaced):
        hosts = [glyph for glyph in letters if glyph.char[0].isalpha()] or letters
        min(hosts, key=lambda host: _distance(host, _middle(mark))).char += mark.char
    places = {glyph: _middle(glyph) for glyph in letters}
    # A blank has the box of the glyph before it. Inside a form its start is not measured on the page.
    places |= {
        blank: blank.start
        for blank in line
        if blank.is_unplaced and abs(blank.start - _middle(blank)) < _NEAR * blank.style.size
    }
    return sorted(places, key=places.__getitem__)


def _distance(glyph: Glyph, place: float) -> tuple[float, float]:
    start, end = glyph.extent
    return max(start - place, place - end, 0), abs(_middle(glyph) - place)


def _gap(one: Glyph, other: Glyph) -> float:
    """Measures in type sizes, up to where the right one's pen starts, for a tail may swing under the space."""
    left, right = sorted((one, other), key=_middle)
    return (max(right.start, right.extent[0]) - left.extent[1]) / max(one.style.size, other.style.size, 0.1)


def _pieces(line: list[Glyph]) -> list[list[list[Glyph]]]:
    """Cuts a line at its wide gaps, and each piece into words."""
    pieces: list[list[list[Glyph]]] = []
    last, is_spaced = None, False
    for glyph in line:
        if glyph.char.isspace():
            is_spaced = True
        elif last and (glyph.is_unplaced or _is_a_mark(glyph)):  # Such a mark may follow a space by mistake.
            pieces[-1][-1].append(replace(glyph, box=last.box, style=last.style))
        elif not glyph.is_unplaced:
            gap = _gap(last, glyph) if last else math.inf
            if gap > _WIDE_GAP:
                pieces.append([])
            if gap > _SPACE or is_spaced:
                pieces[-1].append([])
            pieces[-1][-1].append(glyph)
            last, is_spaced = glyph, False
    return pieces


def _with_levels(words: list[list[Glyph]], page_runs_left: bool) -> Iterator[Glyph]:
    words = list(map(with_signs_in_place, words))
    seen = [char for word in words for char in (" ", *(glyph.char for glyph in word))][1:]
    entries = iter(zip(*resolved(seen, page_runs_left), strict=True))
    for word in words:
        for index, glyph in enumerate(word):
            glyph.char, glyph.bidi_level = next(entries)
            glyph.space_before = "" if index else "drawn"
            yield glyph
        next(entries, None)


def in_whole_runs(glyphs: list[Glyph]) -> list[Glyph]:
    """Joins the glyphs of each shaped word that have one level, in the order in which they were typed."""
    starts = [
        index
        for index, glyph in enumerate(glyphs)
        if not index or glyph.space_before or glyph.bidi_level != glyphs[index - 1].bidi_level
    ]
    joined = []
    for run in (glyphs[start:end] for start, end in pairwise([*starts, len(glyphs)])):
        text = "".join(glyph.char for glyph in (run[::-1] if run[0].bidi_level % 2 else run))
        if not (run[0].bidi_level % 2 or is_shaped(text)):
            joined += run
        elif text := as_typed(text):
            joined.append(replace(run[0], char=text, box=enclosing([glyph.box for glyph in run])))
    return joined
