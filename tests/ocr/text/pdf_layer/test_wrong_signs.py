"""A sign whose Unicode is another character's is mended from the picture, or doubted."""

import pytest
from pikepdf import Dictionary, Name

from tests.ocr.text.pdf_layer.test_lost_glyphs import last_line, page_with, with_a_sign
from tests.support.documents import pdf_bytes, show_text, with_unicode

SYMBOL_CODES = {"=": 0x3D, "−": 0x2D, "<": 0x3C, "≥": 0xB3, "±": 0xB1, "×": 0xB4, "°": 0xB0, "μ": 0x6D, "β": 0x62}


def in_the_symbol_font(content, sign, given_as):
    """Sets `sign` for each @, in a font that says that it is another character."""
    code = f"<{SYMBOL_CODES[sign]:02x}>"
    pdf = page_with(content.replace("@", f") Tj /F2 14 Tf {code} Tj /F1 14 Tf ("))
    table = f"1 begincodespacerange <00> <FF> endcodespacerange 1 beginbfchar {code} <{ord(given_as):04x}> endbfchar"
    pdf.pages[0].Resources.Font.F2 = Dictionary(
        Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Symbol, ToUnicode=pdf.make_stream(table.encode())
    )
    return pdf


def doubted(page):
    return [word.text for block in page.blocks for line in block.lines for word in line.words if word.confidence < 0.85]


@pytest.mark.parametrize(
    "text, sign, given_as",
    [
        ("It fell by 4 and by @17", "−", "K"),
        ("With n@64 and m @ 3", "=", "Z"),
        ("For p @0.05", "<", "!"),
        ("Ages @ 18", "≥", "$"),
        ("It is 3.5@0.2 mm", "±", "6"),
        ("Fields of 8 @ 9 m", "×", "3"),
        ("Dry it at 40@C", "°", "8"),
        ("Give 50 @g", "μ", "m"),
        ("The @-form", "β", "b"),
    ],
)
def test_a_sign_is_what_the_page_shows(read, text, sign, given_as):
    page = read(pdf_bytes(in_the_symbol_font(show_text(text, 30, 20), sign, given_as)))
    assert (last_line(page), page.engine, page.status, doubted(page)) == (
        text.replace("@", sign),
        "text_layer",
        "ok",
        [],
    )


@pytest.mark.parametrize("rotate", [90, 180, 270])
def test_a_sign_on_a_turned_page_is_mended(read, rotate):
    pdf = in_the_symbol_font(show_text("For p @ 0.05", 30, 20), "<", "!")
    pdf.pages[0].Rotate = rotate
    assert last_line(read(pdf_bytes(pdf))) == "For p < 0.05"


def test_a_white_sign_on_a_dark_ground_is_mended(read):
    content = "0.3 g 20 14 150 20 re f 1 g " + show_text("With n @ 64", 30, 20)
    assert "n = 64" in last_line(read(pdf_bytes(in_the_symbol_font(content, "=", "5"))))


@pytest.mark.parametrize("text", ["Lot 66 is 21.4±1.8 tons", "Lot 12 is 21.4 ± 1.8 tons"])
def test_a_sign_in_the_font_of_the_text_is_mended_and_the_real_digit_stays(read, text):
    assert last_line(read(pdf_bytes(with_unicode(page_with(show_text(text, 30, 20)), {"±": "6"})))) == text


def test_a_glyph_that_differs_but_cannot_be_read_is_doubted(read):
    page = read(with_a_sign(75, (50, -200, 550, 700), show_text("Dose 3@5 mg", 30, 20), name="/K"))
    assert (last_line(page), doubted(page)) == ("Dose 3K5 mg", ["3K5"])


@pytest.mark.parametrize("font", ["Times-Italic", "Courier", "Helvetica-Bold"])
def test_lone_letters_that_look_like_signs_stay(read, font):
    text = "a 12 x 12 p 12 v 12 o 12 O 12 l 12 t 12 u 12 y 12 ! 12 - 12 ®"
    pdf = page_with(show_text(text, 10, 20, 9).replace("F1", "F2"))
    pdf.pages[0].Resources.Font.F2 = Dictionary(
        Type=Name.Font, Subtype=Name.Type1, BaseFont=Name(f"/{font}"), Encoding=Name.WinAnsiEncoding
    )
    page = read(pdf_bytes(pdf))
    assert (last_line(page), page.confidence) == (text, 1)
