"""Finds tick boxes and radio buttons by their shape, and tells whether each is ticked."""

import math
from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr import TICKED, UNTICKED, Box
from ocrmill.ocr.analyse.binary_image import BinaryImage
from ocrmill.ocr.image.geometry import Rect, overlap, scaled
from ocrmill.ocr.image.pixels import Pixels, as_pixels, to_grey

_MIN_SIZE, _MAX_SIZE = 0.42, 2.2  # In line heights. Bullets are smaller, and a form's fields larger.
_MIN_PIXELS = 8  # Any letter that is smaller looks like a box.
_SQUARE, _MAX_WIDTH = 0.82, 1.4  # In box heights. D and 0 are narrower, and a camera may widen a box.
_MAX_SLANT = 0.35
_FULL = 0.9  # A box fills this share of its rectangle, and an O does not.
_SIDE_COVER = 0.85  # So much of each side is ink.
_CORNER = 0.08  # In box sizes. There is ink this near each corner, which the bowl of a letter cuts off.
_STRAIGHT = 0.7  # A box with rounded corners still has this much of each side on its very edge, and an O has not.
_CLEARANCE = 0.14  # In box sizes. The letters of a word stand closer to each other.
_TICKED, _SOLID = 0.07, 0.7  # With this share of its middle inked, a box has a tick, or is filled.
_MAX_PARTS, _MAX_TINT = 6, 12  # A cross parts a box's middle into five areas. A legend's keys have patterns, or tints.
_DOT = 0.55  # A selected radio button has so much of its middle inked, and © has not.
_PAPER_SHARE = 0.62
_MAX_LABEL_GAP = 3  # In box sizes.
_MIN_SHARE = 0.45  # A box's side is at least this share of its component, unless another box shows its size.
_SPECK = 2  # In pixels.
_MAX_OVERSHOOT = 4  # In box sizes, this bounds a box with its tick.
_PEN = 0.26  # In box sizes. A tick is thinner.
_LARGE, _LARGE_IF_FILLED = 0.75, 1.0  # In line heights. A lone box that is larger, with no tick in it, is a logo.
_LARGER_THAN_O = 0.62  # In line heights. A smaller ring may be a letter, unless one like it is selected.


class TickBox(NamedTuple):
    rect: Rect  # This leaves out a tick that runs over the edge, which may pass over a label.
    is_ticked: bool

    @property
    def text(self) -> str:
        return TICKED if self.is_ticked else UNTICKED

    def has_label(self, texts: Iterable[Rect]) -> bool:
        """Tells whether text lies on its row or above it. A square alone is part of a drawing."""
        left, top, right, bottom = self.rect
        reach = _MAX_LABEL_GAP * (bottom - top)
        row, column = (left - 20 * reach, top, right + reach, bottom), (left, top - reach, right, top)
        return any(overlap(text, row) > 0.1 or overlap(text, column) > 0.1 for text in texts)


class _Shape(NamedTuple):
    rect: Rect
    size: float
    inked: float
    is_round: bool
    parts: int = 1
    thickness: float = 0  # This is that of the ink inside, in box sizes.

    def is_plain(self, tint: float) -> bool:
        """Tells whether it is empty, has a tick, or is filled around a white tick, as browsers draw it."""
        has_white_tick = 1 < self.parts < _MAX_PARTS and 0.5 < self.inked < 0.95
        return has_white_tick or (self.inked < _SOLID and self.parts <= _MAX_PARTS and tint < _MAX_TINT)


def find_tick_boxes(pixels: Pixels, binary: BinaryImage, line_height: float) -> list[TickBox]:
    """Searches a page that is about level. Some Chinese characters pass too, so the caller must check what it read."""
    unit = line_height * binary.scale
    short, long = binary.sides
    fits = (
        (short >= max(_MIN_SIZE * unit, _MIN_PIXELS * binary.scale)) & (short < _MAX_SIZE * unit) & (long < 2 * short)
    )
    rects = [(x, y, x + across, y + down) for x, y, across, down, _ in binary.components[fits].tolist()]
    apart = [scaled(rect, 1 / binary.scale) for rect in rects if _stands_apart(binary.mask, rect)]
    shapes = [shape for rect in apart if (shape := _shape(pixels, rect)) and _is_on_paper(pixels, rect)]
    tints = {shape: _tint(pixels, shape.rect) for shape in shapes}

    def is_box(shape: _Shape) -> bool:
        alike = [s for s in shapes if s.is_round == shape.is_round and math.isclose(s.size, shape.size, rel_tol=0.15)]
        is_large = shape.size > (_LARGE_IF_FILLED if shape.inked > _DOT else _LARGE) * line_height
        if len(alike) == 1 and shape.thickness > _PEN and is_large:
            return False
        if not shape.is_round:  # Among empty boxes, a filled one is ticked. Otherwise it is a bullet or a legend's key.
            barest = min((tints[other] for other in alike), key=lambda tint: abs(tint).max())
            is_plain = [other.is_plain(float(abs(barest - tints[other]).max())) for other in alike]
            return sum(is_plain) >= 2 / 3 * len(alike)
        is_a_choice = max(other.inked for other in alike) > _DOT and min(other.inked for other in alike) < _TICKED
        return len(alike) > 1 and (is_a_choice or shape.size > _LARGER_THAN_O * line_height)

    return [TickBox(shape.rect, shape.inked > _TICKED) for shape in shapes if is_box(shape)]


