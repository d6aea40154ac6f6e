"""Finds the underscores that lie against an underline, where they only make it thicker and pass for spaces."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr.image import elongation, normalise_contrast
from ocrmill.ocr.networks.line import LINE_HEIGHT, RecognisedLine

_POSSIBLE = 0.002  # Some head must think so much of an underscore there, for a scanned rule is uneven too.
_BELOW = 0.25  # In line heights. An underline may lie this far under the line's box.
_NEAR = 0.5  # In line heights.
_LETTERS, _BASELINE = np.s_[12:26], 28  # These are rows of the crop, with what is below it.
_MIN_DARKNESS, _THICKER = 0.3, 1.2


def with_underscores(line: RecognisedLine, first_reading: RecognisedLine) -> RecognisedLine:
    reach, symbols = _NEAR / elongation(line.quad), list(line.symbols)
    gaps = [
        index
        for index, (text, _, place, *_) in enumerate(symbols[:-1])
        if index and text == " " and symbols[index - 1].text.isalnum() and symbols[index + 1].text.isalnum()
        if any(one.peak("_", one.steps(place - reach, place + reach)) > _POSSIBLE for one in first_reading.lattices)
    ]
    if not gaps:
        return line
    quad = line.quad.copy()
    quad[2:] += _BELOW * (quad[2:] - quad[1::-1])
    darkness = (1 - normalise_contrast(replace(line.crop, quad=quad).strip()) / 255 - 0.2).clip(0) / 0.8
    for index in gaps:
        if _is_thicker(darkness, *(round(symbols[at].place * darkness.shape[1]) for at in (index - 1, index + 1))):
            symbols[index] = symbols[index]._replace(text="_", source=symbols[index - 1].source)
    return replace(line, symbols=symbols)


def _is_thicker(darkness: NDArray[np.floating], left: int, right: int) -> bool:
    """Tells whether an underline runs beneath two letters, and is thicker in the gap between them."""
    around = darkness[:, max(0, left - LINE_HEIGHT // 3) : right + LINE_HEIGHT // 3]
    unbroken = np.percentile(around[_BASELINE:], 15, axis=1)
    row = _BASELINE + int(unbroken.argmax())
    is_bare, band = around[_LETTERS].max(axis=0) < 0.3, around[row - 3 : row + 5].sum(axis=0)
    is_a_rule = unbroken.max() > _MIN_DARKNESS and around[[row - 4, min(row + 4, LINE_HEIGHT - 1)]].mean() < 0.25
    if not is_a_rule or min(is_bare.sum(), (~is_bare).sum()) < 4:
        return False
    return bool(np.percentile(band[is_bare], 60) > _THICKER * np.percentile(band[~is_bare], 30))
