"""Drops what the recogniser made of things that are not text."""

from dataclasses import replace

from ocrmill.ocr import is_cjk
from ocrmill.ocr.image import Rect, bounds, quad_size
from ocrmill.ocr.recognise.line import RecognisedLine

_MIN_CONFIDENCE = 0.5  # Below this a line is noise, as in PP-OCR itself.
_SURE = 0.95
_MIN_LETTERS = 4
_MIN_DIGITS, _SURE_PRICE = 2, 0.85


def without_noise(lines: list[RecognisedLine]) -> list[RecognisedLine]:
    """Drops what is not text. Dust and ornaments read as a character or two, and tick boxes as a lone Chinese one."""
    kept = [line for line in lines if line.confidence >= (_MIN_CONFIDENCE if len(line.text) > 2 else 0.7)]
    kept = [line for line in kept if not _is_part_of_a_watermark(line, kept)]
    if any(sum(map(is_cjk, line.text)) > 1 for line in kept):
        return kept
    if all(len(line.text) == 1 for line in kept):  # Nothing else on the page vouches for them.
        return [line for line in kept if line.text.isalnum() and line.confidence > 0.98]
    return [mended for line in kept if (mended := _without_a_leading_mark(line))]


def _without_a_leading_mark(line: RecognisedLine) -> RecognisedLine | None:
    """A hollow bullet reads as a Chinese full stop, and other marks read as Chinese too. The words are real."""
    if not is_cjk(line.text[0]):
        return line
    is_a_price = sum(map(str.isdigit, line.text)) >= _MIN_DIGITS and line.confidence > _SURE_PRICE  # Its sign is odd.
    if sum(map(str.isalpha, line.text[1:])) < _MIN_LETTERS and not is_a_price:
        return None
    first = line.characters.index(line.text[0])
    mark = "◦" if line.text[0] in "。〇" else " "
    return replace(line, characters=[*line.characters[:first], mark, *line.characters[first + 1 :]])


def _is_part_of_a_watermark(line: RecognisedLine, lines: list[RecognisedLine]) -> bool:
    """The text on top breaks up a large pale word, and the few letters that are left mean nothing."""
    if len(line.text) > 3:
        return False
    left, top, right, bottom = bounds(line.quad)
    smaller = (
        bounds(other.quad)
        for other in lines
        if len(other.text) > 10 and 2 * quad_size(other.quad)[1] < min(quad_size(line.quad))
    )
    return any(x0 < (left + right) / 2 < x1 and top < (y0 + y1) / 2 < bottom for x0, y0, x1, y1 in smaller)


def is_a_reflection(line: RecognisedLine, own_text: list[Rect]) -> bool:
    """Slides draw a title's reflection as a picture, which hangs from the title and reads as nonsense."""
    left, top, right, bottom = bounds(line.quad)

    def hangs_from(x0: float, y0: float, x1: float, y1: float) -> bool:
        height = y1 - y0
        return x0 - height < left < right < x1 + height and y0 + height / 4 < top < y1 < bottom < y1 + height

    return line.confidence < _SURE and any(hangs_from(*rect) for rect in own_text)
