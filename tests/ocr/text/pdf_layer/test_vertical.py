"""Vertical writing is taken from the text layer."""

import math

from ocrmill.ocr.text.pdf_layer.glyphs import Glyph, Style
from ocrmill.ocr.text.pdf_layer.vertical import is_vertical_writing, turned_down


def glyphs(text, x, y, across=0, down=0):
    boxes = [(x + across * i, y - down * i, x + across * i + 10, y - down * i + 10) for i in range(len(text))]
    style = Style(1, "Mincho", 1, False, False, False, False, size=10, angle=0, baseline=y)
    return [Glyph(char, box, box, style, "guessed") for char, box in zip(text, boxes, strict=True)]


def test_stacked_glyphs_run_down_and_a_header_stays_level():
    page = glyphs("図書館だより", 100, 750, across=10) + glyphs("図書館は毎朝九時に開きます。", 400, 700, down=10)
    assert is_vertical_writing(page)
    turned = turned_down(page)
    assert [glyph.style.angle for glyph in turned] == [0] * 6 + [-math.pi / 2] * 14
    assert not any(glyph.space_before for glyph in turned[6:])


def test_a_stacked_label_or_a_column_of_figures_turns_no_page():
    assert not is_vertical_writing(glyphs("申込者", 50, 700, down=10) + glyphs("図書館は毎朝", 100, 700, across=10))
    assert not is_vertical_writing(glyphs("123456789", 50, 700, down=12))
