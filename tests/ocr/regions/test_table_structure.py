from collections import Counter

import cv2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrmill.ocr.regions.graphics import Graphics, Rule, Rules
from ocrmill.ocr.regions.tables.ruled import ruled_tables
from ocrmill.ocr.regions.tables.spaced import table_of
from tests.support.typeset import FRAME, PROSE, paper, rows_at, set_line

COLUMNS = (60, 400, 600, 800)
HEADER = ["Item", "Qty", "Price", "Amount"]
RYE, OATS = ["Rye flour", "2", "7.50", "15.00"], ["Rolled oats", "1", "6.10", "6.10"]


def texts(table):
    rows = [[""] * table.column_count for _ in range(table.row_count)]
    for cell in table.cells:
        rows[cell.top][cell.first] = cell.text
    return rows


def unruled(lines, level=()):
    return table_of(lines, Rules([Rule(*rule) for rule in level], []))


def ending_at(text, right, y):
    return set_line(text, right - set_line(text, 0, 0).right, y)


def drawn(xs, ys, grey=0):
    pixels = paper()
    for x in xs:
        cv2.line(pixels, (x, ys[0]), (x, ys[-1]), grey, 2)
    for y in ys:
        cv2.line(pixels, (xs[0], y), (xs[-1], y), grey, 2)
    return pixels


def ruled(lines, pixels):
    return [texts(table) for table in ruled_tables(lines, Graphics.of(pixels, FRAME, lines, 20), 20)]


def test_no_lines_and_a_single_row_are_no_table():
    assert unruled([]) is None
    assert unruled(rows_at([HEADER], COLUMNS)) is None


def test_a_header_and_a_single_item():
    table = unruled(rows_at([HEADER, RYE], COLUMNS))
    assert texts(table) == [HEADER, RYE]
    assert [cell.header for cell in table.cells] == [True] * 4 + [False] * 4
    assert not table.is_guess


def test_the_rows_part_a_header_whose_names_are_a_space_apart():
    header = set_line("Vessel Pure water Sugar solution Yeast", 60, 274)
    rows = [[str(number), "24 ml", "0 ml", "4 ml"] for number in range(3)]
    lines = rows_at(rows, [header.words[index].rect[0] for index in (0, 1, 3, 5)])
    assert texts(unruled([header, *lines])) == [["Vessel", "Pure water", "Sugar solution", "Yeast"], *rows]


def test_a_column_may_be_empty_below_its_header():
    rows = [["Cation", "Settling rate"], ["Sodium", ""], ["Calcium", ""], ["Check", ""]]
    assert texts(unruled(rows_at(rows, (60, 128)))) == rows


def test_a_single_column():
    rows = [["Task name"], ["arc_easy"], ["arc_hard"], ["drop_two"]]
    assert texts(unruled(rows_at(rows, COLUMNS))) == rows


def test_amounts_keep_to_headers_that_they_do_not_stand_under():
    amounts = [ending_at(text, right, 326) for text, right in zip(RYE[1:], (590, 790, 990), strict=True)]
    assert texts(unruled([*rows_at([HEADER, RYE[:1]], COLUMNS), *amounts])) == [HEADER, RYE]


def test_headers_span_in_tiers():
    rows = [["Grain", "May", "June", "July", "August"], *[["Rye", "12.5", "13.5", "14.5", "15.5"]] * 2]
    tiers = [set_line("Tons ground", 580, 240), set_line("Spring", 440, 270), set_line("Summer", 740, 270)]
    rules = [(235, 50, 900), (295, 390, 600), (295, 690, 900), (323, 50, 900)]
    table = unruled(tiers + rows_at(rows, (60, 400, 550, 700, 830)), rules)
    spans = [(cell.text, cell.top, cell.first, cell.last) for cell in table.cells if cell.last > cell.first]
    assert spans == [("Tons ground", 0, 1, 4), ("Spring", 1, 1, 2), ("Summer", 1, 3, 4)]


@pytest.mark.parametrize(
    ("note", "left", "size"),
    [
        ("Lot 7 of the harvest", 60, 16),
        ("Lot 7 of the harvest", 80, 20),
        ("Lot 7 of the harvest", 60, 20),
        (f"Milled {PROSE} in the race", 60, 20),
    ],
    ids=["smaller", "indented", "plain", "under the other columns"],
)
def test_a_note_stays_with_its_item(note, left, size):
    lines = [*rows_at([HEADER, RYE, [], OATS], COLUMNS), set_line(note, left, 352, size)]
    assert texts(unruled(lines)) == [HEADER, [f"{RYE[0]} {note}", *RYE[1:]], OATS]


