"""A PDF's text is what a person sees on its page."""

import string
import textwrap

import pikepdf
import pytest
from pikepdf import Dictionary, Name

from ocrmill.app.examples import LEFT_COLUMN
from ocrmill.ocr import Limits, OcrmillError, Source
from ocrmill.ocr.decode.files import inspect_file
from tests.support.documents import SENTENCE, add_page, flat, pdf_bytes, show_text, text_pdf, with_unicode

SHOWN = show_text(SENTENCE, 30, 110)
HIDDEN = show_text("secret words", 30, 50)


def one_page(content):
    pdf = pikepdf.new()
    add_page(pdf, content, (400, 150))
    return pdf


def appearance(pdf, content, size):
    resources = pdf.pages[0].Resources
    return pdf.make_stream(content.encode(), Subtype=Name.Form, BBox=[0, 0, *size], Resources=resources)


@pytest.mark.parametrize(
    "hidden",
    [
        f"q 1 g {HIDDEN} Q",
        f"{HIDDEN} q 1 g 20 40 200 30 re f Q",
        f"q 0 0 10 10 re W n {HIDDEN} Q",
        f"q 3 Tr {HIDDEN} Q",
        f"20 40 200 30 re f {HIDDEN}",
        f"q 0 58.5 400 90 re W n {HIDDEN} Q",
    ],
    ids=["white on white", "under a white box", "clipped", "invisible", "black on black", "only its tips"],
)
def test_what_does_not_show_is_not_text(read, hidden):
    page = read(pdf_bytes(one_page(SHOWN + hidden)))
    assert (page.text, page.engine, page.status) == (SENTENCE, "text_layer", "ok")


def test_white_on_black_is_text(read):
    assert flat(read(pdf_bytes(one_page(f"{SHOWN} 20 40 200 30 re f 1 g {HIDDEN}"))).text) == f"{SENTENCE} secret words"


@pytest.mark.parametrize("new", ["120.50", "920.00", "950.00", "950.01", "95", "7"])
@pytest.mark.parametrize(
    "old", [show_text("Total 950.00", 30, 80), show_text("Total", 30, 80) + show_text("950.00", 65, 80)]
)
def test_a_new_value_over_an_old_one_counts_alone(read, old, new):
    content = f"{old} q 1 g 63 75 60 20 re f Q {show_text(new, 65, 80)}"
    assert flat(read(pdf_bytes(one_page(content + show_text("Paid", 30, 40)))).text) == f"Total {new} Paid"


def test_a_layer_that_is_switched_off_is_not_text(read):
    pdf = one_page(f"{SHOWN} /OC /Off BDC {HIDDEN} EMC")
    layer = pdf.make_indirect(Dictionary(Type=Name.OCG, Name="notes"))
    pdf.pages[0].Resources.Properties = Dictionary(Off=layer)
    pdf.Root.OCProperties = Dictionary(OCGs=[layer], D=Dictionary(OFF=[layer]))
    assert read(pdf_bytes(pdf)).text == SENTENCE


@pytest.mark.parametrize("flags, shows", [(4, True), (2, False), (36, False)], ids=["shown", "hidden", "print only"])
def test_an_annotation_counts_if_it_is_shown(read, flags, shows):
    pdf = one_page(SHOWN)
    look = Dictionary(N=appearance(pdf, show_text("A typed note", 2, 8), (200, 30)))
    pdf.pages[0].Annots = [Dictionary(Subtype=Name.FreeText, Rect=[30, 30, 230, 60], F=flags, AP=look)]
    assert flat(read(pdf_bytes(pdf)).text) == SENTENCE + " A typed note" * shows


@pytest.mark.parametrize(
    "content, text",
    [
        (SHOWN + show_text(SENTENCE, 30.4, 110), SENTENCE),
        ("3 Tc " + show_text("ANNUAL REPORT", 30, 80), "ANNUAL REPORT"),
        ("BT /F1 14 Tf 30 80 Td [(A) -350 (N) -350 (N) -350 (U) -350 (A) -350 (L)] TJ ET", "ANNUAL"),
        ("BT /F1 14 Tf 30 80 Td [(The caf) -110 (´) 440 (e is open)] TJ ET", "The café is open"),
        (
            show_text("It holds 10", 30, 80) + show_text("6", 95, 85, 9) + show_text("grains", 104, 80),
            "It holds 10⁶ grains",
        ),
        ("BT /F1 14 Tf 30 80 Td (About 10) Tj 5 Ts (6) Tj 0 Ts ( grains) Tj ET", "About 10⁶ grains"),
        (show_text("T E R M S   O F   U S E", 30, 80), "TERMS OF USE"),
        (show_text("A B C D E F", 30, 80), "A B C D E F"),
        (show_text("Stones " + "." * 40 + " 42", 30, 80), "Stones 42"),
    ],
    ids=["drawn twice", "spaced", "kerned apart", "accent", "exponent", "risen", "typed apart", "choices", "leaders"],
)
def test_words_come_out_whole_and_once(read, content, text):
    page = read(pdf_bytes(one_page(content)))
    assert (flat(page.text), page.engine) == (text, "text_layer")


