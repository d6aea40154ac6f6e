"""Adds a scan's tick boxes to its lines, for the recogniser skips them or takes them for letters."""

from dataclasses import replace
from statistics import median

import numpy as np

from ocrmill.ocr import is_cjk, trace
from ocrmill.ocr.analyse.page import Analysis
from ocrmill.ocr.analyse.tick_boxes import TickBox, find_boxes_like, find_tick_boxes
from ocrmill.ocr.image import bounds, overlap, painted_over, quad_size
from ocrmill.ocr.networks.line import Crop, RecognisedLine, Symbol
from ocrmill.ocr.text.ocr.reader import LineReader

_READ_IN_BOXES = frozenset("XxVvYyDOo0Z区口冈図凶回日ㅁㅇОоΟοХхΧ")
_MAX_PITCH = 1.6  # Times the usual. A box stands further from its label, even if no space is read.
_HALF_A_STEP = 0.12  # In line heights. A character's place is no finer, and may miss a small letter in a tall line.


def read_tick_boxes(
    reader: LineReader, analysis: Analysis, lines: list[RecognisedLine]
) -> tuple[list[RecognisedLine], list[TickBox]]:
    """Finds the boxes, and reads the lines that they lie in again without them."""
    heights = [quad_size(line.quad)[1] for line in lines if len(line.text) > 2]
    found = find_tick_boxes(analysis.pixels, analysis.binary, median(heights)) if heights else []
    rects = {line: bounds(line.quad) for line in lines} if found else {}
    has_cjk = any(line.cjk_count > 1 for line in rects)
    labels = [rect for line, rect in rects.items() if len(line.text) > 1]

    def touching(box: TickBox) -> list[RecognisedLine]:
        return [line for line in lines if overlap(rects[line], box.rect) > 0.3]

    def is_box(box: TickBox) -> bool:
        readings = [reading for line in touching(box) for reading in (line, *_if_spaced(line))]
        if any(overlap(bounds(field), box.rect) for field in analysis.fields):
            return False
        return box.has_label(labels) and not any(_is_a_character(box, line, has_cjk) for line in readings)

    if not (boxes := list(filter(is_box, found))):
        return lines, []
    boxes += filter(is_box, find_boxes_like(analysis.pixels, analysis.binary, boxes, analysis.type_size or 0))
    clean = painted_over(analysis.pixels, [box.rect for box in boxes])
    spoilt = list(dict.fromkeys(line for box in boxes for line in touching(box)))
    trace.drop("It held a tick box, and was read again without it", ((line.text, line.quad) for line in spoilt))
    again = reader.read([Crop(clean, line.quad) for line in spoilt if len(line.text) > 1])
    return [line for line in lines if line not in spoilt] + [_parted_at(boxes, line) for line in again], boxes


def _if_spaced(line: RecognisedLine) -> list[RecognisedLine]:
    """Closes up a line of spaced letters, if the Latin head reads it as words. Otherwise each O would stand alone."""
    words = "".join(symbol.text for symbol in line.latin_symbols).split()
    if not (line.is_spaced and all(len(word) > 1 and word.isalnum() for word in words)):
        return []
    return [line.without_spaces()]


def _parted_at(boxes: list[TickBox], line: RecognisedLine) -> RecognisedLine:
    """Puts a space where each box was, which the recogniser may not see in so wide a gap."""
    start, length = line.quad[0, 0], max(line.quad[1, 0] - line.quad[0, 0], 1)
    inside = [box for box in boxes if overlap(bounds(line.quad), box.rect) > 0.3]
    spaces = [Symbol(" ", 1.0, float((box.rect[0] - start) / length)) for box in inside]
    return replace(line, symbols=sorted(line.symbols + spaces, key=lambda symbol: symbol.place))


def _is_set_close(line: RecognisedLine, index: int) -> bool:
    """Tells whether a letter or digit stands beside this symbol, at about the line's usual pitch."""
    steps = np.diff(line.places)
    return any(
        line.characters[other].isalnum() and steps[min(index, other)] < _MAX_PITCH * np.median(steps)
        for other in (index - 1, index + 1)
        if 0 <= other < len(line.symbols)
    )


def _is_a_character(box: TickBox, line: RecognisedLine, page_has_cjk: bool) -> bool:
    """Tells a box from a letter of a word, a part of a Chinese character, and what is written in a field."""
    left, top, right, bottom = box.rect
    reach = max(0, quad_size(line.quad)[1] - (right - left)) / 2
    near = line.indices_in((left - reach, top - reach, right + reach, bottom + reach))
    if line.script:  # Tesseract's places are rough.
        letters = (index for index in near if line.characters[index][0].isalpha() and line.symbols[index].score > 0.8)
        return any(
            line.characters[i] not in _READ_IN_BOXES or (i and line.characters[i - 1].isalpha()) for i in letters
        )
    if line.cjk_count > 1:
        return not any(line.characters[index] in "□☐☑☒■○◎" for index in near) and any(
            line.characters[i].isalnum() for i in near
        )
    slack = _HALF_A_STEP * quad_size(line.quad)[1]
    around = (left - slack, top - slack, right + slack, bottom + slack)
    for index in line.indices_in(box.rect) or line.indices_in(around):
        char, before, after = ("".join(line.characters[max(0, at) : at + 1]) for at in (index, index - 1, index + 1))
        is_in_a_word = after.islower() or after.isdigit() or before.isupper() or (before.isalnum() and after.isalnum())
        is_in_a_word |= after in ("'", "’") or _is_set_close(line, index)
        if (
            (char.isalnum() or char in "©®@")
            and (page_has_cjk or not is_cjk(char[0]))
            and (line.symbols[index].score > 0.8 or (before.islower() and after.islower()))  # A ligature scores low.
            and (is_in_a_word or char not in _READ_IN_BOXES)
        ):
            return True
    return False
