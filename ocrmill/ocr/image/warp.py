"""Maps a flat, upright page onto the photograph of it, for dewarping."""

import math
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.polynomial.polynomial import polyval2d
from numpy.typing import NDArray

from ocrmill.ocr.image.pixels import Pixels, Points, as_pixels, paper_colour

_GRID = 8  # The warp is worked out at every so many pixels, and interpolated between them.


@dataclass(frozen=True)
class Warp:
    """Bends and leans a flat page of `size`, and turns it clockwise by `angle` onto a picture of `picture_size`.

    It works in units of `span` from the text's `centre`. A line at height v lies at v + bend(x, v), a polynomial that
    is exact for perspective and close for a curved sheet. A margin at u lies at u + v * (lean[0] + lean[1] * u).
    Beyond `reach`, where there is no text to fit them to, both stay as they are at its edge.
    """

    picture_size: tuple[int, int]
    angle: float
    size: tuple[int, int]
    centre: tuple[float, float] = (0, 0)  # This is measured from the middle of the picture, once that is level.
    span: float = 1
    reach: tuple[float, float] = (0, 0)
    bend: NDArray[np.float64] = field(default_factory=lambda: np.zeros((1, 1)))
    lean: tuple[float, float] = (0, 0)

    @property
    def text_area(self) -> tuple[float, float, float, float]:
        """Gives the rectangle of the flat page that lies within `reach`."""
        centre, reach = np.divide(self.size, 2) + self.centre, np.multiply(self.reach, self.span)
        return (*(centre - reach), *(centre + reach))

    def to_picture(self, points: NDArray[Any]) -> Points:
        u, v = np.moveaxis((points - np.divide(self.size, 2) - self.centre) / self.span, -1, 0)
        near_v = v.clip(-self.reach[1], self.reach[1])
        x = u + near_v * (self.lean[0] + self.lean[1] * u.clip(-self.reach[0], self.reach[0]))
        y = v + polyval2d(x.clip(-self.reach[0], self.reach[0]), near_v, self.bend)
        level = np.stack([x, y], axis=-1) * self.span + self.centre
        return np.asarray(level @ axes_of(self.angle) + np.divide(self.picture_size, 2), np.float32)

    def flattened(self, pixels: Pixels) -> Pixels:
        if not (self.bend.any() or any(self.lean) or math.remainder(self.angle, math.pi / 2)):
            return np.ascontiguousarray(np.rot90(pixels, round(self.angle / (math.pi / 2))))
        width, height = self.size
        columns, rows = math.ceil(width / _GRID), math.ceil(height / _GRID)
        grid = np.meshgrid((np.arange(columns) + 0.5) * width / columns, (np.arange(rows) + 0.5) * height / rows)
        sources = cv2.resize(self.to_picture(np.stack(grid, axis=-1)) - 0.5, self.size)
        return as_pixels(cv2.remap(pixels, sources, np.empty(0), cv2.INTER_CUBIC, borderValue=paper_colour(pixels)))


def axes_of(angle: float) -> NDArray[np.float64]:
    """Gives, as rows, the directions along and down a page that is turned clockwise by `angle` radians."""
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, sin], [-sin, cos]])
