"""Finds a page's level strokes and solid boxes. Only the words around them tell what they mean."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr.image import (
    Frame,
    Pixels,
    Rect,
    as_pixels,
    connected_components,
    corners,
    overlap,
    paper_colour,
    percentiles,
    scaled,
)

_LINE_PIXELS, _MAX_PIXELS = 28, 4_000_000  # A thin stroke still stands out when a line of text is this tall.
# These are shares of the paper's brightness.
_MIN_TINT, _MIN_CONTRAST, _BLACK, _LIGHT = 0.08, 0.12, 0.3, 0.4
# These are in line heights.
_MIN_STROKE, _MAX_THICKNESS, _MIN_BOX, _SIDE = 0.35, 0.35, 0.4, 0.4
_MIN_FILL = 0.8  # A box that is a little askew fills this share of its rectangle.
_MIN_STEM = 0.3  # A light letter takes this share of the height of a box's middle.
_MIN_CLEAR = 0.9  # Paper runs down so much of a box's side. A letter in a band is shorter.
_SAMPLES, _PAPER = 20, 60  # In so many lines, the paper is this percentile.
_COARSE = 3  # Every third pixel is enough to find a coloured bar.
_MAX_CHROMA = 50  # In grey levels, between the channels of a black.


@dataclass
class Strokes:
    """Holds the upright page in grey, at `scale`. Rectangles and `line_height` are in the upright frame."""

    pixels: Pixels
    frame: Frame
    grey: Pixels
    scale: float
    line_height: float
    lines: list[Rect]

    @classmethod
    def of(
        cls, pixels: Pixels, frame: Frame, lines: list[Rect], line_height: float, line_pixels: int = _LINE_PIXELS
    ) -> Self:
        wanted = math.prod(frame.size) * (line_pixels / line_height) ** 2
        grey, scale = frame.thumbnail(pixels, round(min(wanted, math.prod(pixels.shape[:2]), _MAX_PIXELS)))
        return cls(pixels, frame, grey, scale, line_height, lines)

    @cached_property
    def paper(self) -> float:
        """Measures the paper where the text is, since most of a photograph may be the table that the page lies on."""
        pieces = (self.crop(self.grey, line) for line in self.lines[:: math.ceil(len(self.lines) / _SAMPLES)])
        levels = [percentiles(piece, [_PAPER])[0] for piece in pieces if piece.size]
        return max(paper_colour(self.grey)[0], float(np.median(levels or [0])))

    @cached_property
    def contrast(self) -> Pixels:
        """Gives how much darker than the paper around it each pixel of a letter or a thin line is."""
        kernel = self._kernel(_MAX_THICKNESS, _MAX_THICKNESS)
        return as_pixels(cv2.morphologyEx(self.grey, cv2.MORPH_BLACKHAT, kernel))

    @cached_property
    def level(self) -> NDArray[np.float64]:
        """Lists the rectangles of the level strokes. Most are parts of letters."""
        ink = as_pixels(self.contrast > _MIN_CONTRAST * self.paper)
        return self._rects(self._opened(ink, 0, _MIN_STROKE))

    @cached_property
    def boxes(self) -> list[Rect]:
        """Lists the solid black rectangles."""
        solid = self._opened(as_pixels(self.grey < _BLACK * self.paper), _MIN_BOX, _MIN_BOX)
        rects = map(tuple, self._rects(solid).tolist()) if solid.any() else ()
        return [rect for rect in rects if self.crop(solid, rect).mean() > _MIN_FILL and self._is_a_plain_box(rect)]

    @cached_property
    def coloured_boxes(self) -> list[Rect]:
        """Lists the solid rectangles of any other colour or grey, with nothing written on them."""
        coarse = replace(self, grey=self.grey[::_COARSE, ::_COARSE], scale=self.scale / _COARSE)
        solid = coarse._opened(as_pixels(coarse.grey < (1 - _MIN_TINT) * self.paper), _MIN_BOX, _MIN_BOX)
        rects = map(tuple, coarse._rects(solid).tolist()) if solid.any() else ()
        return [rect for rect in rects if coarse._is_even(rect) and not any(overlap(rect, box) for box in self.boxes)]

    def _is_even(self, rect: Rect) -> bool:
        inside = self.crop(self.grey, rect)[1:-1, 1:-1]
        return bool(inside.size and inside.std() < _MIN_TINT / 2 * self.paper)

    def is_bare(self, rect: Rect) -> bool:
        piece = self.crop(self.grey, rect)
        return self._is_even(rect) and bool(piece.mean() > (1 - _MIN_TINT) * self.paper)

    def colour(self, rect: Rect) -> NDArray[np.int_]:
        height, width = self.pixels.shape[:2]
        middle = self.frame.from_upright(corners(rect)).mean(axis=0) * width / self.frame.size[0]
        x, y = middle.clip(0, [width - 1, height - 1]).astype(int)
        return np.asarray(self.pixels[y, x], int)

    def crop(self, picture: Pixels, rect: Rect) -> Pixels:
        left, top, right, bottom = (max(0, round(edge)) for edge in scaled(rect, self.scale))
        return picture[top:bottom, left:right]

    def is_on_paper(self, rect: Rect) -> bool:
        piece = self.crop(self.grey, rect)
        return bool(piece.size and np.median(piece) > _LIGHT * self.paper)

    def inked_columns(self, rect: Rect) -> float:
        """Gives the share of a place's width that has ink."""
        ink = self.crop(self.contrast, rect) > _MIN_CONTRAST * self.paper
        return float(ink.any(axis=0).mean()) if ink.size else 0.0

    def has_upright_rule(self, rect: Rect) -> bool:
        """Tells whether some column of a place has ink from top to bottom."""
        ink = self.crop(self.contrast, rect) > _MIN_CONTRAST * self.paper
        return bool(ink.size and ink.all(axis=0).any())

    def _is_a_plain_box(self, rect: Rect) -> bool:
        """Tells it from a band with light letters on it, and from the part of one that lies beside them."""
        left, top, right, bottom = rect
        inset, reach = 0.25 * (bottom - top), _SIDE * self.line_height
        if self._lightest_column((left + reach / 2, top + inset, right - reach / 2, bottom - inset)) > _MIN_STEM:
            return False
        sides = (left - reach, top, left, bottom), (right, top, right + reach, bottom)
        return min(map(self._lightest_column, sides)) > _MIN_CLEAR and self._is_black(rect)

    def _lightest_column(self, rect: Rect) -> float:
        """Gives the largest share of a place's height that is light in one column."""
        is_light = self.crop(self.grey, rect) > _LIGHT * self.paper
        return float(is_light.mean(axis=0).max()) if is_light.size else 0.0

    def _is_black(self, rect: Rect) -> bool:
        """Tells black from a dark colour, which is as dark in grey."""
        return bool(np.ptp(self.colour(rect)) < _MAX_CHROMA)

    def _rects(self, mask: Pixels) -> NDArray[np.float64]:
        stats = connected_components(mask)
        return np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]]) / self.scale

    def _opened(self, mask: Pixels, height: float, width: float) -> Pixels:
        return as_pixels(cv2.morphologyEx(mask, cv2.MORPH_OPEN, self._kernel(height, width)))

    def _kernel(self, height: float, width: float) -> Pixels:
        size = self.line_height * self.scale
        return np.ones((round(height * size) | 1, round(width * size) | 1), np.uint8)
