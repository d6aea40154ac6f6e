"""Applies ActualText, by which a PDF says what some of its glyphs mean together.

PDFium would apply it too, but to the boxes of other glyphs, and whether or not the text shows on the page.
"""

import ctypes
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import groupby
from typing import Any

import pypdfium2.raw as raw

from ocrmill.ocr.image import enclosing
from ocrmill.ocr.text.pdf_layer.glyphs import UNKNOWN, Glyph, address_of
from ocrmill.ocr.text.pdf_layer.spelling import is_shaped

_MAX_BYTES = 4096
_MAX_LIGATURE = 3  # In letters.


@dataclass(frozen=True)
class Span:
    address: int
    text: str


def take_spans(objects: Iterable[Any]) -> dict[int, Span]:
    """Takes the ActualText off these text objects, and gives it by their addresses."""
    marked = [(drawn, *found) for drawn in objects if (found := _actual_text_of(drawn))]
    spans = {address_of(drawn): Span(address_of(mark), text) for drawn, mark, text in marked if text is not None}
    for drawn, mark, _ in marked:
        raw.FPDFPageObj_RemoveMark(drawn, mark)
    return spans


def apply_actual_text(glyphs: list[Glyph], spans: Mapping[int, Span]) -> list[Glyph]:
    """Spells the glyphs that have no Unicode, and settles the others' case and form.

    The rest of a span's text is not used, for it may name what a redaction took off the page.
    """
    for span, own in _by_span(glyphs, spans):
        if span:
            _respell(own, span.text)
    return [glyph for glyph in glyphs if glyph.char]


def with_spans_joined(glyphs: list[Glyph], spans: Mapping[int, Span]) -> list[Glyph]:
    """Makes one glyph of each span in a shaped script, whose glyphs are not in the order of typing."""
    joined: list[Glyph] = []
    for span, own in _by_span(glyphs, spans):
        is_whole_span = span and (is_shaped(span.text) or not any(map(str.isalnum, span.text)))
        joined += _joined(own, span.text) if span and is_whole_span else apply_actual_text(own, spans)
    return joined


def _by_span(glyphs: list[Glyph], spans: Mapping[int, Span]) -> Iterator[tuple[Span | None, list[Glyph]]]:
    for span, own in groupby(glyphs, lambda glyph: None if glyph.is_unplaced else spans.get(glyph.style.address)):
        yield span, list(own)


def _respell(glyphs: list[Glyph], text: str) -> None:
    """Aligns the text with its glyphs, and takes from it only what they can be."""
    places = [place for glyph in glyphs for place in ([None, glyph] if glyph.space_before else [glyph])]
    places, text = places if places[0] else places[1:], " ".join(text.split())
    if len(places) == len(text) == 1 and text.isprintable():  # One glyph may serve for several characters.
        glyphs[0].char = text
        return
    drawn = [_folded(place.char) if place else " " for place in places]
    matcher = SequenceMatcher(None, drawn, list(map(_folded, text)), autojunk=False)
    for change, start, end, first, last in matcher.get_opcodes():
        own = [place for place in places[start:end] if place]
        letters = text[first:last].replace(" ", "")
        are_holes = all(glyph.char == UNKNOWN for glyph in own) and 0 < len(letters) <= _MAX_LIGATURE * len(own)
        if change == "equal" or are_holes:
            for index, glyph in enumerate(own):
                glyph.char = letters[index : None if glyph is own[-1] else index + 1]


def _folded(char: str) -> str:
    return unicodedata.normalize("NFKC", char).casefold()


def _joined(glyphs: list[Glyph], text: str) -> list[Glyph]:
    widest = max(glyphs, key=lambda glyph: glyph.box[2] - glyph.box[0])
    if any(abs(glyph.style.baseline - widest.style.baseline) > widest.style.size for glyph in glyphs):
        return glyphs  # A span over several lines has no one place.
    box, start = enclosing([glyph.box for glyph in glyphs]), min(glyph.start for glyph in glyphs)
    return [replace(widest, char=text, box=box, start=start, is_typed=True)] if text else []


def _actual_text_of(drawn: Any) -> tuple[Any, str | None] | None:
    """Gives the object's mark with ActualText, and that text unless it is too long to be of use."""
    for index in range(raw.FPDFPageObj_CountMarks(drawn)):
        value, size = ctypes.create_string_buffer(_MAX_BYTES), ctypes.c_ulong()
        mark, buffer = raw.FPDFPageObj_GetMark(drawn, index), ctypes.cast(value, ctypes.POINTER(ctypes.c_ubyte))
        if raw.FPDFPageObjMark_GetParamBlobValue(mark, b"ActualText", buffer, len(value), size):
            from pikepdf import String  # It knows the encodings of PDF's strings, and is slow to import.

            return mark, str(String(value.raw[: size.value])) if size.value <= len(value) else None
    return None
