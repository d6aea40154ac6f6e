"""What every recogniser gives for a line of a picture."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from ocrmill.ocr.direction import reordered, resolved
from ocrmill.ocr.image import Pixels, Points, Rect
from ocrmill.ocr.recognise.script_classifier import ScriptScores

_SPECKS = 0.02  # Dust and stray marks take up to this share of a line's ink.


@dataclass(eq=False)
class RecognisedLine:
    """The characters of a line from left to right, each with its probability and its place from 0 to 1.

    A letter and its combining marks count as one character.
    """

    quad: Points
    characters: list[str]
    scores: list[float]
    places: list[float]
    skipped_share: float  # This share of its inked length has no character near.
    scripts: ScriptScores = field(default_factory=ScriptScores.none)
    script: str | None = None  # This is set if the line is in one that the bundled model lacks.
    is_skimmed: bool = False  # The small Latin model read most of it.

    @property
    def text(self) -> str:
        return "".join(self.characters).strip()

    @property
    def typed_text(self) -> str:
        """Differs from `text` where that runs from right to left."""
        return "".join(reordered(*resolved(self.characters, False))).strip()

    @property
    def confidence(self) -> float:
        scores = [score for char, score in zip(self.characters, self.scores, strict=True) if char != " "]
        return sum(scores) / len(scores) if scores else 0.0

    @property
    def has_skipped_ink(self) -> bool:
        return self.skipped_share > _SPECKS

    def add(self, character: str, score: float, place: float) -> None:
        self.characters.append(character)
        self.scores.append(score)
        self.places.append(place)

    def indices_in(self, rect: Rect) -> list[int]:
        """Finds the characters whose places lie in a rectangle of the page."""
        start, end = (self.quad[0] + self.quad[3]) / 2, (self.quad[1] + self.quad[2]) / 2
        x, y = (start + np.outer(self.places, end - start)).T
        return np.flatnonzero((rect[0] <= x) & (x <= rect[2]) & (rect[1] <= y) & (y <= rect[3])).tolist()

    @property
    def evidence(self) -> float:
        """Measures how much was read with certainty. A wrong way up gives few characters, or unsure ones."""
        return sum(s**4 for char, s in zip(self.characters, self.scores, strict=True) if char[:1].isalnum())


class Recogniser(Protocol):
    """Reads lines in a script that the bundled model lacks. Several threads may call it at once."""

    @property
    def name(self) -> str: ...

    @property
    def own_letters(self) -> str:
        """These show its language, where the model of another is as sure of the letters that it gives for them."""

    def read(self, pixels: Pixels, quad: Points) -> RecognisedLine: ...
