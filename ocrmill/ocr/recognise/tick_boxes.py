"""Adds a scan's tick boxes to its lines, for the recogniser skips them or takes them for letters."""

from bisect import bisect
from itertools import product
from statistics import median

from ocrmill.ocr import is_cjk
from ocrmill.ocr.image import Pixels, bounds, overlap, painted_over, quad_size
from ocrmill.ocr.image.tick_boxes import TickBox, find_tick_boxes
from ocrmill.ocr.recognise.line import RecognisedLine
from ocrmill.ocr.recognise.reader import LineReader

_READ_IN_BOXES = frozenset("XxVvYyDOo0Z区口冈図凶回日ㅁㅇОоΟοХхΧ")
_HALF_A_STEP = 0.12  # In line heights. A character's place is no finer, and may miss a small letter in a tall line.


def read_tick_boxes(
    reader: LineReader, pixels: Pixels, lines: list[RecognisedLine]
) -> tuple[list[RecognisedLine], list[TickBox]]:
    """Finds the boxes, and reads the lines that they lie in again without them."""
    heights = [quad_size(line.quad)[1] for line in lines if len(line.text) > 2]
    found = find_tick_boxes(pixels, median(heights)) if heights else []
    rects = [bounds(line.quad) for line in lines] if found else []
    touching = {
        box: [line for line, rect in zip(lines, rects, strict=True) if overlap(rect, box.rect) > 0.3] for box in found
    }
    labels = [rect for line, rect in zip(lines, rects, strict=False) if len(line.text) > 1]
    boxes = [
        box for box in found if box.has_label(labels) and not any(_is_a_character(box, line) for line in touching[box])
    ]
    if not boxes:
        return lines, []
    clean, spoilt = painted_over(pixels, [box.rect for box in boxes]), {line for box in boxes for line in touching[box]}
    again = [reader.read(clean, line.quad) for line in lines if line in spoilt and len(line.text) > 1]
    for line, box in product(again, boxes):
        _part_words(line, box)
    return [line for line in lines if line not in spoilt] + again, boxes


def _part_words(line: RecognisedLine, box: TickBox) -> None:
    """Puts a space where the box was, which the recogniser may not see in so wide a gap."""
    if overlap(bounds(line.quad), box.rect) > 0.3:
        place = float((box.rect[0] - line.quad[0, 0]) / max(line.quad[1, 0] - line.quad[0, 0], 1))
        index = bisect(line.places, place)
        line.characters.insert(index, " ")
        line.scores.insert(index, 1.0)
        line.places.insert(index, place)


def _is_a_character(box: TickBox, line: RecognisedLine) -> bool:
    """Tells a box from a letter of a word, a part of a Chinese character, and what is written in a field."""
    left, top, right, bottom = box.rect
    reach = max(0, quad_size(line.quad)[1] - (right - left)) / 2
    near = line.indices_in((left - reach, top - reach, right + reach, bottom + reach))
    if line.script:  # Tesseract's places are rough.
        letters = [(line.characters[index], line.scores[index]) for index in near]
        return any(char[0].isalpha() and char not in _READ_IN_BOXES and score > 0.8 for char, score in letters)
    if sum(map(is_cjk, line.text)) > 1:
        return not any(line.characters[index] in "□☐☑☒■○◎" for index in near) and any(
            line.characters[i].isalnum() for i in near
        )
    slack = _HALF_A_STEP * quad_size(line.quad)[1]
    around = (left - slack, top - slack, right + slack, bottom + slack)
    for index in line.indices_in(box.rect) or line.indices_in(around):
        char, before, after = ("".join(line.characters[max(0, at) : at + 1]) for at in (index, index - 1, index + 1))
        is_in_a_word = after.islower() or after.isdigit() or (before.isalnum() and after.isalnum())
        if (
            (char.isalnum() or char in "©®@")
            and line.scores[index] > 0.8
            and (is_in_a_word or char not in _READ_IN_BOXES)
        ):
            return True
    return False
