"""Bars, blanks and strikes show in the text of a PDF and of its scan alike, and what only looks like them does not."""

from functools import partial

import pikepdf
import pytest

from ocrmill.ocr.structure.corrections import Correction, apply_correction
from ocrmill.ocr.text.drawn_marks import with_drawn_marks
from ocrmill.ocr.text.lines import PageText
from tests.support import documents
from tests.support.documents import add_page, flat, pdf_bytes
from tests.support.results import exported
from tests.support.typeset import FRAME, paper, set_line

show_text = partial(documents.show_text, size=12)
BOTH_WAYS = pytest.mark.parametrize("text_layer", [True, False], ids=["text layer", "scan"])


def page_of(*contents):
    pdf = pikepdf.new()
    add_page(pdf, " ".join(contents), (400, 300))
    return pdf_bytes(pdf)


def rule(left, right, y):
    return f"{left} {y} {right - left} 0.7 re f"


def box(left, right, y, height=13):
    return f"{left} {y - 3} {right - left} {height} re f"


def coloured(colour, shape):
    return f"q {colour} rg {shape} Q"


def white(text, x, y):
    return f"q 1 g {show_text(text, x, y)} Q"


@BOTH_WAYS
def test_a_bar_and_a_blank_are_gaps_in_their_sentence(read, text_layer):
    page = read(
        page_of(
            *(show_text("The miller paid", 30, 250), box(112, 190, 250), show_text("for the rye last week.", 194, 250)),
            f"q 0.13 g {show_text('Peggy Quipp', 115, 250)} Q",
            *(show_text("The wheel stood", 30, 232), rule(121, 190, 230), show_text("the river had thawed.", 194, 232)),
            *(show_text("Nobody was hurt, according to", 30, 214), box(195, 260, 214)),
            *(show_text("Witness:", 30, 196), rule(80, 200, 194)),
        ),
        text_layer=text_layer,
    )
    assert flat(page.text) == (
        "The miller paid ███ for the rye last week. The wheel stood ___ the river had thawed. "
        "Nobody was hurt, according to ███ Witness: ___"
    )
    assert (page.status, {block.label for block in page.blocks}) == ("ok", {"text"})
    assert "paid ███ for" in exported("md", page) and r"stood \_\_\_ the" in exported("md", page)


@BOTH_WAYS
def test_words_that_are_blacked_out_one_by_one_and_a_whole_line_are_gaps(read, text_layer):
    first, last = (
        show_text("It was paid to", 30, 250),
        show_text("as the books of the old mill show us clearly.", 30, 218),
    )
    page = read(page_of(first, box(106, 150, 250), box(153, 190, 250), box(30, 260, 234), last), text_layer=text_layer)
    assert flat(page.text) == "It was paid to ███ ███ ███ as the books of the old mill show us clearly."


@BOTH_WAYS
def test_struck_words_are_marked_as_in_a_models_reply(read, text_layer):
    content = show_text("The rent is nine hundred 950 euros a month.", 30, 250), rule(91, 160, 253)
    page = read(page_of(*content), text_layer=text_layer)
    assert page.text == flat(exported("md", page)) == "The rent is ~~nine hundred~~ 950 euros a month."
    assert page.blocks[0].struck == ["~~nine hundred~~"]
    assert (
        not apply_correction(page, Correction(0, 0, None, page.text, "The rent is 950 euros a month.")).blocks[0].struck
    )


@BOTH_WAYS
def test_thick_strikes_and_coloured_and_white_bars_are_marked(read, text_layer):
    page = read(
        page_of(
            *(show_text("The rent is nine hundred 950 euros a month from now on.", 30, 250), "91 252 69 2.4 re f"),
            *(show_text("The miller paid", 30, 234), coloured("0 0 1", box(112, 190, 234))),
            *(show_text("for the rye last week.", 194, 234), show_text("He sent the flour to", 30, 218)),
            *(coloured("1 1 1", box(136, 206, 218)), show_text("by the old road.", 210, 218)),
            show_text("All of this is shown by the books of the mill.", 30, 202),
        ),
        text_layer=text_layer,
    )
    assert flat(page.text) == (
        "The rent is ~~nine hundred~~ 950 euros a month from now on. The miller paid ███ for the rye last week. "
        f"He sent the flour to {'___ ' * text_layer}by the old road. All of this is shown by the books of the mill."
    )


@BOTH_WAYS
def test_a_pale_field_in_a_sentence_is_a_blank(read, text_layer):
    field = coloured("0.8 0.85 1", box(112, 190, 234))
    parts = show_text("The miller paid", 30, 234), field, show_text("for the rye last week.", 194, 234)
    assert flat(read(page_of(*parts), text_layer=text_layer).text) == "The miller paid ___ for the rye last week."


def test_a_word_that_is_struck_in_part_is_doubted(read):
    page = read(page_of(show_text("The bill is unpaid today.", 30, 250), rule(84, 98, 253)))
    assert (page.text, page.blocks[0].doubted_words()) == ("The bill is unpaid today.", ["unpaid"])


