"""What the formats with places say of lines and words."""

import re
from xml.etree import ElementTree

import pytest
from hocr_spec import HocrValidator

from ocrmill.app.examples import EXAMPLES
from ocrmill.ocr import Block, Line, Notice, Word
from tests.support.formats import valid_alto
from tests.support.results import exported, page_of

ENGLISH = "The mill is by the river, and it has been there for more than two hundred years."
GERMAN = "Die Mühle steht seit mehr als hundert Jahren am Fluss und wird noch heute genutzt."


def place(left, top, right, bottom):
    return {"bbox": (left, top, right, bottom), "polygon": [(left, top), (right, top), (right, bottom), (left, bottom)]}


def paragraph(text, **of_lines):
    lines = []
    for row, words in enumerate(each.split() for each in text.split("\n")):
        top = 100 + 50 * row
        placed = [
            Word(text=w, confidence=0.8499, **place(10 + 40 * n, top, 40 + 40 * n, top + 40))
            for n, w in enumerate(words)
        ]
        lines.append(Line(text=" ".join(words), words=placed, **place(10, top, 40 * len(words), top + 40), **of_lines))
    return Block(text=text, lines=lines, **place(10, 100, 790, 300))


def alto(*pages, **options):
    return valid_alto(exported("alto", *pages, **options))


def hocr_baselines(page):
    return [(float(a), float(b)) for a, b in re.findall(r"baseline (\S+) ([^\s;\"]+)", exported("hocr", page))]


def test_a_real_page_is_valid_alto_with_all_its_words(read):
    page = read((EXAMPLES / "report.png").read_bytes())
    root = alto(page)
    assert [
        (
            each.get("CONTENT"),
            float(each.get("WC")),
            int(each.get("HPOS")),
            int(each.get("HPOS")) + int(each.get("WIDTH")),
        )
        for each in root.findall(".//{*}String")
    ] == [(word.text, word.confidence, word.bbox[0], word.bbox[2]) for block in page.blocks for word in block.words]
    assert all(line.get("BASELINE") for line in root.findall(".//{*}TextLine"))
    assert {block.get("LANG") for block in root.findall(".//{*}TextBlock")} == {"en"}
    assert root.find(".//{*}ComposedBlock").get("TYPE") == "table"


def test_any_page_is_valid_alto_and_its_text_stays_text():
    blocks = [
        Block(text='<b>"R&D" \x01', confidence=1.2, **place(0, 0, 700, 40)),
        Block(text="שלום עולם", **place(0, 50, 700, 90)),
        Block(text="", label="figure", **place(0, 100, 700, 200)),
        Block(text="Tons", label="figure", **place(0, 200, 700, 300)),
        Block(text="left", lines=[Line(text="", read_as="gone"), Line(text="left")], **place(0, 300, 700, 340)),
    ]
    failed = page_of(status="failed", error=Notice(code="x", message='It is "damaged".'))
    root = alto(page_of(*blocks, rotation=90), failed, page_of(number=3, status="blank"), name="</a>&.png")
    words = [word.get("CONTENT") for word in root.findall(".//{*}String")]
    assert words == ['<b>"R&D"', "\ufffd", "שלום", "עולם", "Tons", "left"]
    assert root.find(".//{*}fileName").text == "</a>&.png" and len(root.findall(".//{*}Illustration")) == 2
    hebrew = root.findall(".//{*}TextBlock")[1]
    assert (hebrew.get("BASEDIRECTION"), hebrew.get("ROTATION")) == ("rtl", "270")
    statuses = [page.get("QUALITY_DETAIL") for page in root.findall(".//{*}Page")]
    assert statuses == ["ok", 'failed: It is "damaged".', "blank"]


def test_alto_gives_the_whole_of_a_broken_word_and_no_space_in_chinese():
    chinese = paragraph("磨 坊")
    chinese.text = chinese.lines[0].text = "磨坊"
    root = alto(page_of(paragraph("the mil-\nler, well-\nknown"), chinese))
    halves = [(each.get("SUBS_TYPE"), each.get("SUBS_CONTENT")) for each in root.findall(".//{*}String[@SUBS_TYPE]")]
    assert halves == [("HypPart1", "miller"), ("HypPart2", "miller")]
    assert [len(line.findall("{*}SP")) for line in root.findall(".//{*}TextLine")] == [1, 1, 0, 0]


def test_a_baseline_is_written_in_each_formats_own_terms():
    page = page_of(paragraph("one two", baseline=[(20, 130), (70, 135)]))
    assert alto(page).find(".//{*}TextLine").get("BASELINE") == "20,130 70,135"
    assert hocr_baselines(page) == [(0.1, -11)]


@pytest.mark.parametrize(
    "rotation, box, baseline",
    [
        (90, (100, 10, 140, 80), [(110, 10), (110, 80)]),
        (180, (10, 100, 80, 140), [(80, 110), (10, 110)]),
        (270, (100, 10, 140, 80), [(130, 80), (130, 10)]),
    ],
)
def test_hocr_gives_a_turned_pages_baselines_as_if_it_were_upright(rotation, box, baseline):
    block = Block(text="a", lines=[Line(text="a", baseline=baseline, **place(*box))], **place(*box))
    assert hocr_baselines(page_of(block, rotation=rotation)) == [(0, -10)]
    assert hocr_baselines(page_of(block)) == []


def test_a_page_without_baselines_gets_them_from_its_words_but_not_from_bare_blocks():
    assert hocr_baselines(page_of(paragraph("one two"), Block(text="three four", **place(0, 0, 700, 40)))) == [(0, -9)]


def test_each_block_has_its_language_or_else_its_pages():
    texts = [
        ENGLISH,
        ENGLISH.replace("mill", "house"),
        "This is what we would like to show you now.",
        GERMAN,
        "12.50",
        "Мир",
    ]
    page, wanted = page_of(*map(paragraph, texts)), ["en", "en", "en", "de", "en", None]
    assert [block.get("LANG") for block in alto(page).findall(".//{*}TextBlock")] == wanted
    root = ElementTree.fromstring(exported("hocr", page))
    assert [each.get("lang") for each in root.findall(".//*[@class='ocr_par']")] == [*wanted[:-1], "und"]
    assert root.find(".//*[@class='ocr_page']").get("lang") == "en"


def test_hocr_names_its_image_and_resolution(saved):
    hocr = exported("hocr", page_of(paragraph(ENGLISH), dpi=300), name='scan "1"; a.png')
    title = ElementTree.fromstring(hocr).find(".//*[@class='ocr_page']").get("title")
    assert title == 'image "scan %221%22%3B a.png"; bbox 0 0 800 400; ppageno 0; scan_res 300 300'
    report = HocrValidator("standard").validate(str(saved(hocr.encode())))
    assert report.is_valid() and "baseline" in hocr, report.format("text")
