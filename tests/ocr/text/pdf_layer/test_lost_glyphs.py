"""No letter or sign that shows on a born-digital page goes missing in silence."""

import io
import textwrap

import pikepdf
import pytest
from pikepdf import Dictionary, Name

from ocrmill.app.examples import LEFT_COLUMN
from tests.support.documents import add_page, flat, pdf_bytes, show_text, with_unicode

PROSE = "".join(show_text(line, 30, 220 - 18 * row) for row, line in enumerate(textwrap.wrap(LEFT_COLUMN, 52)))


def page_with(content):
    pdf = pikepdf.new()
    add_page(pdf, PROSE + content, (400, 250))
    return pdf


def last_line(page):
    return flat(page.text).removeprefix(LEFT_COLUMN).strip()


def with_a_sign(code, shape, content, name="/g7"):
    """Adds a font with one glyph that has no Unicode, as TeX's and publishers' symbol fonts have."""
    pdf = page_with(content.replace("@", f") Tj /F2 14 Tf <{code:02x}> Tj /F1 14 Tf ("))
    left, bottom, right, top = shape
    drawing = f"600 0 {left} {bottom} {right} {top} d1 {left} {bottom} {right - left} {top - bottom} re f"
    pdf.pages[0].Resources.Font.F2 = Dictionary(
        Type=Name.Font,
        Subtype=Name.Type3,
        FontBBox=[0, -200, 600, 800],
        FontMatrix=[0.001, 0, 0, 0.001, 0, 0],
        FirstChar=code,
        LastChar=code,
        Widths=[600],
        Encoding=Dictionary(Differences=[code, Name(name)]),
        CharProcs=Dictionary({name: pdf.make_stream(drawing.encode())}),
    )
    return pdf_bytes(pdf)


@pytest.mark.parametrize("code", [0, 2, 65])
@pytest.mark.parametrize("text", ["Balance @1,200.00", "Balance @ 1,200.00", "Pages 12@15"])
def test_a_minus_without_unicode_is_a_minus(read, code, text):
    page = read(with_a_sign(code, (50, 240, 550, 310), show_text(text, 30, 20)))
    assert (last_line(page), page.engine, page.status) == (text.replace("@", "−"), "text_layer", "ok")


@pytest.mark.parametrize("sign, text", [("±", "It weighs 21.4 ± 1.8 tons"), ("£", "It costs £95.00"), ("7", "Lot 374")])
def test_another_sign_or_digit_without_unicode_is_read_from_the_picture(read, sign, text):
    page = read(pdf_bytes(with_unicode(page_with(show_text(text, 30, 20)), {sign: "\ue001"})))
    assert (last_line(page), page.engine, page.status) == (text, "text_layer", "ok")


def test_a_sign_that_cannot_be_read_keeps_its_place_and_is_doubted(read):
    page = read(with_a_sign(1, (50, -200, 550, 700), show_text("Dose 3@5 mg", 30, 20)))
    assert (last_line(page), page.status) == ("Dose 3\ufffd5 mg", "low_confidence")
    assert [doubt.code for doubt in page.doubts] == ["unread_text"]


def test_a_bullet_without_unicode_is_a_bullet(read):
    page = read(with_a_sign(1, (100, 150, 400, 450), show_text("@ Rye and oats", 30, 20)))
    assert (last_line(page), page.status) == ("• Rye and oats", "ok")


def test_the_private_codes_of_the_symbol_font_have_their_meaning(read):
    pdf = page_with(show_text("Under ) Tj /F2 14 Tf <a3206d> Tj /F1 14 Tf (g", 30, 20))
    table = b"1 begincodespacerange <00> <FF> endcodespacerange 1 beginbfrange <21> <FF> <F021> endbfrange"
    font = Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Symbol, ToUnicode=pdf.make_stream(table))
    pdf.pages[0].Resources.Font.F2 = font
    assert last_line(read(pdf_bytes(pdf))) == "Under ≤ μg"


def test_actual_text_spells_a_glyph_without_unicode(read):
    shown = show_text("No) Tj /Span <</ActualText (ti)>> BDC (#) Tj EMC (ce of motion", 30, 20)
    page = read(pdf_bytes(with_unicode(page_with(shown), {"#": "\ue001"})))
    assert last_line(page) == "Notice of motion"


def test_letters_that_are_drawn_one_by_one_are_all_kept(read):
    """A glyph that stands for two letters once passed its text object on to the letters after it."""
    pieces = [("No", 0), ("#", 17.9), ("c", 25.7), ("e", 32.7), ("o", 44.4), ("f", 52.2), ("i", 60), ("t", 63.1)]
    pdf = with_unicode(page_with("".join(show_text(text, 30 + x, 20) for text, x in pieces)), {"#": "ti"})
    assert last_line(read(pdf_bytes(pdf))) == "Notice of it"


@pytest.mark.parametrize("code", [1, 9, 10, 13])
def test_a_glyph_is_spelt_by_its_name_even_if_its_code_is_that_of_a_line_break(read, code):
    page = read(with_a_sign(code, (50, 0, 550, 700), show_text("Ask @e miller", 30, 20), name="/T_h"))
    assert (last_line(page), page.status) == ("Ask The miller", "ok")


def test_a_font_that_reaches_far_above_and_below_its_line_is_still_believed(read):
    """Cambria does so in many files, with the metrics of its math."""
    pdf = page_with("")
    font = pdf.pages[0].Resources.Font.F1
    font.FontDescriptor = Dictionary(FontName=Name.Helvetica, Flags=32, Ascent=3117, Descent=-2463, StemV=80)
    font.FontDescriptor.FontBBox = [-1475, -2463, 2867, 3117]
    page = read(pdf_bytes(pdf))
    assert (flat(page.text), page.engine) == (LEFT_COLUMN, "text_layer")


@pytest.mark.parametrize("gap, text", [(2.4, "fixings in"), (0.8, "fixingsin")])
def test_a_narrow_gap_between_two_runs_is_a_space_and_kerning_is_none(read, gap, text):
    content = show_text("fixings", 30, 20) + show_text("in", 30 + 39.68 + gap, 20)
    assert last_line(read(pdf_bytes(page_with(content)))) == text


@pytest.mark.parametrize("blank", [" ", "\xa0", "\u200b", "\u200d"])
def test_a_sign_with_the_unicode_of_a_blank_is_read_from_the_picture(read, blank):
    page = read(pdf_bytes(with_unicode(page_with(show_text("It is 21.4±1.8 tons", 30, 20)), {"±": blank})))
    assert (last_line(page), page.status) == ("It is 21.4±1.8 tons", "ok")


def test_a_blank_with_a_box_but_no_ink_is_a_space(read):
    pdf = pikepdf.open(io.BytesIO(with_a_sign(32, (0, 0, 600, 700), show_text("Half@off", 30, 20), name="/space")))
    pdf.pages[0].Resources.Font.F2.CharProcs.space.write(b"600 0 0 0 600 700 d1")
    page = read(pdf_bytes(pdf))
    assert (last_line(page), page.status) == ("Half off", "ok")
