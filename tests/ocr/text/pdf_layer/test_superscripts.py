"""No exponent or index merges into a number or makes another word."""

import re

import pikepdf
import pytest
import typst

from tests.support.documents import add_page, flat, pdf_bytes, show_text

# Each gives the size, the rise of an exponent and the drop of an index, for type of 12 points.
SETTINGS = {"word processor": (7, 4.7, 1), "typesetter": (8.4, 4.4, 2.2)}


def with_scripts(source, size, rise, drop):
    """Sets what is in ^{} or _{} as a script."""
    content = "BT 72 700 Td "
    for sign, script, level in re.findall(r"([_^])\{(.*?)\}|([^_^]+)", source):
        shift = {"^": rise, "_": -drop, "": 0}[sign]
        content += f"/F1 {size if sign else 12} Tf {shift} Ts ({script or level}) Tj "
    add_page(pdf := pikepdf.new(), content + "ET")
    return pdf_bytes(pdf)


@pytest.mark.parametrize("setting", SETTINGS.values(), ids=SETTINGS)
@pytest.mark.parametrize(
    "source, text",
    [
        ("So log_{2}8 and 101_{2} and 7_{b} hold", "So log₂8 and 101₂ and 7_b hold"),
        ("So x^{n} and a_{n} and x_{avg} and 2^{n+1} hold", "So xⁿ and aₙ and x_(avg) and 2ⁿ⁺¹ hold"),
        ("Acme^{TM} found SO_{4}^{2-} in it^{1}^{,}^{2} too", "Acmeᵀᴹ found SO4²⁻ in it¹,² too"),
        ("H_{2}O, C_{6}H_{12}O_{6} and CO_{2} 400 ppm", "H2O, C6H12O6 and CO2 400 ppm"),
        ("The 4^{th}, 21^{ST} and n^{th} day^{[12]} came", "The 4th, 21ST and nth day[12] came"),
    ],
    ids=["numbers", "letters", "several", "chemistry stays level", "ordinals stay level"],
)
def test_scripts_are_spelt(read, source, text, setting):
    assert read(with_scripts(source, *setting)).text == text


def test_a_script_of_a_script_and_the_italics_of_a_formula_are_kept(read):
    source = "#set super(typographic: false)\nBoth e#super[x#super[2]] and $2^n$ grow without any bound."
    assert read(typst.compile(source.encode())).text == "Both eˣ² and 2ⁿ grow without any bound."


def test_the_letters_beside_a_small_drop_cap_are_no_exponent(read):
    content = show_text("T", 72, 686, 27) + show_text("he mill stands by the river", 89, 700, 12)
    add_page(pdf := pikepdf.new(), content + show_text("and grinds the rye of the valley.", 91, 686, 12))
    assert flat(read(pdf_bytes(pdf)).text).isascii()