def find_overshot_boxes(pixels: Pixels, binary: BinaryImage, known: list[TickBox]) -> list[TickBox]:
    """Finds more boxes like the known ones, within larger components. Their ticks run far out, or up to a label."""
    side = median(box.rect[3] - box.rect[1] for box in known)
    sizes = binary.components[:, 2:4] / binary.scale / side
    fits = (sizes.min(axis=1) > _SQUARE) & (sizes.max(axis=1) > 1 / _SQUARE) & (sizes.max(axis=1) < _MAX_OVERSHOOT)
    boxes = []
    for x, y, across, down, _ in binary.components[fits].tolist():
        rect = scaled((x, y, x + across, y + down), 1 / binary.scale)
        is_new = not any(overlap(rect, box.rect) > 0.9 for box in known)
        shape = _shape(pixels, rect, side) if is_new and _is_on_paper(pixels, rect) else None
        if shape and math.isclose(shape.size, side, rel_tol=0.15) and shape.inked > _TICKED and shape.thickness < _PEN:
            boxes.append(TickBox(shape.rect, is_ticked=True))
    return boxes


def _tint(pixels: Pixels, rect: Rect) -> NDArray[np.float64]:
    """Gives the colour inside a box, against that just outside it, so that a shadow on the page does not count."""
    left, top, right, bottom = map(round, rect)
    inset = (bottom - top) // 5
    inside, around = (
        pixels[max(0, top + by) : bottom - by, max(0, left + by) : right - by] for by in (inset, -3 * inset)
    )
    return np.asarray(np.atleast_1d(np.percentile(inside, 80, axis=(0, 1)) - np.percentile(around, 80, axis=(0, 1))))


def _is_on_paper(pixels: Pixels, rect: Rect) -> bool:
    """Tells whether a box has light surroundings. Whatever a photographed page lies on may have squares too."""
    left, top, right, bottom = np.add(rect, np.multiply(rect[3] - rect[1], [-1, -1, 1, 1])).clip(0).astype(int).tolist()
    around = to_grey(pixels[top:bottom, left:right])
    return bool((around > (int(around.min()) + int(around.max())) / 2).mean() > _PAPER_SHARE)


def _stands_apart(mask: Pixels, rect: Box) -> bool:
    left, top, right, bottom = rect
    gap, inset = max(2, round(_CLEARANCE * min(right - left, bottom - top))), (bottom - top) // 5
    rows = mask[top + inset : bottom - inset]
    return all(
        np.count_nonzero(side) <= _SPECK for side in (rows[:, max(0, left - gap) : left], rows[:, right : right + gap])
    )


