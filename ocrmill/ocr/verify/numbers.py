"""Finds the numbers on which a model and the embedded engine differ."""

import re
import unicodedata
from itertools import groupby, takewhile

from ocrmill.ocr.image import enclosing
from ocrmill.ocr.verify.judge import Findings
from ocrmill.ocr.verify.two_readings import Token, TwoReadings

_SURE_OF_A_SIGN = 0.99  # A point or a minus is easily missed, so its absence counts only in very clear print.
_NUMBER = re.compile(r"\d[\d.,:/-]*\d")
_LOST_POINT = re.compile(r"0\d")  # "005" for the model's "0.05" only bears the model out.
_DECIMALS = re.compile(r"[.,](?!\d{3}(?!\d))")
_MINUS, _ANY_DASH = re.compile(r"(?:^|[\s($])[-−–][$€£]?$"), re.compile(r"[-‐−–—][\s$€£]*$")


def rivals_of_number(token: Token, readings: TwoReadings) -> list[Token]:
    """Gives what the embedded engine read instead, if this token of the model's is a number that it reads otherwise."""
    if token.is_math:
        return []
    if token.partners:
        pair = token.group, token.partners
        return token.partners if _differ(*pair) or _differs_in_sign_or_decimal_point(*pair) else []
    around = readings.vlm_tokens[max(0, token.index - 1) : token.index + 2]
    is_put_in = token.text.isdigit() and len(around) == 3 and _leave_no_room(around[0].partners, around[2].partners)
    return around[0].partners + around[2].partners if is_put_in else []


def note_number(vlm_tokens: list[Token], ocr_tokens: list[Token], findings: Findings) -> None:
    vlm_text, ocr_text = (_as_printed(group)[:40] for group in (vlm_tokens, ocr_tokens))
    box = enclosing([member.word.bbox for member in ocr_tokens if member.word.bbox])
    findings.doubt("readings_differ", f'The model read "{vlm_text}", and the embedded engine "{ocr_text}".', box)


def note_lost_numbers(readings: TwoReadings, findings: Findings) -> None:
    """Notes the sure numbers that the model left out of a line that it has, and that could not be filled in."""
    for _, members in groupby(readings.ocr_tokens, lambda token: id(token.line)):
        line = list(members)
        for at, token in enumerate(line):
            is_sure = _NUMBER.fullmatch(token.text) and not token.word.is_unsure and token.block.label != "formula"
            if is_sure and token.word.bbox and _is_lost(token, line[:at], line[at + 1 :], readings):
                findings.doubt("readings_differ", f'The model left out "{token.text[:40]}".', token.word.bbox)


def _is_lost(number: Token, earlier: list[Token], later: list[Token], readings: TwoReadings) -> bool:
    """Tells whether the model has nothing in the number's place that could stand for it."""
    if number.partners:
        in_place = number.partners
    else:
        before = next((token.partners[-1] for token in reversed(earlier) if token.partners), None)
        after = next((token.partners[0] for token in later if token.partners), None)
        sides = [readings.vlm_tokens[one.index :: step] for one, step in ((before, 1), (after, -1)) if one]
        if not sides or any(side[0].is_math for side in sides):
            return False
        in_place = [token for side in sides for token in takewhile(lambda one: not one.partners, side[1:])]
    return not any(token.is_math or _digits(token.text) or number.key in token.key for token in in_place)


def _differ(vlm_tokens: list[Token], ocr_tokens: list[Token]) -> bool:
    """Tells whether two readings are different numbers.

    A point in another place is a difference, and an O for a 0 is none.
    """
    vlm_text, ocr_text = _spelt(vlm_tokens), _spelt(ocr_tokens)
    if "".join(token.key for token in vlm_tokens) == "".join(token.key for token in ocr_tokens):
        points = [re.sub(r"\W", ".", re.sub(r"\w", "0", text)) for text in (vlm_text, ocr_text)]
        return len(vlm_text) == len(ocr_text) and points[0] != points[1]
    return bool(_digits(vlm_text) and _digits(ocr_text)) and _digits(vlm_text) != _digits(ocr_text)


def _differs_in_sign_or_decimal_point(vlm_tokens: list[Token], ocr_tokens: list[Token]) -> bool:
    """Tells whether only one of the readers has a minus, or a decimal point."""

    def has_more(one: list[Token], other: list[Token]) -> bool:
        has_minus = _MINUS.search(_text_before(one[0])) and not _ANY_DASH.search(_text_before(other[0]))
        return bool(has_minus or (len(other) == 1 and other[0].text.isdigit() and _DECIMALS.search(_spelt(one))))

    are_numbers = vlm_tokens[0].text[0].isdigit() and ocr_tokens[0].text[0].isdigit()
    missed_nothing = ocr_tokens[0].probability >= _SURE_OF_A_SIGN and not _LOST_POINT.match(ocr_tokens[0].text)
    return are_numbers and (has_more(ocr_tokens, vlm_tokens) or (has_more(vlm_tokens, ocr_tokens) and missed_nothing))


def _leave_no_room(before: list[Token], after: list[Token]) -> bool:
    """Tells whether these stand so close on one line that the page has no number between them."""
    if not (before and after and before[-1].line is after[0].line and before[-1].word is not after[0].word):
        return False
    (_, top, end, bottom), (start, *_) = before[-1].word.bbox or (0, 0, 0, 0), after[0].word.bbox or (0,)
    return abs(start - end) < (bottom - top) / 2


def _text_before(token: Token) -> str:
    """Gives the last few characters, which for the embedded engine may lie in the word before."""
    if not token.word.text:
        return token.block.text[max(0, token.span[0] - 4) : token.span[0]]
    earlier = list(takewhile(lambda word: word is not token.word, token.line.words))[-1:]
    return " ".join([*(word.text for word in earlier), token.word.text[: token.span[0]]])


def _as_printed(tokens: list[Token]) -> str:
    return "-" * bool(_MINUS.search(_text_before(tokens[0]))) + " ".join(token.text for token in tokens)


def _spelt(tokens: list[Token]) -> str:
    return unicodedata.normalize("NFKC", "".join(token.text for token in tokens)).replace(" ", "")


def _digits(text: str) -> str:
    return re.sub(r"\D", "", text)
