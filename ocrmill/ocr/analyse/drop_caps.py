"""Finds and reads drop caps, which stand beside several lines and so belong to none that the detector finds."""

import cv2
import numpy as np

from ocrmill.ocr.analyse.binary_image import BinaryImage
from ocrmill.ocr.analyse.components import TextComponents
from ocrmill.ocr.image import Pixels, Rect, as_pixels, normalise_contrast, resize, scaled
from ocrmill.ocr.networks.line import LINE_HEIGHT, Crop
from ocrmill.ocr.networks.ppocr.models import Models
from ocrmill.ocr.networks.ppocr.recognition import PpocrRecogniser

# These are in heights of the text's small letters.
_MIN_HEIGHT, _MAX_HEIGHT = 2.8, 18  # From two lines deep to about seven.
_MAX_GAP = 6  # The lines that are set around an initial have begun within this.
_SECOND_LINE = 2.2
_CAPITAL = 1.45

_MIN_WIDTH, _MAX_WIDTH = 0.08, 1.7  # Of its height. A rule is thinner than an I, and W is the widest.
_MIN_LETTERS = 3  # With fewer sure ones, the line beside the mark is a texture.


def find_drop_caps(
    models: Models, pixels: Pixels, binary: BinaryImage, components: TextComponents
) -> list[tuple[str, Rect]]:
    """Gives each drop cap's letter and place."""
    if not len(components):
        return []
    left, top, width, height = (binary.components[:, :4] / binary.scale).T
    is_tall = (height > _MIN_HEIGHT * components.size) & (height < _MAX_HEIGHT * components.size)
    caps = []
    for index in np.flatnonzero(is_tall & (width > _MIN_WIDTH * height) & (width < _MAX_WIDTH * height)):
        x, y, across, down = (float(values[index]) for values in (left, top, width, height))
        rect = x, y, x + across, y + down
        is_like_it = (abs(height - down) < down / 3) & (abs(top - y) < down / 2) & (abs(left - x) < across + down)
        # A headline's letters have others like them at their side.
        if is_like_it.sum() == 1 and len(first_line := _first_line_beside(rect, components)):
            x0, y0, x1, y1 = map(round, scaled(rect, binary.scale))
            if letter := _read_before(models, pixels, binary.mask[y0:y1, x0:x1], first_line):
                caps.append((letter, rect))
    return caps


def _first_line_beside(rect: Rect, components: TextComponents) -> TextComponents:
    """Gives the start of the first line, or nothing unless several lines begin at the mark and none ends there."""
    left, top, right, bottom = rect
    start, y, size = components.rects[:, 0], (components.rects[:, 1] + components.rects[:, 3]) / 2, components.sizes
    is_level = (top - size / 2 < y) & (y < bottom) & (size < (bottom - top) / (_MIN_HEIGHT - 0.5))
    is_beside = is_level & (right - size / 2 < start) & (start < right + _MAX_GAP * size)
    has_text_before = (is_level & (left - 3 * size < start) & (start < left)).any()
    is_first = is_beside & (y < top + 1.6 * size)
    return components[is_first & (is_beside & (y > top + _SECOND_LINE * size)).any() & ~has_text_before]


def _read_before(models: Models, pixels: Pixels, initial: Pixels, first_line: TextComponents) -> str | None:
    """Shrinks the initial to a capital and sets it before its line, since a letter alone is often misread."""
    size, baseline = first_line.size, float(np.median(first_line.rects[:, 3]))
    start, top = max(0, round(first_line.rect[0] - size / 8)), max(0, round(baseline - 1.9 * size))
    rest = normalise_contrast(pixels[top : round(baseline + 0.7 * size), start : round(start + 10 * size)])
    zoom = LINE_HEIGHT / len(rest)
    rest, size, baseline = resize(rest, zoom * rest.shape[1], LINE_HEIGHT), zoom * size, zoom * (baseline - top)
    height = round(min(_CAPITAL * size, baseline, LINE_HEIGHT))
    capital = resize(initial, height * initial.shape[1] / initial.shape[0] + 1, height)
    # Its strokes are thickened, so that hairlines survive the shrinking.
    capital = 255 - as_pixels(cv2.dilate(cv2.add(capital, capital), np.ones((1, 2), np.uint8)))
    above = max(0, min(round(baseline), LINE_HEIGHT) - len(capital))
    strip = np.hstack(
        [np.pad(capital, ((above, LINE_HEIGHT - len(capital) - above), (round(size), 1)), constant_values=245), rest]
    )
    (line,) = PpocrRecogniser(models.full).read([Crop.whole(strip)])
    place = 0, 0, strip.shape[1] - rest.shape[1] + size / 4, len(strip)
    inside = [index for index in line.indices_in(place) if line.characters[index] != " "]
    if len(inside) != 1 or line.symbols[inside[0]].score < 0.5 or line.evidence < _MIN_LETTERS:
        return None
    letter = line.characters[inside[0]].translate(str.maketrans("01l", "OII")).upper()
    return letter if letter.isupper() else None
