"""Checks what a Tesseract model read against the word list of its language.

A model may be as sure of another language as of its own, which it spells with the nearest letters that it has. But nine
words in ten of its own are in the list, and only a third of the other's.
"""

import unicodedata

from ocrmill.ocr.direction import has_right_to_left
from ocrmill.ocr.networks.line import RecognisedLine
from ocrmill.ocr.networks.tesseract.installed import language_of
from ocrmill.ocr.text.ocr.mixed_lines import Piece, words_of
from ocrmill.ocr.word_lists import frequency, has_word_list

_MIN_LETTERS, _MIN_WORDS = 3, 4
_FOREIGN = 0.6  # With this share of its words in no list, a line is in another language.
# Chance gives a few such lines, so they must have this many words, and this share of the page's.
_MIN_FOREIGN_WORDS, _MIN_FOREIGN_SHARE = 8, 0.1


def is_listed(word: Piece) -> bool | None:
    """Tells whether a word is in the list of the model that read it. Gives None for a number, or with no list."""
    language, letters = language_of(word.symbols[0].source), letters_of(word)
    if not (language and letters and has_word_list(language)) or any(map(str.isdigit, word.text)):
        return None
    return all(frequency(part, language) for part in letters.split())


def letters_of(word: Piece) -> str:
    """Gives a word as it is typed, with a space for any punctuation inside it."""
    characters = [symbol.text for symbol in word.symbols][:: -1 if has_right_to_left(word.text) else 1]
    return "".join(char if unicodedata.category(char)[0] in "LM" else " " for char in "".join(characters)).strip()


def unlisted_share(line: RecognisedLine) -> float:
    """Gives the share of a line's words that are in no list, or 0 if too few can be looked up."""
    listed = _looked_up(line)
    return listed.count(False) / len(listed) if len(listed) >= _MIN_WORDS else 0


def is_foreign(line: RecognisedLine) -> bool:
    return unlisted_share(line) >= _FOREIGN


def in_another_language(lines: list[RecognisedLine]) -> list[RecognisedLine]:
    """Gives the lines of a page that are not in the language of the model that read them, if they are enough."""
    own = [line for line in lines if line.script]
    foreign = list(filter(is_foreign, own))
    words, total = (sum(len(_looked_up(line)) for line in some) for some in (foreign, own))
    return foreign if words >= max(_MIN_FOREIGN_WORDS, _MIN_FOREIGN_SHARE * total) else []


def _looked_up(line: RecognisedLine) -> list[bool]:
    """Leaves out the short words, which many languages share, and names and halves of words, which no list has."""
    words = [word for word in words_of(line) if not word.text.istitle() and not word.text.endswith("-")]
    verdicts = (is_listed(word) for word in words if len(letters_of(word)) >= _MIN_LETTERS)
    return [verdict for verdict in verdicts if verdict is not None]
