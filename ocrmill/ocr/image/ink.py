"""What can be told of a page without a model: whether it is blank, its type size, its rows of glyphs."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr.image.geometry import quad_of_rect
from ocrmill.ocr.image.pixels import Pixels, Points, as_pixels, resize, to_grey
from ocrmill.ocr.image.warp import axes_of

_MAX_PIXELS = 3_000_000
_PAPER_CELL = 8


@dataclass
class Ink:
    """The marks on a page, measured on a copy that is `scale` times its size."""

    mask: Pixels
    scale: float
    marks: NDArray[np.int32]  # Each connected mark has its left, top, width, height and area.

    @classmethod
    def of(cls, pixels: Pixels, palest: float = 0.35) -> "Ink":
        """`palest` is the least contrast that counts as ink, as a share of the page's strongest."""
        grey, scale = to_grey(pixels), 1.0
        while grey.size > _MAX_PIXELS and min(grey.shape) > 400:
            grey, scale = resize(grey, grey.shape[1] // 2, grey.shape[0] // 2), scale / 2
        mask = _ink_mask(grey, palest)
        return cls(mask, scale, marks_in(mask))

    @property
    def glyphs(self) -> NDArray[np.int32]:
        """Lists the marks that could be letters: not specks, rules or pictures."""
        short, long = self.marks[:, 2:4].min(axis=1), self.marks[:, 2:4].max(axis=1)
        is_solid = self.marks[:, 4] > 0.7 * short * long
        is_speck = (long < 4) | (is_solid & (long < 2 * short))
        return np.asarray(self.marks[~is_speck & (long < 12 * short) & (long < 0.6 * max(self.mask.shape))])

    @property
    def glyph_size(self) -> float | None:
        """Estimates the size of a small letter of the body text, in the page's own pixels."""
        glyphs = self.glyphs
        if len(glyphs) < 10:
            return None
        sizes = np.sort(glyphs[:, 2:4].max(axis=1))
        # Weighted by size, or the many dots of a halftone outvote the text.
        return float(sizes[np.searchsorted(np.cumsum(sizes), 0.35 * sizes.sum())]) / self.scale

    @property
    def is_blank(self) -> bool:
        """Tells whether there is no mark but dust and a scanner's dark edges. When in doubt, the page is not blank."""
        height, width = self.mask.shape
        left, top, across, down, area = self.marks.T
        if min(height, width) < 200:  # This is a crop, where the text is small and touches the edge.
            return not (area > 2).any()
        at_edge = (left == 0) | (top == 0) | (left + across == width) | (top + down == height)
        is_border = at_edge & ((across > width / 2) | (down > height / 2))
        is_dust = np.maximum(across, down) < max(5, min(height, width) / 200)
        return bool((is_border | is_dust).all()) and not self.rows()

    def rows(self) -> list[Points]:
        """Finds quadrilaterals around runs of glyphs that lie side by side, roughly level, longest first."""
        glyphs = self.glyphs
        size_class = np.floor(np.log2(glyphs[:, 3].clip(1)))
        rows: list[Points] = []
        taken = np.zeros(len(glyphs), dtype=bool)
        for level in np.unique(size_class):  # A row mixes short and tall letters, so two classes are taken at a time.
            members = np.flatnonzero(~taken & ((size_class == level) | (size_class == level + 1)))
            for run in side_by_side(glyphs[members]):
                if (quad := row_quad(glyphs[members[run]])) is not None:
                    rows.append(quad / np.float32(self.scale))
                    taken[members[run]] = True
        return sorted(rows, key=lambda quad: float(quad[0, 0] - quad[1, 0]))


def marks_in(mask: Pixels) -> NDArray[np.int32]:
    """Gives each connected mark's left, top, width, height and area. OpenCV's own sums visit the paper too."""
    count, labels = cv2.connectedComponents(mask, connectivity=8)
    # Each row is taken in stretches of ink, which are far fewer than its pixels. The border ends them all.
    bordered = cv2.copyMakeBorder(mask, 0, 0, 1, 1, cv2.BORDER_CONSTANT, value=0).ravel()
    starts, ends = np.flatnonzero(bordered[1:] != bordered[:-1]).reshape(-1, 2).T
    (y, x), lengths = np.divmod(starts, mask.shape[1] + 2), ends - starts
    owners = labels[y, x].astype(np.intp)
    low, high = np.full((2, count), mask.size), np.zeros((2, count), int)
    for axis, (first, beyond) in enumerate(((x, x + lengths), (y, y + 1))):
        np.minimum.at(low[axis], owners, first)
        np.maximum.at(high[axis], owners, beyond)
    return np.column_stack([*low, *(high - low), np.bincount(owners, lengths, count)])[1:].astype(np.int32)


def _ink_mask(grey: Pixels, palest: float) -> Pixels:
    """Marks the pixels well apart from the paper around them, so that shadows and tints are not ink."""
    height, width = grey.shape
    sample = grey[:: max(1, height // 200), :: max(1, width // 200)]
    is_mostly_dark = 2 * np.count_nonzero(sample < 160) >= sample.size  # This spares most pages the median.
    if is_mostly_dark and np.median(sample) < min(sample.mean() - 1, 160):  # The text is light on dark.
        grey = as_pixels(cv2.bitwise_not(grey))
    coarse = resize(grey, width / _PAPER_CELL, height / _PAPER_CELL)
    lightest = cv2.blur(cv2.dilate(coarse, np.ones((5, 5), np.uint8)), (3, 3))
    darkness = cv2.subtract(cv2.resize(lightest, (width, height), interpolation=cv2.INTER_LINEAR), grey)
    threshold = max(24, palest * cv2.minMaxLoc(darkness)[1])
    return as_pixels(cv2.threshold(darkness, threshold, 255, cv2.THRESH_BINARY)[1])


def side_by_side(glyphs: NDArray[Any]) -> list[NDArray[np.intp]]:
    """Groups glyphs whose middles touch once they are smeared sideways."""
    if len(glyphs) < 4:
        return []
    cell = max(1.0, float(np.median(glyphs[:, 3])) / 4)
    left, top, across, down = (glyphs[:, :4] / cell).T
    x0, x1 = (left - 0.6 * down).clip(0).astype(int), (left + across + 0.6 * down).astype(int)
    y0, y1 = (top + 0.3 * down).astype(int), (top + 0.7 * down).astype(int)
    labels = _touching_groups(x0, y0, x1 + 1, y1 + 1)
    chained = np.flatnonzero(np.bincount(labels)[labels] >= 4)
    order = chained[np.argsort(labels[chained], kind="stable")]
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1) if len(order) else []


def _touching_groups(
    left: NDArray[np.intp], top: NDArray[np.intp], right: NDArray[np.intp], bottom: NDArray[np.intp]
) -> NDArray[np.int32]:
    """Gives the same number to rectangles that overlap or share an edge."""
    # Only the order of the edges matters, so a few specks far apart need no grid of the page's size.
    x, y = _ranks(np.array([left, right])), _ranks(np.array([top, bottom]))
    # The running sum of these signed corners fills all the rectangles at once.
    corners = np.zeros((y.max() + 1, x.max() + 1), np.float32)
    for row, column, sign in ((0, 0, 1), (0, 1, -1), (1, 0, -1), (1, 1, 1)):
        np.add.at(corners.ravel(), y[row] * corners.shape[1] + x[column], np.float32(sign))
    filled = as_pixels(cv2.integral(corners, sdepth=cv2.CV_32F)[1:, 1:] > 0)
    return np.asarray(cv2.connectedComponents(filled, connectivity=4)[1][y[0], x[0]], np.int32)


def _ranks(edges: NDArray[np.intp]) -> NDArray[np.intp]:
    return np.asarray(np.cumsum(np.bincount(edges.ravel()) > 0)[edges] - 1)


def row_quad(glyphs: NDArray[Any]) -> Points | None:
    """Outlines glyphs, each given by its left, top, width and height, or gives None if they are not one row."""
    corners = np.concatenate([glyphs[:, :2], glyphs[:, :2] + glyphs[:, 2:4]]).astype(np.float32)
    middles = glyphs[:, :2] + glyphs[:, 2:4] / 2
    across, down = (middles - middles.mean(axis=0)).T
    angle = math.atan2(float(across @ down), float(across @ across)) if len(glyphs) > 8 else 0.0
    axes = axes_of(angle)
    along = corners @ axes.T
    low, high = along.min(axis=0), along.max(axis=0)
    length, thickness = high - low
    if length < 2.5 * thickness or thickness > 2.4 * np.median(glyphs[:, 3]):
        return None
    centre = (low + high) / 2 @ axes
    return quad_of_rect(centre, length + 0.5 * thickness, 1.35 * thickness, angle)
