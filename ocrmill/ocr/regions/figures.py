"""Finds photographs, charts and drawings, with the labels within them. The layout model adds those around them."""

import math
import re
from collections.abc import Iterator

from ocrmill.ocr import CAPTION, holds, is_number
from ocrmill.ocr.image import Rect, enclosing, overlap
from ocrmill.ocr.regions.graphics import Graphics
from ocrmill.ocr.regions.region import Region
from ocrmill.ocr.text.lines import TextLine, without

_MIN_SIDE = 0.07  # As a share of the page's shorter side. Logos and bullets are smaller.
_MAX_AREA = 0.75  # A larger patch is the page's background.
# These are shares of its area.
_MAX_TEXT, _MIN_PATCHES, _MIN_CURVES = 0.2, 0.06, 0.012
_MAX_TICKS = 30
_AXIS = 3  # In line heights. The turned labels of an axis stand so near.
_MAX_SENTENCES = 3  # With more lines of prose, it is a box around text.


def find_figures(
    graphics: Graphics, lines: list[TextLine], tables: list[Rect]
) -> Iterator[tuple[Rect, list[TextLine]]]:
    page = [side / graphics.scale for side in graphics.grey.shape]
    size, taken = graphics.size / graphics.scale, list(tables)
    for rect in graphics.drawings():
        sides = rect[2] - rect[0], rect[3] - rect[1]
        if min(sides) < max(_MIN_SIDE * min(page), 2.5 * size) or math.prod(sides) > _MAX_AREA * graphics.area:
            continue
        inside = [line for line in lines if holds(rect, line.rect) and not CAPTION.match(line.text)]
        if not any(overlap(rect, other) > 0.5 for other in taken) and _is_a_picture(graphics, rect, inside, lines):
            lines = without(lines, inside)
            taken.append(rect)
            yield rect, inside


def hand_to_figures(turned: list[TextLine], regions: list[Region], size: float) -> list[TextLine]:
    """Adds to each figure the turned lines beside it, and gives the rest."""
    for figure in (region for region in regions if region.label == "figure"):
        left, top, right, bottom = figure.bounds
        around = left - _AXIS * size, top, right + _AXIS * size, bottom + _AXIS * size
        own = [line for line in turned if holds(around, line.rect)]
        figure.lines, figure.rect = figure.lines + own, enclosing([figure.bounds, *(line.rect for line in own)])
        turned = without(turned, own)
    return turned


def is_drawn_over(graphics: Graphics, rect: Rect) -> bool:
    """Tells a chart's grid from a table's."""
    return graphics.share(graphics.curves, rect) > _MIN_CURVES and graphics.share(graphics.text, rect) < _MAX_TEXT / 2


def _is_a_picture(graphics: Graphics, rect: Rect, inside: list[TextLine], lines: list[TextLine]) -> bool:
    if graphics.share(graphics.text, rect) > _MAX_TEXT or sum(line.is_sentence for line in inside) > _MAX_SENTENCES:
        return False
    curves, rules = graphics.share(graphics.curves, rect), graphics.rules.within(rect, 0)
    edges, size = sum(rect[0] < rule.at < rect[2] for rule in rules.upright), graphics.size / graphics.scale
    # A plain fill is a banner, a table's shading or a shadow. Bars have upright edges.
    has_shapes = edges > 4 or bool(rules.upright and not inside)
    if curves > _MIN_CURVES or (has_shapes and graphics.share(graphics.patches, rect) > _MIN_PATCHES):
        return True
    has_lines = curves > _MIN_CURVES / 3 or 4 < edges < rules.loose_count(rect, size)
    return has_lines and _has_a_scale(rect, lines, size)


def _has_a_scale(rect: Rect, lines: list[TextLine], size: float) -> bool:
    """Looks for three numbers, one over the other, that fall by even steps."""
    around = rect[0] - 3 * size, rect[1] - size, rect[2] + size, rect[3] + size
    ticks = sorted(
        (line for line in lines if is_number(line.text) and holds(around, line.rect)), key=lambda line: line.middle
    )
    for first in ticks[:_MAX_TICKS]:
        column = [line for line in ticks if abs(line.right - first.right) < size and line.top >= first.top][:3]
        values = [float(re.sub(r"\D", "", line.text)[:15]) for line in column]
        if len(column) == 3 and values[0] - values[1] == values[1] - values[2] > 0:
            return True
    return False
