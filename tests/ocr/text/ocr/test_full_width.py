import pytest

from ocrmill.ocr.image import corners
from ocrmill.ocr.networks.line import Crop, RecognisedLine, Symbol
from ocrmill.ocr.text.ocr.words import _in_one_width


@pytest.mark.parametrize(
    "read, wanted", [("LINDQＶIST", "LINDQVIST"), ("L８ ½", "L8 ½"), ("ＡＢＣ", "ＡＢＣ"), ("Ａ4の紙", "Ａ4の紙")]
)
def test_full_width_letters_are_narrowed_only_in_a_latin_line(read, wanted):
    symbols = [Symbol(char, 1.0, index / len(read)) for index, char in enumerate(read)]
    assert _in_one_width(RecognisedLine(Crop(None, corners((0, 0, 400, 24))), symbols)).text == wanted
