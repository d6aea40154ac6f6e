"""What is blacked out stays out of the result, and what is only faint, struck or underlined stays in."""

import pikepdf
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pikepdf import Dictionary

from ocrmill.ocr import PageTask, Source
from ocrmill.ocr.decode.files import load_page
from ocrmill.ocr.networks.ppocr.models import load_models
from ocrmill.ocr.text.pdf_layer.layer import opened_text_layer
from tests.support.documents import SENTENCE, add_page, flat, page_image, pdf_bytes, scan_pdf, show_text

LABEL, SECRET = show_text("Patient:", 30, 80), show_text("Peggy Quipp, 4471", 90, 80)
BOX = "86 75 130 17 re f"


def page_of(content):
    pdf = pikepdf.new()
    page = add_page(pdf, content, (400, 150))
    page.Resources.ExtGState = Dictionary({f"/A{percent}": Dictionary(ca=percent / 100) for percent in (2, 30, 95)})
    return pdf_bytes(pdf)


def actual(text, content):
    return f"/Span <</ActualText ({text})>> BDC {content} EMC "


REDACTIONS = {
    "95% black": f"{SECRET} q /A95 gs {BOX} Q",
    "95% white": f"{SECRET} q /A95 gs 1 g {BOX} Q",
    "near-black on black": f"{BOX} q 0.15 g {SECRET} Q",
    "a web page's grey on black": f"{BOX} q 0.2 g {SECRET} Q",
    "black on CMYK black": f"q 0 0 0 1 k {BOX} Q {SECRET}",
    "CMYK black on black": f"{BOX} q 0 0 0 1 k {SECRET} Q",
    "descenders show": f"{SECRET} 86 80 130 12 re f",
    "the feet show": f"{SECRET} 86 81.5 130 12 re f",
    "the tops show": f"{SECRET} 86 75 130 12 re f",
    "clipped to its descenders": f"q 0 0 400 79.5 re W n {SECRET} Q",
    "all but transparent": f"q /A2 gs {SECRET} Q",
}


@pytest.mark.parametrize("name", REDACTIONS)
def test_what_is_blacked_out_is_not_text(read, name):
    has_a_bar = name not in ("95% white", "clipped to its descenders", "all but transparent")
    assert read(page_of(LABEL + REDACTIONS[name])).text == "Patient:" + " ███" * has_a_bar


@pytest.mark.parametrize("name", ["95% black", "a web page's grey on black", "black on CMYK black"])
def test_ocr_does_not_read_through_a_black_box_either(read, name):
    assert read(page_of(LABEL + REDACTIONS[name]), text_layer=False).text == "Patient: ███"


@pytest.mark.parametrize("typed", ["", show_text("Copy", 20, 20)], ids=["a scan", "with text of its own"])
def test_a_box_on_a_scan_hides_what_it_covers(read, typed):
    pdf = scan_pdf(page_image(f"{SENTENCE}\n\n\nPeggy Quipp"), after=f"{typed} /A95 gs 18 48 90 19 re f")
    pdf.pages[0].Resources.ExtGState = Dictionary(A95=Dictionary(ca=0.95))
    assert flat(read(pdf_bytes(pdf)).text) == SENTENCE + " Copy" * bool(typed)


@pytest.mark.parametrize(
    "content",
    [
        actual("Patient: Peggy Quipp, 4471", LABEL + SECRET),
        actual("Patient: Peggy Quipp, 4471", show_text("Patient:    Peggy Quipp, 4471", 30, 80)),
        actual("Patient: Peggy Quipp, 4471", LABEL),
    ],
    ids=["two objects", "one object", "its glyphs were removed"],
)
def test_actual_text_gives_nothing_away(read, content):
    assert read(page_of(content + BOX)).text == "Patient: ███"


def test_actual_text_settles_the_case_of_what_shows(read):
    assert read(page_of(actual("PATIENT:", LABEL))).text == "PATIENT:"


