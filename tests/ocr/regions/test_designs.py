"""Whole designs, set by Typst, which the layout model was not fitted on."""

import pypdfium2 as pdfium
import pytest
import typst

from ocrmill.ocr import cell_grid
from tests.support.documents import encoded

MILL = "The old mill by the canal will be shut to visitors from Monday while its wooden wheel is replaced."
CHOIR = "The school choir took first place on Saturday with two folk songs and a new piece by its own teacher."
EELS = "A count by volunteers found only half as many young eels in the river as there were last year."


@pytest.fixture(params=["pdf", "scan"])
def typeset(read, request):
    def read_source(source):
        pdf = typst.compile(source.encode(), ignore_system_fonts=True, pdf_tags=False)
        return read(pdf if request.param == "pdf" else encoded(pdfium.PdfDocument(pdf)[0].render(2.5).to_pil()))

    return read_source


def flat(text):
    return " ".join(text.split())


def of_label(page, *labels):
    return [flat(block.text) for block in page.blocks if block.label in labels]


@pytest.mark.parametrize("count", [1, 3])
def test_an_invoice_has_one_table_of_items_apart_from_its_addresses(typeset, count):
    items = [["Oak flooring", "12", "41.50", "498.00"], ["Brass hinge", "4", "3.25", "13.00"]]
    items = [*items, ["Delivery", "2", "30.00", "60.00"]][:count]
    cells = ", ".join(f"[{text}]" for item in items for text in item)
    page = typeset(rf"""
        #text(22pt)[*Invoice*]
        #grid(columns: (1fr, 1fr), [Harbour Stores \ 14 Quay Street \ Whitby], align(right)[
          Invoice number: 20417 \ Date: 14.03.2026 \ Customer: 5521])
        #v(2em)
        #table(columns: (3fr, 1fr, 1fr, 1fr), align: (left, right, right, right), stroke: none,
          [*Description*], [*Quantity*], [*Price*], [*Amount*], table.hline(), {cells})
        #v(2em)
        Please pay within thirty days of the date above.
    """)
    (table,) = (block for block in page.blocks if block.cells)
    assert cell_grid(table.cells) == [["Description", "Quantity", "Price", "Amount"], *items]
    assert "Harbour Stores 14 Quay Street Whitby Invoice number: 20417 Date: 14.03.2026" in flat(page.text)


def test_short_columns_are_read_one_after_the_other(typeset):
    page = typeset(f"""
        #set par(justify: true)
        #set text(hyphenate: false)
        = News from the valley
        #grid(columns: 3 * (1fr,), gutter: 1em, [{MILL}], [{CHOIR}], [{EELS}])
    """)
    assert f"{MILL} {CHOIR} {EELS}" in flat(page.text)


def test_each_card_keeps_its_title(typeset):
    cards = {"Mill": MILL, "Choir": CHOIR, "River": EELS}
    boxes = ", ".join(f"rect(inset: 1em)[#text(1.3em)[*{name}*] \\ {text}]" for name, text in cards.items())
    page = typeset(f"""
        #set page(paper: "presentation-16-9")
        #set text(16pt)
        #text(28pt)[*Three items for the meeting*]
        #grid(columns: 3 * (1fr,), gutter: 1.5em, {boxes})
    """)
    assert " ".join(f"{name} {text}" for name, text in cards.items()) in flat(page.text)


def test_side_headings_come_before_their_text(typeset):
    page = typeset(f"""
        #grid(columns: (1fr, 3fr), gutter: 2em, [*Repairs*], [{MILL} {MILL}], [*Music*], [{CHOIR} {CHOIR}],
          [*Wildlife*], [{EELS} {EELS}])
    """)
    assert flat(page.text) == f"Repairs {MILL} {MILL} Music {CHOIR} {CHOIR} Wildlife {EELS} {EELS}"


def test_display_formulas_are_blocks_and_inline_ones_are_not(typeset):
    page = typeset(f"""
        #set math.equation(numbering: "(1)")
        {MILL} {CHOIR} The flow is then given by
        $ Q = (a + b) / (2 h) + sum_(i=1)^n x_i^2 $
        where $a = 2$ is the width of the race. {EELS} {MILL} It follows that
        $ E = m g h - 3 k t $
        and the wheel turns. {CHOIR}
    """)
    first, second = of_label(page, "formula")
    assert (
        "(1)" in first and "(2)" in second and not any(word in first + second for word in ("given", "where", "wheel"))
    )


def test_headings_may_end_in_a_colon_or_be_in_small_capitals(typeset):
    page = typeset(f"""
        {MILL} {EELS}
        #v(1em)
        #align(center, smallcaps[III. Method])
        {CHOIR} {MILL}
        #v(1em)
        *Steps for the miller:*
        + Open the sluice and wait until the wheel turns freely.
        + Fill the hopper with dry grain from the loft.
    """)
    assert [text.lower() for text in of_label(page, "heading", "title")] == ["iii. method", "steps for the miller:"]
    assert len(of_label(page, "list_item")) == 2 and not page.warnings
