from dataclasses import replace

import numpy as np
import pytest

from ocrmill.ocr.networks.script_classifier import CLASSES, ScriptScores
from ocrmill.ocr.text.ocr.foreign_words import suspected_words, with_doubts, with_foreign_words
from ocrmill.ocr.text.ocr.mixed_lines import words_of
from tests.support.typeset import scored


def line_with(word, cyrillic=0.4):
    """Gives a sure English line, all of which the classifier takes for Cyrillic with this probability."""
    steps = np.zeros((100, 2, len(CLASSES)), np.float32)
    steps[:, 0, [CLASSES.index("Cyrillic"), CLASSES.index("Latin")]] = cyrillic, 1 - cyrillic
    return replace(scored(f"we came to {word} today", 1.0), scripts=ScriptScores(steps))


@pytest.mark.parametrize(
    ("word", "cyrillic", "is_doubted"),
    [
        ("MockBa", 0.4, True),
        ("Pomaka", 0.4, True),
        ("Pomaka", 0.05, False),
        ("Summary", 0.4, False),
        ("CAPEX", 0.4, False),
        ("Tax(RM)", 0.4, False),
    ],
)
def test_a_word_is_doubted_if_it_looks_cyrillic_and_is_no_english(word, cyrillic, is_doubted):
    line = line_with(word, cyrillic)
    words = words_of(with_doubts(line, suspected_words(line, ())))
    doubted = [word.text for word in words if any((symbol.chance or 1) < 0.5 for symbol in word.symbols)]
    assert doubted == [word] * is_doubted


@pytest.mark.parametrize(
    ("word", "rival", "score", "meant"),
    [
        ("MockBa", "Москва", 0.9, "Москва"),
        ("Kopoco", "Коросо", 1, "Коросо"),
        ("Kopoco", "Коросо", 0.9, "Kopoco"),
        ("McGaan", "МсСаап", 1, "McGaan"),
        ("Tampoi", "Татро!1", 1, "Tampoi"),
    ],
)
def test_only_a_sound_word_in_a_suspect_s_place_is_taken(word, rival, score, meant):
    reading = scored(f"ме сате го {rival} тодау", score, "tesseract:rus")
    suspects = suspected_words(line_with(word), ())["Cyrillic"]
    assert with_foreign_words(suspects, reading, "Cyrillic", "rus").text == f"we came to {meant} today"


@pytest.mark.parametrize(("cyrillic", "meant"), [(0.2, "appan"), (0.5, "вора")])
def test_an_unsure_word_from_the_list_is_taken_only_where_the_classifier_sees_its_script(cyrillic, meant):
    reading = scored("ме сате го вора тодау", 0.85, "tesseract:rus")
    suspects = words_of(line_with("appan", cyrillic))[3:4]
    assert with_foreign_words(suspects, reading, "Cyrillic", "rus").text == f"we came to {meant} today"
