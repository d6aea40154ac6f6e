"""Finds the marks that lie in no line of text, but stand in the row of one: a lone digit, a dash, a dot in a cell."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr import trace
from ocrmill.ocr.analyse.components import label_touching_boxes
from ocrmill.ocr.analyse.page import Analysis
from ocrmill.ocr.image import Pixels, Points, Rect, as_pixels, component_rects, corners, sums_within

# These are in heights of the row's line.
_MIN_SIDE, _MAX_HEIGHT, _MAX_WIDTH = 0.17, 1.0, 1.3
_MAX_SIDE = 2
_HAIRLINE, _BREAK = 0.06, 0.15  # A table's rule may be thinner than any letter, and have gaps this long.
_OFF_MIDDLE, _MAX_OFF_MIDDLE = 0.3, 0.6
_SAG = 0.025  # A row strays by this share of its length, on a page that is not quite flat.
_TOGETHER = 0.6  # Marks that are closer make one word, and so does a mark that is closer to its line.
_CLEARANCE = 0.12
_BESIDE = 2  # Further from its line than this, a mark must also stand in a column.
_COLUMN_REACH = 12
_MAX_PARTS = 3  # More are a dashed line, or a word that a close-up has failed to read.
_MIN_CONTRAST = 0.6  # Of the text's. Show-through and dust are paler.
_MAX_MARKS = 3000  # With more, they are a texture.


class LoneMark(NamedTuple):
    """Its rectangles are in upright coordinates."""

    rect: Rect
    row: int  # This is the index of the nearest line in its row.
    top: float  # The row spans from here to `bottom`.
    bottom: float
    ends_its_line: bool
    is_before_its_line: bool
    is_pale: bool  # It may be dust, or a sign in colour.


def find_lone_marks(analysis: Analysis, rows: Sequence[Points], taken: Sequence[Points]) -> Iterator[LoneMark]:
    """Takes the outlines of the level lines, and of all that is read already."""
    if not rows:
        return
    lines = _upright_rects(analysis, np.array(rows), edges=True)
    heights = lines[:, 3] - lines[:, 1]
    is_free, is_text = _free_components(analysis, taken, float(np.quantile(heights, 0.2)))
    own = component_rects(analysis.binary.components[is_free])
    if not 0 < len(own) <= _MAX_MARKS or not is_text.any():
        return
    is_dark = _contrasts(analysis, own) > _MIN_CONTRAST * np.median(
        _contrasts(analysis, component_rects(analysis.binary.components[is_text][:200]))
    )
    marks = _upright_rects(analysis, own[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2) / analysis.binary.scale)
    detected = _upright_rects(analysis, np.array([*rows, *analysis.lines]))
    for group in _groups(marks, float(np.median(heights))):
        rect = np.concatenate([marks[group, :2].min(axis=0), marks[group, 2:].max(axis=0)])
        gaps = np.maximum(lines[:, 0] - rect[2], rect[0] - lines[:, 2])
        drops = (rect[1] + rect[3] - lines[:, 1] - lines[:, 3]) / 2
        is_level = np.abs(drops) < (_SAG * gaps + _OFF_MIDDLE * heights).clip(
            _OFF_MIDDLE * heights, _MAX_OFF_MIDDLE * heights
        )
        if not is_level.any():
            continue
        row = int(np.where(is_level, gaps, np.inf).argmin())
        gap, (width, height) = gaps[row] / heights[row], (rect[2:] - rect[:2]) / heights[row]
        is_sized = max(width, height) > _MIN_SIDE and height < _MAX_HEIGHT and width < _MAX_WIDTH * len(group)
        is_placed = is_sized and (gap < _BESIDE or _in_a_column(rect, detected, heights[row]))
        is_a_mark = is_placed and len(group) <= _MAX_PARTS
        if is_a_mark and (gap < _TOGETHER or _is_clear(analysis, own[group], heights[row])):
            is_before = bool(gap < _BESIDE and rect[0] < lines[row, 0])
            is_pale = not is_dark[group].any()
            top, bottom = lines[row, 1::2] + drops[row] * (abs(drops[row]) > _OFF_MIDDLE * heights[row])
            ends_its_line = bool(gap < _TOGETHER) and not is_pale
            yield LoneMark(tuple(rect.tolist()), row, top, bottom, ends_its_line, is_before, is_pale)
        else:
            outline = analysis.frame.from_upright(corners(tuple(rect.tolist())))
            trace.drop("A lone mark was too large, far or crowded to be read", [("", outline)])


def _free_components(
    analysis: Analysis, taken: Sequence[Points], line_height: float
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Tells which components are neither read, dust nor rules, and which are read."""
    binary, covered = analysis.binary, np.zeros(analysis.binary.mask.shape, np.uint8)
    for quad in taken:
        cv2.fillConvexPoly(covered, np.round(quad * binary.scale).astype(np.int32), 1)
    left, top, width, height, _ = binary.components.T
    is_taken, size = covered[top + height // 2, left + width // 2] > 0, np.maximum(width, height) / binary.scale
    is_letter = size > _MIN_SIDE * line_height
    is_rule = (size > _MAX_SIDE * line_height) | (width < _HAIRLINE * line_height * binary.scale)
    is_free = ~is_taken & is_letter & ~is_rule
    if is_free.any():
        rules = _broken_rules(as_pixels(binary.mask > covered * 255), line_height * binary.scale)
        is_free &= rules[top + height // 2, left + width // 2] == 0
    return is_free, is_taken & is_letter


def _broken_rules(ink: Pixels, line_height: float) -> Pixels:
    """Marks the rules, across their gaps. A fax breaks them into pieces as large as a dash or a 1."""
    thick, rules = cv2.dilate(ink, np.ones((3, 3), np.uint8)), np.zeros_like(ink)
    gap, length = (np.ones((1, round(share * line_height) | 1), np.uint8) for share in (_BREAK, _MAX_SIDE))
    for across, along in ((gap, length), (gap.T, length.T)):
        rules |= as_pixels(cv2.morphologyEx(cv2.morphologyEx(thick, cv2.MORPH_CLOSE, across), cv2.MORPH_OPEN, along))
    return rules


def _contrasts(analysis: Analysis, rects: NDArray[np.int32]) -> NDArray[np.float64]:
    contrast = analysis.binary.contrast
    return np.array([contrast[top:bottom, left:right].max() for left, top, right, bottom in rects.tolist()], float)


def _upright_rects(analysis: Analysis, quads: NDArray[np.floating], edges: bool = False) -> NDArray[np.float32]:
    """Encloses each quadrilateral, or with `edges` gives the mean place of its top and its bottom."""
    upright = analysis.frame.to_upright(quads.astype(np.float32))
    rects = np.hstack([upright.min(axis=1), upright.max(axis=1)])
    if edges:
        rects[:, 1], rects[:, 3] = upright[:, :2, 1].mean(axis=1), upright[:, 2:, 1].mean(axis=1)
    return rects


def _groups(marks: NDArray[np.float32], line_height: float) -> Iterator[NDArray[np.intp]]:
    cell = line_height / 8
    boxes = ((marks - marks.min()) / cell + np.array([0, 0, _TOGETHER * 8, 1])).astype(int)
    labels = label_touching_boxes(boxes)
    return (np.flatnonzero(labels == label) for label in np.unique(labels))


def _in_a_column(rect: NDArray[np.float32], lines: NDArray[np.float32], line_height: float) -> bool:
    is_over = (lines[:, 0] < rect[2]) & (rect[0] < lines[:, 2])  # Its own box counts, if the detector saw it.
    return bool((is_over & (np.abs(lines[:, 1] - rect[1]) < _COLUMN_REACH * line_height)).any())


def _is_clear(analysis: Analysis, parts: NDArray[np.int32], line_height: float) -> bool:
    """Tells whether a mark has bare paper around it. A piece of a drawing, a photograph or a signature has not."""
    reach = max(1, round(_CLEARANCE * line_height * analysis.binary.scale))
    left, top = (parts[:, :2].min(axis=0) - reach).clip(0)
    right, bottom = parts[:, 2:].max(axis=0) + reach
    ink = analysis.binary.mask[top:bottom, left:right] // 255
    return bool(ink.sum() <= 1.1 * sums_within(ink, parts - [left, top, left, top]).sum())
