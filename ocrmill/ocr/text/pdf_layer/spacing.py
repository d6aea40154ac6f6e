"""Corrects PDFium's guesses at spaces. It takes every wide gap for one, and misses the narrow ones."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise, takewhile
from statistics import median
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr import is_cjk
from ocrmill.ocr.text.pdf_layer.glyphs import Glyph, Style
from ocrmill.ocr.text.pdf_layer.superscripts import MIN_SHIFT
from ocrmill.ocr.text.pdf_layer.word import PdfWord

_TITLE_LETTERS = 4
_NEARBY = 12  # In glyphs.

# These are in type sizes.
NARROW_SPACE = 0.14
_KERNING = 0.1  # The gaps within a tracked word differ by less.
_ROUNDING = 0.015
_MIN_TRACKING, _MAX_TRACKING, _MAX_TITLE_TRACKING = 0.05, 0.7, 1.6  # Letters that are further apart are a table's.
_MAX_WORD_GAP = 2 * _MAX_TITLE_TRACKING + 0.5
_LEAST_SPACE = 0.8  # In monospaced type, as a share of a letter's width.


def correct_spaces(glyphs: list[Glyph]) -> None:
    """Judges each gap on a level line by the gaps around it."""
    gaps = [np.inf, *(_gap(before, glyph) for before, glyph in pairwise(glyphs)), np.inf]
    level = [index for index, glyph in enumerate(glyphs) if gaps[index] < np.inf and not is_cjk(glyph.char)]
    guessed = [index for index in level if glyphs[index].space_before == "guessed"]
    pitches = _pitches(glyphs)
    for index in guessed:
        if abs(gaps[index]) < _LEAST_SPACE * min(pitches.get(glyphs[i].style.font, 0) for i in (index - 1, index)):
            glyphs[index].space_before = ""
    for index in guessed:
        if glyphs[index - 1].style.font == glyphs[index].style.font and _is_tracking(glyphs, gaps, index):
            glyphs[index].space_before = ""
    for index in set(level).difference(guessed):
        if gaps[index] > NARROW_SPACE and not glyphs[index].space_before and _is_a_missed_space(glyphs, gaps, index):
            glyphs[index].space_before = "guessed"


def _gap(before: Glyph, glyph: Glyph) -> float:
    one, other = before.style, glyph.style
    if other.angle or one.baseline != other.baseline:
        return np.inf
    return (glyph.box[0] - before.box[2]) / max(other.size, 0.01)


def _pitches(glyphs: list[Glyph]) -> dict[str, float]:
    """Gives the width of a letter in each monospaced font. A name alone may mislead, as American Typewriter's does."""
    widths = defaultdict(list)
    for glyph in glyphs:
        if glyph.style.monospaced:
            widths[glyph.style.font].append((glyph.box[2] - glyph.box[0]) / max(glyph.style.size, 0.01))
    spreads = {font: np.percentile(own, [5, 80]) for font, own in widths.items()}  # Ink may overhang, and widen a box.
    return {font: float(narrow) for font, (narrow, wide) in spreads.items() if wide - narrow < _KERNING / 2}


def _is_a_missed_space(glyphs: list[Glyph], gaps: list[float], index: int) -> bool:
    """A gap between two text objects is a space if the letters beside it touch, as in a tightly justified line."""
    return glyphs[index].style is not glyphs[index - 1].style and any(
        gaps[side] < NARROW_SPACE / 3 and glyphs[side].style is glyphs[side - 1].style
        for side in (index - 1, index + 1)
    )


