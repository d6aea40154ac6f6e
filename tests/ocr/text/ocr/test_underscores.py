import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from ocrmill.ocr.networks.line import Crop
from ocrmill.ocr.networks.ppocr.models import load_models
from ocrmill.ocr.text.ocr.passes import both_passes


@pytest.mark.parametrize("text", ["open stock_count_final now", "open stock count final now"])
def test_an_underscore_against_an_underline_is_read_and_an_underlined_space_is_not(text):
    font = ImageFont.load_default(40)
    draw = ImageDraw.Draw(image := Image.new("L", (round(font.getlength(text)) + 20, 90), 255))
    draw.text((10, 50), text, 0, font, anchor="ls")
    below = 50 + font.getbbox("_", anchor="ls")[3]
    draw.rectangle((10 + font.getlength("open "), below, image.width - 10 - font.getlength(" now"), below + 2), 0)
    quad = np.float32([(0, 14), (image.width, 14), (image.width, 62), (0, 62)])
    assert both_passes(load_models(None), [Crop(np.asarray(image), quad)])[0].text == text
