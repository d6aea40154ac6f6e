"""Reading order: a column comes after those above it, and after those to its left."""

from itertools import pairwise

import numpy as np

from ocrmill.ocr.image import Rect, enclosing, overlap
from ocrmill.ocr.regions.region import Region
from ocrmill.ocr.text.lines import Placed, into_rows

_MAX_COLUMNS = 300  # More are scattered words, which are read row by row.
_WITHIN = 0.7  # This is a share of a column's area, or of its width.
_STACKED = 0.3  # Columns that share so much of the narrower one's width lie one above the other.


def in_reading_order(columns: list[list[Region]], size: float) -> list[Region]:
    if not 1 < len(columns) <= _MAX_COLUMNS:
        return _from_the_top([region for column in columns for region in column], size)
    boxes = [enclosing([region.bounds for region in column]) for column in columns]
    columns = [part for column in columns for part in _parts(_from_the_top(column, size), boxes)]
    left, top, right, bottom = np.array([enclosing([region.bounds for region in column]) for column in columns]).T
    shared_width = np.minimum.outer(right, right) - np.maximum.outer(left, left)
    shared_height = np.minimum.outer(bottom, bottom) - np.maximum.outer(top, top)
    is_stacked = shared_width > _STACKED * np.minimum.outer(right - left, right - left)
    is_left = np.less.outer(left + right, left + right) & (shared_height > size / 4)
    # A picture with its caption follows a text beside it that begins higher up.
    is_a_picture = np.array([all(region.label in ("figure", "caption") for region in column) for column in columns])
    is_left &= ~(np.outer(is_a_picture, ~is_a_picture) & np.greater.outer(top, top + 2 * size))
    precedes = np.where(is_stacked, np.less.outer(top, top), is_left)
    goes_on = is_stacked & (shared_height > -size / 2)  # The model may have cut a column in two.
    waiting, is_next, regions = precedes.sum(axis=0).astype(float), np.zeros(len(columns), bool), []
    for _ in columns:
        index = np.lexsort((left, top, ~is_next, waiting))[0]
        waiting, is_next = waiting - precedes[index], goes_on[index]
        waiting[index] = np.inf
        regions += columns[index]
    return regions


def _parts(column: list[Region], others: list[Rect]) -> list[list[Region]]:
    """Cuts a column where another lies within its box, as an inset does, or the second one under a shared title."""
    boxes = [region.bounds for region in column]
    cuts, own = {0, len(column)}, enclosing(boxes)
    for left, top, right, _ in (other for other in others if other != own and overlap(other, own) > _WITHIN):
        shared = [min(right, box[2]) - max(left, box[0]) for box in boxes]
        spanning = [index for index, width in enumerate(shared) if width > _WITHIN * (right - left)]
        cuts.update([index + 1 for index in spanning if boxes[index][1] < top][-1:])
        cuts.update([index for index in spanning if boxes[index][1] >= top][:1])
    return [column[start:end] for start, end in pairwise(sorted(cuts))]


def _from_the_top(regions: list[Region], size: float) -> list[Region]:
    """Sorts regions by their first rows."""
    starts = {}
    for region in regions:
        left, top, right, bottom = region.bounds
        starts[Placed((left, top, right, min(bottom, top + size)), size)] = region
    return [starts[start] for row in into_rows(list(starts)) for start in row]
