"""A word of a PDF page, with its place and its style."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ocrmill.ocr.image import Rect
from ocrmill.ocr.text.pdf_layer.glyphs import Space, Style, extent_of


@dataclass(eq=False)
class PdfWord:
    """Holds the glyphs of one word as text.

    `box` is in the PDF's points. `rect` and `angle`, which is clockwise, are on the page as shown.
    """

    text: str
    box: list[float]
    style: Style
    space_before: Space
    bidi_level: int = 0
    rect: Rect = (0, 0, 0, 0)
    angle: float = 0
    confidence: float = 1  # It is less if the picture gave some of its text, or disagrees with it.
    tracking: float = 0  # In type sizes. This is the gap between its letters, if they are spaced out.
    is_lone_sign: bool = False  # It is drawn apart from the word whose style it has, in a cell of its own.

    @property
    def turns(self) -> int:
        return round(self.angle / (math.pi / 2)) % 4

    @property
    def extent(self) -> tuple[float, float]:
        return extent_of(self.box, self.style.angle)

    @property
    def descent(self) -> float | None:
        """Gives the share of its height that lies under the baseline, if that runs through it."""
        low, high = extent_of(self.box, self.style.angle + math.pi / 2)
        return (
            (self.style.baseline - low) / (high - low)
            if low - 0.01 <= self.style.baseline < high and low < high
            else None
        )

    def take_in(self, text: str, box: Sequence[float], confidence: float) -> None:
        self.text, self.confidence = self.text + text, min(self.confidence, confidence)
        self.box = [
            min(self.box[0], box[0]),
            min(self.box[1], box[1]),
            max(self.box[2], box[2]),
            max(self.box[3], box[3]),
        ]
