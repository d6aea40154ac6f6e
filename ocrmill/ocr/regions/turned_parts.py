"""Finds the turned parts of a scan, such as a receipt beside a letter, and sets their lines in rows of their own."""

import math

import numpy as np

from ocrmill.ocr import holds
from ocrmill.ocr.image import axes_of, bounds, enclosing, quad_angle
from ocrmill.ocr.regions.region import Region
from ocrmill.ocr.text.lines import Placed, TextLine, into_rows, without

# These are in line heights.
_MAX_GAP_ALONG, _MAX_GAP_ACROSS = 15, 2
_BELOW = 3  # A table's rows begin so near its turned header.

_MAX_SKEW = math.radians(15)
_MAX_LEVEL_SHARE = 0.25  # A few of a part's short lines may have been read as if they were level.


class _Levelled(Placed):
    """Holds a line's place on the page turned back by `angle`."""

    def __init__(self, line: TextLine, angle: float) -> None:
        rect = bounds(np.concatenate([word.outline for word in line.words]) @ axes_of(angle).T)
        super().__init__(rect, max(1.0, rect[3] - rect[1]))
        self.line = line

    def is_near(self, other: Placed) -> bool:
        along = max(self.left - other.right, other.left - self.right)
        across = max(self.top - other.bottom, other.top - self.bottom)
        return along < _MAX_GAP_ALONG * self.size and across < _MAX_GAP_ACROSS * self.size


def without_turned_parts(lines: list[TextLine]) -> tuple[list[TextLine], list[Region]]:
    """Leaves single turned lines, a table's turned header and a drawing's labels to the rules for those."""
    waiting = [line for line in lines if line.sideways and line.face.size is None]
    waiting.sort(key=lambda line: len(line.text))
    level, parts = [line for line in lines if not line.sideways], []
    while waiting:
        rows = into_rows(_group_of(waiting.pop(), waiting))
        own = [placed.line for row in rows for placed in row]
        waiting = without(waiting, own)
        if _is_a_part(rows, level):
            lines = without(lines, own)
            words = ([word for placed in row for word in placed.line.words] for row in rows)
            parts.append(Region("text", [TextLine(row, sideways=True) for row in words]))
    return lines, sorted(parts, key=lambda part: part.bounds[1::-1])


def _group_of(first: TextLine, others: list[TextLine]) -> list[_Levelled]:
    """Gathers the lines that run as this one does, and are near it or near each other."""
    angle = _angle(first)
    parallel = [line for line in others if abs(math.remainder(_angle(line) - angle, math.tau)) < _MAX_SKEW]
    group, rest = [_Levelled(first, angle)], [_Levelled(line, angle) for line in parallel]
    for member in group:  # It grows on the way.
        near = [other for other in rest if member.is_near(other)]
        group += near
        rest = [other for other in rest if other not in near]
    return group


def _angle(line: TextLine) -> float:
    return quad_angle(line.words[0].outline)


def _is_a_part(rows: list[list[_Levelled]], level: list[TextLine]) -> bool:
    """Tells whether these rows have their place on the page to themselves."""
    own = [placed.line for row in rows for placed in row]
    left, top, right, bottom = enclosing([line.rect for line in own])
    may_be_a_header = sum(len(row) > 1 for row in rows) < 2 and abs(math.sin(_angle(own[0]))) > 0.5
    place = left, top, right, bottom + _BELOW * rows[0][0].size * may_be_a_header
    return len(rows) > 1 and sum(holds(place, line.rect) for line in level) <= _MAX_LEVEL_SHARE * len(rows)
