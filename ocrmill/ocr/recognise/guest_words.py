"""Finds a name or a word in another script inside a Latin line, where it is too short to prove its script."""

import math

from ocrmill.ocr.languages import script_of
from ocrmill.ocr.recognise.line import RecognisedLine
from ocrmill.ocr.recognise.mixed_lines import Piece, looks_alike, words_of

_UNSURE, _SURE = 0.5, 0.88
_MIN_LETTERS = 3


def has_an_unsure_word(line: RecognisedLine) -> bool:
    return any(map(_is_unsure, words_of(line)))


def with_guest_words(line: RecognisedLine, reading: RecognisedLine, script: str) -> RecognisedLine | None:
    """Takes the sure words of `reading` where `line` is unsure. Gives None if there are none.

    A recogniser is often sure of the nonsense that it makes of Latin words, so it is believed nowhere else.
    """
    guests = [word for word in words_of(reading) if _is_a_sure_word(word, script)]
    pairs = [(word, guest) for word in words_of(line) for guest in guests if word.lies_under(guest)]
    unsure = [word for word, _ in pairs if _is_unsure(word)]
    # The other half of a name may pass for Latin.
    taken = [
        guest
        for word, guest in pairs
        if word in unsure
        or (looks_alike(word.text, script) and any(word.end + 1 == o.first or o.end + 1 == word.first for o in unsure))
    ]
    if not taken:
        return None
    entries = list(zip(line.places, line.characters, line.scores, strict=True))
    for guest in reversed(guests):
        if guest in taken:
            under = [word for word, other in pairs if other == guest]
            own = list(zip(reading.places, reading.characters, reading.scores, strict=True))
            entries[under[0].first : under[-1].end] = own[guest.first : guest.end]
    mended = RecognisedLine(line.quad, [], [], [], line.skipped_share, line.scripts)
    for place, char, score in entries:
        mended.add(char, score, max([place, *mended.places[-1:]]))
    return mended


def _is_unsure(word: Piece) -> bool:
    return sum(map(str.isalpha, word.text)) >= _MIN_LETTERS - 1 and math.prod(word.scores) < _UNSURE


def _is_a_sure_word(word: Piece, script: str) -> bool:
    letters = sum(script_of(char) == script for char in word.text)
    return letters >= _MIN_LETTERS and math.prod(word.scores) > _SURE
