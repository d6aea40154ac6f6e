"""Reads one sign from its picture.

A recogniser needs a line to tell a sign's size and height by. So the sign is set between two digits, at its own size
and on their baseline, where no neighbour on the page can mislead.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ocrmill.ocr.image import Pixels, as_pixels
from ocrmill.ocr.networks.line import LINE_HEIGHT, Crop, RecognisedLine
from ocrmill.ocr.networks.ppocr.models import Models
from ocrmill.ocr.networks.ppocr.recognition import PpocrRecogniser, probe

SIGNS = frozenset("=+±×÷<>≤≥≈≠≡~∝∞→←↑↓↔∑∏∫√∂∈°′‰©®§†‡¶()[]{}/·€£¥αβγδεζηθλμξπρστφχψωΓΔΘΛΞΠΦΨΩ")
MENDED, DOUBTED = 0.97, 0.3  # These are the confidences of a sign that was read, and of one that differs but was not.

TYPE_PIXELS = 36
_BASELINE = 36
_BEFORE, _AFTER = "2", "5"
_MARGIN, _CLOSE, _APART = 6, 3, 12  # In pixels.
_SURE, _LIKELY = 0.9, 0.5
_SPELLINGS = str.maketrans("∆Σµ∼'", "Δ∑μ~′")


class SignPicture(NamedTuple):
    """Holds black ink on white, upright and with no margin, of type that is `TYPE_PIXELS` large."""

    pixels: Pixels
    top: float  # In type sizes above the baseline.

    @property
    def ink(self) -> Pixels:
        return as_pixels(self.pixels < 155)


class Reading(NamedTuple):
    text: str  # This is empty if the digits around it were misread.
    score: float


def read_fast(models: Models, picture: SignPicture) -> Reading:
    (line,) = probe(models, [Crop.whole(_between_digits(picture, _CLOSE))])
    return _reading(line)


def read_twice(models: Models, picture: SignPicture) -> list[Reading]:
    """Reads in full, close to the digits and apart from them."""
    crops = [Crop.whole(_between_digits(picture, gap)) for gap in (_CLOSE, _APART)]
    return list(map(_reading, PpocrRecogniser(models.full).read(crops)))


def agreed(readings: list[Reading]) -> str:
    """Gives the text if the readings settle it: both give it, or one is sure of it and the other of nothing."""
    other, best = sorted(readings, key=lambda reading: reading.score)
    is_settled = best.score > _LIKELY if best.text == other.text else best.score > _SURE > other.score
    return best.text if is_settled else ""


def _reading(line: RecognisedLine) -> Reading:
    symbols = [symbol for symbol in line.symbols if not symbol.text.isspace()]
    if len(symbols) < 3 or (symbols[0].text, symbols[-1].text) != (_BEFORE, _AFTER):
        return Reading("", 0)
    text = "".join(symbol.text for symbol in symbols[1:-1]).translate(_SPELLINGS)
    return Reading(text, min(symbol.score for symbol in symbols[1:-1]))


def _between_digits(picture: SignPicture, gap: int) -> Pixels:
    sign = Image.fromarray(picture.pixels)
    sign.thumbnail((sign.width, LINE_HEIGHT - 4))  # A sum or a large bracket reaches beyond its line.
    top = min(max(2, round(_BASELINE - picture.top * TYPE_PIXELS)), LINE_HEIGHT - 2 - sign.height)
    strip = Image.new("L", (sign.width + 2 * gap, LINE_HEIGHT), 255)
    strip.paste(sign, (gap, top))
    margin = np.full((LINE_HEIGHT, _MARGIN), 255, np.uint8)
    return np.hstack([margin, _digit(_BEFORE), np.asarray(strip), _digit(_AFTER), margin])


@cache
def _digit(digit: str) -> Pixels:
    font = ImageFont.load_default(TYPE_PIXELS)
    image = Image.new("L", (round(font.getlength(digit)), LINE_HEIGHT), 255)
    ImageDraw.Draw(image).text((0, _BASELINE), digit, 0, font, anchor="ls")
    return np.asarray(image)
