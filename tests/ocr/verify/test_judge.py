import textwrap

import cv2
import numpy as np
import pikepdf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from ocrmill.app.examples import LEFT_COLUMN, RIGHT_COLUMN
from ocrmill.app.runs.remedies import remedies_for
from ocrmill.ocr import Options, PageTask, Source
from ocrmill.ocr.pipeline import read_page
from tests.support import wear
from tests.support.documents import (
    add_page,
    encoded,
    flat,
    page_image,
    pdf_bytes,
    prose_image,
    share_read,
    smudged_page,
)


def test_a_script_that_the_model_lacks_is_low_confidence(read, no_tesseract):
    pdf = pikepdf.new()  # every PDF viewer carries the Symbol font, which is Greek
    sheet = add_page(
        pdf,
        "BT /F1 16 Tf 30 100 Td (o muloV brisketai sthn ocqh tou potamou) Tj 0 -24 "
        "Td (kaqe prwi oi ergateV fernoun sitari) Tj ET",
        (400, 150),
    )
    sheet.Resources.Font.F1.BaseFont = pikepdf.Name.Symbol
    del sheet.Resources.Font.F1.Encoding
    page = read(pdf_bytes(pdf), text_layer=False)
    assert page.status == "low_confidence" and page.warnings[0].message.endswith("reads Greek is installed.")
    assert "apt install tesseract-ocr tesseract-ocr-ell" in remedies_for(page)[0]
    assert page.recognisers == {"Greek": []}


def test_writing_that_stays_unread_makes_the_page_doubtful_and_is_shown_by_its_box(read):
    page, clean = read(encoded(smudged_page())), read(encoded(prose_image()))
    assert (page.status, clean.status, clean.warnings) == ("low_confidence", "ok", [])
    _, top, _, bottom = page.doubts[0].bbox
    assert 200 < top < bottom < 305
    assert page.confidence == pytest.approx(share_read(page.text, LEFT_COLUMN), abs=0.15) and clean.confidence > 0.97


def test_without_boxes_a_doubt_has_none_either(read):
    page = read(encoded(smudged_page()))
    page.drop_boxes()
    assert page.doubts and "bbox" not in page.model_dump_json()


def photograph(size):
    chance = np.random.default_rng(1)
    layers = [cv2.resize(chance.random((cells, cells)), size, interpolation=cv2.INTER_CUBIC) for cells in (4, 16, 64)]
    return Image.fromarray((np.mean(layers, axis=0) * 400 - 90).clip(0, 255).astype(np.uint8))


def test_photographs_rules_and_stains_are_not_writing(read):
    image = Image.new("L", (900, 1200), 255)
    image.paste(prose_image())
    image.paste(photograph((400, 300)), (100, 520))
    draw = ImageDraw.Draw(image)
    draw.ellipse((580, 560, 800, 770), outline=205, width=14)
    draw.line((100, 900, 800, 900), 0, 2)
    for x in range(100, 800, 24):
        draw.line((x, 960, x + 14, 960), 0, 2)
        draw.line((x, 1020, x + 30, 1080), 0, 2)
    page = read(encoded(image))
    assert (page.status, page.warnings, flat(page.text)) == ("ok", [], LEFT_COLUMN)


@pytest.mark.parametrize("kind", wear.KINDS, ids=lambda kind: kind.__name__)
def test_a_worn_page_is_mostly_read_or_else_flagged(read, kind):
    clean = np.asarray(page_image("\n".join(textwrap.wrap(f"{LEFT_COLUMN} {RIGHT_COLUMN}", 60)), (1000, 640), 28))
    page = read(encoded(Image.fromarray(kind(clean, 1, np.random.default_rng(2)))))
    assert page.status == "low_confidence" or share_read(page.text, f"{LEFT_COLUMN} {RIGHT_COLUMN}") > 2 / 3


@settings(max_examples=40)
@given(st.integers(1, 260), st.integers(1, 260), st.integers(1, 12), st.integers(0, 1000), st.booleans())
def test_any_picture_gets_a_verdict(tmp_path_factory, width, height, grain, seed, is_region):
    cells = np.random.default_rng(seed).random((height // grain + 1, width // grain + 1)) > 0.1 + seed / 1300
    path = tmp_path_factory.getbasetemp() / "noise.png"
    Image.fromarray(cells).resize((width, height)).save(path)
    page = read_page(None, PageTask(Source(path), 1, Options(skip_text_detection=is_region)))
    assert bool(page.doubts) == (page.status == "low_confidence")
    assert all(0 <= doubt.bbox[0] <= doubt.bbox[2] <= width for doubt in page.doubts)
