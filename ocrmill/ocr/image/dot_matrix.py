"""Joins the dots of dot-matrix print into strokes, where each dot is large enough to pass for a letter."""

import cv2
import numpy as np

from ocrmill.ocr.image.ink import Ink
from ocrmill.ocr.image.pixels import Pixels, as_pixels, resize, to_grey

_MIN_DOTS, _MIN_DOT_SHARE = 150, 0.85  # So many marks, with this share of the ink, are round and of one size.
_MIN_DOT, _MAX_DOT = 3, 12  # In pixels. Smaller dots fuse by themselves, and larger ones are a pattern.
_JOINED_DOT = 2.5  # The picture is shrunk until a dot is this large.


def with_dots_joined(pixels: Pixels, ink: Ink) -> Pixels | None:
    """Returns None unless nearly all of the page's marks are such dots. No letters are so alike."""
    sides = ink.marks[:, 2:4]
    if len(sides) < _MIN_DOTS:
        return None
    dot = float(np.median(sides))
    is_dot = (abs(sides - dot) <= max(1, dot / 4)).all(axis=1)
    if np.average(is_dot, weights=ink.marks[:, 4]) < _MIN_DOT_SHARE or not _MIN_DOT <= dot / ink.scale <= _MAX_DOT:
        return None
    scale = _JOINED_DOT * ink.scale / dot
    small = resize(pixels, pixels.shape[1] * scale, pixels.shape[0] * scale)
    joined = cv2.GaussianBlur(to_grey(small), (0, 0), _JOINED_DOT * 0.65)
    return as_pixels(cv2.normalize(joined, joined, 0, 255, cv2.NORM_MINMAX))
