"""Photographs and odd print, which a person reads without noticing."""

import textwrap

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from ocrmill.app.examples import LEFT_COLUMN, RIGHT_COLUMN
from ocrmill.ocr.analyse.binary_image import BinaryImage
from ocrmill.ocr.analyse.dot_matrix import is_dotted
from ocrmill.ocr.analyse.leaders import find_leaders
from ocrmill.ocr.analyse.page import Analysis
from ocrmill.ocr.image import Frame
from tests.support import wear
from tests.support.documents import encoded, flat, page_image, prose_image, share_read

ITEMS = [("Wheat flour", "12.40"), ("Barley meal", "7.15"), ("Oat bran", "2.75"), ("Rye flakes", "31.90")]
ITEMS += [("Dried yeast", "4.05"), ("Paper sacks", "18.60"), ("Salt", "1.35"), ("Total", "78.20")]


def font(size):
    return ImageFont.load_default(size)


def test_a_curved_page_on_a_dark_table_in_uneven_light(read):
    text = f"{LEFT_COLUMN} {RIGHT_COLUMN}"
    clean = np.asarray(page_image("\n".join(textwrap.wrap(text, 50)), (860, 720), 28))
    page = read(encoded(Image.fromarray(wear.photographed(clean, 0.6, np.random.default_rng(5)))))
    assert (page.status, flat(page.text)) == ("ok", text)


@pytest.mark.parametrize("near, far", [(385, 235), (330, 260), (245, 365)])
def test_prices_stay_on_their_rows_and_boxes_on_the_picture_when_a_receipt_is_shot_from_the_side(read, near, far):
    receipt, places = Image.new("L", (620, 560), 240), {}
    draw = ImageDraw.Draw(receipt)
    for row, (item, price) in enumerate(ITEMS):
        draw.text((40, 70 + 56 * row), item, 20, font(30), anchor="lm")
        draw.text((530, 70 + 56 * row), price, 20, font(30), anchor="mm")
        places[price] = 530, 70 + 56 * row
    square, seen = (
        [(0, 0), (620, 0), (620, 560), (0, 560)],
        [(150, 470 - near), (800, 495 - far), (800, 495 + far), (150, 470 + near)],
    )
    matrix = cv2.getPerspectiveTransform(np.float32(square), np.float32(seen))
    page = read(encoded(Image.fromarray(cv2.warpPerspective(np.asarray(receipt), matrix, (960, 960), borderValue=50))))
    assert [flat(line) for line in page.text.splitlines() if line] == [" ".join(row) for row in ITEMS]
    boxes = {word.text: word.bbox for block in page.blocks for line in block.lines for word in line.words}
    for price, place in places.items():
        (x, y), (left, top, right, bottom) = cv2.perspectiveTransform(np.float32([[place]]), matrix)[0, 0], boxes[price]
        assert left < x < right and top < y < bottom


@pytest.mark.parametrize("dot", [2, 4])
def test_dot_matrix_print(read, dot):
    lines = ["Delivery number 4471", "Eleven sacks of wheat", "Seven sacks of barley"]
    small = Image.new("1", (190, 70), 0)
    ImageDraw.Draw(small).multiline_text((10, 10), "\n".join(lines), 1, ImageFont.load_default_imagefont(), spacing=6)
    image = Image.new("L", (small.width * 6, small.height * 6), 250)
    for y, x in np.argwhere(np.asarray(small)) * 6:
        ImageDraw.Draw(image).ellipse((x, y, x + dot, y + dot), 60)
    assert share_read(read(encoded(image)).text, " ".join(lines)) > 0.8


def test_dot_matrix_print_under_a_solid_heading(read):
    lines = ["BARLEY MEAL 17.15", "OAT BRAN 2.75", "RYE FLAKES 31.90", "DRIED YEAST 4.05"]
    small = Image.new("1", (170, 90), 0)
    ImageDraw.Draw(small).multiline_text((10, 24), "\n".join(lines), 1, ImageFont.load_default_imagefont(), spacing=4)
    draw = ImageDraw.Draw(image := Image.new("L", (small.width * 6, small.height * 6), 250))
    draw.text((60, 50), "Delivered from the mill", 0, font(56), stroke_width=1)
    for y, x in np.argwhere(np.asarray(small)) * 6:
        draw.ellipse((x, y, x + 4, y + 4), 60)
    assert share_read(read(encoded(image)).text, " ".join(lines)) > 0.8


def test_small_print_under_a_large_heading_is_not_dotted():
    image = page_image("\n".join(textwrap.wrap(LEFT_COLUMN * 2, 90)), (900, 500), 14, (60, 250)).convert("L")
    ImageDraw.Draw(image).text((60, 60), "The old water mill", 0, font(96))
    analysis = Analysis.of(np.asarray(image), Frame(image.size, image.size))
    assert analysis.type_size and not is_dotted(analysis.binary, analysis.type_size)


def test_a_pale_watermark_does_not_take_the_lines_that_it_crosses(read):
    mark = page_image("DRAFT", (900, 560), 220, (100, 130), ink=205).rotate(25, fillcolor=255)
    page = read(encoded(Image.fromarray(np.minimum(prose_image(), mark))))
    assert share_read(page.text, LEFT_COLUMN) > 0.97


