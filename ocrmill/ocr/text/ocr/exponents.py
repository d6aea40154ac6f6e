"""Tells exponents and footnote marks from the digits beside them, by where their ink lies."""

import re
from dataclasses import replace
from statistics import median_low
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr import raised
from ocrmill.ocr.image import Pixels, as_pixels, connected_components, normalise_contrast
from ocrmill.ocr.networks.line import LINE_HEIGHT, RecognisedLine

_DIGITS = re.compile("[0-9]+")
_GOES_ON = re.compile("[.,:][0-9]")  # An exponent ends its number.
# These are in heights of the tall letters and digits before it.
_MIN_SIZE, _MAX_SIZE = 0.42, 1.1
_MIN_LIFT = 0.28  # Of its foot, from the baseline.
# The upper half of a faded digit is as high as its neighbours, and no higher.
_MIN_TOP, _MIN_TOP_BY_DIGITS = 0.98, 1.05
_MAX_GAP = 0.4


def with_exponents(line: RecognisedLine) -> RecognisedLine:
    text = "".join(char[0] for char in line.characters)
    numbers = list(_DIGITS.finditer(text))
    if line.confidence < 0.8 or not any(number.end() > 1 for number in numbers):
        return line
    crop = normalise_contrast(line.crop.grey)
    components = connected_components(as_pixels(crop < 128))
    components = components[(components[:, 3] > LINE_HEIGHT / 6) & (components[:, 2] < 2 * LINE_HEIGHT)]
    if len(components) < 2:
        return line
    places = np.where([char == " " for char in text], np.inf, np.array(line.places) * crop.shape[1])
    distance = np.abs(places[:, None] - (components[:, 0] + components[:, 2] / 2))

    def is_raised(index: int) -> bool:
        nearest, before = int(distance[index].argmin()), text[:index].rstrip()
        return (
            bool(before)
            and distance[:, nearest].argmin() == index
            and _is_raised(crop, components, nearest, before[-1])
        )

    characters = list(line.characters)
    for number in reversed(numbers):
        start = number.end()
        if _GOES_ON.match("".join(characters[start : start + 2])):
            continue
        while start > number.start() and is_raised(start - 1):
            start -= 1
        first = number.start()
        if first and text[first - 1] == raised(number[0]) and distance[first - 1].argmin() == distance[first].argmin():
            characters[first] = ""  # The recogniser gave one mark both ways.
        elif start < number.end():
            start -= start > 1 and text[start - 1] in "-−"
            characters[start : number.end()] = raised(text[start : number.end()])
            characters[start - 1] = characters[start - 1].strip()
    symbols = zip(line.symbols, characters, strict=True)
    return replace(line, symbols=[symbol._replace(text=char) for symbol, char in symbols if char])


def _is_raised(crop: Pixels, components: NDArray[Any], index: int, follows: str) -> bool:
    left, top, width, height, _ = components[index].tolist()
    before = components[components[:, 0] < left]
    near = before[(before[:, 0] > left - 3 * LINE_HEIGHT) & (before[:, 1] + before[:, 3] > 0.6 * LINE_HEIGHT)]
    if not len(near):
        return False
    baseline = median_low((near[:, 1] + near[:, 3]).tolist())
    tall, gap = baseline - near[:, 1].min(), left - (before[:, 0] + before[:, 2]).max()
    least_top = _MIN_TOP_BY_DIGITS if follows.isdigit() else _MIN_TOP
    is_high = baseline - top - height > _MIN_LIFT * tall and baseline - top > least_top * tall
    is_near = gap < (_MAX_GAP + (follows in "-−") + (follows in ".,") / 2) * tall
    below = crop[top + height + 2 : baseline, left + width // 4 : left + width - width // 4]
    return bool(is_high and is_near and _MIN_SIZE < height / tall < _MAX_SIZE and below.size and below.min() > 170)