def test_a_thick_underline_behind_the_letters_strikes_nothing(read):
    page = read(page_of("q 0.5 0.8 1 rg 52 250 72 1.5 re f Q", show_text("See mill.example today.", 30, 250)))
    assert (page.text, page.unsure_words) == ("See mill.example today.", 0)


def test_a_struck_cell_is_marked_in_its_table(read):
    rows = [("Grain", "Tons", "Price"), ("Wheat", "120", "310"), ("Barley", "85", "270"), ("Oats", "40", "190")]
    cells = [
        show_text(text, 30 + 80 * column, 250 - 18 * row)
        for row, texts in enumerate(rows)
        for column, text in enumerate(texts)
    ]
    assert "| Wheat | ~~120~~ | 310 |" in exported("md", read(page_of(*cells, rule(110, 130, 235))))


LOOK_ALIKES = {
    "lines": [
        *(show_text("An underlined phrase", 30, 270), rule(30, 145, 268)),
        *(show_text("Name:", 30, 250), show_text("Ada Miller", 80, 250), rule(68, 200, 247)),
        *(show_text("Wheat", 33, 225), show_text("12", 153, 225), rule(30, 200, 221)),
        *(show_text("Total", 30, 200), "62 197 70 15 re S"),
        *(show_text("Before", 30, 170), rule(69, 95, 173), show_text("and after", 99, 170)),
        *(show_text("Ratio", 30, 135), show_text("a + b", 68, 143), rule(64, 100, 138), show_text("2", 78, 126)),
        *(rule(30, 180, 90), show_text("Signature", 30, 77)),
        *(show_text("Grid line", 120, 40), rule(30, 370, 43)),
    ],
    "boxes": [
        *(box(30, 370, 270, 16), white("Harvest figures", 90, 271)),
        *(show_text("Region", 30, 245), box(72, 300, 245), white("North", 200, 245)),
        *(
            part
            for y, name, end in [(215, "Wheat", 260), (197, "Barley", 190), (179, "Oats", 130)]
            for part in (show_text(name, 30, y), box(70, end, y), show_text(str(end), end + 5, y))
        ),
        *(show_text("Article", 30, 150), *(box(x, x + 1 + x % 3, 150) for x in range(70, 170, 4))),
        *(box(30, 44, 120, 10), show_text("Spring barley", 49, 120)),
        *(show_text("Approved", 30, 60), box(86, 99, 60)),
        *(f"q 0 0 0.6 rg {box(180, 230, 90)} Q", show_text("Millers Limited", 235, 90)),
        *(show_text("Page one", 30, 5), box(85, 400, 3, 15)),
    ],
    "colours": [
        *(coloured("1 1 0", box(90, 160, 280)), show_text("Here is a marked phrase in a line of text.", 30, 280)),
        *(coloured("0 1 1", box(30, 118, 265, 4)), show_text("Harvest figures are half marked.", 30, 262)),
        *(coloured("1 0 0", box(30, 58, 240)), show_text("rye of the north", 62, 240)),
        *(coloured("0 0.6 0", box(148, 176, 240)), show_text("oats of the south", 180, 240)),
        show_text("The chart shows what the millers of the valley told us.", 30, 215),
        *(show_text("Those who said that they agree", 30, 199), coloured("0 0.5 0.5", box(200, 330, 199))),
        *(show_text("Those who said that they do not", 30, 183), coloured("0 0.5 0.5", box(200, 260, 183))),
        *(show_text("What we found in the valley", 30, 140), coloured("1 0.5 0", box(182, 370, 140))),
    ],
    "gutters": [
        *(show_text("Ada Miller has set down the terms of the trade in this list.", 30, 270), rule(30, 370, 290)),
        *(show_text("a peck of meal", 30, 254), show_text("two dry gallons", 160, 254)),
        *(show_text("a sack of flour", 30, 238), show_text("five full bushels", 160, 238)),
        *(show_text("The left column runs down", 30, 150), show_text("the right one is loose.", 230, 150)),
    ],
}


@BOTH_WAYS
@pytest.mark.parametrize("contents", LOOK_ALIKES.values(), ids=LOOK_ALIKES)
def test_rules_underlines_bands_charts_and_edges_are_left_alone(read, contents, text_layer):
    page = read(page_of(*contents), text_layer=text_layer)
    assert not any(sign in page.text for sign in ("█", "___", "~~")), page.text
    assert "Ada Miller" in page.text or "Harvest figures" in page.text


@pytest.mark.parametrize("is_a_word_there", [True, False])
def test_blurred_letters_in_the_next_column_are_no_blank(is_a_word_there):
    pixels = paper()
    pixels[318:320, 100:172] = 0
    lines = [set_line("official notice", 180, 300, None), *[set_line("meetings", 100, 309, None)] * is_a_word_there]
    text = " ".join(line.text for line in with_drawn_marks(PageText(lines, FRAME, pixels)).lines)
    assert text == ("official notice meetings" if is_a_word_there else "___ official notice")
