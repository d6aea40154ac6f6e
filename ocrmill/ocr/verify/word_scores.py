"""Gives each of a model's words the probability that it is right, from the two readings."""

import math
import re
import unicodedata
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Protocol

from ocrmill.ocr.verify.two_readings import TOKEN, Token

_TAG = re.compile(r"<[^<>]{0,200}>")
_SURE = 0.95  # The embedded engine's words that are so sure show how well the model reads this page.
_USUAL_ACCURACY, _USUAL_WEIGHT = 0.97, 20  # That is assumed of a model, with the weight of so many words.
_MAX_ACCURACY, _MAX_OCR = 0.98, 0.9995
_SAME_MISTAKE = 0.5  # Of the words that both readers get wrong, this share is wrong in the same way.


class _Reply(Protocol):
    text: str
    unsure_tokens: list[tuple[int, float]]


class ModelScores:
    """Holds the model's own probability for each word of its replies, which is that of all the word's tokens."""

    def __init__(self, replies: Iterable[_Reply] = ()) -> None:
        self._by_text: dict[str, list[float]] = defaultdict(list)
        for reply in replies:
            ends = [end for end, _ in reply.unsure_tokens]
            for word in TOKEN.finditer(_TAG.sub(lambda tag: " " * len(tag[0]), reply.text)):
                own = reply.unsure_tokens[bisect_right(ends, word.start()) : bisect_right(ends, word.end())]
                self._by_text[word[0]].append(math.prod(probability for _, probability in own))

    def of(self, texts: Iterable[str]) -> list[float]:
        """Finds each word by its text and by how often that came before, since parsing loses its place."""
        scores, seen = [], Counter[str]()
        for text in texts:
            known = self._by_text.get(text, [1.0])
            scores.append(known[min(seen[text], len(known) - 1)])
            seen[text] += 1
        return scores


def model_accuracy(tokens: list[Token]) -> float:
    """Measures the model on the words of which the embedded engine is sure. A model is sure of its mistakes too."""
    tested = [token for token in tokens if token.partners and not token.is_math and ocr_probability(token) >= _SURE]
    return accuracy_from(sum(map(is_spelt_alike, tested)), len(tested))


def accuracy_from(right: int, tested: int) -> float:
    return min(_MAX_ACCURACY, (right + _USUAL_ACCURACY * _USUAL_WEIGHT) / (tested + _USUAL_WEIGHT))


def ocr_probability(vlm_token: Token) -> float:
    return min(_MAX_OCR, *(partner.probability for partner in vlm_token.partners))


def is_spelt_alike(token: Token) -> bool:
    own, other = ("".join(member.text for member in tokens) for tokens in (token.group, token.partners))
    return _spelling(own) == _spelling(other)


def if_they_agree(own: float, other: float) -> float:
    """Gives the probability that a word is right which two readers give, each with a probability of its own."""
    return max(own, other, own * other / (own * other + _SAME_MISTAKE * (1 - own) * (1 - other) or 1))


def if_they_differ(own: float, other: float) -> float:
    """Gives the probability that a reader is right, where the other reads something else. Both may be wrong."""
    return own * (1 - other) / (1 - own * other)


def _spelling(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))
