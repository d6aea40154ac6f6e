"""What layout works on: words and lines in upright coordinates, from OCR or from a text layer."""

import unicodedata
from bisect import bisect
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from operator import attrgetter
from statistics import median

from ocrmill.ocr.image import Points, Rect, corners, enclosing

_LONG_LINE = 7  # In line heights, which is about four words. Labels and numbers are shorter.
_MIN_LETTER_SHARE = 0.55  # Prose has more letters than this, and a row of figures fewer.
# A line's height counts as at least this share of its neighbour's, so superscripts stay in their row.
_SMALLEST_PEER = 0.6
_MAX_OVERLAP = 0.6  # A line that shares more of its width with another lies above it, not beside it.
_MOST_NESTED = 8  # So many superscripts may lie within one line.

_left = attrgetter("left")


@dataclass(eq=False)
class TextWord:
    text: str
    rect: Rect
    confidence: float = 1.0
    space_before: bool = True
    quad: Points | None = None  # Where the word is not level, `rect` only encloses it.

    @property
    def outline(self) -> Points:
        return corners(self.rect) if self.quad is None else self.quad


@dataclass(eq=False)
class TextLine:
    """Words that follow each other closely. `sideways` marks a line across the page's own direction."""

    words: list[TextWord]
    sideways: bool = False
    bold: bool = False

    def __post_init__(self) -> None:
        self.left, self.top, self.right, self.bottom = enclosing([word.rect for word in self.words])
        self.width = self.right - self.left
        self.middle = (self.top + self.bottom) / 2
        self.size = max(1.0, median(word.rect[3] - word.rect[1] for word in self.words))

    @property
    def rect(self) -> Rect:
        return self.left, self.top, self.right, self.bottom

    @property
    def is_long(self) -> bool:
        return self.width > _LONG_LINE * self.size

    @cached_property
    def text(self) -> str:
        return "".join(" " * word.space_before + word.text for word in self.words).strip()


Row = list[TextLine]  # These lines lie side by side, from left to right.


def usual_size(lines: list[TextLine]) -> float:
    """Gives the line height of most of the text."""
    ordered = sorted(lines, key=lambda line: line.size)
    remaining = sum(len(line.text) for line in lines) / 2
    for line in ordered:
        remaining -= len(line.text)
        if remaining <= 0:
            return line.size
    return 1.0


def is_wordy(text: str) -> bool:
    return sum(map(str.isalpha, text)) > _MIN_LETTER_SHARE * len(text)


def _is_level_with(one: TextLine, other: TextLine) -> bool:
    return (
        abs(one.middle - other.middle) < max(min(one.size, other.size), _SMALLEST_PEER * max(one.size, other.size)) / 2
    )


def into_rows(lines: list[TextLine]) -> list[Row]:
    rows: list[Row] = []
    for line in sorted(lines, key=lambda line: line.middle):
        for row in reversed(rows[-2:]):
            place = bisect(row, line.left, key=_left)
            if _fits(line, row, place):
                row.insert(place, line)
                break
        else:
            rows.append([line])
    return rows


def _fits(line: TextLine, row: Row, place: int) -> bool:
    """Looks only at the neighbours, for a row of a large table has hundreds of lines."""
    nearest = min(row[max(0, place - 1) : place + 1], key=lambda other: abs(other.left - line.left))
    if not _is_level_with(line, nearest):
        return False
    near = row[max(0, place - _MOST_NESTED) : bisect(row, line.right, key=_left) + 1]
    overlap = max(min(line.right, other.right) - max(line.left, other.left) for other in near)
    return overlap < min(line.size, _MAX_OVERLAP * line.width)


def joined(row: Row) -> TextLine:
    if len(row) == 1:
        return row[0]
    words = [word for line in row for word in line.words]
    is_nested = any(line.right < before.right for before, line in pairwise(row))
    return TextLine(in_writing_order(words) if is_nested else words, bold=all(line.bold for line in row))


def in_writing_order(words: list[TextWord]) -> list[TextWord]:
    """Sorts words from left to right.

    A PDF may draw superscripts after the rest of their line. Right-to-left text is left as it is.
    """
    if any(unicodedata.bidirectional(word.text[0]) in ("R", "AL") for word in words):
        return words
    return sorted(words, key=lambda word: word.rect[0])


def with_word(lines: list[TextLine], word: TextWord) -> list[TextLine]:
    """Sets a word that was found apart, such as a tick box, into the line that it lies in or next to."""
    alone = TextLine([word])

    def gap(line: TextLine) -> float:
        """A box goes with the label after it sooner than with the one before."""
        return max(line.left - alone.right, 2 * (alone.left - line.right), 0)

    near = [line for line in lines if not line.sideways and _is_level_with(alone, line) and gap(line) < 2 * line.size]
    if not (host := min(near, key=gap, default=None)):
        return [*lines, alone]
    before = [other for other in host.words if other.rect[0] + other.rect[2] < alone.left + alone.right]
    after = [other for other in host.words if other not in before]
    word = replace(word, rect=(alone.left, host.middle - host.size / 2, alone.right, host.middle + host.size / 2))
    words = [*before, word, *(replace(first, space_before=True) for first in after[:1]), *after[1:]]
    return [replace(host, words=words) if line is host else line for line in lines]
