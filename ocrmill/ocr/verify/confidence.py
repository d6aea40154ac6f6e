"""Predicts the share of right words among those that a page's result has."""

from statistics import fmean

from ocrmill.ocr import WORD, Block, Page, Word, mean_confidence
from ocrmill.ocr.languages import is_unspaced

_LONGEST_WORD, _MEAN_WORD = 12, 5  # In letters. A longer one is mostly several, whose spaces were lost to blur.


def accuracy_of_what_was_read(page: Page) -> float:
    """A model's blocks have the mean of their words, or if those were not checked, of the model's tokens."""
    if page.engine != "embedded":
        return 1.0 if (scored := mean_confidence(page.blocks)) is None else scored
    words = [word for block in page.blocks for word in _words_of(block) if any(map(str.isalnum, word.text))]
    weights = [len(word.text) / _MEAN_WORD if len(word.text) > _LONGEST_WORD else 1 for word in words]
    return fmean(map(_share_that_is_right, words), weights) if words else 0.0


def _words_of(block: Block) -> list[Word]:
    return block.words or [Word(text=text, confidence=block.confidence or 1) for text in WORD.findall(block.text)]


def _share_that_is_right(word: Word) -> float:
    """What stands between two spaces in Thai is a phrase, and one fault does not spoil all its words."""
    power = min(1, _LONGEST_WORD / len(word.text)) if is_unspaced(word.text) else 1
    return float((word.confidence or 0) ** power)