def _is_tracking(glyphs: list[Glyph], gaps: list[float], index: int) -> bool:
    """Tells whether a gap is like the nearest ones that PDFium took for no space."""
    if min(gaps[index - 1], gaps[index + 1]) < _MIN_TRACKING / 2:  # The word on one side is set close.
        return False
    sides = range(index - 1, index - _NEARBY, -1), range(index + 1, index + _NEARBY)
    on_the_line = (other for side in sides for other in takewhile(lambda other: gaps[other] < np.inf, side))
    nearest = sorted(on_the_line, key=lambda other: abs(other - index))
    unspaced = [gaps[other] for other in nearest if not glyphs[other].space_before][:3]
    return bool(unspaced) and median(unspaced) > max(_MIN_TRACKING, gaps[index] - _KERNING)


def with_spaced_letters_joined(words: list[PdfWord]) -> list[PdfWord]:
    """Joins letters that are so far apart that each was taken for a word. Only their widest gaps are spaces."""
    return [word for row in _rows(words) for word in (_joined(row) if len(row) > 2 and _is_letter_spaced(row) else row)]


def _rows(words: list[PdfWord]) -> Iterator[list[PdfWord]]:
    row = words[:1]
    for before, word in pairwise(words):
        goes_on = (
            max(len(before.text), len(word.text)) <= 2
            and _is_set_alike(before.style, word.style)
            and 0 <= word.extent[0] - before.extent[1] < _MAX_WORD_GAP * word.style.size
        )
        if not goes_on:
            yield row
            row = []
        row.append(word)
    yield row


def _is_set_alike(one: Style, other: Style) -> bool:
    is_level = abs(one.baseline - other.baseline) < MIN_SHIFT * other.size
    return is_level and (one.font, one.angle) == (other.font, other.angle)


def _is_letter_spaced(row: list[PdfWord]) -> bool:
    letters = [w.text for w in row if len(w.text) == 1 and w.text.isalpha() and not is_cjk(w.text) and not w.bidi_level]
    others = sum(not word.text.isdigit() or len(word.text) > 1 for word in row) - len(letters)
    return len(letters) >= max(others, len(row) / 3, 3 if all(word.text.isupper() for word in row) else 4)


def _joined(row: list[PdfWord]) -> list[PdfWord]:
    starts, ends = np.array([word.extent for word in row]).T / row[0].style.size
    gaps = starts[1:] - ends[:-1]
    tracking = float(np.percentile(gaps, 40))
    is_a_title = _is_a_title(row, starts, ends, in_a_word=gaps < tracking + NARROW_SPACE)
    widest = min(tracking + NARROW_SPACE, _MAX_TITLE_TRACKING if is_a_title else _MAX_TRACKING)
    words = row[:1]
    for gap, word in zip(gaps, row[1:], strict=True):
        if gap < widest and (word.space_before != "drawn" or is_a_title):
            words[-1].take_in(word.text, word.box, word.confidence)
            words[-1].tracking = tracking
        else:
            words.append(word)
    return words


def _is_a_title(row: list[PdfWord], starts: NDArray[Any], ends: NDArray[Any], in_a_word: NDArray[np.bool_]) -> bool:
    """Tells a title from the cells of a table, and from choices that count through the alphabet.

    A title's letters are an even gap apart, whatever their widths, and cells an even step. In monospaced type those are
    the same, so there a title is told by its capitals: all in one piece, or a first one and several words.
    """
    letters = [word.text for word in row if word.text.isalpha()]
    if len(set(letters)) < _TITLE_LETTERS or letters == sorted(letters):
        return False
    gaps, *steps = (
        abs(each[in_a_word] - np.median(each[in_a_word]))
        for each in (starts[1:] - ends[:-1], np.diff(starts), np.diff(starts + ends) / 2, np.diff(ends))
    )
    has_even_gaps = np.median(gaps) + _ROUNDING < min(map(np.mean, steps))  # The median leaves out kerned pairs.
    is_one_piece = row[0].style is row[-1].style and len(set(letters)) > _TITLE_LETTERS and "".join(letters).isupper()
    is_several_words = row[0].style.monospaced and not in_a_word.all() and letters[0].isupper()
    return bool(has_even_gaps) or is_one_piece or is_several_words
