"""Finds photographs, charts and drawings, with the labels within them."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from ocrmill.ocr import CAPTION, is_number
from ocrmill.ocr.image import Rect, enclosing, overlap
from ocrmill.ocr.regions.graphics import Graphics
from ocrmill.ocr.text.lines import TextLine, lies_in, without

_MIN_SIDE = 0.07  # As a share of the page's shorter side. Logos and bullets are smaller.
_MAX_AREA = 0.75  # A larger patch is the page's background.
# These are shares of its area.
_MAX_TEXT, _MIN_PATCHES, _MIN_CURVES = 0.2, 0.06, 0.012
_MAX_SENTENCES = 3  # With more lines of prose, it is a box around text.
_MAX_TICKS, _MAX_LOGO_LINES = 30, 8


class Figure(NamedTuple):
    rect: Rect
    lines: list[TextLine]


def find_figures(graphics: Graphics, lines: list[TextLine], tables: list[Rect]) -> Iterator[Figure]:
    page = [side / graphics.scale for side in graphics.grey.shape]
    size, taken = graphics.size / graphics.scale, list(tables)
    line_count = len(lines)
    for rect in graphics.drawings():
        sides = rect[2] - rect[0], rect[3] - rect[1]
        if min(sides) < max(_MIN_SIDE * min(page), 2.5 * size) or math.prod(sides) > _MAX_AREA * math.prod(page):
            continue
        inside = [line for line in lines if lies_in(line.rect, rect)]
        if any(overlap(rect, other) > 0.5 for other in taken) or not _is_a_picture(graphics, rect, inside, lines):
            continue
        figure = Figure(rect, [line for line in inside if not CAPTION.match(line.text)])
        lines = without(lines, figure.lines)
        taken.append(figure.rect)
        yield figure
    yield from _logos(lines, line_count, size)


def _logos(lines: list[TextLine], line_count: int, size: float) -> Iterator[Figure]:
    """Finds the logos on a page with a text layer: groups of a few short lines that were read from a picture."""
    read = [line for line in lines if line.face.size is None]
    while read and len(read) < line_count / 4:
        group = [read.pop()]
        for line in group:
            around = line.left - size, line.top - size, line.right + size, line.bottom + size
            group += [other for other in read if overlap(other.rect, around)]
            read = [other for other in read if other not in group]
        if 1 < len(group) <= _MAX_LOGO_LINES and not any(line.is_sentence for line in group):
            yield Figure(enclosing([line.rect for line in group]), group)


def is_drawn_over(graphics: Graphics, rect: Rect) -> bool:
    """Tells a chart's grid from a table's."""
    return graphics.share(graphics.curves, rect) > _MIN_CURVES and graphics.share(graphics.text, rect) < _MAX_TEXT / 2


def _is_a_picture(graphics: Graphics, rect: Rect, inside: list[TextLine], lines: list[TextLine]) -> bool:
    curves, rules, text = (
        graphics.share(graphics.curves, rect),
        graphics.rules.within(rect, 0),
        graphics.share(graphics.text, rect),
    )
    if text > _MAX_TEXT or sum(line.is_sentence for line in inside) > _MAX_SENTENCES:
        return False
    if curves > _MIN_CURVES:
        return True
    # A plain fill is a banner, a table's shading or a shadow. Bars have upright edges.
    edges = [rule for rule in rules.upright if rect[0] < rule.at < rect[2]]
    if graphics.share(graphics.patches, rect) > _MIN_PATCHES and (
        (not inside and curves > _MIN_CURVES / 3) or len(edges) > 4
    ):
        return True
    size = graphics.size / graphics.scale
    has_lines = curves > _MIN_CURVES / 3 or (len(edges) > 4 and rules.loose_count(rect, size) > len(edges))
    return has_lines and _has_a_scale(rect, lines, size)


def _has_a_scale(rect: Rect, lines: list[TextLine], size: float) -> bool:
    """Looks for three numbers, one over the other, that fall by even steps."""
    around = rect[0] - 3 * size, rect[1] - size, rect[2] + size, rect[3] + size
    ticks = sorted(
        (line for line in lines if is_number(line.text) and lies_in(line.rect, around)), key=lambda line: line.middle
    )
    for first in ticks[:_MAX_TICKS]:
        column = [line for line in ticks if abs(line.right - first.right) < size and line.top >= first.top][:3]
        values = [float(re.sub(r"\D", "", line.text)[:15]) for line in column]
        if len(column) == 3 and values[0] - values[1] == values[1] - values[2] > 0:
            return True
    return False
