"""Takes the underscores and dots of a form's blanks out from under the values that are typed on them."""

import re
from collections.abc import Iterator, Mapping

import numpy as np

from ocrmill.ocr import trace
from ocrmill.ocr.image import enclosing
from ocrmill.ocr.text.pdf_layer.glyphs import Glyph
from ocrmill.ocr.text.pdf_layer.spacing import NARROW_SPACE

_STROKES = frozenset("_.…")
_BLANK = re.compile(r"_{2,}|…{2,}|\.{5,}")
_MAX_GAP = 0.6  # In type sizes. The dots of a blank may have spaces between them.


def without_filled_blanks(glyphs: list[Glyph], order: Mapping[int, int]) -> list[Glyph]:
    """Drops each blank that has something written on it. `order` gives each text object's place in the drawing.

    PDFium sorts a line from left to right, which shuffles a value into its blank. Only the order of drawing tells the
    value's own point from the blank's dots.
    """
    strokes = sorted((glyph for glyph in glyphs if glyph.char in _STROKES), key=lambda g: order[g.style.address])
    blanks = [run for run in _runs(strokes) if _BLANK.fullmatch("".join(glyph.char for glyph in run))]
    if not blanks:
        return glyphs
    boxes = np.array([glyph.box for glyph in glyphs if glyph.char not in _STROKES]).reshape(-1, 4)
    x, y = boxes[:, ::2].mean(axis=1), boxes[:, 1::2].mean(axis=1)
    filled: set[Glyph] = set()
    for blank in blanks:
        left, bottom, right, top = box = enclosing([glyph.box for glyph in blank])
        if ((left < x) & (x < right) & (bottom < y) & (y < top)).any():
            trace.drop("A blank that is filled in", [("".join(glyph.char for glyph in blank), box)])
            filled.update(blank)
    return _without(glyphs, filled)


def _runs(strokes: list[Glyph]) -> Iterator[list[Glyph]]:
    run: list[Glyph] = []
    for glyph in strokes:
        if run and not (glyph.char == run[-1].char and -NARROW_SPACE < _gap(run[-1], glyph) < _MAX_GAP):
            yield run
            run = []
        run.append(glyph)
    yield run


def _without(glyphs: list[Glyph], dropped: set[Glyph]) -> list[Glyph]:
    """Leaves glyphs out. Where one stood, only the gap tells whether there is a space."""
    kept: list[Glyph] = []
    for before, glyph in zip([None, *glyphs], glyphs, strict=False):
        if glyph not in dropped:
            if kept and before in dropped:
                glyph.space_before = "guessed" if abs(_gap(kept[-1], glyph)) > NARROW_SPACE else ""
            kept.append(glyph)
    return kept


def _gap(before: Glyph, glyph: Glyph) -> float:
    """Measures in type sizes. Another baseline is infinitely far."""
    size = max(glyph.style.size, 0.01)
    if before.style.angle != glyph.style.angle or abs(before.style.baseline - glyph.style.baseline) > size / 20:
        return np.inf
    return (glyph.extent[0] - before.extent[1]) / size
