"""Tells vertical writing, whose upright glyphs run down the page, and makes turned lines of them."""

import math
from dataclasses import replace
from itertools import pairwise

from ocrmill.ocr import is_cjk
from ocrmill.ocr.text.pdf_layer.glyphs import Glyph

_MAX_ACROSS = 3  # So many figures may stand side by side within a vertical line.
# These are in type sizes.
_OFF_CENTRE, _STEPS = 0.25, (0.5, 1.3)
_BASELINE = 0.38  # Latin words in such a line are turned, and have their baseline so far left of its middle.


def is_vertical_writing(glyphs: list[Glyph]) -> bool:
    return sum(_is_stacked(*pair) for pair in pairwise(glyphs) if is_cjk(pair[1].char)) > len(glyphs) / 2


def turned_down(glyphs: list[Glyph]) -> list[Glyph]:
    """Gives the glyphs the direction of their lines. A level run, such as a header, keeps its own."""
    runs = [glyphs[:1]]
    for before, glyph in pairwise(glyphs):
        across, down = _step(before, glyph)
        if glyph.style.angle or before.style.angle or not (abs(down) < _OFF_CENTRE and 0 < across < _STEPS[1]):
            runs.append([])
        runs[-1].append(glyph)
    turned = []
    for run in runs:
        if run[0].style.angle or len(run) > _MAX_ACROSS:
            turned += run
            continue
        baseline = (run[0].box[0] + run[-1].box[2]) / 2 - _BASELINE * run[0].style.size
        style = replace(run[0].style, angle=-math.pi / 2, baseline=baseline)
        # PDFium takes each step down for a new line.
        turned += [replace(g, style=style, space_before="drawn" if g.space_before == "drawn" else "") for g in run]
    return turned


def _is_stacked(above: Glyph, glyph: Glyph) -> bool:
    across, down = _step(above, glyph)
    return not glyph.style.angle and abs(across) < _OFF_CENTRE and _STEPS[0] < down < _STEPS[1]


def _step(before: Glyph, glyph: Glyph) -> tuple[float, float]:
    """Measures from middle to middle, to the right and down, in type sizes."""
    one, other, size = before.box, glyph.box, 2 * max(glyph.style.size, 0.01)
    return (other[0] + other[2] - one[0] - one[2]) / size, (one[1] + one[3] - other[1] - other[3]) / size
