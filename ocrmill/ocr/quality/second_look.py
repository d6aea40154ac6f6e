"""Asks the detector whether marks that a result left over are writing, or a photograph, a logo or a pattern."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ocrmill.ocr.image import Ink, Pixels, Points, as_pixels, bounds, enclosing, overlap, stretched
from ocrmill.ocr.quality.writing import Writing
from ocrmill.ocr.recognise.ppocr.detection import Mapper, detect_in_crop
from ocrmill.ocr.recognise.ppocr.models import Network

_MAX_PATCHES = 60  # The largest come first, so this bounds only the work on a page of textures.
_MANY_BLOTS = 30
_MARGIN = 2.5  # In letter heights, so that the detector sees whole lines with paper around them.


class CloseUp(NamedTuple):
    """Holds a patch of the page at full contrast, and the lines that were found there at its own scale."""

    pixels: Pixels
    origin: Points
    quads: list[Points]  # These are in the page's coordinates, which are the crop's plus `origin`.


def close_ups(
    detector: Network, pixels: Pixels, left_over: Writing, lines: Sequence[Points] = (), each: Mapper = map
) -> Iterator[CloseUp]:
    """Each crop also takes in the `lines` that its patch touches, since they may have been cut short."""
    line_rects = [bounds(quad) for quad in lines] if len(left_over) else []
    for patch in left_over.patches()[:_MAX_PATCHES]:
        around = np.add(patch.rect, np.multiply(patch.size, [-1, 0, 1, 0]))
        touched = [rect for rect in line_rects if overlap(rect, tuple(around)) > 0]
        grown = np.add(enclosing([patch.rect, *touched]), np.multiply(_MARGIN * patch.size, [-1, -1, 1, 1]))
        left, top, right, bottom = grown.clip(0).astype(int).tolist()
        crop, origin = _legible(pixels[top:bottom, left:right], patch.size), np.array([left, top], np.float32)
        quads = [quad + origin for quad in detect_in_crop(detector, crop, patch.size, each)]
        yield CloseUp(crop, origin, [quad for quad in quads if patch.within([quad]).sum() >= 2])


def _legible(crop: Pixels, letter_size: float) -> Pixels:
    """Blurs by a fraction of a stroke, which evens out noise and joins the dots of dot-matrix print."""
    return stretched(as_pixels(cv2.GaussianBlur(crop, (0, 0), letter_size / 20)))


def confirmed(detector: Network, pixels: Pixels, left_over: Writing) -> Writing:
    """Keeps the marks that lie in a line of text."""
    return left_over.inside_lines(
        [quad for close_up in close_ups(detector, pixels, left_over) for quad in close_up.quads]
    )


def is_blank(detector: Network, pixels: Pixels, ink: Ink, writing: Writing) -> bool:
    """The ink alone would take faint or dotted print for dust."""
    return ink.is_blank and not len(confirmed(detector, pixels, writing))


def may_hold_writing(pixels: Pixels) -> bool:
    """Tells from a small drawing whether a page deserves a fine one. Small print is only blots at that size."""
    return len(Ink.of(pixels).glyphs) > _MANY_BLOTS or len(Writing.of(pixels)) > 0
