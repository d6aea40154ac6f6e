"""Finds photographs, charts and drawings, with the labels within them. The layout model adds those around them."""

import math
from collections.abc import Iterator

from ocrmill.ocr import CAPTION
from ocrmill.ocr.image import Rect, overlap
from ocrmill.ocr.regions.graphics import Graphics
from ocrmill.ocr.text.lines import TextLine, lies_in, without

_MIN_SIDE = 0.07  # As a share of the page's shorter side. Logos and bullets are smaller.
_MAX_AREA = 0.75  # A larger patch is the page's background.
# These are shares of its area.
_MAX_TEXT, _MIN_PATCHES, _MIN_CURVES = 0.2, 0.06, 0.012
_MAX_SENTENCES = 3  # With more lines of prose, it is a box around text.


def find_figures(
    graphics: Graphics, lines: list[TextLine], tables: list[Rect]
) -> Iterator[tuple[Rect, list[TextLine]]]:
    page = [side / graphics.scale for side in graphics.grey.shape]
    size, taken = graphics.size / graphics.scale, list(tables)
    for rect in graphics.drawings():
        sides = rect[2] - rect[0], rect[3] - rect[1]
        if min(sides) < max(_MIN_SIDE * min(page), 2.5 * size) or math.prod(sides) > _MAX_AREA * math.prod(page):
            continue
        inside = [line for line in lines if lies_in(line.rect, rect) and not CAPTION.match(line.text)]
        if not any(overlap(rect, other) > 0.5 for other in taken) and _is_a_picture(graphics, rect, inside):
            lines = without(lines, inside)
            taken.append(rect)
            yield rect, inside


def is_drawn_over(graphics: Graphics, rect: Rect) -> bool:
    """Tells a chart's grid from a table's."""
    return graphics.share(graphics.curves, rect) > _MIN_CURVES and graphics.share(graphics.text, rect) < _MAX_TEXT / 2


def _is_a_picture(graphics: Graphics, rect: Rect, inside: list[TextLine]) -> bool:
    if graphics.share(graphics.text, rect) > _MAX_TEXT or sum(line.is_sentence for line in inside) > _MAX_SENTENCES:
        return False
    # A plain fill is a banner, a table's shading or a shadow. Bars have upright edges.
    curves = graphics.share(graphics.curves, rect)
    upright = graphics.rules.within(rect, 0).upright
    has_shapes = sum(rect[0] < rule.at < rect[2] for rule in upright) > 4 or bool(upright and not inside)
    return curves > _MIN_CURVES or (has_shapes and graphics.share(graphics.patches, rect) > _MIN_PATCHES)
