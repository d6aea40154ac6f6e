import pytest

from ocrmill.ocr import Block, Line, Page, Word
from ocrmill.ocr.verify.confidence import accuracy_of_what_was_read
from ocrmill.ocr.verify.judge import Findings, judge


def test_words_that_ran_together_count_as_the_several_that_they_are():
    sure = [Word(text="flour", confidence=1)] * 4
    joined = Word(text="THEMILLGRINDSATNIGHT", confidence=0.2)
    block = Block(text="", lines=[Line(text="", words=[*sure, joined, Word(text="-", confidence=0)])])
    page = Page(number=1, status="ok", engine="embedded", blocks=[block])
    assert accuracy_of_what_was_read(page) == pytest.approx(0.6)


@pytest.mark.parametrize("chance, status", [(0.83, "ok"), (0.75, "low_confidence")])
def test_a_page_is_flagged_when_a_fifth_of_its_words_are_probably_wrong(chance, status):
    words = [Word(text="flour", confidence=chance)] * 20
    page = Page(number=1, status="ok", engine="embedded")
    page.set_blocks([Block(text="flour " * 20, lines=[Line(text="flour " * 20, words=words)])])
    judge(page, Findings())
    assert page.status == status
