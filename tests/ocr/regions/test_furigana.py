"""Furigana stay out of the sentence, and real lines of kana stay in it."""

import pytest

from ocrmill.ocr.regions.furigana import without_furigana
from ocrmill.ocr.text.lines import Face, TextLine, TextWord


def line(text, x, y, size=20, is_scan=False):
    """A space is a gap of half a character, and an ideographic one of a whole."""
    words, space = [], True
    for char in text:
        if not char.isspace():
            face = Face(None if is_scan else size)
            words.append(TextWord(char, (x, y, x + size, y + size), space_before=space, face=face))
        x, space = x + (size / 2 if char == " " else size), char.isspace()
    return TextLine(words)


def texts(*lines):
    rest, readings = without_furigana(list(lines))
    return [each.text for each in rest], [region.text for region in readings]


@pytest.mark.parametrize("is_scan", [False, True])
def test_readings_are_set_apart_and_the_sentence_closes_up(is_scan):
    lines = line("昼 食は教室で", 100, 100, is_scan=is_scan), line("ちゅうしょく", 95, 90, 10, is_scan)
    assert texts(*lines) == (["昼食は教室で"], ["ちゅうしょく"])


def test_a_sentence_that_is_drawn_in_pieces_around_its_readings_is_joined():
    pieces = line("注文を", 100, 100), line("うけたまわ", 160, 90, 10), line("承", 175, 100), line("った", 210, 100)
    assert texts(*pieces) == (["注文を承った"], ["うけたまわ"])


def test_a_typed_space_beside_a_reading_stays():
    assert texts(line("山\u3000のぼり", 100, 100), line("やま", 100, 90, 10)) == (["山 のぼり"], ["やま"])


def test_a_misread_reading_goes_with_the_others():
    lines = (
        line("学校に住む", 100, 100, is_scan=True),
        line("がっこう", 100, 90, 10, True),
        line("寸", 165, 90, 10, True),
    )
    assert texts(*lines)[0] == ["学校に住む"]


@pytest.mark.parametrize(
    "small",
    [
        line("おしらせ", 100, 80, 10),
        line("おしらせ", 100, 121, 10),
        line("おしらせ", 100, 79, 20),
        line("ちいさなちゅういです", 190, 90, 10),
        line("フリガナ", 100, 90, 10),
        line("姓", 100, 90, 10, is_scan=True),
    ],
    ids=["spaced off", "under", "as large", "over kana", "a form's label", "kanji"],
)
def test_a_real_line_stays(small):
    lines = [small, line("運動会はあしたありますよ", 100, 100)]
    assert without_furigana(lines) == (lines, [])
