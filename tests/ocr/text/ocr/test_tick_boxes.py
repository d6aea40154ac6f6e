from types import SimpleNamespace

import numpy as np
import pytest

from ocrmill.ocr.analyse.tick_boxes import TickBox
from ocrmill.ocr.image import corners
from ocrmill.ocr.networks.line import Crop, RecognisedLine, Symbol
from ocrmill.ocr.text.ocr import tick_boxes


@pytest.mark.parametrize("left, count", [(103, 0), (200, 1)], ids=["just beside a letter's place", "in a gap"])
def test_a_small_capital_in_a_tall_line_is_no_tick_box(monkeypatch, left, count):
    places = zip("TERRA yes", (20, 47, 74, 100, 128, 170, 260, 287, 314), strict=True)
    analysis = SimpleNamespace(pixels=np.full((66, 400), 255, np.uint8), binary=None, fields=[], type_size=12)
    crop = Crop(analysis.pixels, corners((0, 0, 400, 66)))
    line = RecognisedLine(crop, [Symbol(char, 1.0, x / 400) for char, x in places])
    monkeypatch.setattr(tick_boxes, "find_tick_boxes", lambda *_: [TickBox((left, 23, left + 20, 43), True)])
    monkeypatch.setattr(tick_boxes, "find_boxes_like", lambda *_: [])
    reader = SimpleNamespace(read=lambda _: [line])
    assert len(tick_boxes.read_tick_boxes(reader, analysis, [line])[1]) == count


@pytest.mark.parametrize(("text", "is_a_letter"), [("НОВЫЙ", True), ("по плану", True), (" О да", False)])
def test_a_cyrillic_o_within_a_word_is_no_tick_box(text, is_a_letter):
    symbols = [Symbol(char, 1.0, (20 + 30 * index) / 400) for index, char in enumerate(text)]
    line = RecognisedLine(Crop(None, corners((0, 0, 400, 24))), symbols, script="Cyrillic")
    assert tick_boxes._is_a_character(TickBox((39, 1, 61, 23), False), line, False) == is_a_letter


def test_the_o_of_oneill_is_no_tick_box():
    symbols = [Symbol(char, 1.0, (50 + 30 * index) / 400) for index, char in enumerate("O’Neill")]
    line = RecognisedLine(Crop(None, corners((0, 0, 400, 24))), symbols)
    assert tick_boxes._is_a_character(TickBox((39, 1, 61, 23), False), line, False)


@pytest.mark.parametrize(("text", "is_a_letter"), [("ofile", True), (" o no", False)])
def test_a_weakly_read_letter_is_no_tick_box_if_it_is_within_a_word(text, is_a_letter):
    symbols = [Symbol(char, 0.7, (20 + 30 * index) / 400) for index, char in enumerate(text)]
    line = RecognisedLine(Crop(None, corners((0, 0, 400, 24))), symbols)
    assert tick_boxes._is_a_character(TickBox((39, 1, 61, 23), False), line, False) == is_a_letter
