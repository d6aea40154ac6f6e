import pytest

from ocrmill.ocr import Block, Line, Word
from ocrmill.ocr.verify.confidence import mean_word_score


def test_words_that_ran_together_count_as_the_several_that_they_are():
    sure = [Word(text="flour", confidence=1)] * 4
    joined = Word(text="THEMILLGRINDSATNIGHT", confidence=0.5)
    assert mean_word_score([Block(text="", lines=[Line(text="", words=[*sure, joined])])]) == pytest.approx(
        0.5, abs=0.01
    )