def _shape(pixels: Pixels, rect: Rect, side: float | None = None) -> _Shape | None:
    """Looks at a mark in the page's own pixels, and at its own contrast. `side` is that of the box that it may hold."""
    left, top, right, bottom = (max(0, round(edge + by)) for edge, by in zip(rect, (-2, -2, 2, 2), strict=True))
    grey = to_grey(pixels[top:bottom, left:right])
    darkest, lightest = cv2.minMaxLoc(grey)[:2]
    marked = grey < darkest + 0.6 * (lightest - darkest)
    x, y, width, height = cv2.boundingRect(as_pixels(marked))
    piece = marked[y : y + height, x : x + width]
    if min(width, height) < _MIN_PIXELS:
        return None
    if found := _square_in(piece, int(_SQUARE * side if side else _MIN_SHARE * min(piece.shape))):
        square, (x0, y0, x1, y1) = found
        rect = left + x + x0, top + y + y0, left + x + x1, top + y + y1
        inset = math.ceil(len(square) / 5)
        middle = square[inset:-inset, inset:-inset]
        parts = sum(
            cv2.connectedComponents(as_pixels(area), connectivity=4 + 4 * is_ink)[0] - 1
            for is_ink, area in enumerate((~middle, middle))
        )
        thickness = 2 * float(cv2.distanceTransform(np.pad(as_pixels(middle), 1), cv2.DIST_L2, 3).max()) - 1
        return _Shape(rect, len(square), float(middle.mean()), False, parts, thickness / len(square))
    if side or min(width, height) < 0.92 * max(width, height):
        return None
    down, across = np.linspace(-1, 1, height)[:, None], np.linspace(-1, 1, width)
    radius = np.hypot(across, down)
    if piece[radius > 1.05 + 2 / width].any():
        return None
    sector = (np.arctan2(down, across) / np.pi * 8).astype(int)
    is_ring = len(set(sector[piece & (radius > 0.8)])) >= 15
    is_hollow = piece[abs(radius - 0.66) < 0.04 + 1 / width].mean() < 0.45
    return _Shape(rect, width, float(piece[radius < 0.5].mean()), is_round=True) if is_ring and is_hollow else None


def _square_in(piece: NDArray[np.bool_], least_side: int) -> tuple[NDArray[np.bool_], Box] | None:
    """Finds a box that a tick may overhang, and that may lean. Gives its ink, set upright, and its place."""
    margin = max(piece.shape) // 4
    ink = as_pixels(cv2.copyMakeBorder(as_pixels(piece), margin, margin, margin, margin, cv2.BORDER_CONSTANT))
    body = _enclosed(ink, least_side)
    x, y, width, height = cv2.boundingRect(body)
    if min(width, height) < max(least_side, _MIN_PIXELS):
        return None
    own = body[y : y + height, x : x + width]
    across, down = _slant(own), _slant(own.T)
    lean = np.array([[1, across, -across * (y + height / 2)], [down, 1, -down * (x + width / 2)]])
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    upright, outline = (cv2.warpAffine(mask, lean, body.shape[::-1], flags=flags) for mask in (ink, body))
    rows, columns = (np.flatnonzero(sums > sums.max() / 2) for sums in (outline.sum(axis=1), outline.sum(axis=0)))
    frame = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    square = np.asarray(upright[frame] > 0)
    place = x - margin, y - margin, x - margin + width, y - margin + height
    return (square, place) if outline[frame].mean() > _FULL and _is_a_square(square) else None


def _enclosed(ink: Pixels, least_side: int) -> Pixels:
    """Marks what has ink on all four sides, less the strokes that stick out. A small gap in a side does no harm."""
    between = np.ones_like(ink)
    for axis in (0, 1):
        between &= np.maximum.accumulate(ink, axis) & np.flip(np.maximum.accumulate(np.flip(ink, axis), axis), axis)
    gap, stroke = (np.ones((side | 1, side | 1), np.uint8) for side in (least_side // 3, least_side * 2 // 3))
    return as_pixels(cv2.morphologyEx(cv2.morphologyEx(between, cv2.MORPH_CLOSE, gap), cv2.MORPH_OPEN, stroke))


def _slant(body: Pixels) -> float:
    """Measures how far a shape's middle moves across for each row down, away from its ends."""
    rows = body[len(body) // 5 : -(len(body) // 5)]
    middles = rows @ np.arange(body.shape[1]) / rows.sum(axis=1).clip(1)
    steps = np.arange(len(rows)) - (len(rows) - 1) / 2
    return float(np.clip(steps @ middles / (steps @ steps), -_MAX_SLANT, _MAX_SLANT))


def _is_a_square(square: NDArray[np.bool_]) -> bool:
    height, width = square.shape
    if min(width, height) < _MIN_PIXELS or not _SQUARE <= width / height <= _MAX_WIDTH:
        return False
    band = max(2, round(len(square) / 9))
    sides = (
        square[:band].any(axis=0),
        square[-band:].any(axis=0),
        square[:, :band].any(axis=1),
        square[:, -band:].any(axis=1),
    )
    if any(np.count_nonzero(side) / side.size < _SIDE_COVER for side in sides):
        return False
    reach = max(1, round(_CORNER * len(square)))
    has_corners = all(np.rot90(square, turns)[: reach + 1, : reach + 1].sum() > reach for turns in range(4))
    rim = max(1, round(len(square) / 14))
    is_straight = len(square) >= 2 * _MIN_PIXELS and all(
        np.rot90(square, turns)[:rim].any(axis=0).mean() > _STRAIGHT for turns in range(4)
    )
    return has_corners or is_straight
