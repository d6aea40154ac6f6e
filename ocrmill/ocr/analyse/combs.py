"""Finds comb fields, which have a box for each character. The boxes pass for a table, and their borders for 1s."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import cv2
import numpy as np

from ocrmill.ocr.analyse.binary_image import BinaryImage
from ocrmill.ocr.image import (
    Pixels,
    Points,
    Rect,
    bounds,
    enclosing,
    overlap,
    painted_over,
    part_of,
    quad_of_rect,
    quad_size,
    scaled,
)

_MIN_CELLS, _MIN_FILLED = 4, 2
_MIN_SIDE, _MAX_SIDE = 1.4, 8  # In sizes of a small letter.
_MAX_FILL = 0.35  # A frame fills less of its bounds than a letter does.
_ALIKE = 0.15
_BORDER = 0.07  # So much of a cell is left out at each side, for its borders may lean.
_GLYPH_MARGIN = 0.2


class Comb(NamedTuple):
    frame: Rect
    cells: list[Rect]  # These lie within the borders.
    words: list[Points]  # An empty cell parts two.


def find_combs(binary: BinaryImage, type_size: float) -> list[Comb]:
    rows: list[list[Rect]] = []
    for cell in sorted(_cells(binary, type_size * binary.scale)):
        if row := next((row for row in rows if _follows(row[-1], cell)), None):
            row.append(cell)
        else:
            rows.append([cell])
    return [comb for row in rows if len(row) >= _MIN_CELLS and (comb := _comb_of(binary, row))]


def erase_comb_borders(pixels: Pixels, combs: list[Comb]) -> Pixels:
    clean = painted_over(pixels, [comb.frame for comb in combs])
    for left, top, right, bottom in (map(round, cell) for comb in combs for cell in comb.cells):
        clean[top:bottom, left:right] = pixels[top:bottom, left:right]
    return clean


def outside_of(quad: Points, combs: list[Comb]) -> Points | None:
    """Keeps the part of a line that lies before any comb, which is the field's label."""
    rect = left, _, right, _ = bounds(quad)
    starts = [comb.frame[0] for comb in combs if overlap(rect, comb.frame) > 0.4]
    if not starts:
        return quad
    return part_of(quad, 0, (min(starts) - left) / (right - left)) if min(starts) - left > quad_size(quad)[1] else None


def _cells(binary: BinaryImage, size: float) -> Iterator[Rect]:
    """Yields the nearly square holes of each frame that is one cell high. A table's grid is higher."""
    _, _, widths, heights, areas = binary.components.T
    is_frame = (np.minimum(widths, heights) > _MIN_SIDE * size) & (heights < 2 * _MAX_SIDE * size)
    for left, top, width, height, _ in binary.components[is_frame & (areas < _MAX_FILL * widths * heights)].tolist():
        piece = binary.mask[top : top + height, left : left + width]
        outlines, links = cv2.findContours(piece, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE, offset=(left, top))
        for outline in (outline for outline, link in zip(outlines, links[0], strict=True) if link[3] >= 0):
            x, y, across, down = cv2.boundingRect(outline)
            is_square = 0.5 < across / down < 1.35 and cv2.contourArea(cv2.convexHull(outline)) > 0.85 * across * down
            if is_square and _MIN_SIDE * size < down < _MAX_SIDE * size and down > 0.55 * height:
                yield x, y, x + across, y + down


def _follows(before: Rect, cell: Rect) -> bool:
    width, height = before[2] - before[0], before[3] - before[1]
    is_alike = abs(cell[2] - cell[0] - width) < _ALIKE * width and abs(cell[3] - cell[1] - height) < _ALIKE * height
    return is_alike and abs(cell[1] - before[1]) < _ALIKE * height and -2 <= cell[0] - before[2] < width / 2


def _comb_of(binary: BinaryImage, row: list[Rect]) -> Comb | None:
    """Gives None unless some cells are filled, each with one character. A row of a table has longer values."""
    border = 1 + _BORDER * (row[0][3] - row[0][1])
    cells = [(left + border, top + border, right - border, bottom - border) for left, top, right, bottom in row]
    glyphs = [_ink_in(binary, cell) for cell in cells]
    filled = [glyph for glyph in glyphs if glyph]
    if len(filled) < _MIN_FILLED or np.median([(r - left) / (b - top) for left, top, r, b in filled]) > 1.05:
        return None
    words = [_around(list(filter(None, run))) / binary.scale for is_filled, run in groupby(glyphs, bool) if is_filled]
    frame = np.add(enclosing(row), np.multiply(1.5 * border, [-1, -1, 1, 1])) / binary.scale
    return Comb(tuple(frame.tolist()), [scaled(cell, 1 / binary.scale) for cell in cells], words)


def _ink_in(binary: BinaryImage, cell: Rect) -> Rect | None:
    left, top, right, bottom = map(round, cell)
    piece = binary.mask[top:bottom, left:right]
    x, y, width, height = cv2.boundingRect(piece)
    return (left + x, top + y, left + x + width, top + y + height) if piece.mean() > 0.01 * 255 else None


def _around(glyphs: list[Rect]) -> Points:
    """Outlines glyphs along their own slope."""
    rects = np.array(glyphs, float)
    (x, y), height = ((rects[:, :2] + rects[:, 2:]) / 2).T, (rects[:, 3] - rects[:, 1]).max()
    slope = np.polyfit(x, y, 1)[0].clip(-0.05, 0.05) if len(glyphs) > 3 else 0.0
    left, top, right, bottom = enclosing(glyphs)
    thickness = max(height, bottom - top - abs(slope) * (right - left)) + 2 * _GLYPH_MARGIN * height
    return quad_of_rect(((left + right) / 2, (top + bottom) / 2), right - left + height / 2, thickness, slope)
