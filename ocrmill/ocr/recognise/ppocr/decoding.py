"""Turns a recogniser's probabilities into a line of characters with their places."""

import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr.image import Pixels, Points, percentiles, to_grey
from ocrmill.ocr.recognise.line import RecognisedLine
from ocrmill.ocr.recognise.ppocr.accents import Alphabet


def decoded(
    probabilities: NDArray[np.float32], alphabet: Alphabet, quad: Points, padded: Pixels, width: int
) -> RecognisedLine:
    best = alphabet.likeliest(probabilities)
    starts = np.flatnonzero(np.diff(best, prepend=-1))  # In CTC, a run of one class is one character.
    scores = np.maximum.reduceat(probabilities[np.arange(len(best)), best], starts)
    middles = (starts + np.append(starts[1:], len(best))) / 2 * padded.shape[1] / len(best) / width
    keep = best[starts] != 0
    characters = [alphabet[index] for index in best[starts][keep]]
    places = middles[keep].clip(0, 1)
    marks = places[[not char.isspace() for char in characters]]
    skipped = _skipped_share(padded[:, :width], marks * width)
    return RecognisedLine(quad, characters, scores[keep].tolist(), places.tolist(), skipped)


def _skipped_share(crop: Pixels, character_columns: NDArray[np.float64]) -> float:
    """Looks at the middle of the line only, so that underlines, dot leaders and dashes do not count."""
    grey, height = to_grey(crop), len(crop)
    contrast = np.abs(grey[height // 4 : -height // 3] - percentiles(grey[::2, ::4], [50])[0])
    inked = np.flatnonzero((contrast > max(30, contrast.max() / 2)).mean(axis=0) > 0.4)
    if not len(inked) or not len(character_columns):
        return float(len(inked) > height / 2)
    return float((np.abs(inked[:, None] - character_columns).min(axis=1) > 0.75 * height).mean())
