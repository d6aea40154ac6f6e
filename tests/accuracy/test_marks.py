"""When a slip's marked word counts as right, and when as doubted."""

import pytest

from ocrmill.ocr import Block, Line, Page, Word
from scripts.accuracy.marks import verdicts

PLACE = [(10, 10), (50, 10), (50, 20), (10, 20)]
ELSEWHERE = [(10, 60), (50, 60), (50, 70), (10, 70)]


def page_with(text, polygon=PLACE, confidence=1.0):
    words = [Word(text=word, polygon=polygon, confidence=confidence) for word in text.split()]
    block = Block(text=text, lines=[Line(text=text, words=words)])
    return Page(number=1, status="ok", engine="embedded", width=100, height=100, blocks=[block])


def verdict(page, effect=None):
    word = {"text": "6.10", "effect": effect, "marked": True, "polygon": [(x / 100, y / 100) for x, y in PLACE]}
    return verdicts({"regions": [{"words": [word, word | {"marked": False}]}]}, page)[-1]


@pytest.mark.parametrize(
    "effect, right, wrong",
    [
        (None, ["6.10"], ["610", "6.10 ☒", ""]),
        ("covered", ["███"], ["6.10", ""]),
        ("blank", ["____"], ["one", ""]),
        ("struck", ["~~6.10~~"], ["6.10", ""]),
        ("typed", ["6.10", "6.10 ___"], ["6_.1_0", "___"]),
        ("picture", ["", "K"], ["☒"]),
    ],
)
def test_what_is_right(effect, right, wrong):
    assert [text for text in right + wrong if verdict(page_with(text), effect).is_right] == right


def test_a_word_in_another_place_is_wrong():
    assert not verdict(page_with("6.10", ELSEWHERE)).is_right


def test_a_word_is_doubted_by_its_confidence_or_by_a_warning_on_its_place():
    assert verdict(page_with("610", confidence=0.8)).is_doubted
    page = page_with("610", confidence=0.9)
    page.warn("unread_text", "Elsewhere.", (0, 50, 100, 100))
    assert not verdict(page).is_doubted
    page.warn("unread_text", "Here.", (0, 0, 100, 30))
    assert verdict(page).is_doubted
