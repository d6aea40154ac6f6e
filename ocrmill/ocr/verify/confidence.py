"""Predicts the share of a page's words that are right in its result, the missed ones included."""

from statistics import fmean

from ocrmill.ocr import Block, Page, mean_confidence
from ocrmill.ocr.languages import is_unspaced

# `scripts/benchmark quality` fits these to the embedded engine, on real pages and degraded copies of them.
# They are the accuracy of a page that is wholly sure, the score of mere guesses, and the curve between the two.
FIT = 0.99, 0.4, 0.55
_LONGEST_WORD, _MEAN_WORD = 12, 5  # In letters. A longer one is mostly several, whose spaces were lost to blur.


def mean_word_score(blocks: list[Block]) -> float:
    """Gives the mean chance, by the recogniser's own scores, that every character of a word is right."""
    words = [word for block in blocks for line in block.lines for word in line.words]
    words = [word for word in words if any(map(str.isalnum, word.text))]
    chances = [(word.confidence or 0) ** _letters_of_a_word(word.text) for word in words]
    weights = [len(word.text) / _MEAN_WORD if len(word.text) > _LONGEST_WORD else 1 for word in words]
    return fmean(chances, weights) if words else 0.0


def _letters_of_a_word(text: str) -> int:
    return min(len(text), _MEAN_WORD) if is_unspaced(text) else len(text)


def accuracy_of(mean_word_score: float, fit: tuple[float, float, float] = FIT) -> float:
    ceiling, floor, power = fit
    return float(ceiling * max(0, (mean_word_score - floor) / (1 - floor)) ** power)


def accuracy_of_what_was_read(page: Page) -> float:
    """Predicts the share of right words among those that were read.

    A PDF's own words are exact. For a model behind vLLM, its tokens' probability is all that is known.
    """
    if page.engine == "embedded":
        return accuracy_of(mean_word_score(page.blocks))
    return 1.0 if (scored := mean_confidence(page.blocks)) is None else scored