def test_a_note_that_begins_under_the_items_number_joins_its_description():
    rows = [["No.", "Item", "Amount"], ["1", "Rye flour", "15.00"], [], ["2", "Oats", "6.10"]]
    lines = [*rows_at(rows, (60, 110, 800)), set_line("Lot 7 of the harvest", 60, 352, 16)]
    assert texts(unruled(lines))[1] == ["1", "Rye flour Lot 7 of the harvest", "15.00"]


def test_a_line_with_amounts_of_its_own_is_a_row():
    levy = ["incl. levy", "1", "", "0.40"]
    lines = rows_at([HEADER, RYE, [], OATS], COLUMNS, pitch=30) + rows_at([levy], (80, *COLUMNS[1:]), 352, size=16)
    assert texts(unruled(lines)) == [HEADER, RYE, levy, OATS]


def test_a_subheading_is_no_note():
    rows = [HEADER, RYE, ["Other grain", "", "", ""], OATS]
    lines = [*rows_at([HEADER, RYE, [], OATS], COLUMNS), set_line("Other grain", 60, 352, bold=True)]
    assert texts(unruled(lines)) == rows


def test_each_total_stays_with_its_label_in_a_table_of_ruled_rows():
    rows = [HEADER, RYE, OATS, RYE, ["", "", "Subtotal", "36.10"], ["", "", "Total due", "43.32"]]
    assert texts(unruled(rows_at(rows, COLUMNS), [(323 + 26 * row, 50, 900) for row in range(4)])) == rows


def test_addresses_and_lists_wrap_within_their_cells():
    lines = rows_at([["Mill", "Address", "Grinds"]], COLUMNS, 260)
    for top, name in ((300, "Upper"), (390, "Lower")):
        lines += rows_at([[name, "Mill Lane", "• Rye"], ["", "Leeds", "• Oats"], ["", "40213"]], COLUMNS, top, 22)
    assert texts(unruled(lines))[1:] == [[name, "Mill Lane Leeds 40213", "• Rye • Oats"] for name in ("Upper", "Lower")]


@pytest.mark.parametrize("is_shaded", [True, False], ids=["shading", "rules"])
def test_pale_shading_or_rules_alone_part_rows(is_shaded):
    pixels, lines = paper(), rows_at([["Mill", "Keeper"]], COLUMNS, 274)
    for index in range(4):
        lines += rows_at([["Upper Mill", "Ada Miller"], ["North Bank", "Tom Carter"]], COLUMNS, 300 + 52 * index)
        height = 52 * (index % 2 == 0) if is_shaded else 2
        pixels[297 + 52 * index : 297 + 52 * index + height, 50:700] = 247
    table = table_of(lines, Graphics.of(pixels, FRAME, lines, 20).rules)
    assert texts(table)[1:] == [["Upper Mill North Bank", "Ada Miller Tom Carter"]] * 4


def test_rows_that_could_go_either_way_make_a_guess():
    rows = [HEADER, RYE, ["Sacks returned"], OATS, ["Carriage paid"]]
    assert unruled(rows_at(rows, COLUMNS)).is_guess


cell_texts = st.sampled_from(["", "", "12.5", "1 200", "$", "(3)", "Rye", "and oats", PROSE[:40].title(), "•", "2024"])


@given(
    st.lists(st.tuples(st.lists(cell_texts, min_size=4, max_size=4), st.integers(0, 90), st.integers(0, 14))),
    st.sets(st.integers(0, 9)),
)
def test_no_word_is_lost_or_doubled_and_no_cells_overlap(rows, rules):
    lines = [
        line
        for index, (row, shift, drop) in enumerate(rows)
        for line in rows_at([row], [x + shift for x in COLUMNS], 300 + 26 * index + drop)
    ]
    if table := unruled(lines, [(297 + 26 * row, 50 + 300 * (row % 2), 980) for row in rules]):
        found = Counter(word for cell in table.cells for piece in cell.pieces for word in piece.words)
        assert found == Counter(word for line in lines for word in line.words)
        places = [
            (row, column)
            for cell in table.cells
            for row in range(cell.top, cell.bottom + 1)
            for column in range(cell.first, cell.last + 1)
        ]
        assert len(places) == len(set(places))


def test_a_links_underline_parts_no_row():
    pixels, link = drawn((50, 260, 590), (290, 330, 420)), set_line("www.mill.example.org", 60, 340)
    pixels[357:359, 60:240] = 0
    lines = [*rows_at([["Source", "Year"], ["", "2005"], ["Leeds"]], (60, 400), pitch=36), link]
    assert ruled(lines, pixels) == [[["Source", "Year"], [f"{link.text} Leeds", "2005"]]]


