"""Sets a sign into the text for each redaction bar and each blank to fill in, which would otherwise close up."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from ocrmill.ocr import BLANK_SIGN, REDACTION_SIGN, UNSURE_BELOW, holds, trace
from ocrmill.ocr.analyse.strokes import Strokes
from ocrmill.ocr.image import Rect, overlap
from ocrmill.ocr.text.lines import TextLine, TextWord, into_rows, without

# These are in line heights.
_NEAR, _TOUCHING = 0.9, 0.5  # A word is this near to its gap, and its rough box may reach so far into it.
_BAR_HEIGHTS, _OFF_CENTRE = (0.5, 1.6), 0.3
_MIN_BAR, _MIN_OPEN_BAR = 0.7, 1.8  # Before a short label, a short one is a bullet or a legend's key.
_MIN_BLANK, _MAX_OPEN_BLANK = 1.2, 12
_BASELINE = -0.4, 0.3  # A blank lies so far from the bottom of the words beside it.
_ABOVE_LETTERS = 0.2  # So much of a word's box is bare at its top.
_MIN_ELONGATION = 1.2  # At a line's end, a square or a disc is a mark or a punched hole.
_MIN_HOLE = 2
_LEADING, _REACH = 0.7, 4  # The next line of a paragraph is this near, and the next row of a chart or a column this.
_SENTENCE_WORDS, _PHRASE_WORDS = 7, 5
_PALE = 190  # A box with each channel above this level is a form's field.
_OTHER_COLOUR = 30  # In levels of one channel.
_OPEN_PHRASE = re.compile(r"[^\s\d.:]+ [^\W\d]{2,}$")
_MAX_INKED = 0.1  # Of a blank's width, this much may have dust above it.
_UNBROKEN = 0.95
_STROKE_SIGNS = "_-–—."  # The recogniser may read a blank as these.
_SOURCE = "gap"


class _Neighbours(NamedTuple):
    before: TextWord | None
    after: TextWord | None

    @property
    def words(self) -> list[TextWord]:
        return [word for word in self if word]

    @property
    def is_labelled(self) -> bool:
        return bool(self.before and self.before.text.endswith((":", "：")))


def with_gaps(lines: list[TextLine], strokes: Strokes) -> list[TextLine]:
    size = strokes.line_height
    bars = [box for box in strokes.boxes if _is_a_bar(box, lines, strokes)]
    for bar in bars + [box for box in strokes.coloured_boxes if _is_a_coloured_bar(box, lines, strokes)]:
        sign = BLANK_SIGN if strokes.colour(bar).min() > _PALE else REDACTION_SIGN
        lines = _with_gap(lines, sign, bar, _level_with_bar(bar, lines))
    left, top, right, bottom = strokes.level.T
    is_long_and_thin = (right - left > _MIN_BLANK * size) & (bottom - top < 0.25 * size + 0.02 * (right - left))
    for stroke in map(tuple, strokes.level[is_long_and_thin].tolist()):
        if _is_a_blank(stroke, row := _standing_on(stroke, lines), strokes) and not _is_of_letters(stroke, lines):
            lines = _with_gap(lines, BLANK_SIGN, stroke, row)
    for hole in list(_holes(lines, strokes)):
        lines = _with_gap(lines, BLANK_SIGN, hole, _level_with_bar(hole, lines))
    return lines


def _height(word: TextWord) -> float:
    return word.rect[3] - word.rect[1]


def _is_a_word(word: TextWord) -> bool:
    """Tells text from another gap, and from what the recogniser makes of a picture."""
    return word.confidence >= UNSURE_BELOW and any(map(str.isalnum, word.text))


def _level_with_bar(bar: Rect, lines: list[TextLine]) -> list[TextWord]:
    height, middle = bar[3] - bar[1], (bar[1] + bar[3]) / 2
    return [
        word
        for line in lines
        if not line.sideways and line.top < middle < line.bottom
        for word in line.words
        if _BAR_HEIGHTS[0] < height / max(1, _height(word)) < _BAR_HEIGHTS[1]
        and abs((word.rect[1] + word.rect[3]) / 2 - middle) < _OFF_CENTRE * _height(word)
    ]


def _standing_on(stroke: Rect, lines: list[TextLine]) -> list[TextWord]:
    middle = (stroke[1] + stroke[3]) / 2
    return [
        word
        for line in lines
        if not line.sideways and line.top < middle < line.bottom + line.size
        for word in line.words
        if _BASELINE[0] * _height(word) < middle - word.rect[3] < _BASELINE[1] * _height(word)
    ]


def _lies_along(word: TextWord, gap: Rect) -> bool:
    return gap[0] < (word.rect[0] + word.rect[2]) / 2 < gap[2]


def _neighbours(gap: Rect, row: list[TextWord]) -> _Neighbours:
    outside = [word for word in row if not _lies_along(word, gap)]
    before = [word for word in outside if gap[0] - _NEAR * _height(word) < word.rect[2] and word.rect[0] < gap[0]]
    after = [word for word in outside if word.rect[0] < gap[2] + _NEAR * _height(word) and word.rect[2] > gap[2]]
    return _Neighbours(
        max(before, key=lambda word: word.rect[2], default=None),
        min(after, key=lambda word: word.rect[0], default=None),
    )


def _is_a_bar(box: Rect, lines: list[TextLine], strokes: Strokes) -> bool:
    """Tells whether a black box stands where words would: in a row of text, or as a whole line of a paragraph."""
    left, top, right, bottom = box
    size, row = strokes.line_height, _level_with_bar(box, lines)
    near = _neighbours(box, row)
    inside = [word for line in lines if line.top < bottom and line.bottom > top for word in line.words]
    inside = [word for word in inside if holds(box, word.rect)]
    if any(word.face.size for word in inside) or not all(strokes.is_on_paper(word.rect) for word in near.words):
        return False  # It is a band with light text on it.
    if left < size or right > strokes.frame.upright_size[0] - size or (row and _is_in_a_chart(box, near, strokes)):
        return False
    is_at_an_end = near.before or (near.after and len(row) >= _SENTENCE_WORDS)
    if (near.before and near.after) or (is_at_an_end and right - left > _MIN_ELONGATION * (bottom - top)):
        return right - left > _MIN_BAR * size
    is_in_paragraph = _BAR_HEIGHTS[0] < (bottom - top) / size < _BAR_HEIGHTS[1] and any(
        line.is_sentence
        and abs(line.left - left) < size
        and max(line.top - bottom, top - line.bottom) < _LEADING * size
        for line in lines
    )
    is_in_a_row = any(_is_a_word(word) and strokes.is_on_paper(word.rect) for word in row)
    return right - left > _MIN_OPEN_BAR * size and (is_in_a_row or is_in_paragraph)


def _is_a_coloured_bar(box: Rect, lines: list[TextLine], strokes: Strokes) -> bool:
    """Believes it only within a sentence, since most coloured boxes are ornaments, keys or a chart's bars."""
    size, slack, width = strokes.line_height, _OFF_CENTRE * strokes.line_height, box[2] - box[0]
    if width < _MIN_OPEN_BAR * size or not (near := _neighbours(box, row := _level_with_bar(box, lines))).words:
        return False
    if sum(map(_is_a_word, row)) < _PHRASE_WORDS or any(_lies_along(word, box) and word.face.size for word in row):
        return False
    boxes = strokes.boxes + strokes.coloured_boxes
    others = (other for other in boxes if other != box and abs(other[1] - box[1]) < _REACH * size)
    in_line = [other for other in others if min(abs(other[0] - box[0]), abs(other[1] - box[1])) < slack]
    alike = (other for other in in_line if abs(other[2] - other[0] - width) < slack)
    if any(abs(strokes.colour(other) - strokes.colour(box)).max() > _OTHER_COLOUR for other in alike):
        return False  # A legend's keys have one size and several colours.
    goes_on = near.after and (near.after.text[0].islower() or near.after.text[0] in ".,;)")
    if near.before and goes_on:
        return True
    return not in_line and _sentences_past(box, lines, _LEADING * size) >= (1 if near.before or goes_on else 2)


