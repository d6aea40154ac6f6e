import pytest

from ocrmill.ocr import Block, Line, Page, Word
from ocrmill.ocr.verify.confidence import accuracy_of_what_was_read


def test_words_that_ran_together_count_as_the_several_that_they_are():
    sure = [Word(text="flour", confidence=1)] * 4
    joined = Word(text="THEMILLGRINDSATNIGHT", confidence=0.2)
    block = Block(text="", lines=[Line(text="", words=[*sure, joined, Word(text="-", confidence=0)])])
    page = Page(number=1, status="ok", engine="embedded", blocks=[block])
    assert accuracy_of_what_was_read(page) == pytest.approx(0.6)
