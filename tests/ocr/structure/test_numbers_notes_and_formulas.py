"""Levels by number, footnotes in mid-sentence, and formulas without LaTeX."""

import json

import pytest

from ocrmill.ocr import Block, Font, Line
from ocrmill.ocr.structure.document import Structure
from tests.support.documents import encoded, page_image
from tests.support.results import exported, page_of


def heading(text, size=30, level=None, italic=False):
    return Block(label="heading", text=text, level=level, font=Font(size=size, italic=italic))


def levels(*headings):
    blocks = [block for each in headings for block in (each, Block(text="The wheel went round. " * 12))]
    (page,) = Structure([page_of(*blocks, engine="text_layer")])
    return [block.level for block in page.blocks if block.label == "heading"]


def block(text, label="text", x=50, y=50):
    rows = text.split("\n")
    lines = [Line(text=row, bbox=(x, y + 20 * i, x + 300, y + 20 * i + 18)) for i, row in enumerate(rows)]
    return Block(label=label, text=text, lines=lines, bbox=(x, y, x + 300, y + 20 * len(rows)))


def page(*blocks, number=1):
    return page_of(*blocks, engine="text_layer", number=number)


@pytest.mark.parametrize("stated", [(2, 2), (2, 4), (2, None)], ids=["flat", "skipped", "partly"])
def test_a_subsection_is_one_under_its_section_whatever_is_stated(stated):
    assert levels(heading("1.3 Rye", level=stated[0]), heading("1.3.1 Sowing", level=stated[1])) == [2, 3]


def test_an_excerpt_that_begins_in_a_subsection_keeps_its_levels():
    found = levels(*(heading(f"1.3.{n} Rye") for n in range(1, 7)), heading("1.4 Oats"), heading("1.4.1 Sowing"))
    assert set(found[:6]) == {found[7]} == {found[6] + 1}


def test_a_stated_level_that_is_an_exception_stays():
    numbers = [("1 Rye", 1), ("1.1 Sowing", 2), ("1.2 Reaping", 2), ("A.1 Tables", 3)]
    assert levels(*(heading(text, level=level) for text, level in numbers)) == [1, 2, 2, 3]


def test_numbered_steps_are_not_the_parents_of_sections():
    numbers = [("1.1 Sowing", 2), ("1. Plough", 3), ("2. Sow", 3), ("1.2 Reaping", 2)]
    assert levels(*(heading(text, level=level) for text, level in numbers)) == [2, 3, 3, 2]


def test_unnumbered_headings_that_look_like_numbered_ones_keep_their_stated_level():
    plain = [heading(text, level=3) for text in ("Seed", "Soil", "Rain")]
    assert levels(heading("1.1 Rye", 40, level=1), heading("1.1.1 Sowing", level=2), *plain) == [1, 2, 3, 3, 3]


def test_an_ieee_paper_has_numerals_letters_and_brackets():
    letters = [heading(f"{letter}. Setup", italic=True) for letter in "ABCDEFGHI"]
    finer = heading("1) Detail", italic=True), heading("a) Finer", italic=True)
    found = levels(heading("I. METHOD", 24), *letters, *finer, heading("II. RESULTS", 24), heading("REFERENCES", 24))
    assert found == [2, *[3] * 9, 4, 5, 2, 2]


@pytest.mark.parametrize(("size", "wanted"), [(24, [2, 3, 2]), (30, [3, 2, 3])])
def test_letters_stand_under_figures_only_if_they_are_smaller(size, wanted):
    found = levels(heading("A. Grain", size), heading("1. Rye"), heading("B. Sowing", size), heading("2. Oats"))
    assert found[1:] == wanted


@pytest.mark.parametrize("next_page", [False, True])
@pytest.mark.parametrize(
    ("start", "rest"),
    [
        ("The mill stood still\nfor as long as the", "river was low."),
        ("The mill stood still\nfor as long as the river¹", "Exe was low,\nwhich was long."),
        ("The mill stood still for as long as the", "river was low."),
        ("The mill stood still\nfor as long as (in 1921)", "the river was low."),
    ],
)
def test_a_footnote_in_mid_sentence_follows_the_paragraph(start, rest, next_page):
    first = [block(start, y=250), block("¹ See the ledger.", "footnote", y=310)]
    pages = [page(*first), page(block(rest), number=2)] if next_page else [page(*first, block(rest, x=420))]
    wanted = f"{start} {rest}".replace("\n", " ") + "\n\n¹ See the ledger."
    assert exported("md", *pages).strip() == json.loads(exported("chunks", *pages))["text"] == wanted


def test_a_footnote_after_a_finished_sentence_stays_where_it_is():
    blocks = (
        block("The mill stood still\nfor as long as it was dry.¹"),
        block("¹ See it.", "footnote"),
        block("pH fell."),
    )
    assert exported("md", page(*blocks)).endswith("dry.¹\n\n¹ See it.\n\npH fell.\n")


def test_a_plain_formula_stands_apart_with_its_rows_and_signs():
    blocks = block("The yield\nis given by"), block("y = a*b + c-\nd*e", "formula"), block("where a is the area.")
    wanted = "The yield is given by\n\ny = a\\*b + c-  \nd\\*e\n\nwhere a is the area."
    assert exported("md", page(*blocks)).strip() == json.loads(exported("chunks", page(*blocks)))["text"] == wanted
    assert all("d*e" in exported(format, page(*blocks)) for format in ("txt", "json"))


def test_only_a_formula_without_latex_gets_its_picture(saved):
    latex = Block(label="formula", text="$$x^2$$", formulas=["$$x^2$$"], bbox=(50, 200, 300, 240))
    both = page(block("y = a b", "formula"), latex)
    picture, math = exported("md", both, path=saved(encoded(page_image())), figures=True).strip().split("\n\n")
    assert picture.startswith("![y = a b](data:image/jpeg") and math == "$$x^2$$"
