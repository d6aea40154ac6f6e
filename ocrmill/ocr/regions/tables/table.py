"""A table as layout finds it."""

import re
from bisect import bisect
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from ocrmill.ocr import is_cjk, is_number
from ocrmill.ocr.image import Rect, enclosing
from ocrmill.ocr.text.lines import TextLine, TextWord, into_rows

Extents = dict[int, tuple[float, ...]]

_AMOUNT = re.compile(r"([A-Z]{3}|kr|Rs)\.? ?(?P<after>.+\d[.,]\d\d)|(?P<before>.*\d) ?[^\W\d]{1,4}\.?")
_YEARS = re.compile(r"(19|20)\d\d([-–/]\d{2,4})?\W?")


@dataclass(eq=False)
class TableCell:
    """Covers the rows from `top` and the columns from `first`, up to and with `bottom` and `last`."""

    pieces: list[TextLine]
    top: int
    bottom: int
    first: int
    last: int
    header: bool = False

    @property
    def lines(self) -> list[TextLine]:
        if all(piece.sideways for piece in self.pieces):
            first = self.pieces[0].words[0].outline
            return sorted(self.pieces, key=lambda piece: piece.left, reverse=bool(first[1, 1] > first[0, 1]))
        return [piece for row in into_rows(self.pieces) for piece in row]

    @cached_property
    def text(self) -> str:
        text = ""
        for line in self.lines:
            is_broken = (text[-1:] == "-" and text[-2:-1].isalpha()) or (is_cjk(text[-1:]) and is_cjk(line.text))
            text += line.text if is_broken else f" {line.text}"
        return text.lstrip()

    @property
    def places(self) -> set[tuple[int, int]]:
        return set(product(range(self.top, self.bottom + 1), range(self.first, self.last + 1)))

    @property
    def is_bold(self) -> bool:
        return self.pieces[0].face.bold

    @property
    def rect(self) -> Rect:
        return enclosing([word.rect for piece in self.pieces for word in piece.words])


@dataclass(eq=False)
class Table:
    """Holds the cells that have text. `is_guess` marks a grid that could well be another."""

    cells: list[TableCell]
    is_guess: bool = False
    continues: bool = False  # Tags say that it began earlier.

    def __post_init__(self) -> None:
        """Closes up the rows and columns in which no cell begins."""
        for start, end in (("top", "bottom"), ("first", "last")):
            used = sorted({getattr(cell, start) for cell in self.cells})
            for cell in self.cells:
                setattr(cell, end, bisect(used, getattr(cell, end)) - 1)
                setattr(cell, start, bisect(used, getattr(cell, start)) - 1)
        self.cells.sort(key=lambda cell: (cell.top, cell.first))
        self.row_count = max((cell.bottom + 1 for cell in self.cells), default=0)
        self.column_count = max((cell.last + 1 for cell in self.cells), default=0)

    @cached_property
    def words(self) -> set[TextWord]:
        return {word for cell in self.cells for piece in cell.pieces for word in piece.words}

    @property
    def rect(self) -> Rect:
        return enclosing([cell.rect for cell in self.cells])

    @property
    def filled_share(self) -> float:
        return sum(len(cell.places) for cell in self.cells) / (self.row_count * self.column_count)

    def others(self, lines: list[TextLine]) -> list[TextLine]:
        """Gives what is left of the lines without this table's words."""
        rests = ((line, [word for word in line.words if word not in self.words]) for line in lines)
        return [line if len(rest) == len(line.words) else TextLine(rest, line.sideways) for line, rest in rests if rest]


def extents_of(cells: list[TableCell], axis: int) -> Extents:
    """Gives where each column or row begins and ends, by its cells that do not span."""
    rects: dict[int, list[Rect]] = defaultdict(list)
    for cell in cells:
        start, end = (cell.top, cell.bottom) if axis else (cell.first, cell.last)
        rects[start] += [cell.rect] * (start == end)
    return {index: enclosing(own)[axis::2] for index, own in sorted(rects.items()) if own}


def is_amount(text: str) -> bool:
    """Tells whether this is a number, bare or with a currency or a short unit."""
    match = _AMOUNT.fullmatch(text)
    return is_number(match["after"] or match["before"] if match else text)


def is_value(text: str) -> bool:
    """Tells whether this is an amount and no year, since years head columns as often as they fill them."""
    return is_amount(text) and not _YEARS.fullmatch(text)
