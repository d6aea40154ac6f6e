"""Reads Latin lines a second time, with Tesseract's model for a language that `lang` names.

That model knows the language's letters and words, or a type such as blackletter. The bundled one is better at numbers,
punctuation and worn print. So the two readings are compared word by word.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import pairwise

import numpy as np

from ocrmill.ocr.networks.line import RecognisedLine, Recogniser, Symbol
from ocrmill.ocr.networks.tesseract.installed import language_of
from ocrmill.ocr.text.ocr.mixed_lines import Piece, words_of
from ocrmill.ocr.word_lists import frequency

_LATIN_WORD = re.compile("[A-Za-zÀ-ʯḀ-ỿ]+(['’-][A-Za-zÀ-ʯḀ-ỿ]+)*")
_SURE = 0.9
_UNLISTED = 1e-7  # This stands for the frequency of a word that is in no list.
_WEIGHT = 0.2  # A word's frequency counts with this power, beside its score.
_CLOSE, _EVEN = 0.7, 0.5  # A word is an even bet if the other reading is so nearly as likely.


def with_named_languages(recognisers: Sequence[Recogniser], lines: list[RecognisedLine]) -> list[RecognisedLine]:
    """Has each recogniser read the lines with a word that is unsure, or in none of the languages' lists."""
    languages, best = ["en", *(language_of(recogniser.name) for recogniser in recognisers)], list(lines)
    for recogniser in recognisers:
        doubtful = [index for index, line in enumerate(best) if _is_doubtful(line, languages)]
        for index, reading in zip(doubtful, recogniser.read([best[index].crop for index in doubtful]), strict=True):
            best[index] = with_likelier_words(best[index], reading, languages)
    return best


def with_likelier_words(line: RecognisedLine, reading: RecognisedLine, languages: Sequence[str]) -> RecognisedLine:
    """Takes the likelier of each two words, by its score and by how common it is. Where they agree, it is surer."""
    symbols = list(line.symbols)
    for own, rival in reversed(list(_word_pairs(line, reading))):
        ratio = _likelihood(rival, languages) / _likelihood(own, languages)
        if own.text == rival.text:
            least = min(symbol.score for symbol in rival.symbols)
            word = [symbol._replace(score=max(symbol.score, least)) for symbol in own.symbols]
        else:
            word = _in_the_place_of(own, rival) if ratio > 1 else own.symbols
            if _CLOSE < ratio < 1 / _CLOSE:
                word[0] = word[0]._replace(chance=_EVEN)
        symbols[own.first : own.end] = word
    return replace(line, symbols=symbols)


def _is_doubtful(line: RecognisedLine, languages: Sequence[str]) -> bool:
    words = [] if line.script else words_of(line, _LATIN_WORD)
    return any(word.probability < _SURE or not _frequency(word, languages) for word in words)


def _word_pairs(line: RecognisedLine, reading: RecognisedLine) -> Iterator[tuple[Piece, Piece]]:
    """Cuts both readings at the spaces that they share, and yields the pairs that are one word of letters each."""
    spaces = [
        (block.a + offset, block.b + offset)
        for block in SequenceMatcher(None, line.characters, reading.characters, autojunk=False).get_matching_blocks()
        for offset in range(block.size)
        if line.characters[block.a + offset] == " "
    ]
    for before, after in pairwise([(-1, -1), *spaces, (len(line.symbols), len(reading.symbols))]):
        own, rival = _trimmed(line, before[0] + 1, after[0]), _trimmed(reading, before[1] + 1, after[1])
        if own and rival and _LATIN_WORD.fullmatch(own.text) and _LATIN_WORD.fullmatch(rival.text):
            yield own, rival


def _trimmed(line: RecognisedLine, first: int, end: int) -> Piece | None:
    """Leaves out the punctuation around a word."""
    inner = [index for index in range(first, end) if line.characters[index].isalnum()]
    return Piece(line, inner[0], inner[-1] + 1) if inner else None


def _frequency(word: Piece, languages: Sequence[str]) -> float:
    return max(frequency(word.text, language) for language in languages)


def _likelihood(word: Piece, languages: Sequence[str]) -> float:
    return float(word.probability * (_frequency(word, languages) or _UNLISTED) ** _WEIGHT)


def _in_the_place_of(own: Piece, rival: Piece) -> list[Symbol]:
    """Keeps the bundled model's places, for Tesseract's are rough."""
    places = np.linspace(*own.extent(0), len(rival.symbols)).tolist()
    return [symbol._replace(place=place) for symbol, place in zip(rival.symbols, places, strict=True)]
