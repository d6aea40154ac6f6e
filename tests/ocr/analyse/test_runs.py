import cv2
import numpy as np
import pytest

from ocrmill.ocr.analyse.runs import into_runs, side_by_side
from ocrmill.ocr.image import connected_components


@pytest.mark.parametrize("inked_share", [0, 0.1, 0.5, 1])
@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (37, 53)])
def test_marks_are_measured_as_opencv_would(shape, inked_share):
    mask = 255 * (np.random.default_rng(0).random(shape) < inked_share).astype(np.uint8)
    assert np.array_equal(connected_components(mask), cv2.connectedComponentsWithStats(mask)[2][1:])


def test_glyphs_chain_along_a_line_but_not_over_a_wide_gap_or_to_the_next_line():
    words = [(0, 0), (3000, 0), (0, 24)]
    glyphs = np.array([(left + 14 * letter, top, 10, 20) for left, top in words for letter in range(4)])
    assert [chain.tolist() for chain in side_by_side(glyphs)] == [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]


@pytest.mark.parametrize("order", [[0, 1, 2, 3, 4, 5], [1, 0, 3, 2, 4, 5]], ids=["across", "down"])
@pytest.mark.parametrize("widths, is_writing", [([14, 15, 13, 14, 16, 13], False), ([9, 22, 14, 30, 11, 18], True)])
def test_worn_dashes_are_no_writing_and_blurred_words_are(widths, is_writing, order):
    lefts = np.cumsum([10, *np.add(widths, 3)])
    flat = [(left, 20, left + width, 25, 0, 4 * width) for left, width in zip(lefts, widths, strict=False)]
    assert bool(into_runs(np.array(flat, float)[:, order])) == is_writing


def test_blurred_letters_that_lie_on_their_sides_are_no_dashes():
    letters = [(20, 10 + 8 * index, 31, 15 + 8 * index, 0, 38 + 2 * index) for index in range(6)]
    assert [run.is_across for run in into_runs(np.array(letters, float))] == [False]
