"""A form reads the same when it lies askew, leans, or is photographed on a table. What lies level is left alone."""

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from ocrmill.ocr.analyse import page as page_analysis
from tests.support import wear
from tests.support.documents import encoded, flat

FONT = ImageFont.load_default(28)
CHOICES = ["Send the wheat flour by road", "Send the barley meal by rail", "Keep the oat bran in the loft"]
NOTES = ["The miller weighs each sack at the door", "and writes its number in the book", "before the cart may leave"]
FORM = f"☒ {CHOICES[0]} ☐ {CHOICES[1]} ☒ {CHOICES[2]} Account number 7101164 {' '.join(NOTES)}"


def form(size=(900, 620)):
    draw = ImageDraw.Draw(image := Image.new("L", size, 255))
    for row, label in enumerate(CHOICES):
        y = 90 + 60 * row
        draw.rectangle((110, y, 136, y + 26), outline=0, width=2)
        draw.text((156, y + 13), label, 0, FONT, anchor="lm")
        if row != 1:
            draw.line((115, y + 13, 121, y + 21, 132, y + 5), 0, 3)
    draw.text((110, 312), "Account number", 0, FONT, anchor="lm")
    for index, digit in enumerate("7101164"):
        left = 370 + 46 * index
        draw.rectangle((left, 288, left + 47, 336), outline=0, width=2)
        draw.text((left + 24, 312), digit, 0, FONT, anchor="mm")
    draw.multiline_text((110, 380), "\n".join(NOTES), 0, FONT, spacing=20)
    return image


def sheared(image, lean):
    matrix = np.array([[1, lean, -lean * image.height / 2], [0, 1, 0]])
    return Image.fromarray(cv2.warpAffine(np.asarray(image), matrix, image.size, borderValue=255))


@pytest.fixture
def warps(monkeypatch):
    found, find_warp = [], page_analysis.find_warp
    monkeypatch.setattr(page_analysis, "find_warp", lambda *given: found.append(find_warp(*given)) or found[-1])
    return found


@pytest.mark.parametrize("degrees, lean", [(6, 0), (-4, 0), (0, 0.2), (3, -0.15)])
def test_boxes_are_found_on_a_form_that_is_skewed_or_leans(read, degrees, lean):
    picture = sheared(form(), lean).rotate(degrees, Image.Resampling.BICUBIC, fillcolor=255)
    assert flat(read(encoded(picture)).text) == FORM


def test_a_level_scan_is_not_resampled(read, warps):
    assert (flat(read(encoded(form())).text), warps) == (FORM, [None])


@pytest.mark.parametrize("lean, indent", [(-0.2, 0), (0, 10)], ids=["italics", "a margin that slants"])
def test_a_page_is_squared_up_only_if_both_its_stems_and_its_margin_lean(read, warps, lean, indent):
    image = Image.new("L", (900, 420), 255)
    for row, text in enumerate(CHOICES + NOTES):
        ImageDraw.Draw(line := Image.new("L", (800, 50), 255)).text((30, 25), text, 0, FONT, anchor="lm")
        image.paste(sheared(line, lean), (40 + indent * row, 50 + 50 * row))
    assert (flat(read(encoded(image)).text), warps) == (" ".join(CHOICES + NOTES), [None])


def test_a_box_with_a_gap_in_its_side_is_found_by_those_in_its_column(read):
    ImageDraw.Draw(image := form()).rectangle((122, 148, 124, 153), 255)
    assert flat(read(encoded(image)).text) == FORM


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_grain_of_a_table_top_gives_no_tick_boxes_and_no_figure(read, seed):
    picture = wear.photographed(np.asarray(form((1300, 1700))), 0.3, np.random.default_rng(seed))
    page = read(encoded(Image.fromarray(picture)))
    assert [char for char in page.text if char in "☐☒"] == list("☒☐☒")
    assert not any(block.label == "figure" and block.text for block in page.blocks)


def test_a_bar_is_found_on_a_small_page_that_lies_on_a_dark_table(read):
    left, right = (110 + FONT.getlength(before) for before in ("The miller ", "The miller weighs"))
    ImageDraw.Draw(image := form()).rectangle((left - 1, 381, right, 414), 40)
    (table := Image.new("L", (1400, 1100), 30)).paste(image, (250, 240))
    assert "The miller ███ each sack" in flat(read(encoded(table)).text)
