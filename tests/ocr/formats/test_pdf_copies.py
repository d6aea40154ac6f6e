"""What becomes of a PDF: its signature, its way up, and PDF/A."""

import io

import numpy as np
import pikepdf
import pypdfium2 as pdfium
import pytest
from pikepdf import Dictionary, Name, pdfa

from ocrmill.ocr import Block, OcrmillError, Source
from ocrmill.ocr.decode.pdfs import render_pixels
from tests.support.documents import SENTENCE, encoded, page_image, pdf_bytes, scan_pdf, show_text, signed, text_pdf
from tests.support.pictures import photo
from tests.support.results import exported, exported_with_warnings, page_of

PLACE = {"bbox": (20, 20, 780, 80), "polygon": [(20, 20), (780, 20), (780, 80), (20, 80)]}


def read_as(text=SENTENCE, **fields):
    return page_of(Block(text=text, **PLACE), **fields)


def rendered(content):
    (document := pdfium.PdfDocument(content)).init_forms()
    return render_pixels(document[0], 1.5)


@pytest.mark.parametrize("options", [{}, {"upright": True}])
@pytest.mark.parametrize("text_layer", [True, False])
def test_a_pdf_that_needs_no_text_comes_back_byte_for_byte(read, saved, text_layer, options):
    original = pdf_bytes(text_pdf([SENTENCE], (400, 150))) + b"% more\n%%EOF\n"
    assert exported("pdf", read(original, text_layer=text_layer), path=saved(original), **options) == original


def test_a_signed_scan_that_is_searchable_already_keeps_its_signature(saved):
    original = pdf_bytes(signed(scan_pdf(page_image(), after="3 Tr " + show_text(SENTENCE, 20, 100, 8))))
    assert exported_with_warnings("pdf", read_as(), path=saved(original)) == (original, [])


@pytest.mark.parametrize("options", [{}, {"pdfa": True}])
@pytest.mark.parametrize("place", ["in the form", "in a group", "only on its page"])
@pytest.mark.filterwarnings("ignore:This document has 1 form widget")
def test_a_signed_scan_loses_its_signature_with_a_warning_and_looks_the_same(saved, options, place):
    pdf = signed(scan_pdf(page_image()))
    if place == "in a group":
        (field,) = pdf.Root.AcroForm.Fields
        field.Parent = pdf.make_indirect(Dictionary(T="group", Kids=[field]))
        pdf.Root.AcroForm.Fields = [field.Parent]
    if place == "only on its page":
        del pdf.Root.Perms, pdf.Root.AcroForm.Fields[0]
    original = pdf_bytes(pdf)
    copy, warnings = exported_with_warnings("pdf", read_as(), path=saved(original), **options)
    assert warnings == ["signature_removed"] and np.array_equal(rendered(copy), rendered(original))
    with pikepdf.open(io.BytesIO(copy)) as pdf:
        assert not any(isinstance(each, Dictionary) and "/ByteRange" in each for each in pdf.objects)


@pytest.mark.parametrize("extra", ["tags", "bookmarks", "attachments", None])
def test_some_pages_of_a_pdf_lose_its_structure_with_a_warning(saved, extra):
    pdf = text_pdf([SENTENCE, SENTENCE])
    if extra == "tags":
        pdf.Root.StructTreeRoot = Dictionary(Type=Name.StructTreeRoot)
    if extra == "attachments":
        pdf.attachments["a.txt"] = pikepdf.AttachedFileSpec(pdf, b"a")
    with pdf.open_outline() as outline:
        outline.root.extend([pikepdf.OutlineItem("Start", 0)] * (extra == "bookmarks"))
    source = Source(saved(pdf_bytes(pdf)))
    pages = [read_as(number=number, part="1", engine="text_layer") for number in (1, 2)]
    assert exported_with_warnings("pdf", pages[0], source=source)[1] == ["structure_removed"] * bool(extra)
    assert exported_with_warnings("pdf", *pages, source=source)[1] == []


@pytest.mark.parametrize("turned", [90, 180, 270])
@pytest.mark.parametrize("as_pdf", [False, True])
def test_a_turned_page_can_be_searched_and_upright_turns_it_without_touching_its_picture(read, saved, turned, as_pdf):
    picture = page_image().rotate(-turned, expand=True)
    original = pdf_bytes(scan_pdf(picture)) if as_pdf else encoded(picture, "JPEG")
    result = read(original)
    left, upright = (exported("pdf", result, path=saved(original), upright=asked) for asked in (False, True))
    for content in (left, upright):
        assert pdfium.PdfDocument(content)[0].get_textpage().get_text_range() == SENTENCE
    assert (read(left).rotation, read(upright).rotation) == (turned, 0) and (as_pdf or original in upright)


def test_what_shows_on_no_page_does_not_stand_in_the_way_of_pdfa(saved):
    pdf = scan_pdf(page_image(), before="/OC /Scan BDC", after="EMC 3 Tr " + show_text("an earlier guess"))
    layer, page = pdf.make_indirect(Dictionary(Type=Name.OCG, Name="Scan")), pdf.pages[0]
    pdf.Root.OCProperties, page.Resources.Properties = Dictionary(OCGs=[layer], D=Dictionary()), Dictionary(Scan=layer)
    pdf.Root.OpenAction, page.PieceInfo, page.ArtBox = [page.obj, Name.Fit], Dictionary(), [0, 0, 0, 0]
    original = pdf_bytes(pdf)
    copy = exported("pdf", read_as(), path=saved(original), pdfa=True)
    assert pdfa.validate_written(io.BytesIO(copy), "2b").passed and np.array_equal(rendered(copy), rendered(original))
    assert exported("pdf", read_as(engine="text_layer"), path=saved(copy), pdfa=True) == copy


