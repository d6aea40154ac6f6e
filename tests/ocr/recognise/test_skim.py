"""The small Latin model, and the second reading of a line's doubtful words."""

import numpy as np
import pytest

from ocrmill.app.examples import LEFT_COLUMN
from ocrmill.ocr.image import corners, elongation
from ocrmill.ocr.recognise import reader, skim
from ocrmill.ocr.recognise.line import RecognisedLine
from ocrmill.ocr.recognise.parts import Part, parts_around, with_part
from ocrmill.ocr.recognise.ppocr.models import load_models
from ocrmill.ocr.recognise.ppocr.recognition import glance
from tests.support.documents import SENTENCE, encoded, flat, line_image, prose_image

LONG = "the women sat by the pond all day and {} while the wagons left the old stone gate one by one"


def picture_of(text):
    pixels = np.asarray(line_image(text))
    return pixels, corners((8, 10, pixels.shape[1] - 8, 48))


def evenly_set(text, score=1.0):
    places = [(index + 0.5) / len(text) for index in range(len(text))]
    return RecognisedLine(corners((0, 0, 10 * len(text), 20)), list(text), [score] * len(text), places, 0.0)


@pytest.fixture
def glanced(monkeypatch):
    """Lists the real glances that a skim asks for."""
    lines = []
    monkeypatch.setattr(skim, "glance", lambda *arguments: lines.append(glance(*arguments)) or lines[-1])
    return lines


def test_plain_words_cost_little_of_the_bundled_model(glanced):
    pixels, quad = picture_of(LONG.format("sang old songs"))
    assert skim.skim(load_models(None), pixels, quad).text == LONG.format("sang old songs")
    assert sum(elongation(line.quad) for line in glanced) < elongation(quad) / 3


@pytest.mark.parametrize("word", ["I", "A11", "B2B", "0", "kWh", "x=3"])
def test_a_word_that_needs_its_context_is_left_to_the_bundled_model(glanced, word):
    line = skim.skim(load_models(None), *picture_of(LONG.format(word)))
    assert line.text == LONG.format(word)
    assert any(word in part.text.split() for part in glanced)
    assert line.places == sorted(line.places)


def test_what_is_no_latin_print_is_not_skimmed():
    pixels, quad = picture_of(SENTENCE)
    for picture in (np.ascontiguousarray(pixels[::-1, ::-1]), np.full_like(pixels, 255)):
        assert skim.skim(load_models(None), picture, quad) is None


@pytest.mark.parametrize(
    "text, is_known",
    [
        ("Herkes ırk, renk ve cinsiyet ayrımı gözetilmeksizin", False),
        ("Každý má všechna práva a všechny svobody", False),
        ("Chacun peut se prévaloir de tous les droits, où qu'il soit né", True),
        (f"{LEFT_COLUMN} So said Mladič.", True),
    ],
)
def test_a_language_with_letters_that_the_small_model_lacks_is_known_as_such(text, is_known):
    assert skim.knows_the_language(load_models(None), [evenly_set(text)]) == is_known


def test_skimmed_lines_are_read_again_if_the_page_turns_out_to_be_in_such_a_language(read, monkeypatch):
    def wrong_skim(*arguments):
        line = skim.skim(*arguments)
        line.characters = ["?" if char == "e" else char for char in line.characters]
        return line

    monkeypatch.setattr(reader, "skim", wrong_skim)
    assert "?" in read(encoded(prose_image())).text
    monkeypatch.setattr(reader, "knows_the_language", lambda _, lines: len(lines) <= 3)
    assert flat(read(encoded(prose_image())).text) == flat(LEFT_COLUMN)


def test_a_part_is_cut_between_words_and_most_of_a_line_is_no_part():
    pixels, quad = picture_of(SENTENCE)
    line = glance(load_models(None), pixels, quad)
    (part,) = parts_around(line, pixels, [line.places[line.text.index("elve") + 1]])
    assert line.text[part.first : part.end] == "twelve"
    for place in (part.start, part.stop):
        assert pixels[:, round(quad[0, 0] + place * (quad[1, 0] - quad[0, 0]))].min() == 255
    assert parts_around(line, pixels, []) == []
    assert parts_around(line, pixels, line.places[:30]) is None


@pytest.mark.parametrize("score, text", [(1.0, "one TWO SIX ten"), (0.5, "one TWOSIX ten")])
def test_a_second_reading_keeps_the_sure_spaces_of_the_first(score, text):
    line = with_part(evenly_set("one two six ten", score), Part(4, 11, 4 / 15, 11 / 15), evenly_set("TWOSIX"))
    assert line.text == text
    assert len(line.places) == len(line.scores) == len(text)
