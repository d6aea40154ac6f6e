"""Finds comb fields, which have a box for each character. The boxes pass for a table, and their borders for 1s."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from typing import NamedTuple

import cv2
import numpy as np

from ocrmill.ocr.analyse.binary_image import BinaryImage
from ocrmill.ocr.image import (
    Pixels,
    Points,
    Rect,
    as_pixels,
    bounds,
    enclosing,
    overlap,
    paper_colour,
    part_of,
    quad_of_rect,
    quad_size,
)

_MIN_CELLS, _MIN_FILLED = 4, 2
_MIN_SIDE, _MAX_SIDE = 1.4, 8  # In sizes of a small letter.
_MAX_FILL = 0.35  # A frame fills less of its bounds than a letter does.
_INK = 0.84  # Of the paper's brightness. A frame is thinner, and so paler, than the characters in it.
_ALIKE = 0.25
_BORDER = 0.05  # So much of a cell is left out at each side, for its borders are ragged.
_GLYPH_MARGIN, _MAX_SLOPE = 0.2, 0.15


class Comb(NamedTuple):
    cells: list[Points]  # Each outlines the paper within a box, which may lean.
    words: list[Points]  # An empty cell parts two.

    @property
    def frame(self) -> Rect:
        return bounds(np.concatenate(self.cells))


def find_combs(binary: BinaryImage, type_size: float) -> list[Comb]:
    size, (_, _, widths, heights, areas) = type_size * binary.scale, binary.components.T
    is_frame = (np.minimum(widths, heights) > _MIN_SIDE * size) & (areas < _MAX_FILL * widths * heights)
    if not (is_frame & (heights < 2 * _MAX_SIDE * size)).any():
        return []
    # The page's own mask takes the paper among many boxes for ink, and loses a pale border beside a dark character.
    paper = cv2.morphologyEx(binary.grey, cv2.MORPH_CLOSE, np.ones((round(size) | 1,) * 2, np.uint8))
    ink = as_pixels(binary.grey < cv2.convertScaleAbs(paper, alpha=_INK))
    rows: list[list[Points]] = []
    for cell in sorted(_cells(ink, size), key=bounds):
        if row := next((row for row in rows if _follows(bounds(row[-1]), bounds(cell))), None):
            row.append(cell)
        else:
            rows.append([cell])
    return [comb for row in rows if len(row) >= _MIN_CELLS and (comb := _comb_of(ink, row, binary.scale))]


def erase_comb_borders(pixels: Pixels, combs: list[Comb]) -> Pixels:
    clean = pixels.copy()
    for cell in (cell for comb in combs for cell in comb.cells):
        left, top, right, bottom = map(round, bounds(cell))
        width = round(2 + 5 * _BORDER * (bottom - top))
        grown = cell + (cell - cell.mean(axis=0)) * (width - 2 * _inset(cell)) / (bottom - top)
        cv2.polylines(
            clean, [grown.round().astype(np.int32)], True, paper_colour(pixels[top:bottom, left:right]), width
        )
    return clean


def outside_of(quad: Points, combs: list[Comb]) -> Points | None:
    """Keeps the part of a line that lies before any comb, which is the field's label."""
    rect = left, _, right, _ = bounds(quad)
    starts = [comb.frame[0] for comb in combs if overlap(rect, comb.frame) > 0.4]
    if not starts:
        return quad
    return part_of(quad, 0, (min(starts) - left) / (right - left)) if min(starts) - left > quad_size(quad)[1] else None


def _cells(ink: Pixels, size: float) -> Iterator[Points]:
    """Yields the nearly square holes of each frame that is one cell high. A table's grid is higher."""
    mended = cv2.morphologyEx(ink, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    outlines, links = cv2.findContours(mended, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    thickness = cache(lambda frame: min(cv2.minAreaRect(outlines[frame])[1]))
    for outline, frame in zip(outlines, links[0, :, 3].tolist() if outlines else [], strict=True):
        _, _, across, down = cv2.boundingRect(outline)
        if frame >= 0 and 0.5 < across / down < 1.35 and _MIN_SIDE * size < down < _MAX_SIDE * size:
            hull = cv2.convexHull(outline)
            if cv2.contourArea(hull) > 0.75 * math.prod(cv2.minAreaRect(hull)[1]) and down > 0.55 * thickness(frame):
                yield np.asarray(hull[:, 0], np.float32)


def _follows(before: Rect, cell: Rect) -> bool:
    width, height = before[2] - before[0], before[3] - before[1]
    is_alike = abs(cell[2] - cell[0] - width) < _ALIKE * width and abs(cell[3] - cell[1] - height) < _ALIKE * height
    return is_alike and abs(cell[1] - before[1]) < _ALIKE * height and abs(cell[0] - before[2]) < width / 2


def _comb_of(ink: Pixels, row: list[Points], scale: float) -> Comb | None:
    """Gives None unless some cells are filled, each with one character. A row of a table has longer values."""
    glyphs = [_ink_in(ink, cell) for cell in row]
    filled = [glyph for glyph in glyphs if glyph]
    if len(filled) < _MIN_FILLED or np.median([(r - left) / (b - top) for left, top, r, b in filled]) > 1.05:
        return None
    words = [_around(list(filter(None, run))) / scale for is_filled, run in groupby(glyphs, bool) if is_filled]
    return Comb([cell / scale for cell in row], words)


def _ink_in(ink: Pixels, cell: Points) -> Rect | None:
    left, top, right, bottom = map(round, bounds(cell))
    inside, outline = np.zeros((bottom - top, right - left), np.uint8), np.subtract(cell, (left, top)).astype(np.int32)
    cv2.fillConvexPoly(inside, outline, 1)
    cv2.polylines(inside, [outline], True, 0, 2 * _inset(cell))
    piece = inside & ink[top:bottom, left:right]
    x, y, width, height = cv2.boundingRect(piece)
    return (left + x, top + y, left + x + width, top + y + height) if piece.mean() > 0.01 else None


def _inset(cell: Points) -> int:
    return round(0.5 + _BORDER * float(np.ptp(cell[:, 1])))


def _around(glyphs: list[Rect]) -> Points:
    """Outlines glyphs along their own slope."""
    rects = np.array(glyphs, float)
    (x, y), height = ((rects[:, :2] + rects[:, 2:]) / 2).T, (rects[:, 3] - rects[:, 1]).max()
    slope = np.polyfit(x, y, 1)[0].clip(-_MAX_SLOPE, _MAX_SLOPE) if len(glyphs) > 3 else 0.0
    left, top, right, bottom = enclosing(glyphs)
    thickness = max(height, bottom - top - abs(slope) * (right - left)) + 2 * _GLYPH_MARGIN * height
    return quad_of_rect(((left + right) / 2, (top + bottom) / 2), right - left + height / 2, thickness, slope)