def test_metadata_that_pdfa_does_not_allow_goes_with_a_warning(saved):
    with (pdf := scan_pdf(page_image())).open_metadata() as metadata:
        metadata["{http://archive.test/}shelf"] = "B 17"
    assert exported_with_warnings("pdf", read_as(), path=saved(pdf_bytes(pdf)), pdfa=True)[1] == ["metadata_removed"]


def test_an_earlier_layer_is_replaced_however_deep_it_lies(saved):
    pdf = scan_pdf(page_image(), after="/Inner Do")
    resources, content = pdf.pages[0].Resources, "3 Tr " + show_text("stale guess", 20, 50)
    inner = pdf.make_stream(
        content.encode(), Subtype=Name.Form, BBox=[0, 0, 999, 999], Resources=Dictionary(Font=resources.Font)
    )
    within = Dictionary(XObject=Dictionary(Inner=inner))
    resources.XObject.Inner = pdf.make_stream(b"/Inner Do", Subtype=Name.Form, BBox=[0, 0, 999, 999], Resources=within)
    copy = exported("pdf", read_as(), path=saved(pdf_bytes(pdf)), pdfa=True)
    assert pdfium.PdfDocument(copy)[0].get_textpage().get_text_range() == SENTENCE


def with_a_hidden_layer():
    pdf = scan_pdf(page_image())
    layer = pdf.make_indirect(Dictionary(Type=Name.OCG, Name="Draft"))
    pdf.Root.OCProperties = Dictionary(OCGs=[layer], D=Dictionary(OFF=[layer]))
    return pdf_bytes(pdf)


def jpeg_2000_in_forbidden_colours():
    return encoded(photo(), "JPEG2000").replace(b"colr\1\0\0\0\0\0\x10", b"colr\1\0\0\0\0\0\x13")


@pytest.mark.parametrize(
    "make, cause",
    [
        (lambda: pdf_bytes(text_pdf([SENTENCE])), "not embedded"),
        (lambda: pdf_bytes(scan_pdf(page_image()), encryption=pikepdf.Encryption(owner="x")), "encrypted"),
        (with_a_hidden_layer, "optional content"),
        (jpeg_2000_in_forbidden_colours, "JPEG 2000"),
    ],
)
def test_what_cannot_be_pdfa_is_refused_with_its_cause(saved, make, cause):
    with pytest.raises(OcrmillError, match=f"cannot be made PDF/A-2b: .*{cause}") as raised:
        exported("pdf", read_as(), path=saved(make()), pdfa=True)
    assert raised.value.code == "not_supported"


def text_of(content):
    return pdfium.PdfDocument(content)[0].get_textpage().get_text_range()


@pytest.mark.parametrize("status", ["low_confidence", "truncated"])
def test_a_doubtful_reading_does_not_replace_an_earlier_layer(saved, status):
    original = pdf_bytes(scan_pdf(page_image(), after="3 Tr " + show_text(SENTENCE, 20, 100, 8)))
    doubtful = read_as("Tne rnill qround twe1ve", status=status)
    assert exported_with_warnings("pdf", doubtful, path=saved(original)) == (original, ["earlier_layer_kept"])


def test_a_doubtful_reading_is_added_to_a_layer_that_has_next_to_nothing(saved):
    stamped = exported("pdf", read_as("Shelf 7"), path=saved(pdf_bytes(scan_pdf(page_image()))))
    text = text_of(exported("pdf", read_as(status="low_confidence"), path=saved(stamped)))
    assert "Shelf" in text and "ground twelve tons" in text


@pytest.mark.parametrize(
    "content",
    [
        "3 Tr (stale) Tj 0 Tr (Stamp) Tj",
        "3 Tr [(sta) -900 (le)] TJ (old) Tj 0 Tr (Stamp) Tj",
        "3 Tr (old) ' (old) ' 0 Tr (Stamp) '",
        '3 Tr 9 4 (old) " 0 Tr T* (A stamp) Tj',
        "0 Tr (Stamp) Tj 3 Tr (old) Tj 0 -20 Td (old) Tj 0 Tr 0 -20 Td (Stamp) Tj",
    ],
)
def test_removing_an_earlier_layer_moves_nothing_that_shows(saved, content):
    original = pdf_bytes(scan_pdf(page_image(), after=f"BT /F1 12 Tf 14 TL 20 80 Td {content} ET"))
    copy = exported("pdf", read_as(), path=saved(original))
    assert np.array_equal(rendered(copy), rendered(original)) and SENTENCE in text_of(copy)
    assert "old" not in text_of(copy) or "stale" in content.replace(") -900 (", "")  # The stamp starts where it ends.


def test_a_reading_that_lacks_a_script_of_the_earlier_layer_does_not_replace_it(saved):
    original = exported("pdf", read_as("Sent to Иванов in Moscow"), path=saved(pdf_bytes(scan_pdf(page_image()))))
    assert exported("pdf", read_as("Sent to Nbahob in Moscow"), path=saved(original)) == original
