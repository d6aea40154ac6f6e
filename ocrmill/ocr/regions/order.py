"""Reading order: a column comes after those above it, and after those to its left."""

import numpy as np

from ocrmill.ocr.image import Rect, enclosing, overlap
from ocrmill.ocr.regions.region import Region
from ocrmill.ocr.text.lines import Placed, into_rows

_MAX_COLUMNS = 300  # More are scattered words, which are read row by row.
_INSET = 0.7  # An inset has more than this share of its area within a column, and less of the column's height.
_STACKED = 0.3  # Columns that share so much of the narrower one's width lie one above the other.


class _Start(Placed):
    """Holds the place of a region's first row."""

    def __init__(self, region: Region, size: float) -> None:
        left, top, right, bottom = region.bounds
        super().__init__((left, top, right, min(bottom, top + size)), size)
        self.region = region


def in_reading_order(columns: list[list[Region]], size: float) -> list[Region]:
    if not 1 < len(columns) <= _MAX_COLUMNS:
        return _from_the_top([region for column in columns for region in column], size)
    columns = _with_insets([_from_the_top(column, size) for column in columns], size)
    left, top, right, bottom = np.array([enclosing([region.bounds for region in column]) for column in columns]).T
    shared_width = np.minimum.outer(right, right) - np.maximum.outer(left, left)
    shared_height = np.minimum.outer(bottom, bottom) - np.maximum.outer(top, top)
    is_stacked = shared_width > _STACKED * np.minimum.outer(right - left, right - left)
    is_left = np.less.outer(left + right, left + right) & (shared_height > size / 4)
    precedes = np.where(is_stacked, np.less.outer(top, top), is_left)
    waiting, regions = precedes.sum(axis=0).astype(float), []
    for _ in columns:
        index = np.lexsort((left, top, waiting))[0]
        waiting -= precedes[index]
        waiting[index] = np.inf
        regions += columns[index]
    return regions


def _with_insets(columns: list[list[Region]], size: float) -> list[list[Region]]:
    """Gives a column the figures and notes that its text flows around."""
    hosts: dict[Rect, list[Region]] = {}
    boxes = [enclosing([region.bounds for region in column]) for column in columns]
    for box, column in sorted(zip(boxes, columns, strict=True), key=lambda pair: pair[0][1] - pair[0][3]):
        taller = (host for host in hosts if box[3] - box[1] < _INSET * (host[3] - host[1]))
        regions = hosts.setdefault(next((host for host in taller if overlap(box, host) > _INSET), box), [])
        index = sum(region.bounds[1] < box[1] - size * (box[0] < region.bounds[0]) for region in regions)
        regions[index:index] = column
    return list(hosts.values())


def _from_the_top(regions: list[Region], size: float) -> list[Region]:
    return [start.region for row in into_rows([_Start(region, size) for region in regions]) for start in row]
