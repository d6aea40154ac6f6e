import json

import pypdfium2 as pdfium
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from ocrmill.app.examples import EXAMPLES
from ocrmill.ocr import Block, Cell, OcrmillError, Page, PageTask, Source, table_text
from ocrmill.ocr.pipeline import read_page
from ocrmill.ocr.structure.additions import Addition
from ocrmill.ocr.structure.corrections import Correction, holds, lines_in
from ocrmill.ocr.structure.doubts import open_doubts
from ocrmill.ocr.structure.review import Check, Settlement, apply_edit
from tests.support.documents import encoded, page_image
from tests.support.formats import rows_of, valid_alto, workbook
from tests.support.results import exported, page_of

REPORT = EXAMPLES / "report.png"


@pytest.fixture(scope="module")
def report():
    return read_page(None, PageTask(Source(REPORT), 1))


@pytest.fixture(scope="module")
def doubtful(report):
    """It doubts a word of the title and a cell, and lacks something under all its text."""
    page = report.model_copy(deep=True)
    for word in (word for block in page.blocks for word in block.words if word.text in ("Harvest", "Rye")):
        word.confidence = 0.5
    bottom = max(block.bbox[3] for block in page.blocks)
    page.warn("unread_text", "Some writing could not be read. Use --engine vllm.", (100, bottom + 5, 400, bottom + 35))
    page.status = "low_confidence"
    page.count_unsure_words()
    return page


def settle(page, text=None, index=0):
    doubt = open_doubts(page)[index]
    return apply_edit(page, Settlement(doubt.id, doubt.text, doubt.text if text is None else text))


def check_every_format(page, path, text, box):
    """The text is in each, and in the PDF within the box."""
    for format in ("txt", "md", "json", "chunks", "hocr", "alto"):
        assert all(word in exported(format, page) for word in text.split()), format
    valid_alto(exported("alto", page))
    sheet = pdfium.PdfDocument(exported("pdf", page, path=path))[0]
    layer, scale = sheet.get_textpage(), page.width / sheet.get_width()
    left, bottom, right, top = layer.get_charbox(layer.search(text.split()[0]).get_next()[0] + 1)
    assert holds(box, [edge * scale for edge in (left, sheet.get_height() - top, right, sheet.get_height() - bottom)])


def test_doubts_come_in_reading_order_and_the_last_one_settled_checks_the_page(doubtful):
    doubts = open_doubts(doubtful)
    assert [(doubt.text, doubt.kind) for doubt in doubts] == [("Harvest", "word"), ("Rye", "word"), ("", "place")]
    assert doubts[2].reason == "Some writing could not be read." and "low_confidence on page" in exported(
        "md", doubtful
    )
    page = settle(settle(doubtful), "Spelt")
    assert (page.doubts_left, page.unsure_words, page.checked) == (1, 0, False)
    page = settle(page, "Signed Ann")
    assert page.checked and page.status == "low_confidence" and "low_confidence" not in exported("md", page)
    assert page.text.endswith("\n\nSigned Ann") and json.loads(exported("json", page))["pages_checked"] == 1
    assert "Spelt" in [row[0] for row in rows_of(workbook(exported("xlsx", page)).active)]
    check_every_format(page, REPORT, "Signed Ann", doubts[2].bbox)


def test_a_check_is_undone_and_corrections_stay(doubtful):
    assert apply_edit(apply_edit(doubtful, Check(True)), Check(False)) == doubtful
    page = apply_edit(apply_edit(settle(doubtful, "Autumn"), Check(True)), Check(False))
    assert [doubt.text for doubt in open_doubts(page)] == ["Rye", ""] and page.text.startswith("Autumn")
    assert apply_edit(settle(doubtful), Settlement(open_doubts(doubtful)[0].id, "Harvest", None)) == doubtful


def test_a_doubted_word_that_is_put_back_is_doubted_again(doubtful):
    page = apply_edit(settle(doubtful, "Autumn"), Correction(0, 0, None, "Autumn Report", "Harvest Report"))
    assert page == doubtful


def test_a_doubt_is_settled_with_its_whole_line(doubtful):
    page = apply_edit(doubtful, Settlement(open_doubts(doubtful)[0].id, "Harvest Report", "HarvestReport"))
    assert page.text.startswith("HarvestReport\n") and page.doubts_left == 2


def test_a_correction_of_a_page_without_doubts_does_not_check_it(report):
    assert not apply_edit(report, Correction(0, 0, None, "Harvest Report", "Autumn Report")).checked


def test_a_doubt_that_has_changed_is_not_settled_blindly(doubtful):
    with pytest.raises(OcrmillError, match="changed"):
        apply_edit(doubtful, Settlement(open_doubts(doubtful)[0].id, "Other", "Other"))


