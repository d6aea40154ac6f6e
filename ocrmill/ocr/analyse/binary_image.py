"""Tells ink from paper, at any polarity and in any light."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr.image import (
    Pixels,
    as_pixels,
    component_rects,
    connected_components,
    rescale,
    sums_within,
    to_grey,
)

PAPER_CELL = 6  # In pixels.

_MAX_PIXELS = 4_000_000
_PAPER_CELLS = 7  # The paper is the median of so many cells across, which no letter fills.
_MIN_CONTRAST, _MIN_RELATIVE_CONTRAST = 4, 0.085  # Show-through and stains stay under their sum.
_SHARE_OF_PEAK = 0.45  # A threshold at this share of the contrast nearby keeps the letters of blurred print apart.
_MAX_HEIGHT = 48  # In pixels, at either scale.
_EDGE_CONTRAST = 70  # In grey levels, between the paper on two sides of a component.


@dataclass(frozen=True)
class BinaryImage:
    """Holds a picture's ink, on a copy that is `scale` times its size."""

    grey: Pixels
    scale: float
    paper: Pixels  # This has a grey level for each cell.
    contrast: Pixels
    threshold: Pixels
    mask: Pixels
    components: NDArray[np.int32]  # Each has its left, top, width, height and area.

    @classmethod
    def of(cls, pixels: Pixels) -> Self:
        scale = min(1.0, math.sqrt(_MAX_PIXELS / math.prod(pixels.shape[:2])))
        grey = rescale(to_grey(pixels), scale)
        size = grey.shape[::-1]
        cells = cv2.resize(grey, [math.ceil(side / PAPER_CELL) for side in size], interpolation=cv2.INTER_NEAREST)
        paper = as_pixels(cv2.medianBlur(cells, _PAPER_CELLS))
        contrast = as_pixels(cv2.absdiff(grey, cv2.resize(paper, size)))
        peaks = cv2.dilate(contrast, np.ones((PAPER_CELL, PAPER_CELL), np.uint8))[::PAPER_CELL, ::PAPER_CELL]
        least = _MIN_CONTRAST + _MIN_RELATIVE_CONTRAST * paper
        levels = np.maximum(cv2.dilate(peaks, np.ones((3, 3), np.uint8)) * _SHARE_OF_PEAK, least)
        threshold = as_pixels(cv2.resize(as_pixels(levels), size))
        mask = as_pixels(cv2.compare(contrast, threshold, cv2.CMP_GT))
        return cls(grey, scale, paper, contrast, threshold, mask, connected_components(mask))

    @cached_property
    def sides(self) -> NDArray[np.int32]:
        """Gives two rows: each component's shorter side, and its longer one."""
        return np.sort(self.components[:, 2:4]).T

    @property
    def is_letter_shaped(self) -> NDArray[np.bool_]:
        """Tells which components are neither specks, dots nor rules."""
        short, long = self.sides
        is_dot = (self.components[:, 4] > 0.7 * short * long) & (long < 2 * short)
        return np.asarray((long >= 4) & (long < 12 * short) & ~is_dot)

    @cached_property
    def letter_candidates(self) -> NDArray[np.float64]:
        """Finds what could be letters. Each row is a rectangle, the unevenness of the paper around, and its area."""
        height, width = self.mask.shape
        boxes = self.components[self.is_letter_shaped & (self.sides[0] <= _MAX_HEIGHT)]
        rects = component_rects(boxes).astype(np.float64)
        around = rects + boxes[:, 2:4].min(axis=1, keepdims=True) * [-1, -1, 1, 1]
        # The teeth of a torn edge have paper on one side, and the table on the other.
        before, after = (
            self.paper[y.clip(0, len(self.paper) - 1), x.clip(0, self.paper.shape[1] - 1)]
            for x, y in (around / PAPER_CELL).astype(int).T.reshape(2, 2, -1)
        )
        is_on_edge = np.abs(before.astype(int) - after) > _EDGE_CONTRAST
        is_on_edge |= (rects[:, :2] == 0).any(axis=1) | (rects[:, 2:] == (width, height)).any(axis=1)
        return np.column_stack([rects, np.where(is_on_edge, 1, self.unevenness(around)), boxes[:, 4]])

    def unevenness(self, rects: NDArray[np.float64]) -> NDArray[np.float64]:
        """Gives the share of each rectangle's paper that is nearly ink, which is large only in a texture."""
        between = cv2.dilate(self.mask, np.ones((3, 3), np.uint8)) == 0
        uneven = (self.contrast > self.threshold // 2) & between
        part, whole = (sums_within(mask.view(np.uint8), rects) for mask in (uneven, between))
        return np.asarray(part / whole.clip(1))

    @property
    def has_only_dust(self) -> bool:
        """Tells whether there is nothing but dust and a scanner's dark edges."""
        height, width = self.mask.shape
        left, top, across, down, area = self.components.T
        if min(height, width) < 200:  # This is a crop, where the text is small and touches the edge.
            return not (area > 2).any()
        at_edge = (left == 0) | (top == 0) | (left + across == width) | (top + down == height)
        is_border = at_edge & ((across > width / 2) | (down > height / 2))
        is_dust = np.maximum(across, down) < max(5, min(height, width) / 200)
        return bool((is_border | is_dust).all())
