"""Cuts a text layer's words out of the page's picture, for a recogniser."""

import numpy as np

from ocrmill.ocr.image import Pixels, Points, corners, elongation, enclosing, turned
from ocrmill.ocr.networks.line import Crop
from ocrmill.ocr.text.pdf_layer.word import PdfWord


def crop_of(words: list[PdfWord], picture: Pixels, scale: float = 1) -> Crop:
    return Crop(
        picture, with_margins(turned(corners(enclosing([word.rect for word in words])), words[0].turns)) * scale
    )


def with_margins(quad: Points) -> Points:
    """Lengthens a piece of a line, for the recogniser likes a little paper at both ends."""
    along = (quad[1] - quad[0]) / max(elongation(quad), 1) / 8
    return np.asarray(quad + np.outer([-1, 1, 1, -1], along), np.float32)
