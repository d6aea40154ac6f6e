"""The truth of a synthetic page is what its file shows."""

import shutil
from collections import Counter

import cv2
import numpy as np
import pypdfium2 as pdfium
import pytest
from PIL import Image

from scripts.synthetic.fonts import BUILT_IN_FONTS, CHECK_FONTS, FOLDER, WORK_BOOK_FONTS, WORK_FONTS
from scripts.synthetic.kinds import KINDS
from scripts.synthetic.pages import truth_of, write_pages
from scripts.synthetic.slip_kinds import SLIPS


def words_of(truth, but=()):
    return [word for region in truth["regions"] if region["label"] not in but for word in region["words"]]


def ink_of(path):
    picture = pdfium.PdfDocument(path)[0].render(3).to_pil() if path.suffix == ".pdf" else Image.open(path)
    grey = cv2.GaussianBlur(np.array(picture.convert("L")), (0, 0), 0.7)
    return cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, np.ones((41, 41), np.uint8))


def inked_boxes(truth, ink):
    """Checks that each word's box holds ink, and gives a mask of the boxes."""
    boxes = np.zeros_like(ink)
    for word in words_of(truth):
        polygon = np.int32(np.multiply(word["polygon"], ink.shape[::-1]))
        left, top, width, height = cv2.boundingRect(polygon)
        assert ink[top : top + height, left : left + width].max() > 25, word
        cv2.fillPoly(boxes, [polygon], 1)
    return boxes


def check_truth(path):
    """Of a PDF without rules, all ink lies in the words' boxes, and its text is the truth's."""
    truth, ink = truth_of(path), ink_of(path)
    boxes = inked_boxes(truth, ink)
    labels = {region["label"] for region in truth["regions"]}
    if path.suffix == ".pdf" and "table" not in labels:
        assert (ink > 128)[cv2.dilate(boxes, np.ones((7, 7), np.uint8)) == 0].sum() < 0.002 * (ink > 128).sum()
    if path.suffix == ".pdf" and "formula" not in labels:
        (page,) = pdfium.PdfDocument(path)
        letters = "".join(page.get_textpage().get_text_range().split())
        assert Counter(letters) == Counter("".join(word["text"] for word in words_of(truth)))


@pytest.mark.parametrize("number, kind", list(enumerate(KINDS)))
def test_typst_sets_each_kind_as_its_truth_says(tmp_path, number, kind):
    for path in write_pages(tmp_path, [(kind, 1000 + 2 * number)], BUILT_IN_FONTS, ["en", "de"]):
        check_truth(path)


@pytest.mark.parametrize("kind", SLIPS)
def test_each_slip_has_marked_words_where_its_truth_says(tmp_path, kind):
    paths = list(write_pages(tmp_path, [(kind, 1002)], BUILT_IN_FONTS))
    assert len(paths) == SLIPS[kind].pdf + SLIPS[kind].picture
    for path in paths:
        inked_boxes(truth_of(path), ink_of(path))
        assert any(word["marked"] for word in words_of(truth_of(path)))


def test_a_slip_can_have_signs_that_its_text_layer_lacks(tmp_path):
    (path,) = write_pages(tmp_path, [("wrong_unicode", 1000)], BUILT_IN_FONTS)
    said = pdfium.PdfDocument(path)[0].get_textpage().get_text_range()
    assert [word["text"] for word in words_of(truth_of(path)) if word["marked"] and word["text"] in said] == []


@pytest.mark.real
def test_chromium_sets_each_kind_as_its_truth_says(tmp_path, request):
    if not (shutil.which("chromium") and FOLDER.exists()):
        (pytest.fail if request.config.getoption("--require-real") else pytest.skip)("needs chromium and the fonts")
    for path in write_pages(tmp_path, [(kind, 1001 + 2 * number) for number, kind in enumerate(KINDS)]):
        check_truth(path)


def test_a_seed_gives_the_same_files_each_time(tmp_path):
    one, same, other = (
        [path.read_bytes() for path in write_pages(tmp_path / name, [("slide", seed)], BUILT_IN_FONTS)]
        for name, seed in (("one", 1000), ("same", 1000), ("other", 1006))
    )
    assert one == same and not set(one) & set(other)


def test_no_font_is_both_to_work_on_and_to_check_on():
    work, check = WORK_FONTS + WORK_BOOK_FONTS, CHECK_FONTS + BUILT_IN_FONTS
    assert not {font.family for font in work} & {font.family for font in check}
