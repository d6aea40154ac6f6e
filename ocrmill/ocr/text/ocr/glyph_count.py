"""Counts the glyphs in a line's ink, which a reading of it should explain."""

from dataclasses import replace

import cv2
import numpy as np

from ocrmill.ocr.image import as_pixels, connected_components, elongation, normalise_contrast
from ocrmill.ocr.networks.line import LINE_HEIGHT, Crop, RecognisedLine

UNEXPLAINED = 0.5  # A word is no likelier than this if it does not explain its ink.

_HOLE, _REACH = 1.8, 0.6  # In line heights. A gap this wide may hide a word, beyond the reach of the letters beside it.
_SMUDGE = 0.14  # A word that is blurred away leaves so much of the letters' darkness. A row of dashes has less.
_SPECK = 5  # In pixels, at `LINE_HEIGHT`.
_OWN_BAND = 0.22, 0.8  # What does not reach into these shares of the height belongs to the lines above and below.
_SIDE_BY_SIDE = '"“”„«»‰'  # Each of these has two marks that are not above each other.


def glyph_extents(crop: Crop) -> list[tuple[float, float]]:
    """Gives the ends of each glyph along the line. Marks above each other, as in i, ; and =, are one glyph."""
    ink = cv2.threshold(crop.grey, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1]
    ink = 1 - ink if ink[[0, 1, -2, -1]].mean() > 0.5 else ink
    left, top, width, height, area = connected_components(as_pixels(ink)).T
    is_own = (top + height > _OWN_BAND[0] * LINE_HEIGHT) & (top < _OWN_BAND[1] * LINE_HEIGHT)
    is_rule = (height == LINE_HEIGHT) | (width > 8 * np.maximum(height, 6))
    chosen = is_own & ~is_rule & (area > _SPECK)
    glyphs: list[tuple[int, int]] = []
    for start, across in sorted(zip(left[chosen].tolist(), width[chosen].tolist(), strict=True)):
        if glyphs and 2 * (glyphs[-1][1] - start) > min(across, glyphs[-1][1] - glyphs[-1][0]):
            glyphs[-1] = glyphs[-1][0], max(glyphs[-1][1], start + across)
        else:
            glyphs.append((start, start + across))
    return [(start / ink.shape[1], end / ink.shape[1]) for start, end in glyphs]


def glyphs_in(text: str) -> int:
    return len(text) - text.count(" ") + sum(map(text.count, _SIDE_BY_SIDE))


def with_hole_doubted(line: RecognisedLine) -> RecognisedLine:
    """Doubts the words beside ink that no head gave a character for, such as a smudged word."""
    inked, symbols = [index for index, symbol in enumerate(line.symbols) if symbol.text != " "], list(line.symbols)
    places = np.array([0, *(line.places[index] for index in inked), 1]) * elongation(line.quad)
    holes = np.flatnonzero(np.diff(places) > _HOLE).tolist()
    if not (inked and holes):
        return line
    middle = 1 - normalise_contrast(line.crop.grey)[LINE_HEIGHT // 3 : -LINE_HEIGHT // 3] / 255
    for hole in holes:
        start, end = np.round((places[hole : hole + 2] + np.array([_REACH, -_REACH])) * LINE_HEIGHT).astype(int)
        if (between := middle[:, start:end]).size and between.mean() > _SMUDGE:
            for index in inked[max(0, hole - 1) : hole + 1]:
                symbols[index] = symbols[index]._replace(chance=min(symbols[index].chance or 1, UNEXPLAINED))
    return replace(line, symbols=symbols)
