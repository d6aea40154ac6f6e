import pytest

from ocrmill.ocr.image import corners
from ocrmill.ocr.recognise.line import RecognisedLine
from ocrmill.ocr.recognise.noise import without_noise


@pytest.mark.parametrize(
    ("read", "kept"), [("。 Rye flour", ["◦ Rye flour"]), ("口 Rye flour", ["Rye flour"]), ("口 1", [])]
)
def test_a_mark_that_reads_as_chinese_does_not_take_its_line_with_it(read, kept):
    line = RecognisedLine(corners((0, 0, 200, 20)), list(read), [1.0] * len(read), [0.5] * len(read), 0)
    assert [line.text for line in without_noise([line])] == kept
