"""Says which scripts a line is in, from the classifier's scores and from what the bundled model made of the line."""

import re
from collections import Counter
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr.languages import HAN, LATIN, LOOK_ALIKES, VIETNAMESE, script_of
from ocrmill.ocr.networks.line import RecognisedLine
from ocrmill.ocr.networks.script_classifier import CLASSES

_WINDOW = 13  # One step says little, so each is judged with the three letters on either side.
_MAX_GAP = 6  # So many steps without a character may hide a word that the model passed over.
_SURE_LETTER, _SURE_STEP = 0.95, 0.85
_SPECKS = 0.02  # Dust takes up to this share of a line's ink.
# The model is sure of the wrong letters that it gives for Vietnamese, and no other language spells like this.
_VIETNAMESE_SIGN, _STEPS_PER_SIGN = re.compile(r"[ĩũơư]|đ[à-ÿă]|[ăêôồà]ng\b"), 4
_FAVOURED = np.array([CLASSES.index(name) - 1 for name in (LATIN, HAN, VIETNAMESE)])
_FAVOUR = np.array([6, 6, 5], np.float32)  # This is in the logarithm of the odds, for each letter that was read surely.


class Lengths(NamedTuple):
    """Holds the steps of a line that are in each script. Two are about a letter."""

    likely: Counter[str]
    sure: Counter[str]


def script_lengths(line: RecognisedLine) -> Lengths:
    steps = line.scripts.steps
    read = [
        place
        for char, score, place, *_ in line.symbols
        if score > _SURE_LETTER and char.isalpha() and char not in LOOK_ALIKES["Cyrillic"] and not "Ͱ" <= char <= "Ͽ"
    ]
    places = [symbol.place for symbol in line.symbols if symbol.text != " "]
    has_a_gap = np.diff([0, *places, 1]).max() * len(steps) > _MAX_GAP
    is_whole = line.confidence > 0.98 and line.skipped_share <= _SPECKS and line.text.isascii() and not has_a_gap
    if is_whole and len(read) > 0.4 * sum(map(str.isalpha, line.text)) and line.lowest_score > 0.6:
        return Lengths(Counter({LATIN: len(steps)}), Counter())
    neutral, scripts = steps[:, :, 0].sum(axis=1), steps[:, :, 1:].sum(axis=1)
    odds = np.log(scripts + 0.3 * neutral[:, None] + 1e-3)
    odds[np.ix_(np.multiply(read, len(steps) - 1).astype(int), _FAVOURED)] += _FAVOUR
    winners = cv2.blur(odds, (1, _WINDOW), borderType=cv2.BORDER_REFLECT).argmax(axis=1)
    is_sure = scripts[np.arange(len(steps)), winners] > _SURE_STEP
    likely, sure = _counted(winners[neutral < 0.5]), _counted(winners[is_sure])
    if signs := len(_VIETNAMESE_SIGN.findall(line.text)):
        likely[VIETNAMESE] += likely.pop(LATIN, 0)
        sure[VIETNAMESE] += _STEPS_PER_SIGN * signs
    return Lengths(likely, sure)


def may_be_misread(line: RecognisedLine, script: str) -> bool:
    """Tells whether a line that does not look like its page's script may be in it all the same."""
    letters = {char for char in line.text if char.isalpha() and script_of(char) != script}
    looks_alike = script == VIETNAMESE or letters <= LOOK_ALIKES.get(script, set())
    has_skipped = line.skipped_share > (0.3 if letters else 0.1)  # A price's sign may be in the script.
    is_unsure = line.confidence < 0.9 or line.lowest_score < 0.7
    return is_unsure or has_skipped or (bool(letters) and looks_alike)


def _counted(winners: NDArray[np.int64]) -> Counter[str]:
    return Counter({CLASSES[index + 1]: count for index, count in enumerate(np.bincount(winners).tolist()) if count})
