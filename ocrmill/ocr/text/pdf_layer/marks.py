"""Finds the ink that stands in a text layer's lines and cells but is no glyph: a sign drawn as a shape or a picture.

OCR finds what is long enough to be a line of its own. This is for the rest, down to one minus.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr.analyse.binary_image import BinaryImage
from ocrmill.ocr.image import Frame, Pixels, Rect, as_pixels, connected_components, corners, sums_within
from ocrmill.ocr.text.pdf_layer.glyphs import extent_of
from ocrmill.ocr.text.pdf_layer.word import PdfWord

_MAX_MARKS = 1000  # More are a texture.
_MIN_CONTRAST, _MIN_EDGE = 60, 30  # In grey levels. Paler ink is decoration.
_BLUR = 2  # In pixels.

# These are in type sizes.
_MIN_LENGTH, _MAX_WIDTH, _MAX_HEIGHT = 0.3, 3, 1.3
_LETTER_GAP, _MIN_THICK = 0.35, 0.4
_BARE, _ALONE = (0.15, 0.05), (1, 0.25)  # Across and down: within the first is only paper, within the second no letter.
_MIDDLE = 0.1, 0.6  # A sign's middle is this high above the baseline. An underline is lower, and an overline higher.
_NUMERATOR = 0.65  # A baseline that is so close above a stroke makes it a fraction's bar.
_SPACE, _WORD_GAP, _LABEL_GAP, _ROW_GAP = 0.2, 0.9, 2, 5


class Neighbour(NamedTuple):
    word: PdfWord
    touches: bool


class Mark(NamedTuple):
    """Places ink on the upright page. One without a neighbour is alone in a table's cell."""

    rect: Rect
    host: PdfWord  # This is the nearest word of its row, whose size and baseline follow.
    size: float
    baseline: float
    before: Neighbour | None
    after: Neighbour | None
    is_loose: bool = False  # It stands where a bullet, a legend's key or a chart's marker would.

    @property
    def is_a_cell(self) -> bool:
        return not (self.before or self.after)

    @property
    def is_writing(self) -> bool:
        """Tells whether its place shows that it is. At a line's start or end may stand a bullet or an icon."""
        return bool(self.before) == bool(self.after) or any(side and side.touches for side in (self.before, self.after))


class _Words:
    """Holds the measures of words on the upright page."""

    def __init__(self, words: list[PdfWord], frame: Frame, scale: float) -> None:
        quads = frame.to_upright(np.array([corners(word.rect) for word in words]))
        depths = [word.style.baseline - extent_of(word.box, word.style.angle + math.pi / 2)[0] for word in words]
        self.words, self.rects = words, np.hstack([quads.min(axis=1), quads.max(axis=1)])
        self.sizes = np.array([max(word.style.size, 0.01) for word in words]) * scale
        self.baselines = self.rects[:, 3] - np.array(depths) * scale

    def place(self, rect: Rect, borders: NDArray[np.float64]) -> Mark | None:
        """Gives None for ink that lies on a word, or in no row.

        Upright rules cross its row at `borders`. A word beyond one is in another cell, however near it is.
        """
        left, top, right, bottom = rect
        starts, _, ends, _ = self.rects.T
        heights = (self.baselines - (top + bottom) / 2) / self.sizes
        is_level = (_MIDDLE[0] < heights) & (heights < _MIDDLE[1]) & (bottom - top < _MAX_HEIGHT * self.sizes)
        if not is_level.any() or (_share_a_column(self.rects, rect) & (heights > -_NUMERATOR) & (heights < 0.8)).any():
            return None
        to_the_left = np.where(is_level & (starts < left), (left - ends) / self.sizes, np.inf)
        to_the_right = np.where(is_level & (starts >= left), (starts - right) / self.sizes, np.inf)
        is_beyond = borders.searchsorted((starts + ends) / 2) != borders.searchsorted((left + right) / 2)
        gaps_before, gaps_after = np.where(is_beyond, np.inf, [to_the_left, to_the_right])
        before, after = self._neighbour(gaps_before), self._neighbour(gaps_after)
        is_loose = not (before or after) and (to_the_left.min() == np.inf or gaps_after.min() < _LABEL_GAP)
        after = self._neighbour(gaps_after, _LABEL_GAP) if is_loose else after
        host = int(np.minimum(to_the_left, to_the_right).argmin())
        return Mark(rect, self.words[host], self.sizes[host], self.baselines[host], before, after, bool(is_loose))

    def _neighbour(self, gaps: NDArray[np.float64], reach: float = _WORD_GAP) -> Neighbour | None:
        return Neighbour(self.words[gaps.argmin()], gaps.min() < _SPACE) if gaps.min() < reach else None


