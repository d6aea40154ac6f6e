"""Reads from a PDF page's picture the glyphs that have no Unicode, as ligatures, signs and bullets often have none."""

import re

from ocrmill.ocr.languages import script_of
from ocrmill.ocr.text.ocr.reader import LineReader
from ocrmill.ocr.text.pdf_layer.crops import crop_of
from ocrmill.ocr.text.pdf_layer.glyphs import UNKNOWN
from ocrmill.ocr.text.pdf_layer.layer import TextLayer
from ocrmill.ocr.text.pdf_layer.lines import continues
from ocrmill.ocr.text.pdf_layer.lone_signs import MENDED
from ocrmill.ocr.text.pdf_layer.word import PdfWord

_SURE = 0.9
_MAX_READINGS = 200  # Each costs several milliseconds.
_HOLES = re.compile(f"{UNKNOWN}+")
_NOT_A_BULLET = re.compile("[α-ωΑ-Ω1-9±+<>≤≥§©®€£$¥]")


def spell_unknown_glyphs(reader: LineReader, layer: TextLayer) -> None:
    """Spells the words that have such a glyph. One that cannot be read keeps U+FFFD in its place."""
    words = layer.words
    holed = [index for index, word in enumerate(words) if UNKNOWN in word.text]
    for count, index in enumerate(holed):
        word = words[index]
        before = [other for other in words[max(0, index - 1) : index] if continues(other, word)]
        after = [other for other in words[index + 1 : index + 2] if continues(word, other)]
        text = None
        if count < _MAX_READINGS:
            # A sign by itself gives the recogniser no line to go by, so it is read with its neighbours first.
            contexts = [(before, after), ([], [])] if word.text == UNKNOWN else [([], []), (before, after)]
            text = next(filter(None, (_read(reader, layer, word, *context) for context in contexts)), None)
        starts_an_item = word.text == UNKNOWN and not before and not (after and after[0].text[0].isdigit())
        if starts_an_item and _has_text_beside(word, words[index + 1 : index + 2]):
            text = text if text and _NOT_A_BULLET.fullmatch(text) else "•"
        if text:
            word.text = text
        word.confidence = min(word.confidence, MENDED if text else 0)


def _has_text_beside(word: PdfWord, following: list[PdfWord]) -> bool:
    return any(
        abs(other.style.baseline - word.style.baseline) < other.style.size / 2 and any(map(str.isalpha, other.text))
        for other in following
    )


def _read(
    reader: LineReader, layer: TextLayer, word: PdfWord, before: list[PdfWord], after: list[PdfWord]
) -> str | None:
    """Gives the word as it is read, if the reading is sure, and agrees with all that is known around its holes."""
    recogniser = reader.likeliest_for(script_of(word.text)) or reader
    (line,) = recogniser.read([crop_of([*before, word, *after], layer.fine_picture)])
    start, end = ("".join(_pattern(other.text) for other in others) for others in (before, after))
    match = re.fullmatch(f"{start}({_pattern(word.text)}){end}", line.typed_text.replace(" ", ""))
    if not match or line.confidence < _SURE:
        return None
    # The mean would hide the one digit or sign that is in question.
    is_unsure = any(
        score < _SURE and char in match[1] and not char.isalpha() and char not in word.text
        for char, score, *_ in line.symbols
    )
    return None if is_unsure else match[1]


def _pattern(text: str) -> str:
    """Matches any character for each unknown glyph, or the letters of a ligature."""
    return _HOLES.sub(
        lambda holes: rf"(?:.{{{len(holes[0])}}}|[^\d]{{{len(holes[0])},{len(holes[0]) + 2}}})", re.escape(text)
    )
