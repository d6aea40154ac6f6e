"""A sign that is a shape or a picture is read with the text layer around it, and other graphics are left alone."""

import pikepdf
import pytest
import typst

from tests.ocr.text.pdf_layer.test_lost_glyphs import PROSE, last_line, page_with
from tests.ocr.text.pdf_layer.test_wrong_signs import doubted
from tests.support.documents import add_page, flat, line_image, pdf_bytes, show_text

# These are drawn for type of 14 points, from the left end of the baseline.
MINUS = "0.5 3.6 7 1 re f"
PLUS_MINUS = "0.5 5 7 1 re 3.5 2.2 1 6.6 re 0.5 0 7 1 re f"
LESS = "1 w 7.5 8 m 0.5 4.2 l 7.5 0.5 l S"
TICK = "0 0.6 0 RG 1.4 w 0 4 m 3 0.5 l 9 10 l S"
CROSS = "1.2 w 0 0 m 8 8 l 8 0 m 0 8 l S"
DISC = "1 J 8 w 4 4.5 m 4 4.5 l S"
FOUR = "1.1 w 1 j 5.8 0 m 5.8 10 l 0.5 3.2 l 8 3.2 l S"
BLOT = "0 0 m 9 9 l 9 0 l 0 9 l 5 2 l 2 9 l 9 4 l f"


def drawn(shape, x, y=20):
    return f"q 1 0 0 1 {x} {y} cm {shape} Q "


def around(before, shape, after, gap=0):
    """Sets text that ends at 100 points, a shape of 8 points, and more text."""
    return (
        show_text(before, 100 - 7.78 * len(before), 20) + drawn(shape, 100 + gap) + show_text(after, 108 + 2 * gap, 20)
    )


@pytest.mark.parametrize("rotate", [0, 90])
@pytest.mark.parametrize(
    "content, text",
    [
        (around("", MINUS, "1,200.00"), "−1,200.00"),
        (around("214", PLUS_MINUS, "18"), "214±18"),
        (around("p", LESS, "0.05", gap=4), "p < 0.05"),
        (around("2", CROSS, "3", gap=4), "2 × 3"),
    ],
    ids=["minus", "plus or minus", "less", "times"],
)
def test_a_sign_that_is_a_shape_is_in_its_place(read, content, text, rotate):
    pdf = page_with(content)
    pdf.pages[0].Rotate = rotate
    page = read(pdf_bytes(pdf))
    assert (last_line(page), page.engine, page.status, doubted(page)) == (text, "text_layer", "ok", [])


def test_a_number_that_is_a_picture_is_read_once(read):
    content = show_text("Pay", 30, 20) + "q 37 0 0 25 53 11.5 cm /Picture Do Q " + show_text("euros", 90, 20)
    add_page(pdf := pikepdf.new(), PROSE + content, (400, 250), picture=line_image("250"))
    assert last_line(read(pdf_bytes(pdf))) == "Pay 250 euros"


def test_a_shape_in_a_sentence_that_cannot_be_read_is_doubted(read):
    assert len(doubted(read(pdf_bytes(page_with(around("12", BLOT, "mg", gap=4)))))) == 1


def test_marks_in_cells_are_read(read):
    rows = [("Rye", TICK), ("Oats", MINUS), ("Spelt", DISC), ("Corn", FOUR)]
    content = show_text("Grain", 30, 100) + show_text("Milled", 130, 100) + show_text("Tons", 230, 100)
    for row, (name, shape) in enumerate(rows):
        y = 80 - 20 * row
        content += show_text(name, 30, y) + drawn(shape, 135, y) + show_text("40", 230, y)
    assert last_line(read(pdf_bytes(page_with(content)))) == "Grain Milled Tons Rye ✓ 40 Oats – 40 Spelt ● 40 Corn 4 40"


@pytest.mark.parametrize("gap", [5, 11, 22])
@pytest.mark.parametrize("label", ["", "Mill"])
def test_ticks_and_crosses_before_words_are_kept(read, label, gap):
    """The last is white on a red disc."""
    badge = "1 J 1 0 0 RG 13 w 4 4 m 4 4 l S 1 G 1.4 w 0 J 1 1 m 7 7 l 7 1 m 1 7 l S"
    content = ""
    for y, shape, name in ((80, TICK, "Rye"), (55, CROSS, "Oats"), (30, badge, "Spelt")):
        content += show_text(label, 30, y) + drawn(shape, 120, y) + show_text(name, 130 + gap, y)
    text = last_line(read(pdf_bytes(page_with(content))))
    assert text.replace("Mill ", "") == "✓ Rye ✗ Oats ✗ Spelt"


