"""Spaced letters, listings and values on blanks come out as they were typed, however the PDF places their glyphs."""

import pikepdf
import pytest
from pikepdf import Dictionary, Name

from tests.support.documents import SENTENCE, add_page, flat, pdf_bytes, show_text

SIZE = 12
# Helvetica's, in thousandths of the type size. The other letters and the digits have 556.
WIDTHS = (
    {
        char: width
        for chars, width in [("ilj", 222), (" ft.I", 278), ("r", 333), ("Jcksvxyz", 500), ("FT", 611), ("AEKPSVY", 667)]
        for char in chars
    }
    | {"M": 833, "m": 833, "W": 944, "w": 722}
    | dict.fromkeys("CDHNRU", 722)
    | dict.fromkeys("GO", 778)
)


def one_by_one(text, x=30, y=60, tracking=0.0):
    """Draws each glyph as an object of its own, as Chromium does."""
    content = ""
    for char in text:
        content += show_text(char, f"{x:.3f}", y, SIZE)
        x += (WIDTHS.get(char, 556) / 1000 + tracking) * SIZE
    return content


@pytest.fixture
def second_line(read):
    def read_line(content):
        page = add_page(pdf := pikepdf.new(), show_text(SENTENCE, 30, 110, SIZE) + content, (520, 150))
        page.Resources.Font.F2 = Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Courier)
        return flat(read(pdf_bytes(pdf)).text).removeprefix(SENTENCE).strip()

    return read_line


@pytest.mark.parametrize("tracking", [0.12, 0.16, 0.2, 0.5, 0.8, 1.2])
@pytest.mark.parametrize("text", ["LIST OF FARMS 1998", "With our thanks"])
def test_spaced_letters_are_words(second_line, text, tracking):
    assert second_line(one_by_one(text, tracking=tracking)) == text


def test_spaced_letters_of_one_width_are_words(second_line):
    letters = " -900 ".join(f"({char})" for char in "Rye and Oats")
    assert second_line(f"BT /F2 {SIZE} Tf 30 60 Td [{letters}] TJ ET") == "Rye and Oats"


def test_a_spaced_word_stays_apart_from_the_close_words_beside_it(second_line):
    content = "BT /F1 12 Tf 30 60 Td [(It) -278 (is) -278] TJ 2.4 Tc (never) Tj 0 Tc [-278 (wet)] TJ ET"
    assert second_line(content) == "It is never wet"


@pytest.mark.parametrize("cells", ["J F M A M J J A S O N D", "M T W T F S S", "3 1 4 1 5 9"])
def test_letters_in_cells_stay_apart(second_line, cells):
    content = "".join(one_by_one(c, 40 + 20 * n - WIDTHS.get(c, 556) * 0.006) for n, c in enumerate(cells.split()))
    assert second_line(content) == cells


def test_code_on_a_grid_has_only_its_own_spaces(second_line):
    """LaTeX's listings spread each token over cells that are wider than its letters."""
    tokens, content, cell = ["sack", ".", "fill", "(", "rye", "[", "2", "]", ",", " ", "9", ")", ";"], "", 0
    for token in tokens:
        slack = 1.1 * len(token) / (len(token) + 1)
        letters = f" {-slack / SIZE * 1000:.0f} ".join(f"<{ord(char):x}>" for char in token.strip())
        content += f"BT /F2 {SIZE} Tf {30 + 8.3 * cell + slack:.2f} 60 Td [{letters}] TJ ET "
        cell += len(token)
    assert second_line(content) == "".join(tokens)


def test_a_proportional_font_with_a_typewriters_name_keeps_its_spaces(read):
    text, widths = "it fell to the mill", [WIDTHS.get(chr(code), 556) for code in range(32, 127)]
    font = add_page(pdf := pikepdf.new(), one_by_one(text), (300, 150)).Resources.Font.F1
    font.BaseFont, font.FirstChar, font.LastChar, font.Widths = Name.AmericanTypewriter, 32, 126, widths
    assert read(pdf_bytes(pdf)).text == text


@pytest.mark.parametrize("blank", ["_" * 14, "." * 28, ". " * 14])
@pytest.mark.parametrize("lift", [0, 2])
def test_a_value_on_a_blank_is_whole_and_keeps_its_point(second_line, blank, lift):
    content = one_by_one(f"Fee: {blank} net") + one_by_one("Ida 204.50", 66, 60 + lift)
    assert second_line(content) == "Fee: Ida 204.50 net"


def test_a_short_blank_is_filled_too_and_a_label_keeps_its_full_stop(second_line):
    assert second_line(one_by_one("No.___ of 9") + one_by_one("41", 52)) == "No. 41 of 9"


@pytest.mark.parametrize("text", ["Name: __________ Age: ___", "Call __init__ first", "Well..... no"])
def test_an_empty_blank_stays(second_line, text):
    assert second_line(one_by_one(text)) == text


def test_a_few_close_lines_are_not_taken_for_vertical_writing(read):
    """PDFium does so if the lines fill more of their height than their letters do of their width."""
    content = "".join(one_by_one("The hill is steep", y=y) for y in (110, 98, 86))
    add_page(pdf := pikepdf.new(), content, (300, 150))
    assert read(pdf_bytes(pdf)).text.split() == "The hill is steep".split() * 3
