"""Lays out a page that runs from right to left in a mirror, so that every rule of layout serves both directions."""

from dataclasses import replace

import numpy as np

from ocrmill.ocr.direction import is_right_to_left
from ocrmill.ocr.image import Frame
from ocrmill.ocr.regions.tables.table import Table
from ocrmill.ocr.text.lines import TextLine


def in_their_own_direction(lines: list[TextLine], frame: Frame) -> tuple[list[TextLine], Frame]:
    if not is_right_to_left("".join(line.text for line in lines)):
        return lines, frame
    return [mirrored(line, frame) for line in lines], replace(frame, is_mirrored=True)


def mirrored(line: TextLine, frame: Frame) -> TextLine:
    width, words = frame.upright_size[0], line.words[::-1]
    step = -1 if all(word.bidi_level for word in words) else 1
    spaces = [True, *(word.space_before for word in words[:-1])]
    return TextLine(
        [
            replace(
                word,
                rect=(width - word.rect[2], word.rect[1], width - word.rect[0], word.rect[3]),
                quad=None if word.quad is None else np.asarray([width, 0] + word.quad[[1, 0, 3, 2]] * [-1, 1], "f4"),
                space_before=space,
                bidi_level=word.bidi_level + step,
            )
            for word, space in zip(words, spaces, strict=True)
        ],
        line.sideways,
    )


def runs_left(table: Table, frame: Frame) -> bool:
    """Tells whether a table runs to the left. One that holds only numbers runs as its page does."""
    text = "".join(cell.text for cell in table.cells)
    return is_right_to_left(text) if any(map(str.isalpha, text)) else frame.is_mirrored
