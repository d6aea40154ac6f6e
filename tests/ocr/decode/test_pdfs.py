import pikepdf
import pytest
from pikepdf import Name

from ocrmill.ocr import OcrmillError
from tests.support.documents import SENTENCE, add_page, page_image, pdf_bytes, scan_pdf, show_text, text_pdf


def test_passwords(read):
    locked = pdf_bytes(text_pdf([SENTENCE]), encryption=pikepdf.Encryption(user="sésame", owner="o"))
    assert read(locked, password="sésame").text == SENTENCE
    for password, cause in ((None, "needs a password to open"), ("guess", "wrong")):
        with pytest.raises(OcrmillError, match=cause):
            read(locked, password=password)
    restricted = pdf_bytes(text_pdf([SENTENCE]), encryption=pikepdf.Encryption(user="", owner="o"))
    assert read(restricted, password="meant for another file").text == SENTENCE


@pytest.mark.parametrize("part", ["content", "picture", "picture cut short"])
def test_a_damaged_page_fails_and_is_not_blank(read, part):
    pdf = scan_pdf(page_image())
    add_page(pdf, show_text(SENTENCE))
    stream = pdf.pages[0].Contents if part == "content" else pdf.pages[0].Resources.XObject.Picture
    stream.write(stream.read_raw_bytes()[:30] if "short" in part else b"no deflate data", filter=Name.FlateDecode)
    content = pdf_bytes(pdf, compress_streams=False, stream_decode_level=pikepdf.StreamDecodeLevel.none)
    with pytest.raises(OcrmillError, match="Page 1 of the PDF is damaged"):
        read(content)
    assert read(content, 2).text == SENTENCE


def test_an_empty_page_is_blank(read):
    assert read(pdf_bytes(text_pdf([""]))).status == "blank"


def test_a_200_inch_page_is_rendered_within_bounds(read):
    pdf = pikepdf.new()
    add_page(pdf, show_text(SENTENCE, 900, 9000, size=500), (14400, 14400))
    page = read(pdf_bytes(pdf), text_layer=False)
    assert page.text == SENTENCE and page.width * page.height < 25_000_000


def test_print_too_small_for_a_vast_page_is_not_lost_in_silence(read):
    page = read(pdf_bytes(text_pdf(["Small print"], (14_400, 14_400))), text_layer=False)
    assert "scaled_down" in [warning.code for warning in page.warnings]