def test_text_is_typed_into_an_empty_cell(report):
    page = report.model_copy(deep=True)
    index, table = next(each for each in enumerate(page.blocks) if each[1].cells)
    cell = next(cell for cell in table.cells if cell.text == "Rye")
    lines = lines_in(table, cell)
    table.cells.remove(cell)
    table.lines, table.text = [line for line in table.lines if line not in lines], table_text(table.cells)
    for addition in (Addition("Spelt", index, row=cell.row, column=cell.column), Addition("Spelt", bbox=lines[0].bbox)):
        typed = apply_edit(page, addition)
        assert typed.text == report.text.replace("Rye", "Spelt")
        assert rows_of(workbook(exported("xlsx", typed)).active)[cell.row][0] == "Spelt"
        check_every_format(typed, REPORT, "Spelt", cell.bbox)


def test_a_line_is_added_under_another_and_removed_again(report):
    title = report.blocks[0].lines[0]
    page = apply_edit(report, Addition("Autumn quarter", 0, 0))
    assert page.text == report.text.replace(title.text, f"{title.text}\nAutumn quarter", 1)
    left, top, right, bottom = title.bbox
    check_every_format(page, REPORT, "Autumn quarter", (left, bottom, right, 2 * bottom - top))
    removed = apply_edit(page, Correction(0, 1, None, "Autumn quarter", ""))
    assert (removed.text, removed.is_corrected, len(removed.blocks[0].lines)) == (report.text, False, 1)


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_a_missed_word_goes_between_its_neighbours_however_the_page_lies(saved, turn):
    path = saved(encoded(page_image("The mill ground twelve tons").rotate(turn, expand=True)))
    page = read_page(None, PageTask(Source(path), 1))
    box = page.blocks[0].lines[0].words[2].bbox
    page = apply_edit(page, Correction(0, 0, None, page.text, page.text.replace("ground ", "")))
    typed = apply_edit(page, Addition("weighed", bbox=box))
    assert typed.text == "The mill weighed twelve tons" and typed.blocks[0].lines[0].words[2].bbox == box
    at_the_end = apply_edit(page, Addition("Yours truly"))
    assert at_the_end.text.endswith("\n\nYours truly") and holds(
        (0, 0, page.width, page.height), at_the_end.blocks[1].bbox
    )


@pytest.mark.parametrize("status", ["blank", "failed"])
def test_a_page_on_which_nothing_was_read_is_typed_and_put_back(saved, status):
    path = saved(encoded(Image.new("L", (800, 1000), 255)))
    page = Page(number=1, status="blank", engine="embedded", width=800, height=1000)
    if status == "failed":
        page = Page.failed(1, "embedded", OcrmillError("page_timeout", "It took over 9 s (--page-timeout-seconds)."))
        assert open_doubts(page)[0].reason == "This page took too long, and was not read."
        assert "Page 1 failed" in exported("md", settle(page)) and settle(page).checked
    typed = apply_edit(page, Addition("Dear Ann\nCome soon"), (800, 1000))
    assert (typed.status, typed.error, typed.as_read.status, typed.text) == ("ok", None, status, "Dear Ann\nCome soon")
    check_every_format(typed, path, "Dear Ann", (0, 0, 400, 200))
    for text in ("Dear Ann", "Come soon"):
        typed = apply_edit(typed, Correction(0, 0, None, text, ""))
    assert typed == page


def test_a_block_without_words_is_one_doubt():
    cells = [Cell(text="1", row=0, column=0), Cell(text="2", row=0, column=1)]
    page = page_of(Block(text="Rye and oats", confidence=0.5), Block(text="1\t2", cells=cells, unsure=["2"]))
    assert [(doubt.text, "“2”" in doubt.reason) for doubt in open_doubts(page)] == [("Rye and oats", False), ("", True)]
    with pytest.raises(OcrmillError, match="Correct its cells"):
        settle(page, "3", index=1)
    page = settle(settle(page, "Rye or oats"))
    assert page.checked and page.text.startswith("Rye or oats") and not page.unsure_words


@settings(max_examples=40)
@given(st.data())
def test_every_review_ends_and_the_count_is_that_of_the_list(report, data):
    page = report.model_copy(deep=True, update={"status": "low_confidence"})
    words = [word for block in page.blocks for word in block.words]
    for word in data.draw(st.lists(st.sampled_from(words), min_size=1, max_size=6)):
        word.confidence = 0.5
    for _ in range(data.draw(st.integers(0, 3))):
        x, y = data.draw(st.integers(0, page.width - 300)), data.draw(st.integers(0, page.height - 100))
        size = data.draw(st.sampled_from([(8, 8), (60, 25), (290, 90)]))
        page.warn(
            data.draw(st.sampled_from(["unread_text", "readings_differ"])), "Why.", (x, y, x + size[0], y + size[1])
        )
    while left := page.doubts_left:
        assert left == len(open_doubts(page)) and not page.checked
        text = data.draw(st.sampled_from([None, "zebra", "two zebras"]))
        page = settle(page, text, data.draw(st.integers(0, left - 1)))
        assert page.doubts_left < left
        assert page.text.count("zebra") == exported("hocr", page).count("zebra") >= bool(text)
    assert page.checked and Page.model_validate_json(page.model_dump_json()) == page
