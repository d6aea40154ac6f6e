"""Finds a name or a word in another script inside a Latin line, where it is too short to prove its script."""

from dataclasses import replace
from itertools import accumulate

from ocrmill.ocr.languages import LATIN, SCRIPTS, VIETNAMESE, script_of
from ocrmill.ocr.networks.line import RecognisedLine
from ocrmill.ocr.text.ocr.line_scripts import Lengths
from ocrmill.ocr.text.ocr.mixed_lines import Piece, looks_alike, words_of

_UNSURE, _SURE = 0.5, 0.88
_MIN_LETTERS = 3


def may_have_foreign_words(line: RecognisedLine, lengths: Lengths, script: str) -> bool:
    is_latin = lengths.likely[LATIN] > lengths.likely.total() / 2
    return is_latin and script in SCRIPTS and script != VIETNAMESE and any(map(_is_unsure, words_of(line)))


def with_foreign_words(line: RecognisedLine, reading: RecognisedLine, script: str) -> RecognisedLine | None:
    """Takes the sure words of `reading` where `line` is unsure. Gives None if there are none.

    A recogniser is often sure of the nonsense that it makes of Latin words, so it is believed nowhere else.
    """
    foreign = [word for word in words_of(reading) if _is_a_sure_word(word, script)]
    pairs = [(word, other_word) for word in words_of(line) for other_word in foreign if word.lies_under(other_word)]
    unsure = [word for word, _ in pairs if _is_unsure(word)]
    # The other half of a name may pass for Latin.
    taken = [
        other_word
        for word, other_word in pairs
        if word in unsure
        or (looks_alike(word.text, script) and any(word.end + 1 == o.first or o.end + 1 == word.first for o in unsure))
    ]
    if not taken:
        return None
    symbols = list(line.symbols)
    for other_word in reversed(foreign):
        if other_word in taken:
            under = [word for word, other in pairs if other == other_word]
            symbols[under[0].first : under[-1].end] = other_word.symbols
    places = accumulate((symbol.place for symbol in symbols), max)
    return replace(line, symbols=[symbol._replace(place=place) for symbol, place in zip(symbols, places, strict=True)])


def _is_unsure(word: Piece) -> bool:
    return sum(map(str.isalpha, word.text)) >= _MIN_LETTERS - 1 and word.probability < _UNSURE


def _is_a_sure_word(word: Piece, script: str) -> bool:
    letters = sum(script_of(char) == script for char in word.text)
    return letters >= _MIN_LETTERS and word.probability > _SURE
