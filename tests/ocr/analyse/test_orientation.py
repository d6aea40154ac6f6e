"""The way up of a page that goes to vLLM, which needs no lines of ours."""

import math
import textwrap

import numpy as np
import pytest
from PIL import Image

from ocrmill.app.examples import LEFT_COLUMN
from ocrmill.ocr.analyse import orientation
from ocrmill.ocr.analyse.page import Analysis
from ocrmill.ocr.image import PageImage
from ocrmill.ocr.networks.ppocr.models import load_models
from tests.support.documents import page_image


def degrees_found(text, degrees):
    page = page_image("\n".join(textwrap.wrap(text, 36)[:8]), (900, 700), at=(80, 140))
    pixels = np.asarray(page.rotate(-degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=255))
    image = PageImage(pixels, *pixels.shape[::-1])
    analysis = Analysis.of(pixels, image.frame)
    found = orientation.find_orientation_from_rows(load_models(None), image, analysis.components, analysis.type_size)
    return math.degrees(found.angle)


@pytest.mark.parametrize("degrees", [0, 4, -7])
@pytest.mark.parametrize("case", [str, str.upper])
def test_an_upright_page_is_levelled_without_the_detector(case, degrees, monkeypatch):
    monkeypatch.delattr(orientation, "detect_lines")
    assert degrees_found(case(LEFT_COLUMN), degrees) == pytest.approx(degrees, abs=0.5)


def test_capitals_on_their_heads_do_not_pass_for_upright():
    assert degrees_found(LEFT_COLUMN.upper(), 180) == pytest.approx(180, abs=0.5)
