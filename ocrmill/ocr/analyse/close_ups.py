"""Asks the detector whether components that a result left over are text, or a photograph, a logo or a pattern."""

from collections.abc import Sequence

import cv2
import numpy as np

from ocrmill.ocr.analyse.components import TextComponents
from ocrmill.ocr.image import Pixels, Points, as_pixels, bounds, enclosing, normalise_contrast, overlap
from ocrmill.ocr.networks.line import Crop
from ocrmill.ocr.networks.ppocr.detection import detect_in_crop
from ocrmill.ocr.networks.ppocr.models import Network

_MAX_PATCHES = 60  # The largest come first, so this bounds only the work on a page of textures.
_MARGIN = 2.5  # In letter heights, so that the detector sees whole lines with paper around them.


def detect_in_patches(
    detector: Network, pixels: Pixels, left_over: TextComponents, lines: Sequence[Points] = ()
) -> list[Crop]:
    """Detects the lines of each patch at its own scale and contrast, with any `lines` that may have been cut short."""
    line_rects, crops = [bounds(quad) for quad in lines] if len(left_over) else [], []
    for patch in left_over.patches()[:_MAX_PATCHES]:
        around = np.add(patch.rect, np.multiply(patch.size, [-1, 0, 1, 0]))
        touched = [rect for rect in line_rects if overlap(rect, tuple(around)) > 0]
        grown = np.add(enclosing([patch.rect, *touched]), np.multiply(_MARGIN * patch.size, [-1, -1, 1, 1]))
        left, top, right, bottom = grown.clip(0).astype(int).tolist()
        # A blur by a fraction of a stroke evens out noise, and joins the dots of dot-matrix print.
        piece = normalise_contrast(as_pixels(cv2.GaussianBlur(pixels[top:bottom, left:right], (0, 0), patch.size / 20)))
        quads = [quad + np.array([left, top], np.float32) for quad in detect_in_crop(detector, piece, patch.size)]
        crops += [Crop(piece, quad, (left, top)) for quad in quads if patch.within([quad]).sum() >= 2]
    return crops


def confirm_text(detector: Network, pixels: Pixels, left_over: TextComponents) -> TextComponents:
    """Keeps the components that lie in a line of text."""
    return left_over.inside_lines([crop.quad for crop in detect_in_patches(detector, pixels, left_over)])