def test_a_contents_page_keeps_each_number_with_its_title(read):
    rows = [("The river", "3"), ("Building the wheel", "17"), ("Stones", "42"), ("The dry summer", "108")]
    draw = ImageDraw.Draw(image := Image.new("L", (1100, 400), 255))
    for index, (title, number) in enumerate(rows):
        y = 90 + 60 * index
        draw.text((80, y), title, 0, font(30), anchor="ls")
        draw.text((1020, y), number, 0, font(30), anchor="rs")
        for x in range(100 + round(font(30).getlength(title)), 950, 14):
            draw.text((x, y), ".", 0, font(30), anchor="ls")
    page = read(encoded(image))
    assert (page.status, [flat(line) for line in page.text.splitlines() if line]) == ("ok", [" ".join(r) for r in rows])


@pytest.mark.parametrize("foot", [200, 182], ids=["on a baseline", "between two"])
def test_a_drop_cap_begins_its_word(read, foot):
    draw = ImageDraw.Draw(image := Image.new("L", (900, 460), 255))
    draw.text((80, foot), "T", 0, font(foot - 50), anchor="ls")
    for index, line in enumerate(textwrap.wrap(LEFT_COLUMN[1:], 44)):
        draw.text((180 if index < 3 else 80, 116 + 42 * index), line, 0, font(28), anchor="ls")
    assert flat(read(encoded(image)).text) == LEFT_COLUMN


@pytest.mark.parametrize("is_round", [False, True], ids=["boxes", "radio buttons"])
@pytest.mark.parametrize("chosen", [0, 2])
def test_ticks_on_a_scan(read, is_round, chosen):
    labels = ["Wheat flour", "Barley meal", "Oat bran"]
    draw = ImageDraw.Draw(image := Image.new("L", (600, 320), 255))
    for index, label in enumerate(labels):
        y = 60 + 70 * index
        (draw.ellipse if is_round else draw.rectangle)((80, y, 110, y + 30), outline=0, width=2)
        draw.text((130, y + 15), label, 0, font(30), anchor="lm")
        if index == chosen and is_round:
            draw.ellipse((88, y + 8, 102, y + 22), 0)
        elif index == chosen:
            draw.line((85, y + 15, 93, y + 25, 106, y + 5), 0, 3)
    wanted = [f"{'☒' if index == chosen else '☐'} {label}" for index, label in enumerate(labels)]
    assert flat(read(encoded(image)).text) == " ".join(wanted)


@pytest.mark.parametrize("count, found", [(1, 0), (3, 3)])
def test_a_wide_box_is_a_tick_box_only_among_others_as_wide(read, count, found):
    draw = ImageDraw.Draw(image := Image.new("L", (600, 320), 255))
    for index, label in enumerate(["Wheat flour", "Barley meal", "Bran and oats"]):
        draw.text((140, 72 + 70 * index), label, 0, font(30), anchor="lm")
        if index < count:
            draw.rectangle((80, 60 + 70 * index, 112, 84 + 70 * index), outline=0, width=2)
    assert read(encoded(image)).text.count("☐") == found


def test_a_chequered_cloth_has_no_tick_boxes(read):
    cloth = np.kron(np.indices((19, 27)).sum(axis=0) % 2, np.ones((40, 40))) * 90 + 30
    (image := Image.fromarray(cloth.astype(np.uint8))).paste(prose_image(), (90, 100))
    assert flat(read(encoded(image)).text) == LEFT_COLUMN


def test_the_keys_of_a_chart_are_no_tick_boxes(read):
    draw = ImageDraw.Draw(image := Image.new("L", (600, 320), 255))
    for index, label in enumerate(["Wheat", "Barley", "Oats"]):
        draw.rectangle((80, 60 + 70 * index, 110, 90 + 70 * index), 70 * index, outline=0, width=2)
        draw.text((130, 75 + 70 * index), label, 0, font(30), anchor="lm")
    assert not set("☒☐") & set(read(encoded(image)).text)


def test_an_exponent_does_not_merge_into_its_number(read):
    draw, x = ImageDraw.Draw(image := Image.new("L", (900, 140), 255)), 40
    for text, size, y in [("The loft holds 10", 40, 90), ("6", 26, 72), (" grains in 106 sacks", 40, 90)]:
        draw.text((x, y), text, 0, font(size), anchor="ls")
        x += font(size).getlength(text) + 1
    assert read(encoded(image)).text == "The loft holds 10⁶ grains in 106 sacks"


@pytest.mark.parametrize("count, pitch, erased", [(8, 4, 0), (20, 8, 60)], ids=["dot-matrix stems", "leaders"])
def test_a_row_of_dots_is_a_leader_only_if_it_is_longer_than_a_letter(count, pitch, erased):
    page = np.full((700, 300), 255, np.uint8)
    for top in range(20, 20 + 3 * (count * pitch + 12), count * pitch + 12):
        for y in range(top, top + count * pitch, pitch):
            page[y : y + 2, 100:102] = 0
    assert len(find_leaders(BinaryImage.of(page), 20)) == erased
