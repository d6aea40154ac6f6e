from types import SimpleNamespace

import numpy as np
import pytest

from ocrmill.ocr.analyse.tick_boxes import TickBox
from ocrmill.ocr.image import corners
from ocrmill.ocr.networks.line import RecognisedLine
from ocrmill.ocr.text.ocr import tick_boxes


@pytest.mark.parametrize("left, count", [(103, 0), (200, 1)], ids=["just beside a letter's place", "in a gap"])
def test_a_small_capital_in_a_tall_line_is_no_tick_box(monkeypatch, left, count):
    places = [x / 400 for x in (20, 47, 74, 100, 128, 170, 260, 287, 314)]
    line = RecognisedLine(corners((0, 0, 400, 66)), list("TERRA yes"), [1.0] * 9, places, 0.0)
    monkeypatch.setattr(tick_boxes, "find_tick_boxes", lambda *_: [TickBox((left, 23, left + 20, 43), True)])
    reader = SimpleNamespace(read=lambda *_: line)
    assert len(tick_boxes.read_tick_boxes(reader, np.full((66, 400), 255, np.uint8), [line])[1]) == count
