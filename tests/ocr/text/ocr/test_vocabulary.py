"""What follows from a language's word list: lines in another language, and the confidence of Tesseract's words."""

from dataclasses import replace

import pytest

from ocrmill.ocr.text.ocr.calibration import calibrate_scores
from ocrmill.ocr.text.ocr.mixed_lines import words_of
from ocrmill.ocr.text.ocr.vocabulary import in_another_language, is_listed
from tests.support.typeset import scored

RUSSIAN = "библиотека будет закрыта после ремонта крыши"
UKRAINIAN_AS_RUSSIAN = "б1блютека буде зачинена понедлок через покривлю"
NAMES = "Закрыжевский Дубоделов Тимохович Ябрынцева Прокудайло"


def read_as_russian(text, score=1.0):
    return replace(scored(text, score, "tesseract:rus"), script="Cyrillic")


def lowest_scores(line):
    return [min(symbol.score for symbol in word.symbols) for word in words_of(calibrate_scores(line))]


@pytest.mark.parametrize(
    ("others", "found"), [([UKRAINIAN_AS_RUSSIAN] * 2, 2), ([UKRAINIAN_AS_RUSSIAN], 0), ([NAMES] * 4, 0)]
)
def test_a_passage_is_in_another_language_but_not_one_line_nor_a_list_of_names(others, found):
    assert len(in_another_language(list(map(read_as_russian, [RUSSIAN] * 8 + others)))) == found


@pytest.mark.parametrize(
    ("seen", "model", "listed"),
    [
        ("«Крыши»,", "rus", True),
        ("крышм", "rus", False),
        ("ספרים"[::-1], "heb", True),
        ("1987", "rus", None),
        ("도서관", "kor", None),
        ("крыши", "Cyrillic", None),
    ],
)
def test_a_word_is_looked_up_as_it_is_typed_in_its_model_s_list(seen, model, listed):
    assert is_listed(words_of(scored(seen, 1, f"tesseract:{model}"))[0]) is listed


def test_at_one_score_a_word_of_the_language_is_trusted_and_another_is_doubted():
    line = read_as_russian("крыши крышм", 0.98)
    listed, unlisted = lowest_scores(line)
    assert unlisted < 0.85 < listed


def test_a_doubted_word_does_not_make_its_line_pass_for_noise():
    line = read_as_russian("крышм", 0.85)
    assert lowest_scores(line)[0] < 0.5 and calibrate_scores(line).confidence > 0.8


def test_sure_words_are_doubted_in_a_line_in_another_language():
    assert lowest_scores(read_as_russian(UKRAINIAN_AS_RUSSIAN))[2] <= 0.5


def test_the_bundled_model_s_scores_stay_as_they_are():
    line = scored("Rye flour", 0.9, "PP-OCR, fast")
    assert calibrate_scores(line).symbols == line.symbols