def find_marks(words: list[PdfWord], background: Pixels, frame: Frame, scale: float) -> list[Mark]:
    """Looks in a small drawing of the page without its text. `scale` is the frame's pixels per point."""
    level = [word for word in words if word.turns == frame.rotation // 90]
    size = float(np.median([word.style.size for word in level])) * scale
    binary = BinaryImage.of(frame.upright_pixels(background))
    factor = binary.scale * background.shape[1] / frame.size[0]
    level_rules, upright_rules = (_rules(binary, size * factor, is_level) for is_level in (True, False))
    rects = _lone_ink(binary, level_rules | upright_rules, size * factor) / factor
    if not 0 < len(rects) <= _MAX_MARKS:
        return []
    placed = _Words(level, frame, scale)
    marks, above = [], placed.rects
    for left, top, right, bottom in rects[rects[:, 1].argsort()].tolist():
        x, y = int((left + right) / 2 * factor), int((top + bottom) / 2 * factor)
        borders, reach = np.flatnonzero(upright_rules[y]) / factor, round(_MAX_HEIGHT * size * factor)
        if not (mark := placed.place((left, top, right, bottom), borders)):
            continue
        is_boxed = level_rules[max(0, y - reach) : y, x].any() and level_rules[y : y + reach, x].any()
        after = borders.searchsorted(left)
        if is_boxed and 0 < after < len(borders):  # Its header may be aligned otherwise.
            left, right = borders[after - 1 : after + 1]
        # A cell's column leads up to a header, row by row. A chart's markers have none.
        gaps = (top - above[_share_a_column(above, (left, top, right, bottom)), 3]) / mark.size
        is_loose = mark.is_loose or (mark.is_a_cell and not ((gaps > 0) & (gaps < _ROW_GAP)).any())
        marks.append(mark._replace(is_loose=is_loose))
        if not is_loose:
            above = np.vstack([above, mark.rect])
    return marks


def _rules(binary: BinaryImage, size: float, is_level: bool) -> Pixels:
    """Marks the straight ink that is longer than any sign. The page's own mask loses a pale rule beside dark ink."""
    mask = cv2.threshold(binary.contrast, _MIN_EDGE, 255, cv2.THRESH_BINARY)[1]
    length = min(round(_MAX_WIDTH * size), max(mask.shape)) | 1
    return as_pixels(cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((1, length) if is_level else (length, 1))))


def _lone_ink(binary: BinaryImage, rules: Pixels, size: float) -> NDArray[np.int32]:
    """Gives the rectangles of the small groups of components that have paper all around, and no others near.

    A cell's rules may come close to its sign. Thin ink beside a rule is no sign, but the tick of an axis.
    """
    ink = (binary.mask | as_pixels(binary.contrast > _MIN_CONTRAST)) & ~rules
    _, labels, stats, _ = cv2.connectedComponentsWithStats(ink)
    is_small = (stats[:, 2] < _MAX_WIDTH * size) & (stats[:, 3] < _MAX_HEIGHT * size)
    small = as_pixels(np.take(is_small, np.asarray(labels, np.int32)) & (ink > 0))
    gap = min(round(_LETTER_GAP * size), min(small.shape)) | 1
    groups = connected_components(as_pixels(cv2.morphologyEx(small, cv2.MORPH_CLOSE, np.ones((gap, gap), np.uint8))))
    sides = groups[:, 2:4] / size
    groups = groups[(sides.max(axis=1) > _MIN_LENGTH) & (sides < (_MAX_WIDTH, _MAX_HEIGHT)).all(axis=1)]
    rects = np.hstack([groups[:, :2], groups[:, :2] + groups[:, 2:4]])
    if not len(rects):
        return rects

    def has_none_around(mask: Pixels, reach: tuple[float, float]) -> NDArray[np.bool_]:
        outwards = np.array([-1, -1, 1, 1])
        near = rects + _BLUR * outwards
        return np.asarray(
            sums_within(mask, near + np.ceil(np.tile(reach, 2) * size) * outwards) == sums_within(mask, near)
        )

    edges = as_pixels(cv2.morphologyEx(binary.grey, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) > _MIN_EDGE)
    is_plain = sums_within(as_pixels(binary.contrast > _MIN_CONTRAST), rects) > 0
    is_thick = (rects[:, 2:] - rects[:, :2]).min(axis=1) > _MIN_THICK * size
    is_among_rules = is_thick & has_none_around(edges & ~as_pixels(cv2.dilate(rules, np.ones((5, 5)))), _BARE)
    touches_a_rule = sums_within(rules, rects + np.array([-1, -1, 1, 1])) > 0
    is_bare = is_among_rules | (has_none_around(edges, _BARE) & ~touches_a_rule)
    return np.asarray(rects[is_plain & has_none_around(small, _ALONE) & is_bare])


def _share_a_column(rects: NDArray[np.float32], rect: Rect) -> NDArray[np.bool_]:
    starts, ends, (left, _, right, _) = rects[:, 0], rects[:, 2], rect
    return np.asarray(np.minimum(ends, right) - np.maximum(starts, left) > np.minimum(right - left, ends - starts) / 3)
