import pytest

from ocrmill.ocr.text.ocr.mixed_lines import words_of
from ocrmill.ocr.text.ocr.named_languages import with_likelier_words
from tests.support.typeset import scored


def merged(own, rival, own_score=0.97, rival_score=0.97):
    return with_likelier_words(scored(own, own_score), scored(rival, rival_score, "tesseract:frk"), ["frk"])


@pytest.mark.parametrize(
    ("own", "rival", "meant"),
    [
        ("Es ift der Abend", "Es ist ver Abend", "Es ist der Abend"),
        ("„Was ift das?“ fragte er", ",„Was ist das ?< fragte er", "„Was ist das?“ fragte er"),
        ("am 17 Mai l8 Uhr", "am 47 Mai 18 Uhr", "am 17 Mai l8 Uhr"),
        ("das Wort 图书 hier", "das Wort und hier", "das Wort 图书 hier"),
        ("ein zwei drei", "", "ein zwei drei"),
    ],
    ids=["the commoner word", "punctuation", "numbers", "Chinese", "nothing read"],
)
def test_only_words_of_letters_are_taken_from_the_second_reading(own, rival, meant):
    assert merged(own, rival).text == meant


def test_a_sure_name_does_not_yield_to_an_unsure_word_of_the_list():
    assert merged("Herr Kreyse kam", "Herr Kreise kam", 1, 0.7).text == "Herr Kreyse kam"


def test_a_word_is_surer_if_the_readings_agree_and_doubted_if_they_tie():
    agreed, tied = words_of(merged("Herr Oblenk", "Herr Obleuk", 0.97, 0.99))
    assert agreed.probability > 0.95 and [symbol.chance for symbol in tied.symbols if symbol.chance] == [0.5]
