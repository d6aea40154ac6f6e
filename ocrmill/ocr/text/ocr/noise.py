"""Drops what the recogniser made of things that are not text."""

from collections.abc import Callable
from dataclasses import replace

from ocrmill.ocr import is_cjk, trace
from ocrmill.ocr.networks.line import RecognisedLine
from ocrmill.ocr.networks.ppocr.recognition import LATIN_HEAD_NAME
from ocrmill.ocr.text.lines import TextLine
from ocrmill.ocr.text.ocr.lone_marks import CHART_KEYS

_MIN_CONFIDENCE, _MIN_IF_SHORT = 0.5, 0.7  # The first is PP-OCR's own.
_MIN_LETTERS = 4
_MIN_DIGITS, _SURE_PRICE = 2, 0.85


def without_noise(lines: list[RecognisedLine]) -> list[RecognisedLine]:
    """Drops what is not text. Dust and ornaments read as a character or two, and tick boxes as a lone Chinese one."""
    lines = _kept(lines, _is_sure_enough, "The recogniser was too unsure of this line")
    lines = list(map(_without_chart_keys, lines))
    if any(line.cjk_count > 1 for line in lines):
        return lines
    if all(len(line.text) == 1 for line in lines):
        return _kept(lines, lambda line: line.text.isalnum() and line.confidence > 0.98, "A lone sign on a bare page")
    lines = _kept(lines, _is_more_than_a_mark, "A mark that read as Chinese, on a page without any")
    return list(map(_without_a_leading_mark, lines))


def without_icons(read: list[TextLine], own: list[TextLine]) -> list[TextLine]:
    """Filters pictures with no run of letters, beside a page's `own` text. A stamp stays, and an arrow goes."""
    has_cjk = any(is_cjk(char) for line in own for char in line.text)
    kept = [line for line in read if sum(char.isalnum() and (has_cjk or not is_cjk(char)) for char in line.text) > 1]
    trace.drop("An icon or an arrow in a picture", ((line.text, line.rect) for line in read if line not in kept))
    return kept


def _kept(lines: list[RecognisedLine], is_text: Callable[[RecognisedLine], bool], rule: str) -> list[RecognisedLine]:
    trace.drop(rule, ((line.text, line.quad) for line in lines if not is_text(line)))
    return list(filter(is_text, lines))


def _is_sure_enough(line: RecognisedLine) -> bool:
    least = _MIN_CONFIDENCE if len(line.text) > 2 else _MIN_IF_SHORT
    is_likely = all((symbol.chance or 0) > _MIN_CONFIDENCE for symbol in line.symbols if symbol.text != " ")
    return bool(line.text) and (line.is_confirmed or is_likely or line.confidence >= least)


def _without_chart_keys(line: RecognisedLine) -> RecognisedLine:
    """Takes those that only the Latin head read out of a line of words. They would pass for bullets."""
    keys = [symbol for symbol in line.symbols if symbol.text in CHART_KEYS and symbol.source == LATIN_HEAD_NAME]
    if not (keys and any(map(str.isalnum, line.text))):
        return line
    trace.drop("A square beside a word, as in a chart's legend", [("".join(key.text for key in keys), line.quad)])
    return replace(line, symbols=[symbol._replace(text=" ") if symbol in keys else symbol for symbol in line.symbols])


def _is_more_than_a_mark(line: RecognisedLine) -> bool:
    is_a_price = sum(map(str.isdigit, line.text)) >= _MIN_DIGITS and line.confidence > _SURE_PRICE  # Its sign is odd.
    return not is_cjk(line.text[0]) or is_a_price or sum(map(str.isalpha, line.text[1:])) >= _MIN_LETTERS


def _without_a_leading_mark(line: RecognisedLine) -> RecognisedLine:
    """Takes a Chinese character off the start of a line. A hollow bullet reads as a Chinese full stop."""
    if not is_cjk(line.text[0]):
        return line
    symbols, first = list(line.symbols), line.characters.index(line.text[0])
    symbols[first] = symbols[first]._replace(text="◦" if line.text[0] in "。〇" else " ")
    if symbols[first].text == " ":
        trace.drop("A mark before this line read as Chinese, on a page without any", [(line.text[0], line.quad)])
    return replace(line, symbols=symbols)
