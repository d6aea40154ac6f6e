"""Groups the words of a PDF page into lines, and spells them as a person would."""

import math
from itertools import groupby, pairwise

import numpy as np

from ocrmill.ocr import PAGE_NUMBER, trace
from ocrmill.ocr.image import Frame, corners, turned
from ocrmill.ocr.text.lines import Face, TextLine, TextWord, in_writing_order
from ocrmill.ocr.text.pdf_layer.glyphs import base_font
from ocrmill.ocr.text.pdf_layer.word import PdfWord
from ocrmill.ocr.text.pdf_layer.words import BLANK, on_different_lines
from ocrmill.ocr.text.tags import Tag

_WIDE_GAP = 0.85  # This is in line heights.
_MAX_TILT = math.radians(10)  # Steeper text is a watermark or a label, and no part of the lines that it crosses.


def into_lines(words: list[PdfWord], frame: Frame, scale: float, tags: dict[int, Tag]) -> list[TextLine]:
    """Groups words in the order in which they are drawn, for as long as they stay on a line."""
    words, page_turns = _without_leaders(words), frame.rotation // 90
    quads = frame.to_upright(np.array([corners(word.rect) for word in words]))
    rects = np.hstack([quads.min(axis=1), quads.max(axis=1)]).tolist()
    groups: list[list[tuple[PdfWord, TextWord]]] = []
    for word, rect in zip(words, rects, strict=True):
        style, tag = word.style, tags.get(word.style.address)
        face = Face(round(style.size * scale, 1), style.bold, style.italic, style.monospaced, base_font(style.font))
        placed = TextWord(
            word.text,
            tuple(rect),
            word.confidence,
            space_before=bool(word.space_before),
            face=face,
            bidi_level=word.bidi_level,
            descent=None if is_diagonal(word) else word.descent,
            source="text layer" if word.confidence == 1 else "text layer, compared with the picture",
            tag=None if word.is_lone_sign and tag and tag.cell else tag,
        )
        if word.turns != page_turns:
            placed.quad = turned(corners(placed.rect), word.turns - page_turns)
        if not (groups and continues(groups[-1][-1][0], word)):
            groups.append([])
            placed.space_before = True
        groups[-1].append((word, placed))
    lines = []
    for group in groups:
        drawn, sideways = [placed for _, placed in group], group[0][0].turns != page_turns or is_diagonal(group[0][0])
        lines.append(TextLine(drawn if sideways else in_writing_order(drawn), sideways))
    return lines


def is_diagonal(word: PdfWord) -> bool:
    return abs(math.remainder(word.angle, math.pi / 2)) > _MAX_TILT


def continues(before: PdfWord, word: PdfWord) -> bool:
    """Tells whether a word follows another on the same line."""
    if is_diagonal(before) or is_diagonal(word):
        return before.style.angle == word.style.angle and abs(before.style.baseline - word.style.baseline) < 1
    along, across = word.turns % 2, 1 - word.turns % 2
    one, other = before.rect, word.rect
    size = max(one[across + 2] - one[across], other[across + 2] - other[across])
    shared = min(one[across + 2], other[across + 2]) - max(one[across], other[across])
    gap = max(other[along] - one[along + 2], one[along] - other[along + 2])
    is_level = not on_different_lines(before.style, word.style)
    widest = _WIDE_GAP + 2 * min(before.tracking, word.tracking)
    return is_level and before.turns == word.turns and shared > 0.3 * size and gap < widest * size


def _without_leaders(words: list[PdfWord]) -> list[PdfWord]:
    """Drops each row of dots that leads to a page number."""
    runs = [list(run) for _, run in groupby(words, lambda word: not word.text.strip("_.…"))]
    leaders = {word for run, following in pairwise(runs) if _leads_to(run, following[0]) for word in run}
    trace.drop("A leader", ((word.text, word.rect) for word in words if word in leaders))
    return [word for word in words if word not in leaders]


def _leads_to(run: list[PdfWord], after: PdfWord) -> bool:
    is_dotted = BLANK.fullmatch("".join(word.text for word in run)) and "_" not in run[-1].text
    return bool(is_dotted and continues(run[-1], after) and PAGE_NUMBER.fullmatch(after.text))
