import pikepdf
import pytest

from ocrmill.ocr import Page
from ocrmill.ocr.quality.judge import judge_lines
from tests.support.documents import add_page, pdf_bytes


def test_a_script_that_the_model_lacks_is_low_confidence(read):
    pdf = pikepdf.new()  # every PDF viewer carries the Symbol font, which is Greek
    sheet = add_page(
        pdf,
        "BT /F1 16 Tf 30 100 Td (o muloV brisketai sthn ocqh tou potamou) Tj 0 -24 "
        "Td (kaqe prwi oi ergateV fernoun sitari) Tj ET",
        (400, 150),
    )
    sheet.Resources.Font.F1.BaseFont = pikepdf.Name.Symbol
    del sheet.Resources.Font.F1.Encoding
    page = read(pdf_bytes(pdf), text_layer=False)
    assert page.status == "low_confidence" and "--engine vllm" in page.warnings[0].message


@pytest.mark.parametrize(
    "text, status",
    [("Smoker: □ Yes No", "ok"), ("The customer is Ba Πeτpo", "low_confidence")],
    ids=["tick", "Cyrillic"],
)
def test_what_the_model_makes_of_marks_that_it_lacks_gives_a_warning(text, status):
    page = Page(number=1, status="blank", engine="embedded", text=text, confidence=0.99)
    judge_lines(page, [], [], [])
    assert (page.status, page.warnings[0].code) == (status, "unread_text")
