from collections import Counter

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrmill.ocr import cell_grid
from ocrmill.ocr.text.lines import TextLine, TextWord
from tests.support.typeset import FRAME, PROSE, lay_out, paper, rows_at, set_line

COLUMNS = (60, 400, 600, 800)


def grids(lines, pixels=None):
    return [cell_grid(block.cells) for block in lay_out(lines, FRAME, pixels) if block.cells]


def ruled(xs, ys):
    pixels = paper()
    for x in xs:
        cv2.line(pixels, (x, ys[0]), (x, ys[-1]), 0, 2)
    for y in ys:
        cv2.line(pixels, (xs[0], y), (xs[-1], y), 0, 2)
    return pixels


def test_a_nearly_empty_column_stays_a_column():
    rows = [["Details", "Out", "In", "Balance"], *([f"Shop {n}", "12.40", "", "827.60"] for n in range(9))]
    rows[4] = ["Salary", "", "1,900.00", "2,618.60"]
    assert grids(rows_at(rows, COLUMNS)) == [rows]


def test_a_header_of_several_lines_is_one_row_and_has_its_places():
    head = [["", "Total", "", "Value of"], ["", "number", "Average", "shares"], ["Period", "bought", "price", "left"]]
    body = [[month, "8,585", "98.92", "38,069"] for month in ("October", "November", "December")]
    (table,) = lay_out(rows_at(head + body, COLUMNS), FRAME)
    assert cell_grid(table.cells) == [["Period", "Total number bought", "Average price", "Value of shares left"], *body]
    assert [cell.header for cell in table.cells] == [True] * 4 + [False] * 12
    assert table.cells[1].bbox == (400, 300, 454, 372)


def test_rows_stay_apart_where_their_rule_is_too_faint_to_be_found_under_the_first_column():
    rows = [["Owner", "Miller"], ["Agent", "Carter"], *([f"Lot {n}", f"{n}.50"] for n in range(4))]
    pixels = paper()
    for index in range(len(rows)):
        cv2.line(pixels, (60 if index else 300, 326 + 32 * index), (470, 326 + 32 * index), 0, 2)
    assert grids(rows_at(rows, COLUMNS, pitch=32), pixels) == [rows]


def test_currency_signs_and_brackets_go_with_their_amounts():
    rows = [[name, "$", "1,200", "$", "(35", ")"] for name in ("Rye", "Oats", "Wheat")]
    assert grids(rows_at(rows, (60, 400, 480, 560, 650, 684))) == [[[row[0], "$ 1,200", "$ (35 )"] for row in rows]]


def test_cells_wrap_without_rules():
    rows = [["Work", "Hours", "Amount"], ["Replacement of the", "1", "145.00"], ["kitchen tap", "", ""]]
    rows += [["Copper pipe", "6", "54.00"], ["Inspection of", "1", "89.00"], ["the boiler", "", ""]]
    (grid,) = grids(rows_at(rows, COLUMNS))
    assert [row[0] for row in grid] == [
        "Work",
        "Replacement of the kitchen tap",
        "Copper pipe",
        "Inspection of the boiler",
    ]


def test_turned_headers_head_their_columns():
    names = ["Windows", "Floors", "Lamps"]
    turned = [
        TextLine([TextWord(name, (x, 200, x + 20, 292))], True) for name, x in zip(names, COLUMNS[1:], strict=True)
    ]
    body = [[room, "12", "3", "8"] for room in ("Library", "Canteen", "Gym")]
    assert grids(turned + rows_at(body, COLUMNS)) == [[["", *names], *body]]


def test_rules_draw_cells_that_span_and_wrap():
    pixels = ruled((50, 390, 590, 790), (290, 330, 370, 440, 480))
    pixels[295:326, 585:596] = pixels[325:336, 55:385] = 255
    lines = [set_line("Pier", 60, 320), set_line("Visitors", 560, 300), *rows_at([["", "May", "June"]], COLUMNS, 340)]
    lines += rows_at([["North", "Many", "Few"], ["Gate", "Came", ""]], COLUMNS, 380)
    (table,) = lay_out(lines + rows_at([["Island", "12", "7"]], COLUMNS, 450), FRAME, pixels)
    assert cell_grid(table.cells)[2:] == [["North Gate", "Many Came", "Few"], ["Island", "12", "7"]]
    spans = [(cell.text, cell.row_span, cell.column_span) for cell in table.cells if cell.header]
    assert spans == [("Pier", 2, 1), ("Visitors", 1, 2), ("May", 1, 1), ("June", 1, 1)]


@pytest.mark.parametrize("text", ["Table 2: Grain ground by the mills", "What the mills ground this year"])
def test_a_line_on_top_of_a_table_stays_whole_where_a_rule_runs_on_into_it(text):
    rows = [["Mill", "Tons", "Hands"], ["Upper", "12", "3"], ["Lower", "15", "4"]]
    pixels = ruled([50, 390, 590, 790], [295, 325, 355, 385])
    cv2.line(pixels, (390, 270), (390, 295), 0, 2)
    caption = set_line(text, 272, 272)
    blocks = lay_out([caption, *rows_at(rows, COLUMNS, pitch=30)], FRAME, pixels)
    assert [cell_grid(block.cells) if block.cells else block.text for block in blocks] == [caption.text, rows]


def test_a_stroke_that_runs_into_a_cells_text_parts_no_row():
    rows = [["Mill", "Tons", "Hands"], ["Upper", "12", "3"], ["Lower", "15", "4"]]
    pixels = ruled([50, 390, 590, 790], [290, 330, 370, 410])
    lines = rows_at(rows, COLUMNS, pitch=40)
    cv2.line(pixels, (100, 349), (330, 349), 0, 2)
    assert grids(lines, pixels) == [rows]


