"""Tells dot-matrix print, and joins its dots into strokes where each is large enough to pass for a letter."""

import cv2
import numpy as np

from ocrmill.ocr.analyse.binary_image import BinaryImage
from ocrmill.ocr.image import Pixels, as_pixels, rescale, to_grey

_MIN_DOTS, _MIN_DOT_SHARE = 150, 0.85  # So many dots, with this share of the ink, are of one thickness.
_SOLID = 0.5  # A dot fills this share of its box.
_MIN_DOT, _MAX_DOT = 3, 12  # In pixels. Smaller dots fuse by themselves, and larger ones are a pattern.
_JOINED_DOT = 2.5  # The picture is shrunk until a dot is this large.
_SMALL, _MUCH_INK = 0.3, 0.3  # Specks under so many letter sizes have this share of the ink, beside solid headings.


def is_dotted(binary: BinaryImage, type_size: float | None) -> bool:
    """Tells whether much of a page's print is made of dots, or has broken into specks."""
    is_small = binary.sides[1] < _SMALL * (type_size or 0) * binary.scale
    return bool(is_small.sum() >= _MIN_DOTS and np.average(is_small, weights=binary.components[:, 4]) > _MUCH_INK)


def with_dots_joined(pixels: Pixels, binary: BinaryImage) -> Pixels | None:
    """Returns None unless nearly all of the ink is such dots, alone or touching in a row. No letters are so alike."""
    if len(binary.components) < _MIN_DOTS:
        return None
    (short, long), areas = binary.sides, binary.components[:, 4]
    dot = float(np.median(short))
    is_a_dot = (abs(short - dot) <= max(1, dot / 4)) & (areas > _SOLID * short * long)
    are_round = np.median(long) < 1.4 * dot and _MIN_DOT <= dot / binary.scale <= _MAX_DOT
    if not are_round or np.average(is_a_dot, weights=areas) < _MIN_DOT_SHARE:
        return None
    small = rescale(pixels, _JOINED_DOT * binary.scale / dot)
    joined = cv2.GaussianBlur(to_grey(small), (0, 0), _JOINED_DOT * 0.65)
    return as_pixels(cv2.normalize(joined, joined, 0, 255, cv2.NORM_MINMAX))
