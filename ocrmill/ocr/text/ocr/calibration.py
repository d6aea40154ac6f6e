"""Makes the lowest score of each word that Tesseract read the probability that the word is right.

This comes last, since the rules that choose among readings go by Tesseract's own scores.
"""

import math
import re
from dataclasses import replace

from ocrmill.ocr.languages import is_unspaced
from ocrmill.ocr.networks.line import RecognisedLine, Symbol
from ocrmill.ocr.networks.tesseract.installed import language_of
from ocrmill.ocr.text.ocr.mixed_lines import SHORT_WORD, Piece, words_of
from ocrmill.ocr.text.ocr.vocabulary import is_foreign, is_listed

# `scripts/training/tesseract_confidence.py` fits these. Each is the slope and the intercept of a logistic curve, for a
# word that is in its language's list, one that is not, and one that cannot be looked up.
CURVES = {True: (0.66, 1.64), False: (0.89, -0.76), None: (1.12, 0.64)}

EASTERN_DIGIT = re.compile("[\u0660-\u0669\u06f0-\u06f9]")  # Its models misread most of these, and are often sure.
_EVEN = 0.5


def calibrate_scores(line: RecognisedLine) -> RecognisedLine:
    if not any(language_of(symbol.source) for symbol in line.symbols):
        return line
    symbols, in_another_language = list(line.symbols), is_foreign(line)
    for word in words_of(line, SHORT_WORD) if is_unspaced(line.text) else words_of(line):
        if any(language_of(symbol.source) for symbol in word.symbols):
            listed = is_listed(word)
            slope, intercept = CURVES[listed]
            probability = 1 / (1 + math.exp(-slope * log_odds(word) - intercept))
            if (in_another_language and not listed) or EASTERN_DIGIT.search(word.text):
                probability = min(probability, _EVEN)
            symbols[word.first : word.end] = _with_lowest_score(word.symbols, probability)
    return replace(line, symbols=symbols)


def log_odds(word: Piece) -> float:
    probability = min(max(word.probability, 0.01), 0.99)
    return math.log(probability / (1 - probability))


def _with_lowest_score(symbols: list[Symbol], lowest: float) -> list[Symbol]:
    """Gives the score to the first symbol. The others keep the word's mean as they can, for later rules go by that."""
    first, *others = symbols
    rest = (sum(symbol.score for symbol in symbols) - lowest) / (len(others) or 1)
    return [first._replace(score=lowest), *(other._replace(score=min(max(rest, lowest), 1)) for other in others)]
