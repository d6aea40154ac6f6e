"""Gives each candidate for a span its probability: from the recognisers' scores, the ink's count and the language.

`scripts/training/word_model.py` fits the weights on made-up pages.
"""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr.networks.lattice import UNIFY, likelihoods
from ocrmill.ocr.networks.weights import load_weights
from ocrmill.ocr.text.ocr.glyph_count import glyphs_in
from ocrmill.ocr.text.ocr.lexicon import Lexicon, parts_of
from ocrmill.ocr.text.ocr.spans import Span

WEIGHTS = Path(__file__).with_suffix(".npz")
OPINIONS = 3  # A span has the published head's, the Latin head's, and perhaps the full model's.

_FLOOR = 1e-5
_DIGIT, _LETTER = r"\d", r"[^\W\d_]"
_MIXED = re.compile(f"(?<={_DIGIT}){_LETTER}|(?<={_LETTER}){_DIGIT}")
_MIXED_LOOK_ALIKE = re.compile(rf"(?<=\d)[OoIlSB]|[OoIlSB](?=\d)|(?<={_LETTER})[01](?![\d.,]?\d)|(?<!\d)[01](?=[a-z])")
_MIXED_CASE = re.compile("(?<=[a-z])[A-Z]|(?<=[A-Z]{2})[a-z]")
_ODD_SIGN = re.compile(r"(?<=\w)[^\w\s'.,:/@&-](?=\w)")
_PUNCTUATION = re.compile(r"""^[\s"'«„(\[*:,_|]+|[\s"'»)\]*.,:;!?_|-]+$|(?<!\d) | (?!\d)""")
# The Latin head was tuned to tell these apart, and the published one was not.
_LOOK_ALIKES = str.maketrans("Il|Ooſ", "11100f", " ")
_ROMAN = re.compile(r"\b(?=..)X{0,3}(I[VX]|V?I{1,3})[ab]?\b")
_RARE = re.compile("[^ -~À-ž]")
_RUN = re.compile(r"(.)\1{2,}")


@dataclass(frozen=True)
class PageFacts:
    """Holds what a page shows of how far each kind of evidence may be trusted on it. The numbers are shares."""

    lexicon: Lexicon
    agreed: float
    ink_adds_up: float
    known: float

    @classmethod
    def of(cls, spans: Sequence[Span]) -> Self:
        agreed = [span for span in spans if len(set(map(normalise_word, span.readings))) == 1]
        lexicon = Lexicon.of(span.readings[0] for span in agreed)
        words = [part for span in agreed for part in parts_of(span.readings[0]) if len(part) > 3]
        return cls(
            lexicon,
            _share(len(agreed), len(spans)),
            _share(sum(span.glyphs == glyphs_in(span.readings[0]) for span in agreed), len(agreed)),
            _share(sum(lexicon.zipf(word) > 0 for word in words), len(words)),
        )


def normalise_word(text: str) -> str:
    """Gives what must be right for a word to count as right. Its case and the punctuation around it need not be."""
    plain = unicodedata.normalize("NFC", text).translate(UNIFY)
    return _PUNCTUATION.sub("", plain.casefold().replace("×", "x")) or plain


def probabilities(spans: Sequence[Span], facts: PageFacts) -> list[list[float]]:
    """Gives each span's candidates their probabilities. What these lack of 1 is the chance that none is right."""
    if not spans:
        return []
    first, first_bias, second, second_bias = load_weights(WEIGHTS, np.float64).values()
    logits = np.tanh(features(spans, facts) @ first + first_bias) @ second + second_bias
    odds, counts = np.exp(logits.ravel()), [len(span.candidates) for span in spans]
    starts = np.cumsum([0, *counts[:-1]])
    shares = (odds / np.repeat(1 + np.add.reduceat(odds, starts), counts)).tolist()
    return [shares[start : start + count] for start, count in zip(starts.tolist(), counts, strict=True)]


def features(spans: Sequence[Span], facts: PageFacts) -> NDArray[np.float64]:
    """Gives a row for each candidate of each span. It starts with two columns for each opinion."""
    questions, has_opinion, rest = [], [], []
    for span in spans:
        shared = [needs_latin_head(span), len(span.opinions) == OPINIONS, facts.agreed, facts.ink_adds_up, facts.known]
        for text in span.candidates:
            questions += [(*opinion, text) for opinion in span.opinions]
            has_opinion.append([index < len(span.opinions) for index in range(OPINIONS)])
            rest.append([*shared, *_of_ink(span.glyphs - glyphs_in(text), facts), *_of_text(text, facts.lexicon)])
    chances = np.full((len(rest), OPINIONS), 0.5)
    chances[np.array(has_opinion)] = likelihoods(questions).clip(_FLOOR, 1 - _FLOOR)
    scores = np.stack([np.log(chances), np.log1p(-chances)], axis=2).reshape(len(rest), -1) / -math.log(_FLOOR)
    return np.hstack([scores, rest])


def needs_latin_head(span: Span) -> bool:
    """Tells whether the heads differ in a way that the Latin one was tuned for."""
    published, latin = span.readings[:2]
    if published == latin:
        return False
    is_alike = published.translate(_LOOK_ALIKES) == latin.translate(_LOOK_ALIKES)
    return is_alike or bool(_RARE.search(latin + published) or _RUN.search(latin)) or "ſ" in latin or len(latin) == 1


def _of_ink(surplus: int, facts: PageFacts) -> list[float]:
    more, fewer = min(max(surplus, 0), 3) ** 0.5, min(max(-surplus, 0), 3) ** 0.5
    return [more, fewer, more * facts.ink_adds_up**4, fewer * facts.ink_adds_up**4]


def _of_text(text: str, lexicon: Lexicon) -> list[float]:
    parts = parts_of(text)
    rarest = min(((lexicon.zipf(part), -len(part)) for part in parts if len(part) > 1), default=None)
    letters, digits = sum(map(len, parts)), sum(map(str.isdigit, text))
    return [
        *((1, rarest[0] / 5, not rarest[0], min(-rarest[1], 10) / 5) if rarest else (0, 0, 0, 0)),
        math.log1p(letters) / 2,
        math.log1p(digits) / 2,
        text[:1].isupper(),
        text.isupper(),
        not text,
        " " in text,
        min(text.count("_"), 3) / 2,
        bool(_ROMAN.search(text)),
        bool(_RARE.search(text)),
        *(min(len(odd.findall(text)), 2) for odd in (_MIXED, _MIXED_LOOK_ALIKE, _MIXED_CASE, _ODD_SIGN)),
    ]


def _share(part: int, whole: int) -> float:
    """Leans towards a usual page's share where there are few words."""
    return (part + 4) / (whole + 5)
