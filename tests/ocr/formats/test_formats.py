import json
from xml.etree import ElementTree

import numpy as np
import pypdfium2 as pdfium
import pytest
from hocr_spec import HocrValidator
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from ocrmill import __version__
from ocrmill.ocr import Block, Cell, Document, Line, Notice
from tests.support.documents import SENTENCE, encoded, page_image, pdf_bytes, scan_pdf, show_text, text_pdf
from tests.support.results import exported, page_of

PLACE = {"bbox": (20, 20, 780, 80), "polygon": [(20, 20), (780, 20), (780, 80), (20, 80)]}


def test_a_form_feed_separates_pages_even_empty_ones():
    assert exported("txt", page_of(Block(text="a")), page_of(), page_of(Block(text="c"))) == "a\n\f\fc\n"


def test_json_written_page_by_page_is_the_documents_own():
    pages = [page_of(Block(text="a", **PLACE)), page_of(status="failed", error=Notice(code="x", message="y"))]
    assert json.loads(exported("json", *pages)) == Document.of(pages, "scan.png", "id").model_dump(mode="json")


def test_markdown_has_headings_tables_math_and_rejoined_words():
    cells = [
        Cell(text=text, row=index // 2, column=index % 2) for index, text in enumerate(["a|b", "c", "$|x|$", "$5"])
    ]
    page = page_of(
        Block(text="1", label="page_header"),
        Block(text="Report", label="title"),
        Block(text="A well-known and well-\nknown mil-\nler of the 19th-\nCentury", lines=[Line(text="")]),
        Block(text="• one\n• two", label="list_item"),
        Block(text="x", label="table", cells=cells, formulas=["$|x|$"]),
        Block(text="$$a_1<b$$", label="formula", formulas=["$$a_1<b$$"]),
        engine="embedded",
    )
    assert exported("md", page).split("\n\n") == [
        "# Report",
        "A well-known and well-known miller of the 19th-Century",
        "- one\n- two",
        "| a\\|b | c |\n| --- | --- |\n| $\\vert x\\vert $ | \\$5 |",
        "$$a_1\\lt b$$\n",
    ]


def test_a_models_own_line_breaks_stay_once_its_words_have_lines():
    assert exported("md", page_of(Block(text="Mill Lane 4\nLeeds", lines=[Line(text="")]))) == "Mill Lane 4  \nLeeds\n"


def test_markdown_says_where_a_page_failed():
    assert "Page 1 failed: Damaged." in exported(
        "md", page_of(status="failed", error=Notice(code="x", message="Damaged."))
    )


markup = st.lists(
    st.sampled_from([*"#*_`[]()<>&|\\!-+=~$.:1a ", "<b>", "&lt;", "http://a", "1. ", "---"]), min_size=1, max_size=12
)


@given(markup.map(lambda parts: " ".join("".join(parts).split())).filter(bool), st.sampled_from(["text", "heading"]))
def test_recognised_text_stays_text_in_markdown(text, label):
    tokens = MarkdownIt("gfm-like", {"linkify": False}).parse(exported("md", page_of(Block(text=text, label=label))))
    assert len(tokens) == 3 and tokens[0].tag == {"text": "p", "heading": "h2"}[label]
    assert [(child.type, child.content) for child in tokens[1].children] == [("text", text)]


def test_hocr_is_well_formed_and_keeps_markup_as_text():
    root = ElementTree.fromstring(
        exported("hocr", page_of(Block(text="<b>R&D</b> two", **PLACE)), name='</title>"\x01.png')
    )
    words = [span for span in root.iter() if span.get("class") == "ocrx_word"]
    assert [word.text for word in words] == ["<b>R&D</b>", "two"]
    assert words[0].get("title").startswith("bbox 20 20 ")
    assert root[0][0].text == '</title>"\ufffd.png'


def test_hocr_passes_its_validator_and_names_our_version(saved):
    blocks = Block(text="one two", **PLACE), Block(text="שלום עולם", **PLACE), Block(text="", label="figure", **PLACE)
    hocr = exported("hocr", page_of(*blocks, rotation=90, dpi=200.5), page_of(number=2, status="failed"))
    report = HocrValidator("standard").validate(str(saved(hocr.encode())))
    assert report.is_valid(), report.format("text")
    assert f'<meta name="ocr-system" content="ocrmill {__version__}"/>' in hocr


def rendered(content):
    return pdfium.PdfDocument(content)[0].render(1.5).to_numpy().copy()


def text_of(content):
    return pdfium.PdfDocument(content)[0].get_textpage().get_text_range().strip()


@pytest.mark.parametrize("rotate", [0, 90, 180, 270])
def test_a_searchable_pdf_looks_the_same_and_has_its_text_on_the_ink(read, saved, rotate):
    pdf = scan_pdf(page_image(), after="3 Tr " + show_text("stale guess", 20, 50) + "2 0 0 2 0 0 cm")
    pdf.pages[0].Rotate, pdf.pages[0].CropBox = rotate, [10, 20, 280, 140]
    original = pdf_bytes(pdf)
    searchable = exported("pdf", read(original), path=saved(original))
    assert sorted(text_of(searchable).split()) == sorted(SENTENCE.split())
    assert np.array_equal(rendered(searchable), rendered(original))
    text = pdfium.PdfDocument(searchable)[0].get_textpage()
    left, bottom, _, top = text.get_charbox(text.search("The").get_next()[0], loose=True)
    assert (left, bottom, top) == pytest.approx((21.6, 101, 114), abs=3)


def test_accents_and_cjk_can_be_searched(saved):
    text = "Crème brûlée 製粉所 𠮷"
    assert text_of(exported("pdf", page_of(Block(text=text, **PLACE)), path=saved(encoded(page_image())))) == text


def test_a_page_that_has_text_gets_no_second_copy(read, saved):
    original = pdf_bytes(text_pdf([SENTENCE], (400, 150)))
    assert text_of(exported("pdf", read(original, text_layer=False), path=saved(original))) == SENTENCE
