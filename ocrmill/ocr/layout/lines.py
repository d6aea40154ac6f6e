"""What layout works on: words and lines in upright coordinates, from OCR or from a text layer."""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from statistics import median

from ocrmill.ocr.geometry import Rect
from ocrmill.ocr.reading.pixels import Points

CJK = "\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff"
_CJK = re.compile(f"[{CJK}]")


def is_cjk(character: str) -> bool:
    return bool(_CJK.match(character))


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

    @cached_property
    def text(self) -> str:
        return "".join(" " * word.space_before + word.text for word in self.words).strip()


Row = list[TextLine]  # lines side by side, from left to right


def enclosing(rects: list[Rect]) -> Rect:
    lefts, tops, rights, bottoms = zip(*rects, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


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


def with_drop_caps_joined(lines: list[TextLine]) -> list[TextLine]:
    """A large initial stands beside several lines, and belongs to the first."""
    for cap in [line for line in lines if len(line.text) == 1 and line.text.isupper()]:
        beside = [
            line
            for line in lines
            if cap.size > 1.5 * line.size
            and cap.top - 0.5 * line.size < line.middle < cap.bottom
            and -line.size < line.left - cap.right < 1.5 * line.size
        ]
        first = min(beside, key=lambda line: line.top, default=None)
        if first and len(beside) > 1 and first.text[0].isalpha() and first.width > 7 * first.size:
            word, *rest = first.words
            whole = replace(word, text=cap.text + word.text, rect=(cap.left, *word.rect[1:]), quad=None)
            lines = [TextLine([whole, *rest]) if line is first else line for line in lines if line is not cap]
    return lines
