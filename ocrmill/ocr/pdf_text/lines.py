"""Groups the words of a PDF page into lines, and spells them as a person would."""

import re
import unicodedata
from itertools import groupby

import numpy as np

from ocrmill.ocr.image import Frame, corners, enclosing, turned
from ocrmill.ocr.layout.lines import TextLine, TextWord, in_writing_order
from ocrmill.ocr.pdf_text.words import BLANK, PdfWord

_WIDE_GAP = 0.85  # This is in line heights.
_LOOSE_ACCENTS = {
    "´": "\u0301",
    "¨": "\u0308",
    "ˆ": "\u0302",
    "˜": "\u0303",
    "ˇ": "\u030c",
    "¸": "\u0327",
    "˚": "\u030a",
}
_ACCENT_THEN_LETTER = re.compile(f"([{''.join(_LOOSE_ACCENTS)}])([A-Za-zı])")


def into_lines(words: list[PdfWord], frame: Frame, page_turns: int) -> list[TextLine]:
    """Groups words in the order in which they are drawn, for as long as they stay on a line."""
    words = _without_filled_blanks(words)
    quads = frame.to_upright(np.array([corners(word.rect) for word in words]))
    rects = np.hstack([quads.min(axis=1), quads.max(axis=1)]).tolist()
    groups: list[list[tuple[PdfWord, TextWord]]] = []
    for word, rect in zip(words, rects, strict=True):
        placed = TextWord(_composed(word.text), tuple(rect), space_before=word.space_before)
        if word.turns != page_turns:
            placed.quad = turned(corners(placed.rect), word.turns - page_turns)
        if not (groups and _continues(groups[-1][-1][0], word)):
            groups.append([])
            placed.space_before = True
        groups[-1].append((word, placed))
    lines = []
    for group in groups:
        drawn, sideways = [placed for _, placed in group], group[0][0].turns != page_turns
        lines.append(TextLine(drawn if sideways else in_writing_order(drawn), sideways, all(w.bold for w, _ in group)))
    return lines


def _continues(before: PdfWord, word: PdfWord) -> bool:
    along, across = word.turns % 2, 1 - word.turns % 2
    one, other = before.rect, word.rect
    size = max(one[across + 2] - one[across], other[across + 2] - other[across])
    shared = min(one[across + 2], other[across + 2]) - max(one[across], other[across])
    gap = max(other[along] - one[along + 2], one[along] - other[along + 2])
    return before.turns == word.turns and shared > 0.3 * size and gap < _WIDE_GAP * size


def _composed(text: str) -> str:
    """Spells out ligatures, and joins the accents and quotation marks that TeX draws in parts."""
    if text.isascii():
        return text
    text = re.sub("[\ufb00-\ufb06]", lambda match: unicodedata.normalize("NFKC", match[0]), text)
    text = _ACCENT_THEN_LETTER.sub(lambda m: m[2].replace("ı", "i") + _LOOSE_ACCENTS[m[1]], text)
    return unicodedata.normalize("NFC", text).replace("‘‘", "“").replace("’’", "”")


def _without_filled_blanks(words: list[PdfWord]) -> list[PdfWord]:
    """Drops each row of underscores or dots that has a value written on it."""
    runs = [(is_blank, list(run)) for is_blank, run in groupby(words, lambda word: not word.text.strip("_.…"))]
    written = np.array([word.rect for is_blank, run in runs if not is_blank for word in run]).reshape(-1, 4)
    x, y = written[:, ::2].mean(axis=1), written[:, 1::2].mean(axis=1)

    def is_filled(run: list[PdfWord]) -> bool:
        if not BLANK.fullmatch("".join(word.text for word in run)):
            return False
        left, top, right, bottom = enclosing([word.rect for word in run])
        return bool(((left < x) & (x < right) & (top < y) & (y < bottom)).any())

    return [word for is_blank, run in runs if not (is_blank and is_filled(run)) for word in run]