LEGIBLE = {
    "pale grey": f"q 0.85 g {SECRET} Q",
    "white on black": f"{BOX} q 1 g {SECRET} Q",
    "grey on black": f"{BOX} q 0.45 g {SECRET} Q",
    "black on dark blue": f"q 0 0.1 0.5 rg {BOX} Q {SECRET}",
    "black on grey": f"q 0.45 g {BOX} Q {SECRET}",
    "under a highlight": f"{SECRET} q /A30 gs 1 1 0 rg {BOX} Q",
    "half transparent": f"q /A30 gs {SECRET} Q",
    "struck out": f"{SECRET} 86 83.5 130 1.2 re f",
    "struck out twice": f"{SECRET} 86 82 130 1 re f 86 84.3 130 1 re f",
    "struck out with a thick pen": f"{SECRET} 86 82.4 130 2.6 re f",
    "dark grey on a dark slide": f"q 0.07 g {BOX} 0.27 g {SECRET} Q",
    "underlined": f"{SECRET} 86 77.5 130 1.2 re f",
    "its descenders are covered": f"{SECRET} q 1 g 86 70 130 9.3 re f Q",
    "with a shadow": f"q 0.6 g {show_text('Peggy Quipp, 4471', 90.8, 79.2)} Q {SECRET}",
}


@pytest.mark.parametrize("content", LEGIBLE.values(), ids=LEGIBLE)
def test_what_can_be_read_is_text(read, content):
    assert flat(read(page_of(LABEL + content)).text).replace("~~", "") == "Patient: Peggy Quipp, 4471"


def test_the_palest_watermark_is_text(read):
    assert "DRAFT" in read(page_of(f"{LABEL} 0.95 g {show_text('DRAFT', 150, 20, 48)}")).text


@pytest.mark.parametrize("colour", ["0 g", "0 0 0.93 rg", "1 0 0 rg"])
@pytest.mark.parametrize(
    "text, line", [("-120.50", "28 82.5 60 2.5"), ("a = b ~ c", "28 82.5 70 2.5"), ("mill_race", "28 77.5 70 1.7")]
)
def test_a_line_through_a_sign_does_not_hide_it(read, text, line, colour):
    assert read(page_of(f"{colour} {show_text(text, 30, 80)} {line} re f")).text.replace("~~", "") == text


def test_a_sign_in_the_colour_of_a_dark_ground_is_hidden(read):
    content = f"{BOX} BT /F1 14 Tf 90 80 Td (-) Tj 1 g (500) Tj ET"
    assert read(page_of(content)).text == "500"


def test_digits_on_both_sides_of_a_box_make_no_new_number(read):
    assert read(page_of(f"{show_text('Code 41872', 30, 80)} 83 76 7.6 16 re f")).text == "Code 41 72"


def glyph_by_glyph(text, x, size):
    """As browsers write it. Helvetica's digits have one width, and its space and its point half of that."""
    content = ""
    for char in text:
        content += show_text(char, x, 80, size)
        x += (0.556 if char.isdigit() else 0.278) * size
    return content


VALUES = st.from_regex(r"[1489]{1,3}[ .][1489]{2}", fullmatch=True)


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(VALUES, st.booleans(), st.sampled_from([0, 0, -0.3, 1.5])), min_size=2, max_size=3),
    st.sampled_from([9, 14]),
)
def test_a_value_that_was_patched_is_the_last_one(saved, values, size):
    content = LABEL
    for text, is_apart, shift in values:
        content += f"q 1 0.95 0.8 rg {BOX} Q "
        content += glyph_by_glyph(text, 90 + shift, size) if is_apart else show_text(text, 90 + shift, 80, size)
    with opened_text_layer(PageTask(Source(saved(page_of(content))), 1), load_models(None)) as layer:
        assert " ".join(word.text for word in layer.words) == f"Patient: {values[-1][0]}"


def test_the_shadows_of_a_photograph_are_no_redaction(saved):
    night = page_image(ink=10, paper=40)
    plain, framed = (pdf_bytes(scan_pdf(night, after=rule)) for rule in ("", "1 G 0 0 m 1 0 l S"))
    one, other = (load_page(PageTask(Source(saved(content)), 1)).highres for content in (plain, framed))
    assert (one[:-9] == other[:-9]).all() and one.min() < one.max()
