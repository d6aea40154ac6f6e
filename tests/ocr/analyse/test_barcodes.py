import random

import numpy as np
import pytest
from PIL import Image

from ocrmill.ocr.analyse.barcodes import find_barcodes
from ocrmill.ocr.image import PageImage
from tests.support.barcodes import FORMATS, code_image, scanned, separator_sheet
from tests.support.documents import prose_image

VALUES = {"EAN13": "4006381333931", "ITF": "12345678901231"}


def codes_on(picture):
    return find_barcodes(PageImage(np.asarray(picture), *picture.size))


@pytest.mark.parametrize("format", FORMATS)
def test_a_code_is_read_once_however_the_page_lies(format):
    value, chance = VALUES.get(format, "ASN00123"), random.Random(format)
    for seed in range(4):
        code = code_image(value, format, chance.uniform(3, 5), 70 if format in FORMATS[:4] else None)
        page = Image.new("L", (1400, 1800), 255)
        page.paste(prose_image().convert("L"), (100, 900))
        page.paste(code.rotate(90 * (seed % 2), expand=True), (200, 150))
        assert [(code.format, code.text) for code in codes_on(scanned(page, seed))] == [(format, value)]


def test_low_bars_are_read_at_a_skew_that_no_row_crosses():
    page = Image.new("L", (1400, 1000), 255)
    page.paste(code_image("PATCHT", "Code39", 6, 70), (250, 450))
    (code,) = codes_on(page.rotate(15, Image.Resampling.BILINEAR, fillcolor=255))
    left, top, right, bottom = code.bbox
    assert code.text == "PATCHT" and 250 < left < 350 and 850 < right < 1050 and top < 480 < bottom


def test_two_codes_of_one_value_are_two():
    page = Image.new("L", (1400, 1000), 255)
    for top in (700, 100):
        page.paste(code_image("PATCHT", "Code39", 3, 100), (250, top))
    assert [round(code.bbox[1], -2) for code in codes_on(page)] == [100, 700]


def test_a_band_of_other_bars_within_a_code_is_no_code_but_one_just_under_it_is():
    page, code = Image.new("L", (1000, 800), 255), code_image(VALUES["EAN13"], "EAN13", 4, 300)
    other = code_image("5901234123457", "EAN13", 4, 20)
    page.paste(code, (250, 200)), page.paste(other, (250, 330))
    assert [code.text for code in codes_on(page)] == [VALUES["EAN13"]]
    page.paste(other, (250, 210 + code.height))
    assert [code.text for code in codes_on(page)] == [VALUES["EAN13"], "5901234123457"]


def test_separator_sheets_are_found_and_other_pages_have_no_code():
    assert all([code.text for code in codes_on(separator_sheet(seed))] == ["PATCHT"] for seed in range(1000, 1008))
    stripes = np.random.default_rng(1).integers(0, 2, (1, 60), np.uint8).repeat(400, 0).repeat(9, 1) * 255
    assert not any(map(codes_on, (prose_image(), Image.fromarray(stripes), Image.new("L", (1, 5000), 255))))