def test_ticks_and_crosses_far_after_words_are_kept_without_a_header(read):
    content = show_text("Rye", 30, 40) + drawn(CROSS, 380, 40) + show_text("Oats", 30, 20) + drawn(TICK, 380)
    assert last_line(read(pdf_bytes(page_with(content)))) == "Rye ✗ Oats ✓"


@pytest.mark.parametrize(
    "content, text",
    [
        (show_text("a 12 b", 30, 20) + drawn("0 -2 16 0.8 re f", 41), "a 12 b"),
        (around("", "0 3.6 8 1 re f", "Wheat", gap=6), "Wheat"),
        (around("12", "0 0 8 8 re f", "mg", gap=4), "12 mg"),
        (around("12", "4 -2 0.7 13 re f", "mg", gap=4), "12 mg"),
        (around("12", f"0 0.4 1 rg {BLOT}", "mg", gap=4), "12 mg"),
        (around("", BLOT, "Call us", gap=5), "Call us"),
        (show_text("40", 30, 20) + drawn(CROSS, 200), "40"),
    ],
    ids=["underline", "legend's key", "swatch", "divider", "coloured icon", "leading icon", "chart's marker"],
)
def test_other_graphics_are_no_text(read, content, text):
    page = read(pdf_bytes(page_with(content)))
    assert (last_line(page), page.status, page.confidence) == (text, "ok", 1)


def test_the_bar_of_a_fraction_is_no_minus(read):
    content = around("8", MINUS, "9", gap=4) + show_text("1", 104, 28) + show_text("2", 104, 10)
    assert "−" not in flat(read(pdf_bytes(page_with(content))).text)


@pytest.mark.parametrize("stroke, inset", [("1pt", 5), ("none", 4.7)])
def test_signs_in_a_tagged_table_have_cells_of_their_own(read, stroke, inset):
    """The first disc is as near to the widest name as a bullet would be."""
    source = f"""The table shows which of the mills grind which grain in this year.
        #let disc = circle(radius: 4pt, fill: red)
        #table(columns: 3, stroke: {stroke}, inset: (x: {inset}pt, y: 6pt), [Mill], [Rye meal], [Oats],
            [Northern], disc, [40], [East], disc, disc, [West], [], disc)"""
    table = read(typst.compile(source.encode())).blocks[-1]
    assert table.text.splitlines() == ["Mill\tRye meal\tOats", "Northern\t●\t40", "East\t●\t●", "West\t\t●"]


@pytest.mark.parametrize(
    "stroke, across, down", [("1pt", 5, 5), ("gray", 3, 4), ("0.5pt", 4, 2), ("0.3pt + blue", 2, 3)]
)
def test_signs_close_to_the_rules_of_their_cells_are_read(read, stroke, across, down):
    source = f"""The table shows which of the mills grind which grain in this year.
        #let disc = circle(radius: 3.5pt, fill: black)
        #let tick = curve(stroke: green + 1.2pt, curve.move((0pt, 4pt)), curve.line((3pt, 8pt)), curve.line((9pt, 0pt)))
        #table(columns: 4, stroke: {stroke}, inset: (x: {across}pt, y: {down}pt), [Mill], [Rye], [Oats], [Tons],
            [Northern], disc, tick, [40], [East], tick, [none], disc, [West], [], disc, tick)"""
    table = read(typst.compile(source.encode())).blocks[-1]
    assert table.text.splitlines()[1:] == ["Northern\t●\t✓\t40", "East\t✓\tnone\t●", "West\t\t●\t✓"]


def test_the_ticks_of_an_axis_are_no_minus_signs(read):
    content = "100 10 0.8 100 re f "
    content += "".join(show_text(f"{y}", 76, y) + drawn("0 3.6 6 1 re f", 94, y) for y in (80, 50, 20))
    assert last_line(read(pdf_bytes(page_with(content)))) == "80 50 20"