def _holes(lines: list[TextLine], strokes: Strokes) -> Iterator[Rect]:
    """Finds the bare places where a sentence breaks off and goes on, as it does at a white bar.

    It takes only a PDF's own text. A scan's lines also break where narrow columns are justified.
    """
    pieces = [line for line in lines if line.face.size and not line.sideways]
    pieces = [line for line in pieces if (line.text[:1].islower() or len(line.words) > 1)]
    for before, after in (pair for row in into_rows(pieces) for pair in pairwise(row)):
        size, margin = before.size, _OFF_CENTRE * before.size
        hole = before.right + margin, before.top + margin / 2, after.left - margin, before.bottom - margin / 2
        is_sized = _MIN_HOLE * size < after.left - before.right < _MAX_OPEN_BLANK * size
        goes_on = is_sized and after.text[0].islower() and _OPEN_PHRASE.search(before.text[-30:])
        if not goes_on or len(before.words + after.words) < _PHRASE_WORDS or before.face != after.face:
            continue
        near = [line for line in lines if abs(line.middle - after.middle) < _REACH * size and line is not after]
        is_a_gutter = any(abs(line.left - after.left) < margin or overlap(line.rect, hole) > 0.3 for line in near)
        if not is_a_gutter and _sentences_past(hole, lines, _REACH * size) and strokes.is_bare(hole):
            yield hole


def _sentences_past(gap: Rect, lines: list[TextLine], reach: float) -> int:
    """Counts the lines of prose that run over or under a gap, which is then no gutter and no margin."""
    middle = (gap[0] + gap[2]) / 2
    near = (line for line in lines if max(line.top - gap[3], gap[1] - line.bottom) < reach)
    return sum(line.left < gap[0] + line.size and middle < line.right and line.is_sentence for line in near)


