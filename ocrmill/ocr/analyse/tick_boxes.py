"""Finds tick boxes and radio buttons by their shape, and tells whether each is ticked."""

import math
from collections.abc import Iterable
from functools import partial
from itertools import compress
from statistics import median
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ocrmill.ocr import TICKED, UNTICKED, Box
from ocrmill.ocr.analyse.binary_image import BinaryImage
from ocrmill.ocr.image.geometry import Rect, overlap, scaled
from ocrmill.ocr.image.pixels import Pixels, as_pixels, to_grey

_MIN_SIZE, _MAX_SIZE = 0.42, 2.2  # In line heights. Bullets are smaller, and a form's fields larger.
_MIN_PIXELS = 8  # Any letter that is smaller looks like a box.
_SQUARE, _MAX_WIDTH = 0.82, 1.4  # In box heights. D and 0 are narrower, and a camera may widen all the boxes.
_SIDE_COVER = 0.85  # So much of each side is ink.
_CORNER = 0.08  # In box sizes. There is ink this near each corner, which the bowl of a letter cuts off.
_STRAIGHT = 0.7  # A box with rounded corners still has this much of each side on its very edge, and an O has not.
_CLEARANCE = 0.14  # In box sizes. The letters of a word stand closer to each other.
_TICKED, _SOLID = 0.07, 0.7  # With this share of its middle inked, a box has a tick, or is filled.
_MAX_PARTS, _MAX_TINT = 6, 12  # A cross parts a box's middle into five areas. A legend's keys have patterns, or tints.
_DOT = 0.55  # A selected radio button has so much of its middle inked, and © has not.
_PAPER_SHARE, _MAX_UNEVENNESS = 0.62, 0.08
_MAX_LABEL_GAP = 3  # In box sizes.
_STROKE = 0.6  # A box's side is at least this share of its component, unless another box shows its size.
_SPECK = 1 / 12  # A box may have so many stray pixels beside it, for each one of its height. A serif has more.
_MAX_OVERSHOOT = 4  # In box sizes, this bounds a box with its tick.
_PATTERN = 1.15  # In sizes of a small letter. The sides of a smaller box lie on the strokes of many letters too.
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

    @property
    def is_wide(self) -> bool:
        return _SQUARE * (self.rect[2] - self.rect[0]) > self.size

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
    shapes = _on_paper(pixels, binary, [shape for rect in apart if (shape := _shape(pixels, rect))])
    tints = {shape: _tint(pixels, shape.rect) for shape in shapes}

    def is_box(shape: _Shape) -> bool:
        alike = [s for s in shapes if s.is_round == shape.is_round and math.isclose(s.size, shape.size, rel_tol=0.15)]
        is_large = shape.size > (_LARGE_IF_FILLED if shape.inked > _DOT else _LARGE) * line_height
        if len(alike) == 1 and shape.thickness > _PEN and is_large:
            return False
        if shape.is_wide and sum(other.is_wide for other in alike) < max(2, len(alike) / 2):
            return False
        if not shape.is_round:  # Among empty boxes, a filled one is ticked. Otherwise it is a bullet or a legend's key.
            barest = min((tints[other] for other in alike), key=lambda tint: abs(tint).max())
            is_plain = [other.is_plain(float(abs(barest - tints[other]).max())) for other in alike]
            return sum(is_plain) >= 2 / 3 * len(alike)
        is_a_choice = max(other.inked for other in alike) > _DOT and min(other.inked for other in alike) < _TICKED
        return len(alike) > 1 and (is_a_choice or shape.size > _LARGER_THAN_O * line_height)

    return [TickBox(shape.rect, shape.inked > _TICKED) for shape in shapes if is_box(shape)]