def test_a_diagonal_watermark_neither_splits_a_sentence_nor_is_a_heading(read):
    lines = [show_text(text, 30, 120 - 18 * index) for index, text in enumerate(textwrap.wrap(LEFT_COLUMN, 52))]
    lines.insert(2, "q 0.8 g BT /F1 44 Tf 0.87 0.5 -0.5 0.87 120 20 Tm (DRAFT) Tj ET Q ")
    blocks = read(pdf_bytes(one_page("".join(lines)))).blocks
    assert [(flat(block.text), block.label) for block in blocks] == [(LEFT_COLUMN, "text"), ("DRAFT", "text")]


@pytest.mark.parametrize("alphabet", [string.ascii_lowercase, string.digits, "aorn", "3458"])
def test_unicode_that_is_well_formed_but_wrong_is_caught(read, alphabet):
    text = "The mill ground 1248 tons for 35 farmers around"
    shifted = dict(zip(alphabet, alphabet[3:] + alphabet[:3], strict=True))
    page = read(pdf_bytes(with_unicode(one_page(show_text(text, 30, 80)), shifted)))
    assert (page.text, page.engine) == (text, "embedded")


def test_a_glyph_without_unicode_is_read_from_the_picture(read):
    lines = [show_text(text, 30, 120 - 18 * index) for index, text in enumerate(textwrap.wrap(LEFT_COLUMN, 52))]
    page = read(pdf_bytes(with_unicode(one_page("".join(lines)), {"k": "\ue001"})))
    assert (flat(page.text), page.engine, page.status) == (LEFT_COLUMN, "text_layer", "ok")


@pytest.mark.parametrize("chosen", ["Wheat", "Barley"])
@pytest.mark.parametrize("kind", ["field", "drawn"])
def test_ticks_in_a_form(read, kind, chosen):
    rows, box, cross = {"Wheat": 100, "Barley": 70}, "1 1 12 12 re S ", "3 3 m 11 11 l 3 11 m 11 3 l S "
    content = "".join(show_text(label, 52, y + 2) for label, y in rows.items())
    if kind == "drawn":
        content += "".join(f"q 1 0 0 1 30 {y} cm {box} {cross * (label == chosen)} Q " for label, y in rows.items())
    pdf = one_page(content)
    if kind == "field":
        looks = Dictionary(Yes=appearance(pdf, box + cross, (14, 14)), Off=appearance(pdf, box, (14, 14)))
        fields = []
        for label, y in rows.items():
            state = Name.Yes if label == chosen else Name.Off
            field = Dictionary(
                Subtype=Name.Widget, FT=Name.Btn, T=label, V=state, AS=state, F=4, AP=Dictionary(N=looks)
            )
            field.Rect = [30, y, 44, y + 14]
            fields.append(pdf.make_indirect(field))
        pdf.pages[0].Annots, pdf.Root.AcroForm = fields, Dictionary(Fields=fields)
    assert flat(read(pdf_bytes(pdf)).text) == " ".join(f"{'☒' if label == chosen else '☐'} {label}" for label in rows)


def test_a_dynamic_form_is_refused_with_the_way_out(saved):
    pdf = one_page(show_text("Please wait...", 30, 80))
    pdf.Root.AcroForm = Dictionary(Fields=[], XFA=pdf.make_stream(b"<xdp/>"))
    pdf.Root.NeedsRendering = True
    with pytest.raises(OcrmillError, match=r"dynamic XFA form.*print it"):
        inspect_file(Source(saved(pdf_bytes(pdf))), Limits())


def test_a_page_lost_from_a_pdf_that_was_cut_short_is_not_blank(read):
    whole = pdf_bytes(text_pdf(["The first page", "The second page"]), compress_streams=False, linearize=False)
    cut = whole[: whole.rindex(b"obj", 0, whole.index(b"The second page")) - 4] + b"trailer << /Root 1 0 R >>"
    assert read(cut).text == "The first page"
    with pytest.raises(OcrmillError, match="cut short"):
        read(cut, number=2)


def test_a_portfolio_must_be_unpacked_and_a_pdf_with_an_attachment_need_not(saved):
    pdf = one_page(SHOWN)
    pdf.attachments["invoice.xml"] = b"<invoice/>"
    assert inspect_file(Source(saved(pdf_bytes(pdf))), Limits()).page_count == 1
    pdf.Root.Collection = Dictionary(View=Name.D)
    assert inspect_file(Source(saved(pdf_bytes(pdf))), Limits()) is None
