"""Finds the components of a picture that look like text: runs of letters, and the smears that blurred lines leave.

It assumes no size, polarity or lighting. The reading takes its scale from these, and the result is compared with them.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr import trace
from ocrmill.ocr.analyse.binary_image import BinaryImage
from ocrmill.ocr.analyse.runs import Run, into_runs
from ocrmill.ocr.analyse.smears import find_smears
from ocrmill.ocr.image import (
    Pixels,
    Points,
    Rect,
    as_pixels,
    axes_of,
    enclosing,
    paper_colour,
    quad_of_rect,
    quad_size,
    rescale,
    resize,
    sums_within,
    to_grey,
)

_COARSE = 3  # A second look at this fraction of the size sees display type, and letters made of dots.
_MIN_CLEAR = 20  # With fewer clear components, the picture does not tell the size of its type.
_LETTERS_DOWN_A_PAGE = 150  # A book's page is about this many small letters tall.
_MIN_SMEARED = 24  # In letters. A lone short smear may be a crease or a stroke of a marker pen.
_DUST_SIDE = 1000  # In pixels. At this size, a slight blur joins the specks of a broken letter.
_DUST_CONTRAST, _MUCH_DUST = 60, 300  # So many specks, so many grey levels under the paper, may be faint print.
_DUST_CELLS, _MIN_CLUMPING = 20, 2  # Counted in a grid, strewn specks have a variance that equals their mean.
_MIN_RUN = 4  # Fewer components line up by chance.
_MIN_ACROSS = 0.8  # With this share of its components in runs across it, a page's lines are plainly level.
_MIN_TALL = 0.25  # Even a script that joins its letters has this share of components that are taller than wide.
_ENOUGH_ROWS = 80  # So many tell the skew as well as all do, even where the lines of a photographed book fan out.

# In letter heights. A line's box that is thicker than the first may hold two lines, and is worth a second look.
# One that is thicker than the second cannot be that line's own.
ONE_LINE, ANY_LINE = 4.2, 6


@dataclass(frozen=True)
class TextComponents:
    """Holds the components that look like letters. Each array has a row for each component."""

    rects: NDArray[np.float64]
    sizes: NDArray[np.float64]  # This is the usual height of the letters in the component's run.
    runs: NDArray[np.intp]
    is_smear: NDArray[np.bool_]  # The detector is blind to these, so it is not asked to confirm them.

    @classmethod
    def of(cls, pixels: Pixels, binary: BinaryImage) -> "TextComponents":
        components = cls._at_two_scales(pixels, binary)
        if len(components) >= _MIN_CLEAR or min(pixels.shape[:2]) < 200:
            return components
        # Bilevel scans break faint letters into specks, so blur and retry.
        scale = min(1, _DUST_SIDE / max(pixels.shape))
        small = to_grey(rescale(pixels, scale))
        paper = paper_colour(small)[0]
        if not _is_clustered(as_pixels(small < paper - _DUST_CONTRAST)):
            return components
        darkness = 3.0 * (paper - cv2.GaussianBlur(small, (0, 0), 2).astype(np.float32))
        blurred = as_pixels(255 - darkness.clip(0, 255))
        gathered = cls._at_two_scales(blurred, BinaryImage.of(blurred))
        return max(components, replace(gathered, rects=gathered.rects / scale, sizes=gathered.sizes / scale), key=len)

    @classmethod
    def _at_two_scales(cls, pixels: Pixels, binary: BinaryImage) -> "TextComponents":
        grey, scale = binary.grey, binary.scale
        runs = into_runs(binary.letter_candidates)
        seen = np.zeros(np.floor_divide(grey.shape, _COARSE) + 1, np.uint8)
        seen[tuple((_middles(_rects_of(runs)) // _COARSE).astype(int).T[::-1])] = 1
        small = resize(grey, grey.shape[1] / _COARSE, grey.shape[0] / _COARSE)
        coarse = BinaryImage.of(as_pixels(cv2.GaussianBlur(small, (0, 0), 0.7))).letter_candidates
        runs += into_runs(coarse[sums_within(seen, coarse[:, :4]) == 0] * [*[_COARSE] * 4, 1, _COARSE**2])
        clear_count, runs = len(runs), runs + _smears(pixels, scale, runs)
        lengths = [len(run.rects) for run in runs]
        numbers = np.repeat(np.arange(len(runs)), lengths)
        sizes = np.repeat([run.size for run in runs], lengths)
        return cls(_rects_of(runs) / scale, sizes / scale, numbers, is_smear=numbers >= clear_count)

    def __len__(self) -> int:
        return len(self.runs)

    def __getitem__(self, chosen: NDArray[np.bool_]) -> "TextComponents":
        return TextComponents(self.rects[chosen], self.sizes[chosen], self.runs[chosen], self.is_smear[chosen])

    @property
    def rect(self) -> Rect:
        rects: list[Rect] = self.rects.tolist()
        return enclosing(rects)

    @property
    def size(self) -> float:
        return float(np.median(self.sizes))

    def level_rows(self) -> list[Points]:
        """Outlines a fair sample of the runs if the lines are plainly level, and otherwise none."""
        clear = self[~self.is_smear]
        if not len(clear):
            return []
        boxes = np.hstack([clear.rects[:, :2], clear.rects[:, 2:] - clear.rects[:, :2]])
        starts = np.flatnonzero(np.diff(clear.runs, prepend=-1))
        lengths = np.diff(starts, append=len(clear))
        width, height = (np.maximum.reduceat(boxes[:, :2], starts) - np.minimum.reduceat(boxes[:, :2], starts)).T
        longest = np.argsort(-lengths, kind="stable")
        across = longest[(width > height)[longest]]
        # Figures stacked in the columns of a sideways table also run across and read well, but each lies on its side.
        if lengths[across].sum() < _MIN_ACROSS * len(clear) or np.mean(boxes[:, 3] > boxes[:, 2]) < _MIN_TALL:
            return []
        sample = across[:: math.ceil(len(across) / _ENOUGH_ROWS)]
        quads = (_row_quad(boxes[starts[run] : starts[run] + lengths[run]]) for run in sample)
        return [quad for quad in quads if quad is not None]

    def within(self, outlines: Sequence[Points], max_thickness: float = math.inf) -> NDArray[np.bool_]:
        """Tells which components lie in any outline that is less than `max_thickness` of their letter heights thick."""
        if not len(self) or not outlines:
            return np.zeros(len(self), bool)
        cell = max(1.0, float(self.sizes.min()) / 3, float(self.rects.max()) / 1500)
        centres = (_middles(self.rects) / cell).round().astype(int)
        thickness = np.full(centres.max(axis=0)[::-1] + 1, np.inf, np.float32)
        across, cells = [min(quad_size(quad)) for quad in outlines], np.divide(outlines, cell).round().astype(np.int32)
        for index in np.argsort(across)[::-1].tolist():
            cv2.fillConvexPoly(thickness, cells[index], across[index])
        return np.asarray(thickness[centres[:, 1], centres[:, 0]] < max_thickness * self.sizes)

    def left_over(self, is_read: NDArray[np.bool_]) -> "TextComponents":
        """Keeps the unread components, but not the stray ends of a run that was read."""
        unread = self[~is_read]
        return unread[np.bincount(unread.runs)[unread.runs] >= _MIN_RUN]

    def inside_lines(self, quads: Sequence[Points]) -> "TextComponents":
        """Keeps what the detector took for text, and the smears."""
        counts = self.is_smear & (self.is_smear.sum() >= _MIN_SMEARED)
        return self.left_over(~(self.within(quads, ANY_LINE) | counts))

    def traced(self, is_read: NDArray[np.bool_]) -> Iterator[trace.Item]:
        for rect, is_explained in zip(self.rects, is_read, strict=True):
            yield trace.Item(rect, "read" if is_explained else "unread")

    def patches(self) -> list["TextComponents"]:
        """Groups runs that lie near each other, largest group first."""
        if not len(self):
            return []
        cell = max(2.0, float(self.rects.max()) / 400)
        reach = (self.rects + self.sizes[:, None] * [-2, -1.5, 2, 1.5]) / cell
        labels = label_touching_boxes(reach.clip(0).astype(int))
        return sorted((self[labels == label] for label in np.unique(labels)), key=len, reverse=True)


def label_touching_boxes(boxes: NDArray[np.intp]) -> NDArray[np.int32]:
    """Gives one label to boxes that touch, if only at a corner. They lie on a small grid, and include their ends."""
    grid = np.zeros(boxes[:, 2:].max(axis=0)[::-1] + 1, np.uint8)
    for left, top, right, bottom in boxes.tolist():
        grid[top : bottom + 1, left : right + 1] = 1
    return np.asarray(cv2.connectedComponents(grid)[1][boxes[:, 1], boxes[:, 0]], np.int32)


def _is_clustered(specks: Pixels) -> bool:
    """Tells the many specks of broken print, which keep to its lines, from dust that is strewn by chance."""
    x, y = np.asarray(cv2.connectedComponentsWithStats(specks)[3][1:], np.float64).T
    if len(x) < _MUCH_DUST:
        return False
    counts = np.histogram2d(x, y, bins=_DUST_CELLS)[0]
    return bool(counts.var() > _MIN_CLUMPING * counts.mean())


def _rects_of(runs: list[Run]) -> NDArray[np.float64]:
    return np.concatenate([np.empty((0, 4)), *(run.rects for run in runs)])


def _middles(rects: NDArray[np.float64]) -> NDArray[np.float64]:
    return (rects[:, :2] + rects[:, 2:]) / 2


def _smears(pixels: Pixels, scale: float, runs: list[Run]) -> list[Run]:
    """Looks in the direction of the clear lines and at their size, or else at the size of a book's type."""
    counts = [len(run.rects) for run in runs]
    sizes = np.repeat([run.size for run in runs], counts)
    size = float(np.median(sizes)) if len(sizes) >= _MIN_CLEAR else max(pixels.shape) * scale / _LETTERS_DOWN_A_PAGE
    if min(pixels.shape[:2]) * scale < 10 * size or size < 3:
        return []
    is_across = 2 * sum(len(run.rects) for run in runs if run.is_across) >= len(sizes)
    level, order = (pixels, [0, 1, 2, 3]) if is_across else (as_pixels(cv2.transpose(pixels)), [1, 0, 3, 2])
    smears = find_smears(level, size / scale, _rects_of(runs)[:, order] / scale)
    return [Run(rects[:, order] * scale, size, is_across) for rects in smears]


def _row_quad(glyphs: NDArray[Any]) -> Points | None:
    """Outlines glyphs, each given by its left, top, width and height, or gives None if they are not one row."""
    corners = np.concatenate([glyphs[:, :2], glyphs[:, :2] + glyphs[:, 2:4]]).astype(np.float32)
    middles = glyphs[:, :2] + glyphs[:, 2:4] / 2
    across, down = (middles - middles.mean(axis=0)).T
    angle = math.atan2(float(across @ down), float(across @ across)) if len(glyphs) > 8 else 0.0
    axes = axes_of(angle)
    along = corners @ axes.T
    low, high = along.min(axis=0), along.max(axis=0)
    length, thickness = high - low
    if length < 2.5 * thickness or thickness > 2.4 * median(glyphs[:, 3].tolist()):
        return None
    centre = (low + high) / 2 @ axes
    return quad_of_rect(centre, length + 0.5 * thickness, 1.35 * thickness, angle)
