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


@pytest.mark.parametrize(("top", "is_first"), [(60, True), (400, False)])
def test_a_picture_follows_a_text_beside_it_that_begins_higher_up(top, is_first):
    picture = [Region("figure", [], rect=(0, top, 400, 600)), Region("caption", [], rect=(0, 610, 400, 630))]
    assert in_reading_order([picture, [RIGHT]], 20) == ([*picture, RIGHT] if is_first else [RIGHT, *picture])


def test_a_column_that_was_cut_in_two_is_read_to_its_end():
    upper, lower = Region("text", [], rect=(0, 60, 400, 400)), Region("text", [], rect=(0, 405, 400, 800))
    short, rest = Region("text", [], rect=(500, 60, 900, 380)), Region("text", [], rect=(500, 384, 900, 800))
    assert in_reading_order([[short], [rest], [lower], [upper]], 20) == [upper, lower, short, rest]
