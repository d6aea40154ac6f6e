"""The part of `scripts/benchmark accuracy` that needs no browser, and that its measures can fail."""

import pytest

from ocrmill.ocr import PageTask, Source
from ocrmill.ocr.pipeline import read_page
from scripts.accuracy.comparison import STORED, compare, load
from scripts.accuracy.sets import small
from scripts.accuracy.truth import page_scores
from scripts.synthetic.fonts import BUILT_IN_FONTS
from scripts.synthetic.pages import truth_of, write_pages


@pytest.mark.timeout(300)
def test_the_small_set_keeps_its_scores(tmp_path):
    assert compare(load(STORED / "small.json"), small(tmp_path)).faults == []


def scores(*values):
    return {f"page {number}": {"words": value} for number, value in enumerate(values)}


@pytest.mark.parametrize(
    "now, faults, moved",
    [
        ([0.9] * 100, 0, 0),
        ([0.85] + [0.9] * 99, 0, 1),
        ([0.74] + [1.0] * 99, 1, 99),
        ([0.896] * 100, 1, 0),
        ([0.9] * 99, 1, 0),
    ],
    ids=["the same", "a page slips", "a page falls while the set gains", "all slip", "a page is gone"],
)
def test_a_set_that_falls_and_a_page_that_falls_far_are_faults(now, faults, moved):
    comparison = compare(scores(*[0.9] * 100), scores(*now))
    assert (len(comparison.faults), len(comparison.moved)) == (faults, moved)


def lose_a_sign(page):
    word = next(word for block in page.blocks for line in block.lines for word in line.words if "." in word.text)
    word.text = word.text.replace(".", "")


def reverse_the_order(page):
    page.blocks.reverse()


def shift_the_boxes(page):
    page.width *= 2


def mislabel(page):
    page.blocks[0].label = "caption"


def swap_two_cells(page):
    one, other = next(block for block in page.blocks if block.cells).cells[:2]
    one.text, other.text = other.text, one.text


@pytest.mark.parametrize(
    "damage, falling",
    [
        (lose_a_sign, {"words", "order", "boxes", "labels"}),
        (reverse_the_order, {"order"}),
        (shift_the_boxes, {"boxes", "labels"}),
        (mislabel, {"labels"}),
        (swap_two_cells, {"cells"}),
    ],
)
def test_each_measure_sees_its_own_kind_of_damage(tmp_path, damage, falling):
    path = next(write_pages(tmp_path, [("table", 1000)], BUILT_IN_FONTS, ["en"]))
    page = read_page(None, PageTask(Source(path), 1))
    assert set(page_scores(truth_of(path), page).values()) == {1}
    damage(page)
    assert {name for name, score in page_scores(truth_of(path), page).items() if score < 1} == falling
