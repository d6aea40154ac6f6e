"""A tagged PDF's tables are taken as stated, where they agree with the page."""

from dataclasses import replace

import pytest
import typst

from ocrmill.ocr import cell_grid
from ocrmill.ocr.regions.mirror import mirrored
from ocrmill.ocr.regions.tagged_tables import tagged_tables
from ocrmill.ocr.text.lines import TextLine, TextWord
from ocrmill.ocr.text.tags import Tag, TaggedCell, TaggedTable
from tests.support.results import exported
from tests.support.tagged import Node, Text, row, tagged_pdf
from tests.support.typeset import FRAME, set_line

HEAD, RYE, OATS = ["Grain", "Farm", "State"], ["rye", "Hill", "dry"], ["oats", "Low", "wet"]


def grids(page):
    return [cell_grid(block.cells) for block in page.blocks if block.cells]


def table(*rows):
    return Node("Table", *(row(texts, 600 - 18 * i, role="TD" if i else "TH") for i, texts in enumerate(rows)))


def stated_lines(rows, columns=(100, 300, 500)):
    stated, lines = TaggedTable(), []
    for index, texts in enumerate(rows):
        for column, (text, x) in enumerate(zip(texts, columns, strict=False)):
            stated.cells.append(cell := TaggedCell(stated, index, column))
            words = set_line(text, x, 300 + 30 * index).words if text else []
            lines += [TextLine([replace(word, tag=Tag(0, "", None, cell)) for word in words])] if words else []
    return lines


def test_a_table_of_words_without_rules_is_known_by_its_tags(read):
    rows = [["Grain:", "Rye"], ["Farm:", "Hill"]]
    assert grids(read(tagged_pdf(table(*rows), is_tagged=False))) == []
    page = read(tagged_pdf(table(*rows)))
    assert grids(page) == [rows]
    assert [cell.header for cell in page.blocks[0].cells] == [True, True, False, False]


@pytest.mark.parametrize("empty", ["", None])
def test_an_empty_cell_keeps_its_place_whether_or_not_it_is_tagged(read, empty):
    page = read(tagged_pdf(table([empty, "Farm", "State"], RYE, ["oats", empty, "wet"])))
    assert grids(page) == [[["", "Farm", "State"], RYE, ["oats", "", "wet"]]]


def test_typst_s_spans_are_kept(read):
    source = """#table(columns: 3, stroke: none, table.header([Farm], table.cell(colspan: 2)[Grain]),
        table.cell(rowspan: 2)[Hill], [wheat], [], [], [rye], [Low], [oats], [barley])"""
    cells = read(typst.compile(source.encode(), ignore_system_fonts=True)).blocks[0].cells
    places = {cell.text: (cell.row, cell.column, cell.row_span, cell.column_span) for cell in cells}
    assert (places["Grain"], places["Hill"], places["rye"]) == ((0, 1, 1, 2), (1, 0, 2, 1), (2, 2, 1, 1))


def test_a_line_across_two_cells_is_cut(read):
    rows = [row(["beer", "rye"], 600, (72, 98)), row(["bean", "red"], 580, (72, 100))]
    assert grids(read(tagged_pdf(Node("Table", *rows)))) == [[["beer", "rye"], ["bean", "red"]]]


def test_a_first_row_of_values_is_no_header(read):
    page = read(tagged_pdf(table(["Subtotal", "100.00"], ["Tax", "10.00"])))
    assert not any(cell.header for cell in page.blocks[0].cells)


@pytest.mark.parametrize(
    "rows",
    [
        [row(HEAD, 560), row(RYE, 600), row(OATS, 580)],
        [row(HEAD, 600), row(RYE, 580, columns=(200, 72, 330))],
        [row(HEAD, 600)],
        [row(["Grain"], 600), row(["rye"], 580)],
        [row(HEAD, 600), Node("TR", Node("TD", Node("H1", Text("News", 72, 580))), Node("TD", Text("rye", 200, 580)))],
        [row(HEAD, 700), Node("TR", Node("TD", *(Text("the mill", 72, 680 - 14 * i) for i in range(30))))],
        [row(HEAD, 600), Node("TR", Node("TD", Text("rye", 72, 580), ColSpan=10**9, RowSpan=10**9))],
    ],
    ids=["rows go up", "columns cross", "one row", "one column", "a heading", "a page's column", "a vast span"],
)
def test_what_is_no_table_on_the_page_comes_out_as_without_tags(read, rows):
    tagged, plain = (read(tagged_pdf(Node("Table", *rows), is_tagged=flag)) for flag in (True, False))
    assert grids(tagged) == grids(plain) and sorted(tagged.text.split()) == sorted(plain.text.split())


def test_only_the_inner_of_two_tables_holds_data(read):
    outer = Node("Table", row(["Mill", "News"], 700), Node("TR", Node("TD", table(HEAD, RYE))))
    assert grids(read(tagged_pdf(outer))) == [[HEAD, RYE]]


@pytest.mark.parametrize("y", [582, 548], ids=["between", "under"])
def test_a_table_with_an_untagged_row_is_left_to_the_page(read, y):
    stated = Node("Table", row(HEAD, 600), row(RYE, 564))
    untagged = [Text(text, x, y) for text, x in zip(OATS, (72, 200, 330), strict=True)]
    tagged, plain = (read(tagged_pdf(stated, untagged=untagged, is_tagged=flag)) for flag in (True, False))
    assert grids(tagged) == grids(plain) and sorted(tagged.text.split()) == sorted(HEAD + RYE + OATS)


def test_untagged_words_join_the_cell_that_they_lie_in():
    lines = stated_lines([HEAD, ["rye", "", "dry"]])
    lines += [TextLine([TextWord("☒", (75, 330, 93, 350))]), set_line("Hill", 300, 330, size=None)]
    lines += [set_line("12", 60, 300)]  # This is the number of a line, in the margin.
    assert [cell.text for cell in tagged_tables(lines)[0].cells] == [*HEAD, "☒ rye", "Hill", "dry"]


@pytest.mark.parametrize("columns", [(100, 300, 500), (500, 300, 100)])
def test_columns_may_be_tagged_in_either_direction_in_the_mirror(columns):
    lines = [mirrored(line, FRAME) for line in stated_lines([HEAD, RYE], columns)]
    first, *_, last = tagged_tables(lines)[0].cells[:3]
    assert first.rect[0] < last.rect[0]


def test_a_table_runs_over_pages_with_its_untagged_header(read):
    rows = [row(HEAD, 130, role="TH"), row(RYE, 112), row(RYE, 94), row(OATS, 682, page=1)]
    header = [Text(text, x, 700, page=1) for text, x in zip(HEAD, (72, 200, 330), strict=True)]
    pdf = tagged_pdf(Node("Table", *rows), untagged=header)
    markdown = exported("md", read(pdf), read(pdf, 2))
    assert markdown.count("Grain") == 1 and markdown.endswith("| rye | Hill | dry |\n| oats | Low | wet |\n")


def test_a_table_that_goes_on_in_the_next_column_is_cut_there(read):
    rows = [row(texts[:2], y, (x, x + 70)) for x in (72, 330) for texts, y in ((RYE, 600), (OATS, 582))]
    assert grids(read(tagged_pdf(Node("Table", *rows)))) == [[RYE[:2], OATS[:2]]] * 2
