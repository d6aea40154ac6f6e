import pytest

from ocrmill.ocr import OcrmillError, select_pages


@pytest.mark.parametrize(
    "text, numbers",
    [("1,3-5", [1, 3, 4, 5]), (" 5- , 2,2,", [2, 5, 6]), ("4–99", [4, 5, 6]), (None, [1, 2, 3, 4, 5, 6])],
)
def test_page_ranges(text, numbers):
    assert select_pages(text, 6) == numbers


@pytest.mark.parametrize("text", ["0", "3-1", "x", "7", "1--2", "²", "9" * 5000])
def test_bad_page_ranges(text):
    with pytest.raises(OcrmillError, match="pages"):
        select_pages(text, 6)
