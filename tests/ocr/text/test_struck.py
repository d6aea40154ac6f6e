"""A scan's struck words are marked, and letters that only run together are not."""

import re

import cv2
import numpy as np
import pikepdf
import pypdfium2 as pdfium
import pytest
from PIL import Image

from tests.support.documents import add_page, encoded, flat, pdf_bytes, show_text

LINES = "The rent is seven hundred euros for all of them.", "Ada has a mill that grinds 352 sacks in the season."


def scan_of(strokes, blur=0.0, lines=LINES, style=""):
    pdf = pikepdf.new()
    text = "".join(show_text(line, 30, 80 - 20 * row, 12) for row, line in enumerate(lines))
    add_page(pdf, f"q {style} {text} Q {strokes}", (360, 120))
    pixels = np.array(pdfium.PdfDocument(pdf_bytes(pdf))[0].render(2.5, grayscale=True).to_pil().convert("L"))
    return encoded(Image.fromarray(cv2.GaussianBlur(pixels, (0, 0), blur) if blur else pixels))


def struck_in(page):
    return re.findall("~~(.+?)~~", flat(page.text))


@pytest.mark.parametrize("blur", [0.6, 1.1])
def test_thin_strikes_are_marked_in_a_blurred_scan(read, blur):
    page = read(scan_of("0.45 w 90 83.4 m 123 83.4 l 223 83.4 m 237 83.4 l 173 63.6 m 194 63.6 l S", blur))
    assert struck_in(page) == ["seven", "all", "352"]


def test_a_pens_slanted_and_wavy_strike_is_marked(read):
    assert struck_in(read(scan_of("0.7 w 89 81.8 m 115 87 140 80 170 85.5 c S"))) == ["seven hundred"]


def test_one_letter_is_marked_only_beside_a_struck_word(read):
    assert struck_in(read(scan_of("0.7 w 54 63.4 m 106 63.4 l S"))) == ["has a mill"]
    assert struck_in(read(scan_of("0.7 w 76 63.4 m 85 63.4 l S"))) == []


@pytest.mark.parametrize(
    "strokes",
    ["0.7 w 90 80 m 170 80 l S", "0.7 w 5 83.4 m 355 83.4 l S", "0.7 w 100 75 m 112 95 l 135 95 m 150 72 l S"],
    ids=["a line under the letters' feet", "a rule across the page", "steep strokes of a pen"],
)
def test_other_lines_strike_nothing(read, strokes):
    page = read(scan_of(strokes))
    assert "352 sacks" in page.text and struck_in(page) == []


def test_heavy_letters_that_touch_are_not_struck(read):
    lines = "These fifteen teeth see the street effect.", "HERE THE FEE 4488 seems settled at last."
    page = read(scan_of("", 1.1, lines, style="2 Tr 0.5 w -0.3 Tc"))
    assert "fifteen teeth" in page.text and struck_in(page) == []