def find_boxes_like(pixels: Pixels, binary: BinaryImage, known: list[TickBox], type_size: float) -> list[TickBox]:
    """Finds more boxes like the known ones: those whose ticks run far out, and worn or leaning ones in their column."""
    side = median(box.rect[3] - box.rect[1] for box in known)
    if side < _PATTERN * type_size:
        return []
    usual = [box.rect for box in known if math.isclose(box.rect[3] - box.rect[1], side, rel_tol=0.15)]
    sizes = binary.components[:, 2:4] / binary.scale / side
    fits = (sizes.min(axis=1) > _SQUARE) & (sizes.max(axis=1) < _MAX_OVERSHOOT)
    shapes = []
    for x, y, across, down, _ in binary.components[fits].tolist() if usual else []:
        rect = scaled(place := (x, y, x + across, y + down), 1 / binary.scale)
        nearest = min(usual, key=partial(math.dist, rect))
        is_in_a_column = abs(rect[0] - nearest[0]) < side and _stands_apart(binary.mask, place)
        is_overshot = max(across, down) / binary.scale > side / _SQUARE
        if (is_in_a_column or is_overshot) and not any(overlap(rect, box.rect) > 0.5 for box in known):
            shape = _shape(pixels, rect, nearest)
            if shape and shape.thickness < _PEN and (is_in_a_column or shape.inked > _TICKED):
                shapes.append(shape)
    return [TickBox(shape.rect, shape.inked > _TICKED) for shape in _on_paper(pixels, binary, shapes)]


def _tint(pixels: Pixels, rect: Rect) -> NDArray[np.float64]:
    """Gives the colour inside a box, against that just outside it, so that a shadow on the page does not count."""
    left, top, right, bottom = map(round, rect)
    inset = (bottom - top) // 5
    inside, around = (
        pixels[max(0, top + by) : bottom - by, max(0, left + by) : right - by] for by in (inset, -3 * inset)
    )
    return np.asarray(np.atleast_1d(np.percentile(inside, 80, axis=(0, 1)) - np.percentile(around, 80, axis=(0, 1))))


def _on_paper(pixels: Pixels, binary: BinaryImage, shapes: list[_Shape]) -> list[_Shape]:
    """Keeps those with light, plain surroundings. Whatever a photographed page lies on may have squares too."""
    if not shapes:
        return []
    around = np.array([np.add(shape.rect, np.multiply(shape.size, [-1, -1, 1, 1])) for shape in shapes]).clip(0)
    is_plain = binary.unevenness(around * binary.scale) < _MAX_UNEVENNESS
    pieces = (to_grey(pixels[top:bottom, left:right]) for left, top, right, bottom in around.astype(int).tolist())
    is_light = [(piece > (int(piece.min()) + int(piece.max())) / 2).mean() > _PAPER_SHARE for piece in pieces]
    return list(compress(shapes, is_plain & is_light))


def _stands_apart(mask: Pixels, rect: Box) -> bool:
    left, top, right, bottom = rect
    gap, inset = max(2, round(_CLEARANCE * min(right - left, bottom - top))), (bottom - top) // 5
    rows = mask[top + inset : bottom - inset]
    beside = rows[:, max(0, left - gap) : left], rows[:, right : right + gap]
    return all(np.count_nonzero(side) <= _SPECK * (bottom - top) for side in beside)


