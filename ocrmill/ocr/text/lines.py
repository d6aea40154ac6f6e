"""What the text stage gives: words and lines in upright coordinates, from OCR or from a text layer."""

import unicodedata
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise
from operator import attrgetter
from statistics import median
from typing import NamedTuple, TypeVar

from ocrmill.ocr import trace
from ocrmill.ocr.direction import reordered
from ocrmill.ocr.image import Frame, Pixels, Points, Rect, bounds, corners, enclosing
from ocrmill.ocr.text.tags import Tag

_LONG_LINE = 7  # In line heights, which is about four words. Labels and numbers are shorter.
_MIN_LETTER_SHARE = 0.55  # Prose has more letters than this, and a row of figures fewer.
# A line's height counts as at least this share of its neighbour's, so superscripts stay in their row.
_SMALLEST_PEER = 0.6
_MAX_OVERLAP = 0.6  # A line that shares more of its width with another lies above it, not beside it.
_SENTENCE_WORDS = 7
_NEARLY_ALL = 0.85
_MOST_NESTED = 8  # So many superscripts may lie within one line.

_left, _is_struck = attrgetter("left"), attrgetter("is_struck")


class Face(NamedTuple):
    """Tells how a word is set. A scan shows only its weight, so it has no `size`."""

    size: float | None = None
    bold: bool = False
    italic: bool = False
    monospaced: bool = False
    font: str = ""


@dataclass(eq=False)
class TextWord:
    text: str
    rect: Rect
    confidence: float = 1.0
    space_before: bool = True
    quad: Points | None = None  # Where the word is not level, `rect` only encloses it.
    face: Face = Face()
    measured_size: float | None = None  # This is the size of a scan's type, by its ink.
    bidi_level: int = 0  # It is odd for a word that runs against its frame. See `direction`.
    source: str = ""  # This names what read it, for the trace.
    is_struck: bool = False
    descent: float | None = None  # This share of its outline's height lies under the baseline.
    tag: Tag | None = None

    @property
    def outline(self) -> Points:
        return corners(self.rect) if self.quad is None else self.quad

    @property
    def traced(self) -> trace.Item:
        return trace.Item(self.outline, self.source, self.text, self.confidence)


class Placed:
    """Has a place in a page's rows and columns, as a line of text has. `size` is the height of its type."""

    def __init__(self, rect: Rect, size: float) -> None:
        self.left, self.top, self.right, self.bottom = self.rect = rect
        self.width, self.middle, self.size = self.right - self.left, (self.top + self.bottom) / 2, size

    @property
    def is_long(self) -> bool:
        return self.width > _LONG_LINE * self.size


AnyPlaced = TypeVar("AnyPlaced", bound=Placed)