def _is_in_a_chart(box: Rect, near: _Neighbours, strokes: Strokes) -> bool:
    """A chart's bars start from one line, and differ in length. At most a figure follows each."""
    if near.is_labelled or (near.after and sum(map(str.isalpha, near.after.text)) > 1):
        return False
    slack = 0.2 * strokes.line_height
    least = 2 if near.after else 3
    for start, end in ((0, 2), (3, 1)):
        ends = [other[end] for other in strokes.boxes if abs(other[start] - box[start]) < slack]
        if len(ends) >= least and max(ends) - min(ends) > 5 * slack:
            return True
    return False


def _is_a_blank(stroke: Rect, row: list[TextWord], strokes: Strokes) -> bool:
    """Tells whether a stroke goes on from the baseline of the words beside it, with nothing written on it.

    A table's rule also runs under those words, and a line to sign on has none.
    """
    left, top, right, bottom = stroke
    near = _neighbours(stroke, row)
    if not near.words or any(_lies_along(word, stroke) and word.text.strip(_STROKE_SIGNS) for word in row):
        return False
    size = max(map(_height, near.words))
    is_in_a_sentence = len(near.words) == 2 and all(word.source != _SOURCE for word in near.words)
    has_a_word = any(_is_a_word(word) and sum(map(str.isalpha, word.text)) > 1 for word in near.words)
    # A long one beside a heading is an ornament.
    is_placed = is_in_a_sentence or near.is_labelled or (has_a_word and right - left < _MAX_OPEN_BLANK * size)
    if not is_placed or right - left < _MIN_BLANK * size or _ends_at_a_rule(stroke, size, strokes):
        return False
    above = left + 0.3 * size, top - 0.5 * size, right - 0.3 * size, top - 0.12 * size
    if strokes.inked_columns(above) > _MAX_INKED or any(_reaches_under(stroke, word) for word in near.words):
        return False
    beside = near.words[0].rect  # A worn underline comes in pieces.
    return is_in_a_sentence or strokes.inked_columns((beside[0], top, beside[2], bottom)) < _UNBROKEN


def _is_of_letters(stroke: Rect, lines: list[TextLine]) -> bool:
    """Blurred letters run together, and their word may stand half a line lower, in the next column."""
    words = (word for line in lines for word in line.words if _is_a_word(word) and "_" not in word.text)
    middle = (stroke[1] + stroke[3]) / 2
    return any(holds(word.rect, stroke) and middle > word.rect[1] + _ABOVE_LETTERS * _height(word) for word in words)


def _ends_at_a_rule(stroke: Rect, size: float, strokes: Strokes) -> bool:
    """Tells whether the stroke is the side of a box or a cell, whose other sides are taller than any letter."""
    left, top, right, bottom = stroke
    return any(
        strokes.has_upright_rule((end - 0.2 * size, upper, end + 0.2 * size, upper + 0.9 * size))
        for end in (left, right)
        for upper in (top - 0.9 * size, bottom)
    )


def _reaches_under(stroke: Rect, word: TextWord) -> bool:
    shared = min(word.rect[2], stroke[2]) - max(word.rect[0], stroke[0])
    return shared > _TOUCHING * _height(word) and "_" not in word.text  # The recogniser may give it a blank's end.


def _with_gap(lines: list[TextLine], sign: str, gap: Rect, row: list[TextWord]) -> list[TextLine]:
    """Makes one line of the gap and the lines on both sides of it."""
    near, misread = _neighbours(gap, row), [word for word in row if _lies_along(word, gap)]
    trace.drop("It was read from a redaction bar or a blank", ((word.text, word.rect) for word in misread))
    hosts = [line for line in lines if any(word in line.words for word in near.words + misread)]
    nearest = min(near.words or row, key=lambda word: abs(word.rect[0] - gap[0]), default=None)
    if nearest:
        level = min(word.bidi_level for word in near.words or [nearest])
        rect = gap[0], nearest.rect[1], gap[2], nearest.rect[3]
        word = TextWord(sign, rect, face=nearest.face, bidi_level=level, source=_SOURCE)
    else:
        word = TextWord(sign, gap, face=min(lines, key=lambda line: abs(line.top - gap[1])).face, source=_SOURCE)
    kept = sorted((other for line in hosts for other in line.words if other not in misread), key=lambda w: w.rect[0])
    before = [other for other in kept if other.rect[0] + other.rect[2] < gap[0] + gap[2]]
    after = kept[len(before) :]
    # The recogniser may have given the ends of a blank to the words beside it.
    if before:
        before[-1] = replace(before[-1], text=before[-1].text.rstrip("_") or before[-1].text)
    if after:
        text = after[0].text.lstrip("_") or after[0].text
        after[0] = replace(after[0], text=text, space_before=text[0] not in ".,;:!?)")
    place = lines.index(hosts[0]) if hosts else len(lines)
    return [*lines[:place], TextLine([*before, word, *after]), *without(lines[place:], hosts)]
