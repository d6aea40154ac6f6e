import json

import pypdfium2 as pdfium
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrmill.app.examples import EXAMPLES
from ocrmill.ocr import Block, Cell, Line, OcrmillError, PageTask, Source, Word
from ocrmill.ocr.pipeline import read_page
from ocrmill.ocr.structure.corrections import Correction, apply_correction
from tests.support.documents import SENTENCE, pdf_bytes, text_pdf
from tests.support.results import exported, exported_with_warnings, page_of

REPORT = EXAMPLES / "report.png"
PLACE = {"bbox": (20, 20, 780, 80), "polygon": [(20, 20), (780, 20), (780, 80), (20, 80)]}


@pytest.fixture(scope="module")
def report():
    return read_page(None, PageTask(Source(REPORT), 1))


def correct(page, block, text, line=None, cell=None):
    part = page.blocks[block]
    part = part.lines[line] if line is not None else part.cells[cell] if cell is not None else part
    return apply_correction(page, Correction(block, line, cell, part.text, text))


def texts_of_every_format(page, path):
    for format in ("txt", "md", "chunks", "hocr", "alto"):
        yield exported(format, page)
    yield json.loads(exported("json", page))["text"]
    yield pdfium.PdfDocument(exported("pdf", page, path=path))[0].get_textpage().get_text_range()


def test_a_line_and_a_cell_are_corrected_in_every_format(report):
    table = next(index for index, block in enumerate(report.blocks) if block.cells)
    barley = [cell.text for cell in report.blocks[table].cells].index("Barley")
    page = correct(correct(report, 0, "Autumn Report", line=0), table, "Winter spelt", cell=barley)
    for text in texts_of_every_format(page, REPORT):
        assert all(word in text for word in ("Autumn", "Winter", "spelt")) and "Barley" not in text
    autumn, kept = page.blocks[0].lines[0].words
    assert (autumn.bbox, kept) == (report.blocks[0].lines[0].words[0].bbox, report.blocks[0].lines[0].words[1])


def test_a_correction_reaches_the_pdf_of_a_page_that_has_its_own_text(read, saved):
    original = pdf_bytes(text_pdf([SENTENCE], (400, 150)))
    page = correct(read(original), 0, SENTENCE.replace("twelve", "eleven"), line=0)
    assert all("eleven" in text for text in texts_of_every_format(page, saved(original)))
    assert exported_with_warnings("pdf", page, path=saved(original))[1] == ["original_text_kept"]


@pytest.mark.parametrize("text", ["", "a few other words", "one\ntwo\nthree\nfour\nfive\nsix"])
def test_a_block_of_several_lines_can_be_put_back(report, text):
    changed = correct(report, 1, text)
    assert "\n" not in text or [line.text for line in changed.blocks[1].lines] == text.split()
    page = correct(changed, 1, report.blocks[1].text)
    assert [line.text for line in page.blocks[1].lines] == [line.text for line in report.blocks[1].lines]
    assert not page.is_corrected


def test_a_models_block_and_cell_are_corrected_in_every_format():
    cells = [Cell(text=text, row=0, column=column) for column, text in enumerate(["one", "two"])]
    page = page_of(
        Block(text="is $a+b$ at $5 or $6", formulas=["$a+b$"], **PLACE), Block(text="one\ttwo", cells=cells, **PLACE)
    )
    page = correct(correct(page, 0, "was $a-b$ at $5 or $6"), 1, "three", cell=1)
    assert page.blocks[0].formulas == ["$a-b$"]
    assert all("$a-b$" in text and "three" in text for text in texts_of_every_format(page, REPORT))


texts = st.lists(st.sampled_from(["the", "mill", "a.b*", "水車", "שלום", " ", " ", "\n"]), max_size=12).map("".join)


@given(st.lists(st.tuples(st.integers(0, 2), texts), min_size=1, max_size=4))
def test_after_any_corrections_the_levels_agree_and_can_be_put_back(report, edits):
    page, lines = report, [line.text for line in report.blocks[1].lines]
    for index, text in edits:
        page, lines[index] = correct(page, 1, text, line=index), " ".join(text.split())
    block = page.blocks[1]
    assert [line.text for line in block.lines] == lines and block.text == "\n".join(filter(None, lines))
    for line in block.lines:
        assert "".join(word.text for word in line.words) == line.text.replace(" ", "")
        assert all(line.bbox[0] - 2 <= word.bbox[0] <= word.bbox[2] <= line.bbox[2] + 2 for word in line.words)
    for index, line in enumerate(block.lines):
        page = page if line.read_as is None else correct(page, 1, line.read_as, line=index)
    assert page.text == report.text and not page.is_corrected


@pytest.mark.parametrize(
    "correction, code",
    [
        (Correction(0, 0, None, "Another Report", "x"), "text_changed"),
        (Correction(99, None, None, "", "x"), "bad_field"),
        (Correction(0, None, 0, "", "x"), "bad_field"),
    ],
)
def test_a_correction_of_something_else_is_refused(report, correction, code):
    with pytest.raises(OcrmillError) as raised:
        apply_correction(report, correction)
    assert raised.value.code == code


@pytest.mark.parametrize("line_break", ["\r", "\r\n", "\f", "\u2028"])
def test_any_line_break_in_a_correction_is_a_plain_one(line_break):
    page = correct(page_of(Block(text="Paid", **PLACE)), 0, f"Paid{line_break}# in full")
    assert (page.text, exported("md", page)) == ("Paid\n# in full", "Paid  \n\\# in full\n")


@pytest.mark.parametrize("neighbour", ["Barley", "Oats"])
def test_correcting_a_cell_leaves_a_neighbour_whose_box_overlaps_it(neighbour):
    def line(text, left, right):
        place = {"bbox": (left, 20, right, 50), "polygon": [(left, 20), (right, 20), (right, 50), (left, 50)]}
        return Line(text=text, words=[Word(text=text, **place)], **place)

    cells = [
        Cell(text="Oats", row=0, column=0, bbox=(20, 15, 420, 55)),
        Cell(text=neighbour, row=0, column=1, bbox=(290, 15, 430, 55)),
    ]
    lines = [line("Oats", 20, 120), line(neighbour, 300, 420)]
    page = correct(page_of(Block(text=f"Oats\t{neighbour}", cells=cells, lines=lines, **PLACE)), 0, "Spelt", cell=0)
    assert all("Spelt" in text and neighbour in text for text in texts_of_every_format(page, REPORT))
    assert [line.text for line in correct(page, 0, "Rye", cell=1).blocks[0].lines] == ["Spelt", "Rye"]