@dataclass(eq=False)
class TextLine(Placed):
    """Holds close words, from left to right. `sideways` marks a line across the page's own direction."""

    words: list[TextWord]
    sideways: bool = False

    def __post_init__(self) -> None:
        rects = [word.rect for word in self.words]
        super().__init__(enclosing(rects), max(1.0, median(bottom - top for _, top, _, bottom in rects)))

    @property
    def is_sentence(self) -> bool:
        return self.is_long and len(self.words) >= _SENTENCE_WORDS and is_wordy(self.text)

    @cached_property
    def face(self) -> Face:
        return face_of(self.words)

    @property
    def type_size(self) -> float:
        return self.face.size or self.words[len(self.words) // 2].measured_size or self.size

    @cached_property
    def text(self) -> str:
        marked = self.marked_texts
        if not any(word.bidi_level for word in self.words):
            return "".join(" " * word.space_before + marked[word] for word in self.words).strip()
        texts, levels = [marked[self.words[0]]], [self.words[0].bidi_level]
        for before, word in pairwise(self.words):
            texts += [" " * word.space_before, marked[word]]
            levels += [min(before.bidi_level, word.bidi_level), word.bidi_level]
        return "".join(reordered(texts, levels))

    @property
    def marked_texts(self) -> dict[TextWord, str]:
        """Gives each word's text, with `~~` before and after each run of struck words."""
        texts = {word: word.text for word in self.words}
        if any(word.is_struck for word in self.words):
            for run in (list(run) for is_struck, run in groupby(self.words_as_typed, _is_struck) if is_struck):
                texts[run[0]] = f"~~{texts[run[0]]}"
                texts[run[-1]] += "~~"
        return texts

    @property
    def words_as_typed(self) -> list[TextWord]:
        return reordered(self.words, [word.bidi_level for word in self.words])

    @property
    def runs_back(self) -> bool:
        """Tells whether it runs against the page's direction."""
        return min(word.bidi_level for word in self.words) % 2 == 1


Row = list[TextLine]  # These lines lie side by side, from left to right.


class Bookmark(NamedTuple):
    title: str
    level: int


class PageText(NamedTuple):
    """Holds a page's lines. `pixels` shows its rules, figures and bold type, if it has any."""

    lines: list[TextLine]
    frame: Frame
    pixels: Pixels | None = None
    bookmarks: Sequence[Bookmark] = ()


def word_at(rect: Rect, frame: Frame, text: str, source: str) -> TextWord:
    """Makes a word of something that was found in the frame's picture."""
    return TextWord(text, bounds(frame.to_upright(corners(rect))), source=source)


def face_of(words: list[TextWord]) -> Face:
    """Gives the size of most of the words, and what else nearly all of them share."""
    lettered = [word for word in words if any(map(str.isalpha, word.text))] or words
    if all(word.face == lettered[0].face for word in lettered):
        return lettered[0].face
    faces = [word.face for word in lettered for _ in word.text]
    sizes, bold, italic, monospaced, fonts = zip(*faces, strict=True)
    is_bold, is_italic, is_monospaced = (sum(each) > _NEARLY_ALL * len(faces) for each in (bold, italic, monospaced))
    size = median(sizes) if all(sizes) else None
    font, _ = Counter(fonts).most_common(1)[0]
    return Face(size, is_bold, is_italic, is_monospaced, font)


def usual_size(lines: list[TextLine]) -> float:
    """Gives the line height of most of the text."""
    return _median_by_length(lines, attrgetter("size"))


def usual_type_size(lines: list[TextLine]) -> float:
    return _median_by_length(lines, attrgetter("type_size"))


def _median_by_length(lines: list[TextLine], size: Callable[[TextLine], float]) -> float:
    remaining = sum(len(line.text) for line in lines) / 2
    for line in sorted(lines, key=size):
        remaining -= len(line.text)
        if remaining <= 0:
            return size(line)
    return 1.0


def is_wordy(text: str) -> bool:
    signs = 0 if text.isascii() else sum(unicodedata.category(char)[0] == "M" for char in text)  # These are vowels too.
    return sum(map(str.isalpha, text)) + signs > _MIN_LETTER_SHARE * len(text)


def _is_level_with(one: Placed, other: Placed) -> bool:
    return (
        abs(one.middle - other.middle) < max(min(one.size, other.size), _SMALLEST_PEER * max(one.size, other.size)) / 2
    )


def into_rows(lines: list[AnyPlaced]) -> list[list[AnyPlaced]]:
    rows: list[list[AnyPlaced]] = []
    for line in sorted(lines, key=lambda line: line.middle):
        for row in reversed(rows[-2:]):
            place = bisect(row, line.left, key=_left)
            if _fits(line, row, place):
                row.insert(place, line)
                break
        else:
            rows.append([line])
    return rows


def _fits(line: Placed, row: Sequence[Placed], place: int) -> bool:
    """Tells whether a line belongs at this place in a row."""
    # Only the neighbours are compared, for a row of a large table has hundreds of lines.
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
    return TextLine(in_writing_order(words) if is_nested else words)


def joined_rows(lines: list[TextLine]) -> list[TextLine]:
    return [joined(row) for row in into_rows(lines)]


def only_text(things: Iterable[Placed]) -> list[TextLine]:
    return [thing for thing in things if isinstance(thing, TextLine)]


def without(lines: list[TextLine], others: Iterable[TextLine]) -> list[TextLine]:
    unwanted = set(others)
    return [line for line in lines if line not in unwanted]


def in_writing_order(words: list[TextWord]) -> list[TextWord]:
    """Sorts words by their places, for a PDF may draw superscripts after the rest of their line."""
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
