import pytest

from ocrmill.ocr.image import corners
from ocrmill.ocr.text.ocr.noise import without_noise
from tests.support.typeset import recognised


@pytest.mark.parametrize(
    ("read", "kept"), [("。 Rye flour", ["◦ Rye flour"]), ("口 Rye flour", ["Rye flour"]), ("口 1", [])]
)
def test_a_mark_that_reads_as_chinese_does_not_take_its_line_with_it(read, kept):
    line = recognised(read, corners((0, 0, 200, 20)))
    assert [line.text for line in without_noise([line])] == kept
