"""Tells a dense page in a script whose letters are joined.

Its components are words or parts of words, so they overstate the size of its type. The detector then works at too small
a scale, and its boxes stray into the next line.
"""

import numpy as np

from ocrmill.ocr.analyse.components import TextComponents
from ocrmill.ocr.analyse.orientation import sample_pieces
from ocrmill.ocr.image import Pixels, Points
from ocrmill.ocr.networks.line import Crop
from ocrmill.ocr.networks.ppocr.models import Models
from ocrmill.ocr.networks.ppocr.recognition import probe

LETTER_TO_COMPONENT = 0.65

_JOINED = ("Arabic", "Bengali", "Devanagari", "Gurmukhi", "Syriac")
_MIN_LINES, _SAMPLES = 20, 3
_OBLONG = 0.72  # The shorter side of a separate letter is about 0.8 of its longer one.


def is_in_joined_script(models: Models, pixels: Pixels, components: TextComponents, lines: list[Points]) -> bool:
    """Asks the script classifier about a few lines, if the components are oblong. The lines must be upright."""
    if len(lines) < _MIN_LINES or not len(components):
        return False
    sides = np.sort(components.rects[:, 2:] - components.rects[:, :2])
    if np.median(sides[:, 0]) > _OBLONG * np.median(sides[:, 1]):
        return False
    crops = [Crop(pixels, quad) for quad in sample_pieces(lines, _SAMPLES)]
    lengths = [line.scripts.lengths() for line in probe(models, crops)]
    return sum(each[script] for each in lengths for script in _JOINED) > sum(sum(each.values()) for each in lengths) / 2