def test_lists_in_ruled_cells_stay_in_them():
    lists = [["Rye", "Sieve"], ["Oats", "Scales"], ["Wheat", "Sacks"], ["Spelt", "Twine"], ["Barley"]]
    lines = rows_at([["Grain", "Tools"]], COLUMNS) + rows_at(lists, COLUMNS, 340)
    (table,) = ruled(lines, drawn((50, 390, 590), (290, 330, 480)))
    assert table[1:] == [["Rye Oats Wheat Spelt Barley", "Sieve Scales Sacks Twine"]]


def test_the_rules_between_a_newspaper_s_stories_draw_no_table():
    lines = [set_line("The mill reopens", x, y, 34) for x in (60, 500) for y in (300, 560)]
    lines += [line for top in (345, 605) for line in rows_at([[PROSE[:40]] * 2] * 7, (60, 500), top)]
    assert ruled(lines, drawn((50, 480, 920), (290, 550, 810))) == []


def test_a_framed_paragraph_is_no_table():
    lines = [set_line("Note", 60, 300, bold=True), *rows_at([[PROSE]] * 5, COLUMNS, 340)]
    assert ruled(lines, drawn((50, 690), (290, 330, 480))) == []


def test_a_blank_table_with_pale_rules():
    rows = [["Grain", "Tons", "Price"], *([name, "", ""] for name in ("Rye", "Oats", "Wheat"))]
    assert ruled(rows_at(rows, COLUMNS, pitch=40), drawn((50, 390, 590, 790), range(290, 451, 40), 246)) == [rows]


def test_totals_stand_in_the_rows_of_their_ruled_amounts():
    rows = [HEADER, RYE, ["", "", "Subtotal", "15.00"], ["", "", "Tax", "3.00"], ["", "", "Total", "18.00"]]
    pixels = drawn((50, 390, 590, 790, 950), (297, 323, 349)) & drawn((790, 950), (349, 375, 401, 427))
    assert ruled(rows_at(rows, COLUMNS), pixels) == [rows]


def test_a_cell_that_wraps_beside_two_rows_spans_them():
    pixels = drawn((50, 390, 590, 790), (297, 323, 375, 401)) & drawn((390, 790), (349,))
    rows = [
        ["Mill", "Year", "Tons"],
        ["Upper mill on", "2023", "12"],
        ["the river", "2024", "15"],
        ["Low", "2024", "9"],
    ]
    (table,) = ruled(rows_at(rows, COLUMNS), pixels)
    assert [row[0] for row in table] == ["Mill", "Upper mill on the river", "", "Low"]


def test_a_column_of_figures_whose_rules_are_lost_keeps_its_rows():
    rows = [["Grain", "Tons", "Price"], *([name, "12", "7.50"] for name in ("Rye", "Oats", "Wheat"))]
    pixels = drawn((50, 390, 590), range(297, 402, 26)) & drawn((590, 790), (297, 401))
    assert ruled(rows_at(rows, COLUMNS), pixels) == [rows]


def test_a_bar_and_a_legend_within_a_frame_are_no_table():
    pixels = drawn((50, 650), (250, 520)) & drawn((100, 400, 500, 600), (320, 370)) & drawn((100, 600), (420, 480))
    lines = [set_line("Tons by mill", 250, 270), *rows_at([["9", "1", "1"]], (240, 440, 540), 335)]
    assert ruled([*lines, set_line("Upper Lower Old", 200, 440)], pixels) == []


def test_a_first_item_is_no_part_of_the_header_where_the_rule_between_them_is_missed():
    table = unruled(rows_at([HEADER, RYE, OATS, RYE], COLUMNS), [(349, 50, 900)])
    assert texts(table) == [HEADER, RYE, OATS, RYE]


@pytest.mark.parametrize("counts", [[4], [2, 1, 4], [1, 3, 2]])
def test_figures_that_stand_halfway_down_an_item_keep_all_its_lines(counts):
    lines, top, expected = rows_at([HEADER], COLUMNS, bold=True), 326, [HEADER]
    for count in counts:
        names = [f"Sack {letter} of rye" for letter in "ABCD"[:count]]
        lines += rows_at([[name] for name in names], COLUMNS, top)
        lines += rows_at([RYE[1:]], COLUMNS[1:], top + 13 * (count - 1))
        top += 26 * count
        expected.append([" ".join(names), *RYE[1:]])
    assert texts(unruled(lines, [(323, 60, 880)])) == expected
