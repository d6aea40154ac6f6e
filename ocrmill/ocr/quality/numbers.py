"""Finds the numbers on which a model and the embedded engine differ, and are both sure."""

import re
import unicodedata

from ocrmill.ocr.quality.judge import Findings, around
from ocrmill.ocr.quality.two_readings import Token, TwoReadings

_SURE = 0.85
_SURE_MODEL = 0.7  # A model's tokens include its boxes, of which it is never sure.


def note_numbers(readings: TwoReadings, findings: Findings) -> None:
    for token in (token for token in readings.said if token.partners and token is token.group[0]):
        said, seen = token.group, token.partners
        is_sure = min(member.sureness for member in seen) >= _SURE and (token.block.confidence or 1) >= _SURE_MODEL
        if is_sure and not any(member.is_math for member in said) and _differ(said, seen):
            ours, theirs = (" ".join(member.text for member in group)[:40] for group in (said, seen))
            box = around([member.word.bbox for member in seen if member.word.bbox])
            findings.doubt("readings_differ", f'The model read "{ours}", and the embedded engine "{theirs}".', box)
            findings.wrong_letters += len(ours)


def _differ(said: list[Token], seen: list[Token]) -> bool:
    """A point that one reader missed is no difference, but one in another place is. Nor is an O for a 0."""
    ours, theirs = _spelt(said), _spelt(seen)
    if "".join(token.key for token in said) == "".join(token.key for token in seen):
        points = [re.sub(r"\w", "0", text).replace(",", ".") for text in (ours, theirs)]
        return len(ours) == len(theirs) and points[0] != points[1]
    return bool(_digits(ours) and _digits(theirs)) and _digits(ours) != _digits(theirs)


def _spelt(tokens: list[Token]) -> str:
    return unicodedata.normalize("NFKC", "".join(token.text for token in tokens))


def _digits(text: str) -> str:
    return re.sub(r"\D", "", text)