def test_rows_that_a_frame_leaves_unruled_are_rows():
    rows = [["Grain", "Tons", "Price"], *([name, "12", "7.50"] for name in ("Rye", "Oats", "Wheat", "Spelt"))]
    assert grids(rows_at(rows, COLUMNS, pitch=40), ruled((50, 390, 590, 790), (290, 330, 490))) == [rows]


def test_shading_parts_rows_whose_cells_wrap():
    pixels, lines = paper(), []
    for index, name in enumerate(("Rye", "Oats", "Wheat", "Spelt", "Barley")):
        pixels[290 + 70 * index : 360 + 70 * index, 50:950] = 255 if index % 2 else 232
        lines += rows_at(
            [[name, f"Grown for bread in {name} Lane", "Yes"], ["Seed", "And Elsewhere", ""]],
            (60, 300, 880),
            300 + 70 * index,
        )
    assert [row[0] for row in grids(lines, pixels)[0]] == [
        "Rye Seed",
        "Oats Seed",
        "Wheat Seed",
        "Spelt Seed",
        "Barley Seed",
    ]


def test_a_table_close_beside_prose_takes_none_of_it():
    rows, pixels = [["Place", "Tons"], ["Leeds", "62"], ["York", "70"], ["Hull", "27"]], paper()
    pixels[[294, 295, 323, 324, 404, 405], 640:900] = 0
    prose = [set_line(PROSE, 60, 274 + 26 * row) for row in range(7)]
    blocks = lay_out(prose + rows_at(rows, (650, 850)), FRAME, pixels)
    assert [(block.label, len(block.lines)) for block in blocks] == [("text", 7), ("table", 8)]


@pytest.mark.parametrize(
    "rows",
    [
        [["1.", "Grind the grain"], ["2.", "Sift the flour"], ["3.", "Fill the sacks"], ["4.", "Load the cart"]],
        [["• Milk", "• Rye"], ["• Eggs", "• Oats"], ["• Salt", "• Wheat"], ["• Yeast", "• Spelt"]],
        [["Name:", "Ada"], ["Town:", "Leeds"], ["Year:", "1990"]],
        [["North Mill", "Tel. 0113 496", "Bank of Leeds"], ["Mill Lane", "mill@example.org", "IBAN GB33"]] * 2,
        [["E = mc", "(1)"], ["F = ma", "(2)"], ["V = IR", "(3)"]],
    ],
    ids=["a list", "two lists", "a form", "a letterhead", "equations"],
)
def test_what_only_looks_like_a_table(rows):
    assert grids(rows_at(rows, COLUMNS)) == []


def test_a_chart_is_a_figure_with_its_labels():
    pixels = ruled((150, 850), (300, 400, 500, 600))
    cv2.polylines(pixels, [np.array([(150, 580), (300, 340), (500, 520), (850, 320)])], False, 0, 3)
    lines = [set_line(str(30 - 10 * step), 115, 290 + 100 * step) for step in range(4)]
    lines += [*rows_at([["May", "June", "July"]], (200, 450, 700), 615), set_line("Figure 1: Tons", 150, 660)]
    figure, caption = lay_out(lines, FRAME, pixels)
    assert (figure.label, caption.label) == ("figure", "caption")
    assert figure.text.split() == ["30", "20", "10", "0", "May", "June", "July"]


def test_a_dash_that_the_detector_passed_over_is_put_back():
    rows = [["Grain", "Tons", "Price"], ["Rye", "12", "7.50"], ["Oats", "", "6.10"], ["Wheat", "30", "8.00"]]
    (pixels := paper())[361:363, 402:418] = 0
    assert grids(rows_at(rows, COLUMNS, size=None), pixels)[0][2] == ["Oats", "—", "6.10"]


cell_texts = st.sampled_from(
    ["", "", "12.5", "1 200", "$", "(3)", "Rye", "and oats", "Total Sales Of The Whole Year In Tons", "•", "2024"]
)


@given(
    st.lists(st.lists(cell_texts, min_size=4, max_size=4), min_size=2, max_size=9),
    st.sets(st.integers(0, 9)),
    st.sets(st.integers(0, 4)),
)
def test_no_table_loses_or_doubles_a_word(rows, floors, walls):
    pixels, lines = paper(), rows_at(rows, COLUMNS)
    for floor in floors:
        pixels[296 + 26 * floor, 50:980] = 0
    for wall in walls:
        pixels[296:531, (50, 390, 590, 790, 980)[wall]] = 0
    blocks, wanted = lay_out(lines, FRAME, pixels), Counter(word for line in lines for word in line.text.split())
    assert Counter(word for block in blocks for word in block.text.split()) == wanted
    assert Counter(word.text for block in blocks for line in block.lines for word in line.words) == wanted


def test_a_stack_of_boxes_under_a_header_is_a_table():
    rows = [["Ada Miller"], ["Tom Carter"], ["Eve Baker"], ["Sam Smith"]]
    lines = [set_line("Members of the board", 60, 300, bold=True), *rows_at(rows, COLUMNS, 340, 40)]
    assert grids(lines, ruled((50, 590), range(290, 491, 40))) == [[["Members of the board"], *rows]]


def test_one_boxed_row_is_no_table():
    lines = rows_at([["Total", "1,200", "3,400", "5,600"]], COLUMNS, bold=True)
    assert grids(lines, ruled((50, 590, 900), (285, 335))) == []
