"""What layout works on: words and lines in upright coordinates, from OCR or from a text layer."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import median

from ocrmill.ocr.image import Points, Rect, enclosing


@dataclass(eq=False)
class TextWord:
    text: str
    rect: Rect
    confidence: float = 1.0
    space_before: bool = True
    quad: Points | None = None  # where the word is not level, `rect` only encloses it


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
        """Tells running text from labels and numbers: seven line heights hold about four words."""
        return self.width > 7 * self.size

    @cached_property
    def text(self) -> str:
        return "".join(" " * word.space_before + word.text for word in self.words).strip()


Row = list[TextLine]  # lines side by side, from left to right


def usual_size(lines: list[TextLine]) -> float:
    """The line height of most of the text."""
    ordered = sorted(lines, key=lambda line: line.size)
    remaining = sum(len(line.text) for line in lines) / 2
    for line in ordered:
        remaining -= len(line.text)
        if remaining <= 0:
            return line.size
    return 1.0


def level_with(one: TextLine, other: TextLine) -> bool:
    return abs(one.middle - other.middle) < 0.5 * max(min(one.size, other.size), 0.6 * max(one.size, other.size))


def into_rows(lines: list[TextLine]) -> list[Row]:
    rows: list[Row] = []
    for line in sorted(lines, key=lambda line: line.middle):
        for row in reversed(rows[-2:]):
            nearest = min(row, key=lambda other: abs(other.left - line.left))
            overlap = max(min(line.right, other.right) - max(line.left, other.left) for other in row)
            if level_with(line, nearest) and overlap < min(line.size, 0.6 * line.width):
                row.append(line)
                break
        else:
            rows.append([line])
    return [sorted(row, key=lambda line: line.left) for row in rows]


def joined(row: Row) -> TextLine:
    if len(row) == 1:
        return row[0]
    words = [word for line in row for word in line.words]
    is_nested = any(line.right < before.right for before, line in pairwise(row))
    return TextLine(in_writing_order(words) if is_nested else words, bold=all(line.bold for line in row))


def in_writing_order(words: list[TextWord]) -> list[TextWord]:
    """A PDF may draw superscripts after the rest of their line. Right-to-left text is left as it is."""
    if any(unicodedata.bidirectional(word.text[0]) in ("R", "AL") for word in words):
        return words
    return sorted(words, key=lambda word: word.rect[0])
