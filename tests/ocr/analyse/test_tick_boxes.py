"""Which shapes on a scan are tick boxes."""

import pytest
from PIL import Image, ImageDraw, ImageFont

from tests.support.documents import encoded

LABELS = ["Wheat flour", "Barley meal", "Oat bran"]


def font(size):
    return ImageFont.load_default(size)


def page_with_labels(labels):
    draw = ImageDraw.Draw(image := Image.new("L", (700, 420), 255))
    for index, label in enumerate(labels):
        draw.text((150, 115 + 100 * index), label, 0, font(30), anchor="lm")
    return image, draw


@pytest.mark.parametrize("end", [(120, 190), (140, 160), (160, 150)])
def test_a_tick_that_overshoots_its_box(read, end):
    image, draw = page_with_labels(LABELS)
    for top in (100, 200, 300):
        draw.rectangle((80, top, 110, top + 30), outline=0, width=2)
    draw.line((85, 213, 93, 225, *end), 0, 3)
    assert " ".join(read(encoded(image)).text.split()) == "☐ Wheat flour ☒ Barley meal ☐ Oat bran"


@pytest.mark.parametrize("is_a_logo", [True, False])
def test_a_lone_large_box_is_ticked_by_a_stroke_but_not_by_a_solid_shape(read, is_a_logo):
    image, draw = page_with_labels(LABELS)
    draw.rectangle((75, 88, 129, 142), outline=0, width=3)
    if is_a_logo:
        draw.polygon((84, 134, 102, 100, 120, 134), 0)
    else:
        draw.line((85, 115, 98, 132, 120, 96), 0, 4)
    assert ("☒" in read(encoded(image)).text) != is_a_logo


def test_the_round_last_letters_of_large_words_are_no_radio_buttons(read):
    image, draw = page_with_labels([])
    for index in range(5):
        draw.text((60, 240 + 30 * index), "The mill grinds wheat and barley for the farms", 0, font(20))
    for top, word in ((30, "Orinoco"), (120, "Rondo")):
        for index, letter in enumerate(word):
            draw.text((60 + font(70).getlength(word[:index]) + 4 * index, top), letter, 0, font(70))
    assert read(encoded(image)).text.split()[:3] == ["Orinoco", "Rondo", "The"]
