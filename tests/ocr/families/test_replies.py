import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrmill.ocr.families.family import Ask, Reply, View
from ocrmill.ocr.families.granite import GraniteDocling
from ocrmill.ocr.families.surya_html import block_from_html
from ocrmill.ocr.formats.markdown import page_markdown

AT = "<loc_50><loc_100><loc_250><loc_200>"


def granite(text, math=True, ending="stop", pieces=()):
    view = View(None, None, is_one_region=False, wants_math=math)
    return GraniteDocling().resume(view, Ask("page", []), [Reply(text, ending, pieces=list(pieces))]).blocks


def test_doctags_give_labels_boxes_and_the_pages_own_angle_brackets():
    (heading, rect), (text, _) = granite(
        f"<doctag><section_header_level_1>{AT}Report</section_header_level_1>\n<text>{AT}In "
        "<March> & a<b</text></doctag>"
    )
    assert (heading.label, heading.text, rect) == ("heading", "Report", (0.1, 0.2, 0.5, 0.4))
    assert text.text == "In <March> & a<b"


def test_otsl_gives_cells_with_spans_and_the_caption_apart():
    (table, _), (caption, _) = granite(
        f"<otsl>{AT}<ched>Year<lcel><nl><fcel>a<fcel>1<nl><ucel><ecel><nl><caption>{AT}Table 1</caption></otsl>"
    )
    assert [(c.text, c.row_span, c.column_span) for c in table.cells] == [
        ("Year", 1, 2),
        ("a", 2, 1),
        ("1", 1, 1),
        ("", 1, 1),
    ]
    assert (caption.label, caption.text) == ("caption", "Table 1")


@pytest.mark.parametrize(
    "math, formula, text",
    [(True, "$$\\frac { \\alpha + 1 } { 2 }$$", "H$_{2}$O costs $5 or $6"), (False, "(α+ 1)/2", "H_2O costs $5 or $6")],
)
def test_math_is_latex_or_plain_and_prices_are_neither(math, formula, text):
    blocks = granite(
        f"<formula>{AT}\\frac {{ \\alpha + 1 }} {{ 2 }}</formula><text>{AT}H$_{{2}}$O costs $5 or $6</text>", math
    )
    assert [block.text for block, _ in blocks] == [formula, text]


def test_each_block_has_the_confidence_of_its_own_tokens():
    first, second = "<text>sure</text>", "<text>unsure</text>"
    blocks = granite(first + second, pieces=[(len(first), 3.0, 3), (len(first + second), 1.0, 2)])
    assert [block.confidence for block, _ in blocks] == [1.0, 0.5]


def test_a_cut_off_answer_keeps_its_text_without_half_a_tag():
    assert granite(f"<doctag><text>{AT}So far</te", ending="length")[0][0].text == "So far"


def test_suryas_html_keeps_tables_math_and_lists_and_no_markup():
    html = (
        "<table><caption>Sums</caption><tr><th "
        "rowspan=2>a</th><td><math>x&lt;1</math></td></tr><tr><td><b>2</b></td></tr></table>"
    )
    table = block_from_html(html, "text", None, True)
    assert (table.label, table.text, table.formulas) == ("table", "Sums\na\t$x<1$\n\t2", ["$x<1$"])
    assert block_from_html("<ol><li><p>one</p></li><li>two</li></ol>", "list_item", None, True).text == "1. one\n2. two"
    assert block_from_html('<p onclick="x">a &amp; <img src=x>b<br>c</p>', "text", None, True).text == "a & b\nc"


PIECES = (
    "<text> </text> <otsl> </otsl> <fcel> <lcel> <ucel> <xcel> <nl> <formula> <picture> <caption> </caption> "
    "<loc_7> <loc_9999> <table> <tr> </tr> <td> </td> <td\trowspan=99999> <td\tcolspan=x> <math> </math> "
    "<li> <ol> </ul> <![ <!-- $ ^ \\frac { } a <img\tsrc=x>"
)
soup = st.lists(st.sampled_from(PIECES.split(" ")), max_size=25).map("".join)


@given(soup, st.booleans())
def test_any_output_parses_and_puts_no_markup_into_markdown(text, math):
    blocks = [block for block, _ in granite(text, math)] + [block_from_html(text, "text", None, math)]
    assert "<img" not in page_markdown(blocks)
