"""Columns come in the right order, even if a wide region was taken for part of one."""

import pytest

from ocrmill.ocr.regions.order import in_reading_order
from ocrmill.ocr.regions.region import Region

TITLE, FOOT = Region("text", [], rect=(0, 0, 900, 40)), Region("text", [], rect=(0, 820, 900, 860))
LEFT, RIGHT = Region("text", [], rect=(0, 62, 400, 800)), Region("text", [], rect=(500, 60, 900, 700))


@pytest.mark.parametrize(
    "columns",
    [
        [[TITLE], [LEFT], [RIGHT], [FOOT]],
        [[TITLE, RIGHT], [LEFT], [FOOT]],
        [[TITLE], [LEFT], [RIGHT, FOOT]],
        [[TITLE, LEFT, FOOT], [RIGHT]],
        [[TITLE, RIGHT, FOOT], [LEFT]],
    ],
)
def test_a_title_and_a_foot_go_around_both_columns(columns):
    assert in_reading_order(columns, 20) == [TITLE, LEFT, RIGHT, FOOT]


def test_a_picture_in_the_gutter_cuts_neither_column():
    lower, picture = Region("text", [], rect=(0, 810, 400, 900)), Region("figure", [], rect=(300, 300, 600, 500))
    assert in_reading_order([[picture], [RIGHT], [LEFT, lower]], 20) == [LEFT, lower, RIGHT, picture]
