"""Quadrilaterals, and the transforms between the page as shown and the page with its text upright."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr import Box, Word
from ocrmill.ocr.image.pixels import Pixels, Points, as_pixels, paper_colour, resize, to_grey
from ocrmill.ocr.image.warp import Warp, axes_of

Rect = tuple[float, float, float, float]  # The order is left, top, right, bottom.
_Edges = TypeVar("_Edges", Box, Rect)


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
    first, second, _, last = quad.tolist()
    return math.dist(first, second), math.dist(first, last)


def enclosing(rects: list[_Edges]) -> _Edges:
    lefts, tops, rights, bottoms = zip(*rects, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def bounds(points: NDArray[Any]) -> Rect:
    (left, top), (right, bottom) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
    return left, top, right, bottom


def scaled(rect: Rect, factor: float) -> Rect:
    left, top, right, bottom = rect
    return left * factor, top * factor, right * factor, bottom * factor


def overlap(one: Rect, other: Rect) -> float:
    """Gives the share of the smaller rectangle that lies in the other."""
    across, down = (min(one[axis + 2], other[axis + 2]) - max(one[axis], other[axis]) for axis in (0, 1))
    smaller = min((right - left) * (bottom - top) for left, top, right, bottom in (one, other))
    return across * down / max(smaller, 1e-6) if across > 0 and down > 0 else 0.0


def set_outline(part: Word, corners: Points) -> None:
    part.polygon = [(round(x), round(y)) for x, y in corners.tolist()]
    xs, ys = zip(*part.polygon, strict=True)
    part.bbox = min(xs), min(ys), max(xs), max(ys)


def part_of(quad: Points, start: float, end: float) -> Points:
    """Cuts a line's box between two places along it, which run from 0 to 1."""
    top, bottom = quad[1] - quad[0], quad[2] - quad[3]
    parts = [quad[0] + start * top, quad[0] + end * top, quad[3] + end * bottom, quad[3] + start * bottom]
    return np.asarray(parts, np.float32)


def elongation(quad: Points) -> float:
    """Measures a line's length in line heights."""
    length, thickness = quad_size(quad)
    return length / max(thickness, 1e-6)


def quad_angle(quad: Points) -> float:
    return math.atan2(quad[1, 1] - quad[0, 1], quad[1, 0] - quad[0, 0])


def turned(quad: Points, quarter_turns: int) -> Points:
    """Relabels the corners for text that is turned clockwise."""
    return quad[(np.arange(4) + quarter_turns) % 4]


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

    `angle` is how far the text is turned clockwise, in radians. `shown` is the page's reported size. If the image was
    turned or flattened from the page's own picture, `warp` leads back to that. A mirrored frame runs from the right.
    """

    size: tuple[int, int]
    shown: tuple[int, int]
    angle: float = 0.0
    warp: Warp | None = None
    is_mirrored: bool = False

    @property
    def rotation(self) -> int:
        return round(math.degrees(self.angle + (self.warp.angle if self.warp else 0)) / 90) % 4 * 90

    @property
    def picture_size(self) -> tuple[int, int]:
        """Gives the size of the page's own picture, before any flattening."""
        return self.warp.picture_size if self.warp else self.size

    @cached_property
    def upright_size(self) -> tuple[int, int]:
        width, height = np.abs(self._axes) @ self.size
        return round(width), round(height)

    @property
    def _axes(self) -> NDArray[np.float64]:
        return axes_of(self.angle) * [[-1 if self.is_mirrored else 1], [1]]

    def to_upright(self, points: Points) -> Points:
        centred = points - np.divide(self.size, 2)
        return np.asarray(centred @ self._axes.T + np.divide(self.upright_size, 2), dtype=np.float32)

    def from_upright(self, points: NDArray[Any]) -> Points:
        centred = points - np.divide(self.upright_size, 2)
        return np.asarray(centred @ self._axes + np.divide(self.size, 2), dtype=np.float32)

    def upright_pixels(self, pixels: Pixels) -> Pixels:
        """Turns the page, or a copy of it at another resolution."""
        if abs(math.remainder(self.angle, math.pi / 2)) < 1e-8:
            upright = np.rot90(pixels, round(self.angle / (math.pi / 2)))
            return np.ascontiguousarray(upright[:, ::-1] if self.is_mirrored else upright)
        scale = pixels.shape[1] / self.size[0]
        origin = self.to_upright(np.zeros(2, np.float32)) * scale
        size = [round(side * scale) for side in self.upright_size]
        matrix = np.column_stack([self._axes, origin])
        return as_pixels(cv2.warpAffine(pixels, matrix, size, flags=cv2.INTER_CUBIC, borderValue=paper_colour(pixels)))

    def thumbnail(self, pixels: Pixels, max_pixels: int) -> tuple[Pixels, float]:
        """Gives the page small, grey and upright, and its scale."""
        scale = min(1, math.sqrt(max_pixels / math.prod(self.size)))
        return self.upright_pixels(resize(to_grey(pixels), self.size[0] * scale, self.size[1] * scale)), scale

    def place(self, parts: list[tuple[Word, Points]]) -> None:
        """Gives each part its polygon and box on the page as shown, from its upright corners."""
        if not parts:
            return
        quads = np.array([quad for _, quad in parts])
        polygons, boxes = self._as_shown(self.from_upright(quads[:, [1, 0, 3, 2]] if self.is_mirrored else quads))
        for (part, _), polygon, box in zip(parts, polygons, boxes, strict=True):
            part.polygon = [(x, y) for x, y in polygon]
            part.bbox = box

    def box_of(self, rect: Rect) -> Box:
        """Gives the box, on the page as shown, of a rectangle of the image."""
        return self._as_shown(corners(rect)[None])[1][0]

    def from_shown(self, points: NDArray[Any]) -> NDArray[Any]:
        """Scales points of the page as shown to the image's pixels. It does not undo a `warp`."""
        return np.asarray(points * np.divide(self.size, self.shown))

    def in_shares(self, points: NDArray[Any]) -> NDArray[Any]:
        """Gives points of the image as shares of the width and the height of the page as shown."""
        return np.divide(self.warp.to_picture(points), self.warp.picture_size) if self.warp else points / self.size

    def _as_shown(self, quads: NDArray[Any]) -> tuple[list[list[list[int]]], list[Box]]:
        points, size = quads, self.size
        if self.warp:  # A box must also hold the bulge of a curved edge.
            edges = [quads + (np.roll(quads, -1, axis=1) - quads) * share for share in (0, 0.25, 0.5, 0.75)]
            points, size = self.warp.to_picture(np.concatenate(edges, axis=1)), self.warp.picture_size
        shown = (points * np.divide(self.shown, size)).round().clip(0, self.shown).astype(int)
        return shown[:, :4].tolist(), list(map(tuple, np.hstack([shown.min(axis=1), shown.max(axis=1)]).tolist()))
