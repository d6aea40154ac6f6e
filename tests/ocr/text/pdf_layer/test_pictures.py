"""Only the inked areas of a born-digital page are searched, and they hold all its other writing and its barcodes."""

import numpy as np
import pikepdf
import pytest
from pikepdf import Name
from PIL import Image, ImageDraw

from ocrmill.ocr.analyse.inked_areas import inked_areas
from ocrmill.ocr.image import overlap
from tests.support.barcodes import FORMATS, code_image
from tests.support.documents import SENTENCE, add_page, flat, line_image, pdf_bytes, ruled_table, show_text

TEXT = show_text(SENTENCE, 72, 740)
VALUES = {"EAN13": "4006381333931", "ITF": "12345678901231"}


def pdf_of(content, picture=None, rotate=0):
    add_page(pdf := pikepdf.new(), TEXT + content, picture=picture)
    pdf.pages[0].Rotate = rotate
    return pdf_bytes(pdf)


def placed(picture, points_per_pixel, x, y):
    return f"q {picture.width * points_per_pixel} 0 0 {picture.height * points_per_pixel} {x} {y} cm /Picture Do Q "


def code_as_shapes(format, module, x, y):
    """Draws each dark module, or each bar, as a rectangle. `module` is in points."""
    is_dark = np.asarray(code_image(VALUES.get(format, "ASN00123"), format, 1))[::-1] < 128
    is_dark, height = (is_dark[len(is_dark) // 2][None], 14) if format in FORMATS[:4] else (is_dark, module)
    boxes = (f"{x + across * module} {y + up * module} {module} {height} re" for up, across in np.argwhere(is_dark))
    return " ".join(boxes) + " f "


@pytest.mark.parametrize("format, module", [(format, 0.72 if format in FORMATS[:4] else 1.08) for format in FORMATS])
def test_a_small_code_that_is_drawn_as_shapes_is_read_in_its_place(read, format, module):
    page = read(pdf_of(code_as_shapes(format, module, 360, 144)))
    (code,) = page.barcodes
    assert (code.format, code.text) == (format, VALUES.get(format, "ASN00123"))
    assert 990 < code.bbox[0] < 1050 and 1750 < code.bbox[3] < 1810


@pytest.mark.parametrize("module, height, rotate", [(0.8, 10, 0), (0.8, 10, 90), (2, 36, 0)])
def test_a_code_that_a_font_draws_is_read(read, module, height, rotate):
    """The font has one glyph, which is the whole code."""
    is_dark, pdf = np.asarray(code_image("ASN00123", "Code128", 1))[0] < 128, pikepdf.new()
    box, bars = [0, 0, len(is_dark), round(height / module)], np.flatnonzero(is_dark)
    glyph = f"{box[2]} 0 0 0 {box[2]} {box[3]} d1 " + " ".join(f"{x} 0 1 {box[3]} re" for x in bars) + " f"
    page = add_page(pdf, TEXT + f"BT /Bars {20 * module} Tf 200 300 Td (A) Tj ET")
    page.Rotate, page.Resources.Font.Bars = (
        rotate,
        pikepdf.Dictionary(
            Type=Name.Font,
            Subtype=Name.Type3,
            FontBBox=box,
            FontMatrix=[0.05, 0, 0, 0.05, 0, 0],
            FirstChar=65,
            LastChar=65,
            Widths=[box[2]],
            CharProcs={"/A": pdf.make_stream(glyph.encode())},
            Encoding={"/Differences": [65, Name.A]},
        ),
    )
    page = read(pdf_bytes(pdf))
    assert ([code.text for code in page.barcodes], page.engine) == (["ASN00123"], "text_layer")


@pytest.mark.parametrize(
    "format, module, height, rotate",
    [("ITF", 3.5, 90, 0), ("ITF", 3.5, 90, 90), ("Code39", 3.5, 110, 0), ("Code128", 1, 8, 0), ("Code128", 2, 70, 270)],
)
def test_a_large_or_a_low_code_is_read_and_is_not_taken_for_writing(read, format, module, height, rotate):
    value = VALUES.get(format, "ASN00123")
    bars = np.flatnonzero(np.asarray(code_image(value, format, 1))[0] < 128)
    page = read(pdf_of(" ".join(f"{20 + x * module} 300 {module} {height} re" for x in bars) + " f ", rotate=rotate))
    assert ([code.text for code in page.barcodes], page.text.strip(), page.warnings) == ([value], SENTENCE, [])


def test_a_code_on_a_narrow_label_is_read(read):
    add_page(pdf := pikepdf.new(), show_text("Mill", 40, 8) + code_as_shapes("DataMatrix", 1.08, 4, 4))
    pdf.pages[0].MediaBox = [0, 0, 100, 24]
    assert [code.text for code in read(pdf_bytes(pdf)).barcodes] == ["ASN00123"]


def test_writing_under_a_code_in_one_picture_is_read(read):
    code, line = code_image("ASN00123", "Code128", 4), line_image("Mill 250")
    picture = Image.new("L", (max(code.width, line.width), code.height + line.height), 255)
    picture.paste(code)
    picture.paste(line, (0, code.height))
    page = read(pdf_of(placed(picture, 0.3, 300, 300), picture))
    assert [code.text for code in page.barcodes] == ["ASN00123"] and "Mill 250" in page.text


def test_a_code_that_is_a_picture_is_read_beside_a_table(read):
    picture = code_image("ASN00123", "QRCode", 4)
    content = ruled_table([("Rye", "12"), ("Oats", "7")]) + placed(picture, 0.4, 480, 40)
    assert [code.text for code in read(pdf_of(content, picture, rotate=90)).barcodes] == ["ASN00123"]


@pytest.mark.parametrize("ink, paper, size", [(0, 255, 0.22), (200, 255, 0.4), (0, 255, 3)])
def test_writing_in_pictures_is_read_in_each_corner(read, ink, paper, size):
    picture = line_image("Mill 250", ink=ink, paper=paper)
    content = placed(picture, size, 2, 2) + placed(picture, size, 610 - picture.width * size, 500)
    assert flat(read(pdf_of(content, picture)).text) == f"{SENTENCE} Mill 250 Mill 250"


@pytest.mark.parametrize("text, ink, paper", [("PAID", 255, 30), ("48", 0, 255), ("Void", 0, 200)])
def test_a_stamp_that_is_too_short_for_a_run_of_letters_is_read(read, text, ink, paper):
    picture = line_image(text, ink=ink, paper=paper)
    assert flat(read(pdf_of(placed(picture, 0.3, 400, 300), picture)).text) == f"{SENTENCE} {text}"


def test_a_logo_without_writing_adds_nothing(read):
    ImageDraw.Draw(logo := Image.new("L", (120, 120), 255)).polygon([(5, 110), (60, 5), (115, 110), (60, 80)], 90)
    page = read(pdf_of(placed(logo, 0.4, 500, 730), logo))
    assert (page.text.strip(), page.engine) == (SENTENCE, "text_layer")


def test_arrows_and_icons_are_no_letters(read):
    draw = ImageDraw.Draw(icons := Image.new("L", (600, 300), 255))
    for x in (40, 90):
        draw.line([(x, 90), (x, 30), (x - 18, 55), (x, 30), (x + 18, 55)], 0, 4)
    draw.ellipse((400, 200, 440, 255), None, 0, 6)
    assert read(pdf_of(placed(icons, 0.3, 200, 400), icons)).text.strip() == SENTENCE


def test_rules_and_fills_are_no_areas_but_a_word_on_a_rule_is():
    draw = ImageDraw.Draw(page := Image.new("L", (850, 1100), 255))
    draw.rectangle((100, 600, 700, 800), 230, 0)
    for place in range(100, 500, 80):
        draw.line((100, place, 700, place), 0, 2)
        draw.line((place, 100, place, 420), 0)
    assert inked_areas(np.asarray(page), 1700) == []
    draw.text((500, 170), "17", 0)
    (area,) = inked_areas(np.asarray(page), 1700)
    assert overlap(area, (1000, 340, 1026, 362)) == 1 and area[2] - area[0] < 200
