"""What every recogniser takes and gives: crops, and lines of characters."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from statistics import median
from typing import Protocol, Self

import numpy as np

from ocrmill.ocr import is_cjk
from ocrmill.ocr.direction import reordered, resolved
from ocrmill.ocr.image import Pixels, Points, Rect, corners, crop_quad, elongation, to_grey, turned
from ocrmill.ocr.networks.lattice import Lattice
from ocrmill.ocr.networks.lattice import Symbol as Symbol
from ocrmill.ocr.networks.script_classifier import ScriptScores

LINE_HEIGHT = 48  # In pixels. PP-OCR and Tesseract both read lines of this height.

_SPACED = 0.72  # In line heights, from one letter to the next.
_MIN_WIDTH, _MAX_WIDTH = 8, 6000  # Attention grows with the square of the width.


@dataclass(frozen=True, eq=False)
class Crop:
    """Names one line of a page. `pixels` is the page, or a piece of it whose top left is at `origin`."""

    pixels: Pixels
    quad: Points
    origin: tuple[int, int] = (0, 0)

    @classmethod
    def whole(cls, pixels: Pixels) -> Self:
        return cls(pixels, corners((0, 0, pixels.shape[1], len(pixels))))

    def turned(self, quarter_turns: int) -> Self:
        return replace(self, quad=turned(self.quad, quarter_turns))

    def strip(self, height: int = LINE_HEIGHT, stretch: float = 1) -> Pixels:
        """Cuts the line out, level and at this height."""
        width = round(min(max(height * stretch * elongation(self.quad), _MIN_WIDTH), _MAX_WIDTH))
        return crop_quad(self.pixels, self.quad - np.array(self.origin, np.float32), width, height)

    @cached_property
    def grey(self) -> Pixels:
        """Keeps the strip that several checks of the line's ink look at."""
        return to_grey(self.strip())


@dataclass(frozen=True, eq=False)
class RecognisedLine:
    """Holds the symbols of a line, from left to right."""

    crop: Crop
    symbols: list[Symbol]
    skipped_share: float = 0  # This share of its inked length has no symbol near.
    scripts: ScriptScores = field(default_factory=ScriptScores.none)
    script: str | None = None  # This is set if the line is in one that the bundled model lacks.
    is_confirmed: bool = False  # A second network takes it for text too, whatever its scores.
    lattices: tuple[Lattice, ...] = ()  # `symbols` came from the first. A second is the Latin head's.

    @property
    def quad(self) -> Points:
        return self.crop.quad

    @cached_property
    def characters(self) -> list[str]:
        return [symbol.text for symbol in self.symbols]

    @cached_property
    def places(self) -> list[float]:
        return [symbol.place for symbol in self.symbols]

    @cached_property
    def text(self) -> str:
        return "".join(self.characters).strip()

    @property
    def typed_text(self) -> str:
        """Differs from `text` where that runs from right to left."""
        return "".join(reordered(*resolved(self.characters, False))).strip()

    @cached_property
    def confidence(self) -> float:
        scores = [symbol.score for symbol in self.symbols if symbol.text != " "]
        return sum(scores) / len(scores) if scores else 0.0

    @property
    def latin_symbols(self) -> list[Symbol]:
        """Gives the Latin head's reading, if it has one."""
        return self.lattices[1].reading if len(self.lattices) > 1 else []

    @property
    def is_spaced(self) -> bool:
        places = [symbol.place for symbol in self.latin_symbols if symbol.text.isalnum()]
        return len(places) > 2 and median(b - a for a, b in pairwise(places)) * elongation(self.quad) > _SPACED

    @property
    def is_chinese_or_japanese(self) -> bool:
        """A mark or a rare sign may read as one such character, but hardly as two sure ones."""
        return (
            sum(symbol.score > 0.8 and is_cjk(symbol.text) for symbol in self.symbols if not symbol.text.isascii()) > 1
        )

    @property
    def cjk_count(self) -> int:
        return sum(map(is_cjk, self.text))

    @property
    def source(self) -> str:
        return ", ".join(dict.fromkeys(symbol.source for symbol in self.symbols if symbol.source))

    @property
    def lowest_score(self) -> float:
        return min((symbol.score for symbol in self.symbols), default=0)

    @property
    def evidence(self) -> float:
        """Measures how much was read with certainty. A wrong orientation gives few characters, or unsure ones."""
        return sum(symbol.score**4 for symbol in self.symbols if symbol.text[:1].isalnum())

    def without_spaces(self) -> Self:
        return replace(self, symbols=[symbol for symbol in self.symbols if symbol.text != " "])

    def indices_in(self, rect: Rect) -> list[int]:
        """Finds the symbols whose places lie in a rectangle of the page."""
        start, end = (self.quad[0] + self.quad[3]) / 2, (self.quad[1] + self.quad[2]) / 2
        x, y = (start + np.outer(self.places, end - start)).T
        return np.flatnonzero((rect[0] <= x) & (x <= rect[2]) & (rect[1] <= y) & (y <= rect[3])).tolist()


class Recogniser(Protocol):
    @property
    def name(self) -> str: ...

    def read(self, crops: Sequence[Crop]) -> list[RecognisedLine]:
        """Gives a line for each crop. Several threads may call it at once."""
