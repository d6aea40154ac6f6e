"""A turned part of a scan has one direction, and what is upright beside it stays so."""

import pytest
from PIL import Image, ImageDraw, ImageFont

from tests.support.documents import encoded

FONT = ImageFont.load_default(30)
UPRIGHT = [("Rye flour", "6.90"), ("Barley", "1806"), ("Linseed", "9"), ("Oat bran", "16"), ("Dried yeast", "4.05")]
UPRIGHT += [("Paper sacks", "18.60"), ("Wheat flakes", "89")]
TURNED = [("Locker", "8016"), ("Days", "6"), ("Charge", "9.80"), ("Deposit", "90")]


def receipt(rows):
    draw = ImageDraw.Draw(image := Image.new("L", (360, 55 * len(rows)), 255))
    for index, (label, value) in enumerate(rows):
        draw.text((10, 10 + 55 * index), label, 0, FONT)
        draw.text((260, 10 + 55 * index), value, 0, FONT)
    return image


def scan(*parts):
    image = Image.new("L", (1000, 520), 255)
    for part, place in parts:
        image.paste(part, place)
    return encoded(image)


def label(text, degrees=0):
    ImageDraw.Draw(image := Image.new("L", (round(FONT.getlength(text)) + 8, 42), 255)).text((4, 2), text, 0, FONT)
    return image.rotate(degrees, expand=True)


def confidences(page):
    return {word.text: word.confidence for block in page.blocks for line in block.lines for word in line.words}


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_the_digits_of_a_turned_receipt_follow_its_words(read, degrees):
    page = read(scan((receipt(UPRIGHT), (40, 60)), (receipt(TURNED).rotate(degrees, expand=True), (560, 70))))
    assert [" ".join(line.split()) for line in page.text.splitlines() if line] == list(map(" ".join, UPRIGHT + TURNED))


@pytest.mark.parametrize("number, is_doubted", [("9.60", False), ("600", False), ("98", True)])
def test_a_lone_number_reads_from_the_bottom_up_and_is_doubted_if_it_could_be_another(read, number, is_doubted):
    page = read(scan((receipt(UPRIGHT[:2]), (40, 60)), (label(number, 90), (800, 300))))
    assert (confidences(page)[number] < 0.85) == is_doubted


def test_upright_digits_under_a_turned_header_stay_upright_and_in_their_table(read):
    heads, rows = ["Monday", "Tuesday", "Friday"], [["Wheat", *"691"], ["Barley", *"968"], ["Oats", *"619"]]
    parts = [(head := label(text, 90), (300 + 70 * x, 200 - head.height)) for x, text in enumerate(heads)]
    parts.append((label("The sacks that were delivered to the mill in this week"), (60, 440)))
    for y, (name, *digits) in enumerate(rows):
        parts.append((label(name), (120, 215 + 55 * y)))
        parts += [(label(digit), (308 + 70 * x, 215 + 55 * y)) for x, digit in enumerate(digits)]
    assert [line.split() for line in read(scan(*parts)).text.splitlines()[:4]] == [heads, *rows]
