"""Warns where the reading order or a table's grid is a guess. The words are not in doubt, so the page stays `ok`."""

from collections.abc import Iterator
from itertools import groupby

from ocrmill.ocr import Box, Notice, Word
from ocrmill.ocr.image import Frame, Rect, corners, enclosing
from ocrmill.ocr.regions.region import Layout


def guesses_in(layout: Layout) -> Iterator[Notice]:
    for region in layout.body:
        if region.table and region.table.is_guess:
            message = "The rows and columns of this table are a guess."
            yield Notice(code="table_guessed", message=message, bbox=_as_shown(region.bounds, layout.frame))
    for is_guess, run in groupby(layout.body, lambda region: region.is_guess):
        if is_guess:
            message = "The order of this text is a guess: it may be meant to be read across, or down."
            box = _as_shown(enclosing([region.bounds for region in run]), layout.frame)
            yield Notice(code="order_guessed", message=message, bbox=box)


def _as_shown(upright: Rect, frame: Frame) -> Box | None:
    """Places it just as a block is placed, since `auto` finds a guessed table by its box."""
    frame.place([(place := Word(text=""), corners(upright))])
    return place.bbox
