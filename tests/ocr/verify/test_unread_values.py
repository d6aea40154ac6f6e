"""Unread writing after a label gives a warning, and the empty fields of a form do not."""

import pikepdf
import pytest

from ocrmill.ocr import holds
from tests.support.documents import add_page, pdf_bytes, show_text

SCRIBBLE = "1 w 122 146 m 130 166 132 136 140 152 c 147 166 150 132 166 152 c S "
LINE = "118 146 140 0.7 re f "


def scan_with(read, shapes):
    prose = "The buyer will inspect the goods on their arrival."
    content = show_text(prose, 30, 200) + show_text("Amount paid:", 30, 148) + show_text(prose, 30, 90)
    add_page(pdf := pikepdf.new(), content + shapes, (400, 250))
    return read(pdf_bytes(pdf), text_layer=False)


@pytest.mark.parametrize("shapes", [SCRIBBLE, SCRIBBLE + LINE], ids=["alone", "on a line"])
def test_a_scribble_after_a_label_is_warned_of(read, shapes):
    page = scan_with(read, shapes)
    (warning,) = page.warnings
    assert (page.status, warning.code) == ("ok", "unread_text")
    assert holds(warning.bbox, [edge * page.width / 400 for edge in (122, 92, 166, 106)])


@pytest.mark.parametrize(
    "shapes",
    ["", LINE, "[1 2] 0 d 120 147 m 260 147 l S", "122 142 120 20 re S", "122 145 80 13 re f"],
    ids=["nothing", "line", "dots", "box", "redaction"],
)
def test_an_empty_field_is_not(read, shapes):
    assert scan_with(read, shapes).warnings == []
