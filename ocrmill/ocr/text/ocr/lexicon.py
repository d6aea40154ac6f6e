"""Tells how common a word is in the language of its page, from wordfreq's lists."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Self

from ocrmill.ocr.networks.lattice import UNIFY
from ocrmill.ocr.word_lists import words_above

LANGUAGES = "en de fr es it pt nl pl cs sk sl sh hu ro tr sv da nb fi is lt lv ca id ms fil".split()

_PART = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)?")
_RAREST, _COMMON = 2, 5  # These are Zipf values. Under the first, the lists are full of misspellings.
_CLEARLY_ENGLISH = 0.35  # English prose has more common words than this, and no other language has as many of them.
_MIN_TELLING = 3


@dataclass(frozen=True)
class Lexicon:
    languages: tuple[str, ...] = ("en",)

    @classmethod
    def of(cls, texts: Iterable[str]) -> Self:
        """Knows English, which turns up on any page, and the language that best explains the other words."""
        words, english = [part for text in texts for part in parts_of(text) if len(part) > 2], _zipf_values("en")
        if sum(english.get(word, 0) > _COMMON for word in words) >= _CLEARLY_ENGLISH * len(words):
            return cls()
        others = {word for word in words if english.get(word, 0) < _COMMON - 1}
        counts = {language: len(others & _common_words(language)) for language in LANGUAGES[1:]}
        best = max(counts, key=counts.__getitem__)
        return cls(("en", best)) if counts[best] >= _MIN_TELLING else cls()

    def zipf(self, word: str) -> float:
        """Gives the logarithm of a word's count in a billion, or 0 if it is unknown."""
        return max(_zipf_values(language).get(word, 0) for language in self.languages)


def parts_of(text: str) -> list[str]:
    """Finds the runs of letters, spelt as the lists spell them."""
    return _PART.findall(_folded(text))


def _folded(text: str) -> str:
    return text.replace("İ", "i").casefold().translate(UNIFY)


@lru_cache(maxsize=3)  # Each takes about 10 MB.
def _zipf_values(language: str) -> dict[str, float]:
    return {word if word.isascii() else word.translate(UNIFY): zipf for word, zipf in words_above(_RAREST, language)}


@cache
def _common_words(language: str) -> frozenset[str]:
    return frozenset(word.translate(UNIFY) for word, _ in words_above(_COMMON - 0.5, language))