def _shape(pixels: Pixels, rect: Rect, like: Rect | None = None) -> _Shape | None:
    """Looks at a mark in the page's own pixels, and at its own contrast. It may hold a box `like` a known one."""
    left, top, right, bottom = (max(0, round(edge + by)) for edge, by in zip(rect, (-2, -2, 2, 2), strict=True))
    grey = to_grey(pixels[top:bottom, left:right])
    darkest, lightest = cv2.minMaxLoc(grey)[:2]
    marked = grey < darkest + 0.6 * (lightest - darkest)
    x, y, width, height = cv2.boundingRect(as_pixels(marked))
    piece = marked[y : y + height, x : x + width]
    if min(width, height) < _MIN_PIXELS:
        return None
    if found := _frame_in(piece, like) if like else _square_in(piece, int(_STROKE * min(piece.shape))):
        square, (rows, columns) = piece[found], found
        rect = left + x + columns.start, top + y + rows.start, left + x + columns.stop, top + y + rows.stop
        inset = math.ceil(len(square) / 5)
        middle = square[inset:-inset, inset:-inset]
        parts = sum(
            cv2.connectedComponents(as_pixels(area), connectivity=4 + 4 * is_ink)[0] - 1
            for is_ink, area in enumerate((~middle, middle))
        )
        thickness = 2 * float(cv2.distanceTransform(np.pad(as_pixels(middle), 1), cv2.DIST_L2, 3).max()) - 1
        return _Shape(rect, len(square), float(middle.mean()), False, parts, thickness / len(square))
    if like or min(width, height) < 0.92 * max(width, height):
        return None
    down, across = np.linspace(-1, 1, height)[:, None], np.linspace(-1, 1, width)
    radius = np.hypot(across, down)
    if piece[radius > 1.05 + 2 / width].any():
        return None
    sector = (np.arctan2(down, across) / np.pi * 8).astype(int)
    is_ring = len(set(sector[piece & (radius > 0.8)])) >= 15
    is_hollow = piece[abs(radius - 0.66) < 0.04 + 1 / width].mean() < 0.45
    return _Shape(rect, width, float(piece[radius < 0.5].mean()), is_round=True) if is_ring and is_hollow else None


def _square_in(piece: NDArray[np.bool_], stroke: int) -> tuple[slice, slice] | None:
    """Finds the rows and columns of the square that four strokes of this length make, which a tick may overhang."""
    thick = cv2.dilate(piece.astype(np.uint8), np.ones((2, 2), np.uint8))
    place = _between_strokes(thick, stroke), _between_strokes(thick.T, stroke)
    square = piece[place]
    height, width = square.shape
    if min(width, height) < max(stroke, _MIN_PIXELS) or not _SQUARE <= width / height <= _MAX_WIDTH:
        return None
    band = max(2, round(len(square) / 9))
    sides = (
        square[:band].any(axis=0),
        square[-band:].any(axis=0),
        square[:, :band].any(axis=1),
        square[:, -band:].any(axis=1),
    )
    if any(np.count_nonzero(side) / side.size < _SIDE_COVER for side in sides):
        return None
    reach = max(1, round(_CORNER * len(square)))
    has_corners = all(np.rot90(square, turns)[: reach + 1, : reach + 1].sum() > reach for turns in range(4))
    rim = max(1, round(len(square) / 14))
    is_straight = len(square) >= 2 * _MIN_PIXELS and all(
        np.rot90(square, turns)[:rim].any(axis=0).mean() > _STRAIGHT for turns in range(4)
    )
    return place if has_corners or is_straight else None


def _frame_in(piece: NDArray[np.bool_], like: Rect) -> tuple[slice, slice] | None:
    """Finds where the four sides of a known box lie on ink. They may lean a little, or have gaps."""
    width, height = min(round(like[2] - like[0]), piece.shape[1]), min(round(like[3] - like[1]), len(piece))
    thick = cv2.dilate(piece.astype(np.float32), np.ones((3, 3), np.uint8))
    across = sliding_window_view(thick, width, axis=1).mean(axis=2)
    down = sliding_window_view(thick, height, axis=0).mean(axis=2)
    rows, columns = len(down), across.shape[1]
    sides = np.array([across[:rows], across[-rows:], down[:, :columns], down[:, -columns:]])
    y, x = divmod(int(sides.sum(axis=0).argmax()), columns)
    return np.s_[y : y + height, x : x + width] if sides[:, y, x].min() >= _SIDE_COVER else None


def _between_strokes(mask: NDArray[Any], length: int) -> slice:
    """Gives the rows from the first to the last that hold an unbroken stroke of this length."""
    # A page has hundreds of small marks, and a search of their bytes is far quicker than an erosion of each.
    stroke, width = b"\1" * length, mask.shape[1] + 1
    bordered = np.zeros((len(mask), width), np.uint8)
    bordered[:, :-1] = mask
    rows = bordered.tobytes()
    return slice(rows.find(stroke) // width, rows.rfind(stroke) // width + 1) if stroke in rows else slice(0)
