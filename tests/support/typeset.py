"""Lines for layout, without a page to read them from. A letter is 9 pixels wide, and a line 20 high."""

import numpy as np

from ocrmill.ocr.assemble.blocks import assemble
from ocrmill.ocr.image import Frame, corners
from ocrmill.ocr.networks.line import Crop, RecognisedLine, Symbol
from ocrmill.ocr.regions.page import find_regions
from ocrmill.ocr.text.lines import Face, PageText, TextLine, TextWord

FRAME = Frame((1000, 1400), (1000, 1400))
PROSE = "and the wheel went round for as long as there was some water"


def paper():
    return np.full((1400, 1000), 255, np.uint8)


def set_line(text, x, y, size=20, **face):
    """A `size` of None makes it a scan's."""
    words, scale = [], (size or 20) / 20
    for word in text.split():
        words.append(TextWord(word, (x, y, x + 9 * scale * len(word), y + 20 * scale), face=Face(size, **face)))
        x = words[-1].rect[2] + (9 if face.get("monospaced") else 6) * scale
    return TextLine(words)


def rows_at(rows, columns, top=300, pitch=26, **face):
    return [
        set_line(text, x, top + pitch * index, **face)
        for index, row in enumerate(rows)
        for text, x in zip(row, columns, strict=False)
        if text
    ]


def prose(top, count=5):
    return [set_line(PROSE, 100, top + 26 * row) for row in range(count)]


def lay_out(lines, frame, pixels=None):
    return assemble(find_regions(PageText(lines, frame, pixels)))


def recognised(text, quad, score=1.0, pixels=None):
    """Makes a line as a recogniser gives it, with its characters evenly spaced."""
    symbols = [Symbol(char, score, (index + 0.5) / len(text)) for index, char in enumerate(text)]
    return RecognisedLine(Crop(pixels, quad), symbols)


def scored(text, score, source=""):
    """Makes a line as the named recogniser gives it."""
    line = recognised(text, corners((0, 0, 9 * len(text) + 1, 20)), score)
    return RecognisedLine(line.crop, [symbol._replace(source=source) for symbol in line.symbols])
