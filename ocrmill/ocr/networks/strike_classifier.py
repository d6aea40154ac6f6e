"""Tells from a word's picture whether a line is drawn through it.

The network is made by `scripts/training/strike_classifier.py`, from words that it renders.
"""

import math
from collections.abc import Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from statistics import fmean

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr.image import percentiles, to_grey
from ocrmill.ocr.networks.line import Crop
from ocrmill.ocr.networks.ppocr.models import Network

NETWORK = Path(__file__).with_suffix(".onnx")
HEIGHT, WIDTH = 32, 64  # Of a tile, in pixels.

_MIN_CONTRAST = 24  # In grey levels, so that the grain of bare paper does not become ink.
_BATCH = 64


def strike_logits(words: Sequence[Crop]) -> list[float]:
    """Gives the log-odds that each word is struck, as the mean over its tiles."""
    tiled = [tiles_of(word) for word in words]
    tiles = [tile for own in tiled for tile in own]
    batches = (np.stack(tiles[start : start + _BATCH]) for start in range(0, len(tiles), _BATCH))
    logits = (logit for batch in batches for logit in _network().run(batch)[0].tolist())
    return [fmean(islice(logits, len(own))) for own in tiled]


def tiles_of(word: Crop) -> list[NDArray[np.float32]]:
    """Cuts a word into tiles that may overlap. Paper is 0 in them, and the strongest ink 1, whether dark or light."""
    grey = to_grey(word.strip(HEIGHT))
    (paper,) = percentiles(grey[[0, 1, 2, -3, -2, -1]], [50])  # The middle of a bold word has more ink than paper.
    darkest, lightest, *_ = cv2.minMaxLoc(grey)
    contrast = math.copysign(max(paper - darkest, lightest - paper, _MIN_CONTRAST), cv2.mean(grey)[0] - paper)
    ink, width = (grey.astype(np.float32) - paper) / contrast, grey.shape[1]
    if width < WIDTH:
        tile = np.zeros((HEIGHT, WIDTH), np.float32)
        tile[:, (WIDTH - width) // 2 : (WIDTH + width) // 2] = ink
        return [tile]
    count = math.ceil(width / WIDTH)
    starts = (index * (width - WIDTH) // max(1, count - 1) for index in range(count))
    return [ink[:, start : start + WIDTH] for start in starts]


@cache
def _network() -> Network:
    return Network(NETWORK)
