"""Which reading of a place stays, after the check has sent it back."""

from types import SimpleNamespace

import numpy as np
import pytest

from ocrmill.ocr.image import corners
from ocrmill.ocr.networks.line import Crop, RecognisedLine, Symbol
from ocrmill.ocr.text.ocr.rereading import read_again


def line(text, rect, score=0.99):
    crop = Crop(np.zeros((1, 1, 3), np.uint8), corners(rect))
    return RecognisedLine(crop, [Symbol(char, score, index / len(text)) for index, char in enumerate(text)])


@pytest.mark.parametrize(
    ("first", "second", "kept"),
    [
        pytest.param([], [line("Total", (0, 0, 50, 10)), line("Total 12", (0, 1, 80, 11))], ["Total 12"], id="twice"),
        pytest.param([], [line("12", (0, 0, 20, 10)), line("12", (0, 12, 20, 22))], ["12", "12"], id="neighbours"),
        pytest.param([line("Total", (0, 0, 50, 10))], [line("Tota1", (0, 0, 50, 10))], ["Total"], id="no better"),
        pytest.param(
            [line("~", (0, 0, 50, 22), 0.4)],
            [line("140", (0, 0, 50, 10)), line("275", (0, 12, 50, 22))],
            ["140", "275"],
            id="two rows in one box",
        ),
        pytest.param([], [line("Iil", (0, 0, 30, 10), 0.6), line("x", (50, 0, 60, 10), 0.9)], [], id="unsure"),
    ],
)
def test_each_place_keeps_one_reading(first, second, kept):
    reader = SimpleNamespace(read=lambda crops: second)
    assert [one.text for one in read_again(reader, first, [one.crop for one in second])] == kept
