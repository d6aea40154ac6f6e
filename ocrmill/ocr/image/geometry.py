"""Quadrilaterals, and the way between the page as shown and the page with its text upright."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr import Word
from ocrmill.ocr.image.pixels import Pixels, Points, as_pixels, paper_colour, resize, to_grey

Rect = tuple[float, float, float, float]  # The order is left, top, right, bottom.


def quad_of_rect(centre: Iterable[float], length: float, thickness: float, angle: float) -> Points:
    """Gives the corners, clockwise from the top left, of a rectangle turned clockwise by `angle` radians."""
    along = np.array([math.cos(angle), math.sin(angle)]) * length / 2
    down = np.array([-math.sin(angle), math.cos(angle)]) * thickness / 2
    corners = np.array([-along - down, along - down, along + down, down - along])
    return np.asarray(corners + np.array(list(centre)), dtype=np.float32)


def corners(rect: Rect) -> Points:
    left, top, right, bottom = rect
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], dtype=np.float32)


def quad_size(quad: Points) -> tuple[float, float]:
    return math.dist(quad[0], quad[1]), math.dist(quad[0], quad[3])


def enclosing(rects: list[Rect]) -> Rect:
    lefts, tops, rights, bottoms = zip(*rects, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def elongation(quad: Points) -> float:
    """Measures a line's length in line heights."""
    length, thickness = quad_size(quad)
    return length / max(thickness, 1e-6)


def quad_angle(quad: Points) -> float:
    return math.atan2(quad[1, 1] - quad[0, 1], quad[1, 0] - quad[0, 0])


def turned(quad: Points, quarter_turns: int) -> Points:
    """Relabels the corners for text that is turned clockwise."""
    return np.roll(quad, -quarter_turns, axis=0)


def crop_quad(pixels: Pixels, quad: Points, width: int, height: int) -> Pixels:
    length, thickness = quad_size(quad)
    size = max(1, round(length)), max(1, round(thickness))
    along, down = (quad[1] - quad[0]) / size[0], (quad[3] - quad[0]) / size[1]
    # Whole pixels, so that level text is copied and not blurred.
    to_page = np.column_stack([along, down, np.round(quad[0] + (along + down) / 2 - 0.5)])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    strip = cv2.warpAffine(pixels, to_page, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return resize(as_pixels(strip), width, height)


@dataclass(frozen=True)
class Frame:
    """Gives coordinates in which the text is level and upright, for an image of `size`.

    `angle` is how far the text is turned clockwise, in radians. `shown` is the page's reported size.
    """

    size: tuple[int, int]
    shown: tuple[int, int]
    angle: float = 0.0

    @property
    def rotation(self) -> int:
        return round(math.degrees(self.angle) / 90) % 4 * 90

    @property
    def upright_size(self) -> tuple[int, int]:
        width, height = np.abs(self._axes) @ self.size
        return round(width), round(height)

    @property
    def _axes(self) -> NDArray[np.float64]:
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return np.array([[cos, sin], [-sin, cos]])

    def to_upright(self, points: Points) -> Points:
        centred = points - np.divide(self.size, 2)
        return np.asarray(centred @ self._axes.T + np.divide(self.upright_size, 2), dtype=np.float32)

    def upright_pixels(self, pixels: Pixels) -> Pixels:
        """Turns the page, or a copy of it at another resolution."""
        if math.isclose(math.degrees(self.angle) % 360, self.rotation, abs_tol=1e-6):
            return np.ascontiguousarray(np.rot90(pixels, self.rotation // 90))
        scale = pixels.shape[1] / self.size[0]
        origin = self.to_upright(np.zeros(2, np.float32)) * scale
        size = [round(side * scale) for side in self.upright_size]
        matrix = np.column_stack([self._axes, origin])
        return as_pixels(cv2.warpAffine(pixels, matrix, size, flags=cv2.INTER_CUBIC, borderValue=paper_colour(pixels)))

    def thumbnail(self, pixels: Pixels, max_pixels: int) -> tuple[Pixels, float]:
        """Gives the page small, grey and upright, and its scale."""
        scale = min(1, math.sqrt(max_pixels / math.prod(self.size)))
        return self.upright_pixels(to_grey(resize(pixels, self.size[0] * scale, self.size[1] * scale))), scale

    def place(self, parts: list[tuple[Word, Points]]) -> None:
        """Gives each part its polygon and box on the page as shown, from its upright corners."""
        if not parts:
            return
        upright: NDArray[Any] = np.array([quad for _, quad in parts]) - np.divide(self.upright_size, 2)
        shown = (upright @ self._axes + np.divide(self.size, 2)) * np.divide(self.shown, self.size)
        polygons = shown.round().clip(0, self.shown).astype(int)
        boxes = np.hstack([polygons.min(axis=1), polygons.max(axis=1)]).tolist()
        for (part, _), polygon, box in zip(parts, polygons.tolist(), boxes, strict=True):
            part.polygon = [(x, y) for x, y in polygon]
            part.bbox = tuple(box)
