import pytest
from PIL import Image, ImageDraw, ImageFont

from ocrmill.ocr import Limits, Source
from ocrmill.ocr.unpack.separators import separator_sheets
from tests.support.barcodes import scanned, separator_sheet
from tests.support.documents import encoded


@pytest.mark.parametrize(
    "text, grey, sheets", [("", 0, [1, 2]), ("7", 0, [1]), ("A faint receipt for 12.50 euros", 225, [1])]
)
def test_a_sheets_back_goes_with_it_only_if_it_is_bare(saved, text, grey, sheets):
    back = Image.new("L", (1654, 2339), 255)
    ImageDraw.Draw(back).text((400, 900), text, grey, ImageFont.load_default(30))
    stack = encoded(separator_sheet(1), "TIFF", save_all=True, append_images=[scanned(back, 2)])
    assert separator_sheets(Source(saved(stack)), range(1, 2), 2, "PATCHT", Limits()) == sheets
