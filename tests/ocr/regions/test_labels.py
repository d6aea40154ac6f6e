import cv2
import pikepdf
import pytest
from pikepdf import Array, Dictionary, Name
from PIL import ImageDraw, ImageFont

from ocrmill.ocr import Page
from ocrmill.ocr.image import Frame
from tests.support.documents import add_page, encoded, pdf_bytes, prose_image, show_text
from tests.support.results import exported
from tests.support.typeset import FRAME, PROSE, lay_out, paper, prose, rows_at, set_line


def labelled(lines, pixels=None, frame=FRAME):
    return [(block.label, block.text) for block in lay_out(lines, frame, pixels) if PROSE not in block.text]


@pytest.mark.parametrize(
    ("texts", "face", "label"),
    [
        (["The harvest of the northern", "Valleys"], {"bold": True}, "heading"),
        (["Harvest"], {"size": 26}, "heading"),
        (["2.1 The harvest"], {"italic": True}, "heading"),
        (["3. Harvest"], {"font": "another"}, "heading"),
        (["Chapter 2", "The harvest"], {}, "heading"),
        (["3. Bring in the harvest."], {}, "list_item"),
        (["* * *"], {"size": 30}, "list_item"),
        (["The harvest was good."], {"bold": True}, "text"),
        (["Table 4-1. The harvest"], {"bold": True}, "caption"),
    ],
)
def test_what_a_short_paragraph_is(texts, face, label):
    lines = [*prose(200), *rows_at([[text] for text in texts], [100], 370, **face), *prose(440)]
    assert labelled(lines) == [(label, "\n".join(texts))]


def test_one_plain_line_is_no_heading():
    assert labelled([set_line("First page", 100, 200)]) == [("text", "First page")]


def test_a_slide_has_a_title_where_a_page_has_a_header():
    lines = [set_line("Harvest", 40, 20, 28), set_line("Rye did well", 80, 300, 28)]
    assert labelled(lines, frame=Frame((1000, 750), (1000, 750)))[0] == ("heading", "Harvest")


def test_a_listing_keeps_its_indents_and_blank_lines():
    code = ["def total(rows):", "    result = 0", "", "    return result"]
    lines = [
        set_line(text, 100 + 9 * (len(text) - len(text.lstrip())), 370 + 26 * row, monospaced=True)
        for row, text in enumerate(code)
        if text
    ]
    assert labelled([*prose(200), *lines, *prose(520)]) == [("code", "\n".join(code))]


def test_a_page_of_nothing_but_a_listing_is_one():
    code = ["total = rows.sum(7, 46);", "log.warn(err.code, 365);", "print(max(a[5], b.size))"]
    assert labelled(rows_at([[text] for text in code], [100], monospaced=True)) == [("code", "\n".join(code))]


def test_a_typewritten_page_is_no_listing():
    lines = [set_line(PROSE, 100, 200 + 26 * row, monospaced=True) for row in range(6)]
    assert [block.label for block in lay_out(lines, FRAME)] == ["text"]


def test_line_numbers_stay_out_of_the_prose():
    numbers = [set_line(str(row + 1), 40, 200 + 26 * row) for row in range(8)]
    assert labelled(numbers + prose(200, 8)) == [("page_footer", "\n".join("12345678"))]


CLAUSES = {
    "sentences": ["The tenant pays the rent on the first day of each month."] * 6,
    "capitals": ["THE TENANT PAYS THE RENT ON THE FIRST DAY OF EACH MONTH."] * 6,
    "one sentence": ["the tenant pays the rent on the first day of the month;"] * 6,
    "long ones": [
        "The tenant pays the rent on the first day of each month\nand keeps the wheel in order for all the year."
    ]
    * 5,
}


@pytest.mark.parametrize("monospaced", [True, False])
@pytest.mark.parametrize("clauses", CLAUSES.values(), ids=CLAUSES)
def test_the_numbers_of_clauses_are_no_line_numbers(clauses, monospaced):
    lines, top = [], 300
    for number, clause in enumerate(clauses, 1):
        lines.append(set_line(str(number), 40, top, monospaced=monospaced))
        for text in clause.split("\n"):
            lines.append(set_line(text, 100, top, monospaced=monospaced))
            top += 26
    assert "page_footer" not in [block.label for block in lay_out(lines, FRAME)]


@pytest.mark.parametrize("text", [PROSE, PROSE.upper(), "flour = grind(grain, stones, wheel, sieve, sacks);"])
def test_typewritten_lines_and_listings_have_line_numbers_too(text):
    lines = rows_at([[str(row + 1), text] for row in range(8)], [40, 100], monospaced=True)
    assert ("page_footer", "\n".join("12345678")) in labelled(lines)


@pytest.mark.parametrize("text, top", [("15%", 1230), ("-40", 1230), ("CIVIL", 170), ("2024", 170)])
def test_a_figure_or_a_heading_near_the_edge_is_no_page_number(text, top):
    page = Page(number=1, status="ok", engine="text_layer", width=1000, height=1400)
    page.set_blocks(lay_out([set_line(text, 100, top, bold=True), *prose(240, 36)], FRAME))
    assert text in exported("md", page)


@pytest.mark.parametrize("text", ["15", "- 15 -", "xiv", "Page 2 of 9"])
def test_a_page_number_near_the_edge_is_a_margin(text):
    assert labelled([set_line(text, 100, 1230), *prose(240, 36)]) == [("page_footer", text)]


