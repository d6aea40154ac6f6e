import pikepdf
import pytest
from pikepdf import Dictionary, Name

from tests.support.documents import SENTENCE, add_page, line_image, page_image, pdf_bytes, scan_pdf, show_text

SMALL = (400, 150)


def one_page(content, **options):
    pdf = pikepdf.new()
    add_page(pdf, content, SMALL, **options)
    return pdf


@pytest.mark.parametrize("rotate", [0, 90, 180, 270])
def test_the_text_layer_and_ocr_agree_on_a_cropped_and_rotated_page(read, rotate):
    pdf = one_page(show_text(SENTENCE, 60, 80) + show_text("cropped away", 60, 5))
    pdf.pages[0].Rotate, pdf.pages[0].CropBox = rotate, [40, 30, 380, 140]
    layer, ocr = read(pdf_bytes(pdf)), read(pdf_bytes(pdf), text_layer=False)
    assert (layer.engine, ocr.engine) == ("text_layer", "embedded")
    assert (layer.text, layer.rotation, layer.width) == (ocr.text, ocr.rotation, ocr.width)
    assert (layer.text, layer.rotation) == (SENTENCE, rotate)
    assert layer.blocks[0].bbox == pytest.approx(ocr.blocks[0].bbox, abs=12)


@pytest.mark.parametrize(
    "old_layer",
    [{"after": "3 Tr " + show_text("stale guess", 20, 100)}, {"before": show_text("stale guess", 20, 100)}],
    ids=["invisible", "under the scan"],
)
def test_an_old_ocr_layer_is_not_trusted(read, old_layer):
    page = read(pdf_bytes(scan_pdf(page_image(), **old_layer)))
    assert (page.text, page.engine) == (SENTENCE, "embedded")


def test_text_in_a_picture_is_read_beside_the_layer(read):
    picture = line_image("Only in the picture")
    page = read(pdf_bytes(one_page(show_text(SENTENCE, 30, 110) + "150 0 0 28 30 30 cm /Picture Do", picture=picture)))
    assert (page.text.split(), page.engine) == (f"{SENTENCE} Only in the picture".split(), "embedded")


def test_a_picture_without_text_is_a_figure_and_keeps_the_layer(read):
    grey = page_image("", (50, 50), paper=90)
    page = read(
        pdf_bytes(one_page(show_text(f"{SENTENCE}.", 30, 120) + "80 0 0 80 30 10 cm /Picture Do", picture=grey))
    )
    assert (page.engine, [block.label for block in page.blocks]) == ("text_layer", ["text", "figure"])


def test_glyphs_without_unicode_are_not_trusted(read):
    pdf = one_page(show_text(SENTENCE, 30, 80))
    private_use = b"1 begincodespacerange <00> <FF> endcodespacerange 1 beginbfrange <21> <7E> <E021> endbfrange"
    pdf.pages[0].Resources.Font.F1.ToUnicode = pdf.make_stream(private_use)
    page = read(pdf_bytes(pdf))
    assert (page.text, page.engine) == (SENTENCE, "embedded")


@pytest.mark.parametrize("blank, text_layer", [("", False), ("", True), ("_" * 30, True), (" ." * 30, True)])
def test_form_fields_are_drawn_and_stay_beside_their_label(read, blank, text_layer):
    pdf = one_page(show_text(f"Name:{blank}", 30, 80))
    field = Dictionary(
        Type=Name.Annot,
        Subtype=Name.Widget,
        FT=Name.Tx,
        T="name",
        V="Barley",
        DA="/F1 14 Tf 0 g",
        Rect=[120, 74, 300, 95],
        F=4,
    )
    pdf.pages[0].Annots = [field := pdf.make_indirect(field)]
    pdf.Root.AcroForm = Dictionary(Fields=[field], NeedAppearances=True, DR=pdf.pages[0].Resources)
    assert read(pdf_bytes(pdf), text_layer=text_layer).text == "Name: Barley"


def test_a_drop_cap_and_a_superscript_drawn_late_are_in_their_places(read):
    pdf = pikepdf.new()
    content = show_text("O", 72, 672, 52) + show_text("ver the hills it goes", 113, 700)
    content += show_text("and far away from the mill", 113, 684) + show_text("to a field of ten m", 72, 400)
    add_page(pdf, content + show_text("or", 194, 400) + show_text("2", 183, 405, 9))
    assert " ".join(read(pdf_bytes(pdf)).text.split()) == (
        "Over the hills it goes and far away from the mill to a field of ten m² or"
    )


def test_indices_that_are_drawn_after_their_line_join_their_words(read):
    pdf = pikepdf.new()
    content = show_text("The H", 72, 700) + show_text("O in it is over the limit", 114.7, 700)
    content += show_text("C", 260, 700) + show_text("that we set for a dry loaf", 281, 700)
    add_page(pdf, content + show_text("2", 110.2, 697, 8) + show_text("M", 270.2, 697, 8))
    assert read(pdf_bytes(pdf)).text == "The H2O in it is over the limit C_M that we set for a dry loaf"


def test_an_exponent_is_no_index_of_the_line_above(read):
    pdf = pikepdf.new()
    add_page(pdf, show_text("Mill 25", 72, 700) + show_text("Mill 10", 72, 687) + show_text("6", 107, 692, 8))
    assert read(pdf_bytes(pdf)).text.split() == ["Mill", "25", "Mill", "10⁶"]


@pytest.mark.parametrize("text_layer", [True, False])
def test_wrapped_cells_between_rules_stay_whole(read, text_layer):
    rows = [
        (
            f"The {grain} may arrive too late",
            "for the stones to be ready",
            "Keep a second farm at hand",
            "and order early",
        )
        for grain in ("wheat", "barley", "rye")
    ]
    content = show_text("Risks", 30, 270) + "20 250 m 480 250 l S "
    for index, row in enumerate(rows):
        top = 250 - 50 * index
        content += "".join(show_text(text, 30 + 230 * (n // 2), top - 20 - 16 * (n % 2)) for n, text in enumerate(row))
        content += f"20 {top - 50} m 480 {top - 50} l S "
    add_page(pdf := pikepdf.new(), content + show_text("That is all.", 30, 70), (500, 320))
    before, table, after = read(pdf_bytes(pdf), text_layer=text_layer).blocks
    assert (before.text, table.label, after.text) == ("Risks", "table", "That is all.")
    assert table.text.splitlines() == [f"{a} {b}\t{c} {d}" for a, b, c, d in rows]
