"""A mark that stands alone is read, one character in each box makes a word, and dust stays dust."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from ocrmill.ocr import PageTask, Source, cell_grid, trace
from ocrmill.ocr.pipeline import read_page
from tests.support.documents import encoded

FONT = ImageFont.load_default(30)
GOODS = ["Rye flour", "Barley", "Linseed", "Oat bran", "Dried yeast"]


def sheet(heads):
    draw = ImageDraw.Draw(image := Image.new("L", (900, 460), 255))
    for x, text in zip((40, 380, 620), heads, strict=False):
        draw.text((x, 40), text, 0, FONT)
    for row, name in enumerate(GOODS):
        draw.text((40, 100 + 60 * row), name, 0, FONT)
    return image, draw


def test_a_dash_for_none_is_no_1(read):
    image, draw = sheet(["Item", "Sacks", "Tons"])
    values = [("12", "-"), ("-", "1"), ("7", "40"), ("-", "-"), ("1", "25")]
    for row, pair in enumerate(values):
        for x, value in zip((400, 640), pair, strict=True):
            draw.text((x, 100 + 60 * row), value, 0, FONT)
    lines = read(encoded(image)).text.replace("–", "-").splitlines()
    assert [tuple(line.split()[-2:]) for line in lines if line][1:] == values


def test_dots_in_cells_are_read_where_they_stand(read):
    image, draw = sheet(["Item", "North", "South"])
    draw.rectangle((20, 25, 860, 385), outline=0, width=2)
    for y in range(85, 385, 60):
        draw.line((20, y, 860, y), 0, 2)
    for x in (340, 580):
        draw.line((x, 25, x, 385), 0, 2)
    dots = [(1, 0), (0, 1), (1, 1), (0, 0), (1, 0)]
    for row, column in np.argwhere(dots):
        draw.circle((410 + 240 * column, 119 + 60 * row), 8, 0)
    (table,) = (block for block in read(encoded(image)).blocks if block.cells)
    assert [row[1:] for row in cell_grid(table.cells)[1:]] == [["●" * dot for dot in row] for row in dots]


def test_the_pieces_of_a_broken_rule_are_no_marks_and_hide_none(read):
    image, draw = sheet(["Item", "North", "South"])
    for y in range(30, 400, 19):
        draw.line((386, y, 386, y + 15), 0, 5)
    for row in (0, 3):
        draw.circle((410, 119 + 60 * row), 8, 0)
    assert sorted(read(encoded(image)).text.split()) == sorted(" ".join([*GOODS, "Item North South ● ●"]).split())


def test_dust_and_pale_stains_in_a_row_are_no_marks(read):
    image, draw = sheet(["Item", "North", "South"])
    for row in range(5):
        draw.circle((410, 119 + 60 * row), 1.5, 0)
        draw.circle((650, 119 + 60 * row), 8, 205)
    assert sorted(read(encoded(image)).text.split()) == sorted(" ".join([*GOODS, "Item North South"]).split())


def test_a_mark_that_is_not_read_is_in_the_trace(tmp_path):
    image, draw = sheet(["Item", "North", "South"])
    draw.circle((650, 119), 8, 205)
    image.save(path := tmp_path / "stain.png")
    read_page(None, task := PageTask(Source(path), 1, trace_folder=tmp_path))
    (step,) = trace.steps_of(task)
    assert any("lone mark" in str(item) for item in step.layers["dropped"])


@pytest.mark.parametrize("gap", [0, 8])
def test_one_character_in_each_box_makes_a_word(read, gap):
    draw = ImageDraw.Draw(image := Image.new("L", (900, 300), 255))
    for row, (label, value) in enumerate(
        [("Family name", "WHITFIELD "), ("Account number", "7101164"), ("Town", "ST IVES")]
    ):
        draw.text((30, 48 + 80 * row), label, 0, FONT)
        for index, char in enumerate(value):
            left, top = 300 + (48 + gap) * index, 40 + 80 * row
            draw.rectangle((left, top, left + 49, top + 52), outline=0, width=2)
            draw.text((left + 25, top + 26), char, 0, FONT, anchor="mm")
    assert read(encoded(image)).text.split() == "Family name WHITFIELD Account number 7101164 Town ST IVES".split()


def test_a_grid_of_single_digits_stays_a_table(read):
    draw = ImageDraw.Draw(image := Image.new("L", (700, 420), 255))
    draw.text((40, 20), "Goals scored in each round of the cup", 0, FONT)
    for (row, column), digit in np.ndenumerate([[3, 5, 2, 4, 7], [6, 2, 8, 3, 5], [4, 9, 3, 7, 2]]):
        left, top = 40 + 80 * column, 100 + 70 * row
        draw.rectangle((left, top, left + 81, top + 71), outline=0, width=2)
        draw.text((left + 40, top + 35), str(digit), 0, FONT, anchor="mm")
    assert read(encoded(image)).text.split()[-15:] == list("352476283549372")


def test_a_decimal_point_that_continues_a_leader_stays(read):
    image, draw = sheet([])
    prices = ["6.10", "1.75", "4.90", "7.15", "1.10"]
    for row, price in enumerate(prices):
        draw.text((700, 100 + 60 * row), price, 0, FONT)
        for x in np.arange(700 + FONT.getlength(price[0]), 220, -FONT.getlength(price[0]) - 8)[1:]:
            draw.text((x, 100 + 60 * row), ".", 0, FONT)
    assert [line.split()[-1] for line in read(encoded(image)).text.splitlines() if line] == prices


@pytest.mark.parametrize("ink", [0, 140], ids=["black", "as pale as a colour"])
def test_ticks_and_crosses_before_words_are_read(read, ink):
    image, draw = sheet(["Item", "In stock"])
    for row in range(5):
        y = 108 + 60 * row
        strokes = [(380, y, 400, y + 20), (400, y, 380, y + 20)] if row % 2 else [(380, y + 12, 387, y + 20, 402, y)]
        for stroke in strokes:
            draw.line(stroke, ink, 3)
        draw.text((445, y - 8), "today", 0, FONT)
    signs = [line.split()[-2] for line in read(encoded(image)).text.splitlines() if line.endswith("today")]
    assert signs[::2] == ["✓"] * 3 and len(signs) == 5 and set(signs[1::2]) <= set("✗×Xx")
