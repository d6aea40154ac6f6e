"""A word that has faded out of a paragraph gives a warning, and other gaps do not."""

import textwrap

import pytest
from PIL import ImageDraw, ImageFilter, ImageFont

from ocrmill.app.examples import LEFT_COLUMN
from ocrmill.ocr import holds
from tests.support.documents import encoded, prose_image

FONT = ImageFont.load_default(28)


def page_and_word():
    """Gives a page of prose, and the box of a word in the middle of its first line."""
    line = textwrap.wrap(LEFT_COLUMN, 48)[0]
    start, end = (110 + FONT.getlength(line[: line.index("where") + length]) for length in (0, len("where")))
    return prose_image(), (round(start) - 2, 128, round(end) + 2, 166)


@pytest.mark.parametrize("blur, ink", [(7, 1), (4, 0.3)], ids=["blurred", "faded"])
def test_a_word_that_left_only_a_shadow_is_warned_of(read, blur, ink):
    image, box = page_and_word()
    shadow = image.crop(box).filter(ImageFilter.GaussianBlur(blur)).point(lambda level: 255 - (255 - level) * ink)
    image.paste(shadow, box)
    page = read(encoded(image))
    (warning,) = page.warnings
    assert (page.status, warning.code) == ("ok", "unread_text") and holds(box, warning.bbox)


@pytest.mark.parametrize("filling", ["paper", "tint", "dash"])
def test_other_gaps_are_not(read, filling):
    image, (left, top, right, bottom) = page_and_word()
    draw = ImageDraw.Draw(image)
    draw.rectangle((left, top - 4, right, bottom), 235 if filling == "tint" else 255)
    if filling == "dash":
        draw.line((left + 4, 149, right - 4, 149), 150, 2)
    assert read(encoded(image)).warnings == []