def test_small_marked_print_at_the_foot_is_footnotes():
    notes = ["¹ See the ledger.", "² Ibid."]
    assert labelled([*prose(200, 30), *rows_at([[note] for note in notes], [100], 1100, 20, size=16)]) == [
        ("footnote", note) for note in notes
    ]


def test_small_marked_print_between_paragraphs_is_no_footnote():
    notes = rows_at([["¹ See the ledger."], ["² Ibid."]], [100], 1020, 20, size=16)
    assert "footnote" not in [label for label, _ in labelled([*prose(200, 30), *notes, *prose(1090)])]


def test_bullets_that_are_drawn_as_shapes_make_a_list():
    pixels = paper()
    for y in (380, 406):
        cv2.circle(pixels, (115, y), 3, 0, -1)
    lines = [*prose(200), *rows_at([["Rye"], ["Oats"]], [135], 370)]
    assert labelled(lines, pixels) == [("list_item", "• Rye"), ("list_item", "• Oats")]


def test_a_scan_shows_a_bold_line_by_its_strokes(read):
    image = prose_image()
    ImageDraw.Draw(image).text((110, 70), "The Harvest Report", 0, ImageFont.load_default(28), stroke_width=1)
    heading, *rest = read(encoded(image)).blocks
    assert (heading.label, heading.font.bold) == ("heading", True) and {block.label for block in rest} == {"text"}


@pytest.mark.parametrize("by", ["bookmark", "tag"])
def test_a_pdf_s_own_levels_are_taken(read, by):
    pdf = pikepdf.new()
    page = add_page(pdf, f"/H3 <</MCID 0>> BDC {show_text('Harvest', y=600)} EMC {show_text(PROSE, y=540)}")
    if by == "bookmark":
        with pdf.open_outline() as outline:
            siblings = outline.root
            for title in ("Farming", "Autumn", "Harvest"):
                siblings.append(pikepdf.OutlineItem(title, 0))
                siblings = siblings[0].children
    else:
        root = pdf.Root.StructTreeRoot = pdf.make_indirect(Dictionary(Type=Name.StructTreeRoot))
        root.K = element = pdf.make_indirect(Dictionary(Type=Name.StructElem, S=Name.H3, P=root, Pg=page.obj, K=0))
        root.ParentTree, page.StructParents = Dictionary(Nums=Array([0, Array([element])])), 0
        pdf.Root.MarkInfo = Dictionary(Marked=True)
    assert [(block.label, block.level) for block in read(pdf_bytes(pdf)).blocks] == [("heading", 3), ("text", None)]


def test_a_bookmark_with_half_a_character_spoils_nothing(read):
    add_page(pdf := pikepdf.new(), show_text("Harvest", y=600) + show_text(PROSE, y=540))
    with pdf.open_outline() as outline:
        outline.root.extend([pikepdf.OutlineItem("Broken", 0), pikepdf.OutlineItem("Harvest", 0)])
    pdf.Root.Outlines.First.Title = pikepdf.String(b"\xfe\xff\x00A\xd8\x3d")
    assert read(pdf_bytes(pdf)).blocks[0].level == 1


def test_the_number_of_a_nearly_empty_page_is_its_footer():
    lines = [set_line("Rye did well", 100, 600), set_line("9", 900, 1350, 14)]
    assert labelled(lines)[-1] == ("page_footer", "9")


def test_large_words_in_a_picture_are_no_heading_though_they_outnumber_the_page_s_own():
    signs = [set_line(f"Fresh bread and rolls are sold here {row}", 100, 300 + 26 * row, None) for row in range(9)]
    lines = [set_line("Bakery", 100, 250, None, bold=True), *signs, *prose(700, 2)]
    assert "heading" not in [label for label, _ in labelled(lines)]
    assert labelled(lines[:-2])[0] == ("heading", "Bakery")


def test_the_turned_scale_of_a_chart_belongs_to_it():
    pixels, ticks = paper(), [set_line(text, 270, y) for text, y in (("10", 700), ("20", 560), ("30", 420))]
    for radius in range(20, 180, 20):
        cv2.circle(pixels, (500, 580), radius, 0, 2)
    far = set_line("Draft", 20, 560)
    for line in (*ticks, far):
        line.sideways = True
    found = labelled([*prose(200), *ticks, far, *prose(820)], pixels)
    assert [(label, sorted(text.split())) for label, text in found] == [
        ("figure", ["10", "20", "30"]),
        ("text", ["Draft"]),
    ]


@pytest.mark.parametrize(
    "code",
    [["> fit <- lm(yield, rain)"], ["$ mill --grind rye.txt"], ["> sum(sacks)", "[1] 412"], ["LIBS = -lrye -loats"]],
)
def test_a_short_listing_is_one_and_its_lead_in_is_no_heading(code):
    lines = [set_line("To weigh the harvest, run this:", 100, 345), *rows_at(zip(code), [100], 385, monospaced=True)]
    found = labelled([*prose(200), *lines, *prose(460)])
    assert found == [("text", "To weigh the harvest, run this:"), ("code", "\n".join(code))]


def test_prose_on_lined_paper_is_no_table():
    pixels, notes = paper(), ["What is a mill? (A house for grinding.)", "Who runs it?", "Where is its wheel?"] * 2
    for row in range(30):
        cv2.line(pixels, (60, 197 + 26 * row), (900, 197 + 26 * row), 120, 1)
    lines = [*prose(200, 3), *rows_at(zip(notes), [130], 278, size=None), *prose(434, 3)]
    assert "table" not in [label for label, _ in labelled(lines, pixels)]
