from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrmill.ocr.image import Frame
from ocrmill.ocr.text.lines import TextLine, TextWord
from tests.support.typeset import PROSE, lay_out, paper, set_line

FRAME = Frame((1000, 1400), (1000, 1400))


def line(text, x, y, width=None, size=20):
    return TextLine([TextWord(text, (x, y, x + (width or 9 * len(text)), y + size))])


def column(name, x, y, width=400, count=8):
    return [line(f"{name} running words", x, y + 26 * row, width) for row in range(count)]


def order(lines, pixels=None):
    words = [word for block in lay_out(lines[::-1], FRAME, pixels) for word in block.text.split() if word.isupper()]
    return "".join(word for word, before in zip(words, ["", *words], strict=False) if word != before)


def test_columns_under_a_wide_title_and_around_a_wide_caption():
    lines = [line("A title", 100, 200, 800, 40), *column("B", 60, 300), *column("C", 520, 300)]
    lines += [line("D wide caption", 60, 560, 860), *column("E", 60, 620), *column("F", 520, 620)]
    assert order(lines) == "ABCDEF"


def test_three_columns():
    assert order([*column("A", 40, 300, 280), *column("B", 350, 300, 280), *column("C", 660, 306, 280)]) == "ABC"


def test_a_quotation_set_into_the_gutter_does_not_cut_the_columns():
    left = [*column("A", 60, 300), *column("A", 60, 508, 300, 3), *column("A", 60, 586)]
    right = [*column("B", 520, 300), *column("B", 620, 508, 300, 3), *column("B", 520, 586)]
    assert order([*left, *right, line("C quoted", 400, 530, 180)]) == "ABC"


def test_nor_does_one_that_is_level_with_the_short_end_of_a_paragraph():
    left = [*column("A", 60, 300), line("A end.", 60, 508), *column("A", 60, 534, 300, 2), *column("A", 60, 586)]
    right = [*column("B", 520, 300), *column("B", 620, 508, 300, 3), *column("B", 520, 586)]
    assert order([*left, *right, line("C quoted", 400, 508, 180), line("C words.", 400, 534, 180)]) == "ABC"


def narrow_columns():
    """The words of each row begin at other places, and the gutter is little more than half a line's height."""
    words = "and the wheel went round again".split()
    rows = [" ".join(words[row % 6 :] + words[: row % 6]) for row in range(12)]
    sides = ("A", 60), ("B", 342)
    return [[set_line(f"{text} {name}", x, 300 + 26 * row, None) for row, text in enumerate(rows)] for name, x in sides]


def inked(lines):
    pixels = paper()
    for left, top, right, bottom in (map(round, word.rect) for line in lines for word in line.words):
        pixels[top + 4 : bottom - 4, left:right][:, np.arange(right - left) % 5 < 3] = 0
    return pixels


@pytest.mark.parametrize("rows", [[0], [3], [3, 4], range(12)])
def test_a_line_that_was_read_across_a_narrow_gutter_is_cut_there(rows):
    left, right = narrow_columns()
    lines = [line for side in (left, right) for row, line in enumerate(side) if row not in rows]
    lines += [TextLine(left[row].words + right[row].words) for row in rows]
    assert order(lines, inked(lines)) == "AB"


@pytest.mark.parametrize("x", range(60, 100, 8))
def test_a_line_that_spans_both_columns_stays_whole_wherever_its_words_begin(x):
    left, right = narrow_columns()
    lines = [set_line("this line was set in the same type and runs over both of them", x, 266, None), *left, *right]
    assert lay_out(lines, FRAME, inked(lines))[0].lines[0].text == lines[0].text


def test_a_byline_that_is_set_into_the_gutter_stays_whole():
    left, right = narrow_columns()
    below = [set_line(line.text, line.left, line.top + 430, None) for line in left + right]
    lines = [*left, *right, set_line("Written by", 268, 660, None), *below]
    assert "Written by" in [line.text for block in lay_out(lines, FRAME, inked(lines)) for line in block.lines]


def test_spaces_that_line_up_by_chance_are_no_gutter():
    lines = [set_line(PROSE, 60, 300 + 26 * row, None) for row in range(5)]
    assert [block.text for block in lay_out(lines, FRAME, inked(lines))] == ["\n".join([PROSE] * 5)]


def test_descriptions_stay_on_the_rows_of_their_prices():
    lines = [*column("long", 60, 300), *(line(f"{row}.50", 800, 300 + 26 * row) for row in range(8))]
    (table,) = lay_out(lines, FRAME)
    assert table.label == "table" and table.text.splitlines()[3] == "long running words\t3.50"


def test_headers_and_footers_are_labelled():
    lines = [line("The Millers Journal", 60, 50), *column("A", 60, 200, 860, 30), line("17", 480, 1320)]
    assert [block.label for block in lay_out(lines, FRAME)] == ["page_header", "text", "page_footer"]


def test_an_indent_starts_a_paragraph():
    texts = [PROSE.capitalize(), PROSE, f"{PROSE}.", PROSE[4:].capitalize(), PROSE, PROSE, "in the race."]
    lines = [set_line(text, 93 if row == 3 else 60, 300 + 26 * row) for row, text in enumerate(texts)]
    assert [len(block.lines) for block in lay_out(lines, FRAME)] == [3, 4]


@given(
    st.lists(
        st.tuples(
            st.sampled_from([0, 60, 300, 520, 800]),
            st.integers(0, 52),
            st.sampled_from([1, 30, 200, 400, 900]),
            st.sampled_from([1, 20, 44]),
        ),
        max_size=60,
    )
)
def test_no_word_is_ever_lost_or_doubled(places):
    lines = [
        line(f"word{chr(97 + n % 26)}letters{n}", x, 26 * row, width, size)
        for n, (x, row, width, size) in enumerate(places)
    ]
    found = [word for block in lay_out(lines, FRAME) for word in block.text.split()]
    assert Counter(found) == Counter(each.text for each in lines)


def paragraph(name, x, y, count):
    """The model goes by capitals and stops too, so this has them."""
    texts = [f"{name} {PROSE[4:44]}", *[PROSE[:42]] * (count - 2), "in the race."]
    return [set_line(text, x, y + 26 * row) for row, text in enumerate(texts)]


def test_each_column_keeps_its_own_heading():
    headings = [set_line("A heading", 60, 240, bold=True), set_line("C heading", 520, 240, bold=True)]
    assert order([*headings, *paragraph("B", 60, 300, 8), *paragraph("D", 520, 300, 8)]) == "ABCD"


def test_a_drop_cap_begins_its_word():
    lines = [line("O", 60, 300, 60, 72), line("ver the hills", 125, 300, 335), *column("and", 125, 326, 335, 2)]
    assert lay_out([*lines, *column("far", 60, 378)], FRAME)[0].text.startswith("Over the hills\nand")


def test_terms_under_a_heading_stay_beside_their_definitions():
    lines = [set_line("Terms", 60, 240, bold=True)]
    for index, (term, definition) in enumerate(["AB", "CD", "EF"]):
        lines += [set_line(f"{term} term", 60, 300 + 100 * index, bold=True)]
        lines += paragraph(definition, 300, 300 + 100 * index, 3)
    assert order(lines) == "ABCDEF"
