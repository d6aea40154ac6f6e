"""Finds the numbers on which a model and the embedded engine differ, and are both sure."""

import re
import unicodedata
from itertools import takewhile

from ocrmill.ocr.image import enclosing
from ocrmill.ocr.quality.judge import Findings
from ocrmill.ocr.quality.two_readings import Token, TwoReadings

_SURE = 0.85
_SURE_MODEL = 0.7  # A model's tokens include its boxes, of which it is never sure.
_SURE_OF_A_SPECK = 0.99  # A point or a minus is easily missed, so its absence counts only in very clear print.
_LOST_POINT = re.compile(r"0\d")  # "005" for the model's "0.05" only bears the model out.
_DECIMALS = re.compile(r"[.,](?!\d{3}(?!\d))")
_MINUS, _ANY_DASH = re.compile(r"(?:^|[\s($])[-−–][$€£]?$"), re.compile(r"[-‐−–—][\s$€£]*$")


def note_numbers(readings: TwoReadings, findings: Findings) -> None:
    for index, token in enumerate(readings.said):
        if token.partners:
            said, seen = token.group, token.partners
            differ = token is said[0] and (_differ(said, seen) or _differ_by_a_speck(said, seen))
        else:
            said = readings.said[max(0, index - 1) : index + 2]
            seen = [partner for member in said for partner in member.partners]
            differ = token.text.isdigit() and len(said) == 3 and _leave_no_room(said[0].partners, said[2].partners)
        if differ and _are_sure(said, seen):
            ours, theirs = (_as_printed(group)[:40] for group in (said, seen))
            box = enclosing([member.word.bbox for member in seen if member.word.bbox])
            findings.doubt("readings_differ", f'The model read "{ours}", and the embedded engine "{theirs}".', box)
            findings.wrong_letters += len(ours)


def _are_sure(said: list[Token], seen: list[Token]) -> bool:
    is_model_sure = all(not token.is_math and (token.block.confidence or 1) >= _SURE_MODEL for token in said)
    return is_model_sure and min(token.sureness for token in seen) >= _SURE


def _differ(said: list[Token], seen: list[Token]) -> bool:
    """Tells whether two readings are different numbers.

    A point in another place is a difference, and an O for a 0 is none.
    """
    ours, theirs = _spelt(said), _spelt(seen)
    if "".join(token.key for token in said) == "".join(token.key for token in seen):
        points = [re.sub(r"\W", ".", re.sub(r"\w", "0", text)) for text in (ours, theirs)]
        return len(ours) == len(theirs) and points[0] != points[1]
    return bool(_digits(ours) and _digits(theirs)) and _digits(ours) != _digits(theirs)


def _differ_by_a_speck(said: list[Token], seen: list[Token]) -> bool:
    """Tells whether only one of the readers has a minus, or a decimal point."""

    def has_more(one: list[Token], other: list[Token]) -> bool:
        has_minus = _MINUS.search(_text_before(one[0])) and not _ANY_DASH.search(_text_before(other[0]))
        return bool(has_minus or (len(other) == 1 and other[0].text.isdigit() and _DECIMALS.search(_spelt(one))))

    are_numbers = said[0].text[0].isdigit() and seen[0].text[0].isdigit()
    missed_nothing = seen[0].sureness >= _SURE_OF_A_SPECK and not _LOST_POINT.match(seen[0].text)
    return are_numbers and (has_more(seen, said) or (has_more(said, seen) and missed_nothing))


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
