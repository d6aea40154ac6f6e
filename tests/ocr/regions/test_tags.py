"""Tags mend a page's order, paragraphs and labels, and bad tags leave it as it was."""

import pytest
from pikepdf import Array, Dictionary, Name

from tests.support.documents import show_text
from tests.support.tagged import Node, Text, tagged_pdf

LINE = "and the wheel went round for as long as there was"


def blocks(page):
    return [(block.label, block.text) for block in page.blocks]


def paragraph(name, x, y, count=3):
    texts = [f"{name} {LINE}"[:44], *[LINE[:44]] * (count - 2), "water in the race."]
    return [Text(text, x, y - 14 * index) for index, text in enumerate(texts)]


def two_columns():
    left = [paragraph("First", 60, 700, 5), paragraph("Second", 60, 615, 4), paragraph("Third", 60, 545, 5)]
    return [*left, paragraph("Fourth", 330, 700, 7), paragraph("Fifth", 330, 587, 8)]


def cards(*names):
    places = [(60, 700), (330, 700), (60, 630), (330, 630)]
    return [Node("P", *paragraph(name, *place, count=4)) for name, place in zip(names, places, strict=True)]


def test_cards_are_read_row_by_row_if_their_tags_say_so(read):
    page = read(tagged_pdf(*cards("Rye", "Oats", "Spelt", "Wheat")))
    assert [block.text.split()[0] for block in page.blocks] == ["Rye", "Oats", "Spelt", "Wheat"]


def test_numbers_outrank_the_order_of_the_tags(read):
    page = read(tagged_pdf(*cards("1. Rye", "3. Oats", "2. Spelt", "4. Wheat")))
    assert [block.text[0] for block in page.blocks] == list("1234")


@pytest.mark.parametrize("fault", ["by line", "by line across", "all in one", "shuffled", "across", "partly"])
def test_bad_tags_change_nothing(read, fault):
    paragraphs = two_columns()
    lines = [line for each in paragraphs for line in each]
    groups = {
        "by line": [[line] for line in lines],
        "by line across": [[line] for line in sorted(lines, key=lambda line: -line.y)],
        "all in one": [lines],
        "shuffled": [paragraphs[index] for index in (2, 4, 0, 3, 1)],
        "across": [paragraphs[index] for index in (0, 3, 1, 4, 2)],
        "partly": [paragraphs[0][:2], paragraphs[3]],
    }[fault]
    untagged = [line for line in lines if not any(line in group for group in groups)]
    page = read(tagged_pdf(*(Node("P", *group) for group in groups), untagged=untagged))
    assert [text for _, text in blocks(page)] == ["\n".join(line.text.strip() for line in each) for each in paragraphs]


def test_paragraphs_that_look_like_one_are_parted(read):
    texts = ["The rent is due on the first day of a month.", "Dogs are allowed in the garden behind it."]
    page = read(tagged_pdf(*(Node("P", Text(text, 72, 600 - 14 * index)) for index, text in enumerate(texts))))
    assert blocks(page) == [("text", text) for text in texts]


def test_a_heading_that_is_tagged_as_a_paragraph_stays_one(read):
    page = read(tagged_pdf(Node("P", Text("Harvest", 72, 640, 15)), Node("P", *paragraph("Rye", 72, 600, 6))))
    assert [label for label, _ in blocks(page)] == ["heading", "text"]


@pytest.mark.parametrize(
    ("role", "label"),
    [
        ("H2", "heading"),
        ("Title", "title"),
        ("Note", "footnote"),
        ("Caption", "caption"),
        ("Code", "code"),
        ("Formula", "formula"),
        ("LI", "list_item"),
        ("TOCI", "text"),
        ("Legend", "caption"),
    ],
)
def test_a_role_gives_its_label(read, role, label):
    nodes = [Node("P", *paragraph("Rye", 72, 600)), Node(role, Text("Flour and bran", 72, 540), Text("too", 72, 524))]
    page = read(tagged_pdf(*nodes, role_map={"/Legend": Name.Caption}))
    assert blocks(page)[1:] == [(label, "Flour and bran\ntoo")]


def test_a_formula_within_a_sentence_is_no_block(read):
    parts = Text("The yield is", 72, 600), Node("Formula", Text("a + b", 132, 600)), Text("in all.", 162, 600)
    assert blocks(read(tagged_pdf(Node("P", *parts)))) == [("text", "The yield is a + b in all.")]


def test_an_item_s_second_paragraph_is_no_item(read):
    body = Node("LBody", Node("P", Text("Dry the grain.", 86, 600)), Node("P", Text("It takes a week.", 86, 580)))
    page = read(tagged_pdf(Node("L", Node("LI", Node("Lbl", Text("1.", 72, 600)), body))))
    assert blocks(page) == [("list_item", "1. Dry the grain."), ("text", "It takes a week.")]


def beside(left, right):
    cells = (
        Node("TD", *(Node("P", Text(text, x, 600 - 14 * index)) for index, text in enumerate(texts)))
        for texts, x in ((left, 72), (right, 200))
    )
    return tagged_pdf(Node("Table", Node("TR", *cells)))


def test_addresses_side_by_side_come_one_after_the_other(read):
    left, right = ["Old Mill", "River Lane"], ["Baker and Sons", "High Street"]
    assert read(beside(left, right)).text.split() == " ".join(left + right).split()


def test_labels_stay_with_their_values(read):
    words = read(beside(["Sold by:", "Sold to:"], ["Old Mill", "Baker"])).text.split()
    assert words == ["Sold", "by:", "Old", "Mill", "Sold", "to:", "Baker"]


def with_form(pdf, content, call):
    page = pdf.pages[0]
    form = pdf.make_stream(content, Subtype=Name.Form, BBox=Array([0, 0, 612, 792]))
    form.Resources = Dictionary(Font=page.Resources.Font)
    page.Resources.XObject, page.Contents = Dictionary(Form=form), pdf.make_stream(call)


@pytest.mark.parametrize("marked", ["the form", "its text", "its text, with an ID of the page"])
def test_tags_reach_into_a_form_xobject(read, marked):
    def change(pdf):
        own, mark = pdf.pages[0].Contents.read_bytes(), b"/P <</MCID 0>> BDC %s EMC"
        if marked == "the form":
            with_form(pdf, show_text("Harvest", 72, 600).encode(), mark % b"/Form Do")
        elif marked == "its text":
            with_form(pdf, own, b"/Form Do")
        else:
            with_form(pdf, mark % show_text("Stamped", 72, 500, 11).encode(), own + b" /Form Do")

    page = read(tagged_pdf(Node("H3", Text("Harvest", 72, 600)), change=change))
    assert [block.text for block in page.blocks if block.level == 3] == ["Harvest"]
