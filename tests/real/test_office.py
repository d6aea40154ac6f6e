"""Word, PowerPoint, OpenDocument and RTF files, through a real LibreOffice."""

import copy
import io
import json
import os
import re
import shlex
import signal
import subprocess
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain

import pikepdf
import psutil
import pytest

from ocrmill import Mill, OcrmillError
from ocrmill.ocr import Limits, Source
from ocrmill.ocr.unpack import libreoffice
from ocrmill.ocr.unpack.extraction import Extraction
from ocrmill.ocr.unpack.opening import open_file
from tests.support import containers
from tests.support.containers import scan, unzipped, zip_of
from tests.support.running import OCRMILL, is_gone, ocrmill, process, server_process, wait_for

pytestmark = pytest.mark.real

SECRET = "Launch code alpha"
NAMESPACES = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{own}:1.0"'
    for name, own in {
        "office": "office",
        "text": "text",
        "draw": "drawing",
        "style": "style",
        "script": "script",
        "svg": "svg-compatible",
    }.items()
)


@pytest.fixture(autouse=True)
def has_libreoffice(needs):
    needs(not libreoffice.lacking(), "LibreOffice")
    needs.package("docx"), needs.package("pptx")


@pytest.fixture(scope="module")
def mill():
    with Mill(workers=1, page_timeout_seconds=60) as mill:
        yield mill


def markdown(mill, file, **options):
    return mill.export(mill.ocr(file, **options), "md").decode()


def left_out(result):
    """Gives what the warnings on hidden content name. They must leave the pages `ok`."""
    assert {page.status for page in result.pages} == {"ok"}
    return [re.split(" (is|are) ", each.message)[0] for each in result.warnings if each.code == "hidden_content"]


def saved_bytes(document):
    document.save(out := io.BytesIO())
    return out.getvalue()


def word_file(*paragraphs):
    import docx

    document = docx.Document()
    for text in paragraphs:
        document.add_paragraph(text)
    return document


def add_xml(parent, xml):
    from docx.oxml import parse_xml
    from docx.oxml.ns import nsdecls

    name, _, rest = xml.partition(" ")
    parent.append(parse_xml(f"{name} {nsdecls('w', 'm')} {rest}"))


def flat_odf(body, head=""):
    return (
        f'<?xml version="1.0" encoding="UTF-8"?><office:document {NAMESPACES} office:version="1.2" '
        'xmlns:xlink="http://www.w3.org/1999/xlink" xmlns:ooo="http://openoffice.org/2004/office" '
        'xmlns:dom="http://www.w3.org/2001/xml-events" '
        f'office:mimetype="application/vnd.oasis.opendocument.text">{head}'
        f"<office:body><office:text>{body}</office:text></office:body></office:document>"
    ).encode()


def resaved(content, suffix, folder):
    """Has LibreOffice save a document in another format."""
    (folder / "original").write_bytes(content)
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    subprocess.run(
        ["soffice", profile, "--convert-to", suffix, "original"], cwd=folder, check=True, capture_output=True
    )
    return (folder / f"original.{suffix}").read_bytes()


def report():
    from docx.shared import Inches

    document = word_file()
    document.add_heading("Scope", 1)
    paragraph = document.add_paragraph("The price is ")
    change = 'w:id="1" w:author="A" w:date="2020-01-01T00:00:00Z"'
    add_xml(paragraph._p, f"<w:del {change}><w:r><w:delText>900 deleted</w:delText></w:r></w:del>")
    add_xml(paragraph._p, f"<w:ins {change}><w:r><w:t>750 euros</w:t></w:r></w:ins>")
    paragraph.add_run(" hidden words").font.hidden = True
    paragraph.add_run(" a year.")
    document.add_heading("Steps", 2)
    for text, style in (("Order", "List Number"), ("by post", "List Bullet 2"), ("Pay", "List Number")):
        document.add_paragraph(text, style)
    document.add_paragraph("No heading")
    table = document.add_table(rows=2, cols=3)
    for cell, text in zip(table._cells, ["Item", "Note", "Sum", "Flour", "", "7.50"], strict=True):
        cell.text = text
    document.add_picture(io.BytesIO(scan("Paid in full on Monday")), Inches(5))
    return document


REPORT = """# Scope

The price is 750 euros a year.

## Steps

1. Order

    - by post

2. Pay

No heading

| Item | Note | Sum |
| --- | --- | --- |
| Flour |  | 7.50 |

Paid in full on Monday
"""


@pytest.mark.parametrize("suffix", ["docx", "doc", "odt", "rtf"])
def test_a_text_comes_out_as_its_author_made_it_without_what_was_deleted_or_hidden(mill, tmp_path, suffix):
    content = saved_bytes(report())
    result = mill.ocr(content if suffix == "docx" else resaved(content, suffix, tmp_path))
    assert mill.export(result, "md").decode() == REPORT
    assert left_out(result) == ["Hidden text", "Tracked changes"]


def test_comments_are_left_out_and_a_formula_is_given_as_typed(mill):
    document = word_file("The rate is ")
    paragraph = document.paragraphs[0]
    document.add_comment(paragraph.runs, "A remark")
    halves = "<m:num><m:r><m:t>a</m:t></m:r></m:num><m:den><m:r><m:t>b</m:t></m:r></m:den>"
    add_xml(paragraph._p, f"<m:oMath ><m:f>{halves}</m:f></m:oMath>")
    paragraph.add_run(", at most.")
    result = mill.ocr(saved_bytes(document))
    assert mill.export(result, "md").decode() == "The rate is {a} over {b}, at most.\n"
    assert left_out(result) == ["Comments"]


def test_text_that_a_style_hides_is_told_of(mill):
    document = word_file("Shown")
    document.styles["Strong"].font.hidden = True
    assert left_out(mill.ocr(saved_bytes(document))) == []
    document.paragraphs[0].add_run(" and not", "Strong")
    assert left_out(mill.ocr(saved_bytes(document))) == ["Hidden text"]


@pytest.mark.parametrize("suffix", ["docx", "odt"])
@pytest.mark.parametrize("place", ["header", "footer", "note", "box", "nowhere"])
def test_hidden_text_beside_the_body_is_told_of(mill, tmp_path, place, suffix):
    def paragraph(name):
        return f'<text:p>Shown<text:span text:style-name="{"H" * (name == place)}"> {name}</text:span></text:p>'

    head = (
        '<office:automatic-styles><style:page-layout style:name="L"/><style:style style:name="H" style:family="text">'
        '<style:text-properties text:display="none"/></style:style></office:automatic-styles><office:master-styles>'
        '<style:master-page style:name="Standard" style:page-layout-name="L">'
        f"<style:header>{paragraph('header')}</style:header><style:footer>{paragraph('footer')}</style:footer>"
        "</style:master-page></office:master-styles>"
    )
    body = (
        f'<text:p>The body<text:note text:note-class="footnote"><text:note-body>{paragraph("note")}</text:note-body>'
        '</text:note></text:p><text:p><draw:frame text:anchor-type="as-char" svg:width="5cm" svg:height="1cm">'
        f"<draw:text-box>{paragraph('box')}</draw:text-box></draw:frame></text:p>"
    )
    result = mill.ocr(resaved(flat_odf(body, head), suffix, tmp_path))
    assert {"header", "footer", "note", "box"} & set(result.text.split()) == {"header", "footer", "note", "box"} - {
        place
    }
    assert left_out(result) == ([] if place == "nowhere" else ["Hidden text"])


def add_field(paragraph, instruction, saved_text):
    for content in (
        '<w:fldChar w:fldCharType="begin"/>',
        f'<w:instrText xml:space="preserve"> {instruction} </w:instrText>',
        '<w:fldChar w:fldCharType="separate"/>',
        f"<w:t>{saved_text}</w:t>",
        '<w:fldChar w:fldCharType="end"/>',
    ):
        add_xml(paragraph._p, f"<w:r >{content}</w:r>")


def test_fields_keep_what_was_saved_but_pages_are_counted(mill):
    fields = {"DATE": "4 March 2019", "FILENAME": "a.docx", "REF gone": "4.2", "=1+2": "1.300,00", "PAGE": "77"}
    document = word_file(*["It is "] * (len(fields) + 1))
    for paragraph, field in zip(document.paragraphs, fields.items(), strict=False):
        add_field(paragraph, *field)
    add_xml(document.paragraphs[-1]._p, '<w:fldSimple w:instr="TIME"><w:r><w:t>noon</w:t></w:r></w:fldSimple>')
    texts = [block.text for block in mill.ocr(saved_bytes(document)).pages[0].blocks]
    assert texts == [f"It is {text}" for text in ("4 March 2019", "a.docx", "4.2", "1.300,00", "1", "noon")]


def test_a_date_stays_in_rtf_and_opendocument_too(mill, tmp_path):
    rtf = rb"{\rtf1 It is {\field{\*\fldinst {\rtlch\f0  DATE \\@ d.M.yyyy }}{\fldrslt 4.3.2019}}\par}"
    odt = unzipped(resaved(flat_odf("<text:p>It is then</text:p>"), "odt", tmp_path))
    odt["content.xml"] = odt["content.xml"].replace(b"then", b"<text:date>4.3.2019</text:date>")
    assert markdown(mill, rtf) == markdown(mill, zip_of(odt)) == "It is 4.3.2019\n"


def test_an_old_word_files_date_does_not_become_today(mill, tmp_path):
    document = word_file("Signed on ")
    add_field(document.paragraphs[0], "DATE", "4 March 2019")
    (page,) = mill.ocr(resaved(saved_bytes(document), "doc", tmp_path)).pages
    assert (page.blocks[0].text, [warning.code for warning in page.warnings]) == ("Signed on", ["fields_not_read"])


def dated_slide():
    import pptx
    from pptx.oxml import parse_xml
    from pptx.oxml.ns import nsdecls
    from pptx.util import Inches

    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[6])
    footer = copy.deepcopy(slide.slide_layout.placeholders[0]._element)  # It is the date, as a field.
    footer.xpath(".//a:t")[0].text = "5/6/2018"
    slide.shapes._spTree.append(footer)
    for top, shapes in enumerate((slide.shapes, slide.shapes.add_group_shape().shapes), 1):
        paragraph = shapes.add_textbox(Inches(1), Inches(top), Inches(5), Inches(0.5)).text_frame.paragraphs[0]
        for before, kind, text in (("Slide ", "slidenum", "1"), (" held on ", "datetime1", "3/4/2019")):
            paragraph.add_run().text = before
            field = f'<a:fld {nsdecls("a")} id="{{{uuid.uuid4()}}}" type="{kind}"><a:t>{text}</a:t></a:fld>'
            paragraph._p.append(parse_xml(field))
    return saved_bytes(deck)


def texts_and_codes(mill, content):
    (page,) = mill.ocr(content).pages
    return [block.text for block in page.blocks], [warning.code for warning in page.warnings]


def test_a_date_in_a_slides_shape_does_not_become_today(mill, tmp_path):
    content = dated_slide()
    assert texts_and_codes(mill, content) == ([*["Slide 1 held on 3/4/2019"] * 2, "5/6/2018"], [])
    flat = resaved(content, "fodp", tmp_path)  # Into a .ppt, LibreOffice would write the date as plain text.
    assert texts_and_codes(mill, flat) == ([*["Slide 1 held on"] * 2, "5/6/2018"], ["fields_not_read"])


def test_a_date_in_an_old_slides_footer_does_not_become_today(mill, tmp_path):
    import pptx

    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[5]).shapes.title.text = "Agenda"
    flat = resaved(saved_bytes(deck), "fodp", tmp_path).replace(b'date-time="false"', b'date-time="true"')
    date = b'<presentation:date-time-decl presentation:name="d" presentation:source="current-date"/>'
    flat = flat.replace(b"<draw:page ", date + b'<draw:page presentation:use-date-time-name="d" ')
    assert texts_and_codes(mill, resaved(flat, "ppt", tmp_path)) == (["Agenda"], ["fields_not_read"])


def test_a_comment_on_a_slide_is_told_of(mill, tmp_path):
    comment = b"<officeooo:annotation><text:p>Why?</text:p></officeooo:annotation></draw:page>"
    assert left_out(mill.ocr(resaved(dated_slide(), "fodp", tmp_path).replace(b"</draw:page>", comment))) == [
        "Comments"
    ]


def test_no_text_is_cut_by_a_row_a_cell_or_the_page(mill):
    from docx.enum.table import WD_ROW_HEIGHT_RULE
    from docx.shared import Inches

    document = word_file()
    tables = [
        ([[f"w{row}{column}" for column in range(8)] for row in range(2)], 1.5),
        ([["Description"] * 4, ["1234567.89", "100\n200", "one two", "5"]], 0.65),
        ([["many words " * 9 + "end", "x"], ["y", "z"]], 2),
    ]
    for rows, inches in tables:
        table = document.add_table(len(rows), len(rows[0]))
        table.autofit = False
        for column in table.columns:
            column.width = Inches(inches)
        for cell, text in zip(table._cells, chain(*rows), strict=True):
            cell.text, cell.width = text, Inches(inches)
        document.add_paragraph("Between them.")
    table.rows[0].height, table.rows[0].height_rule = Inches(0.2), WD_ROW_HEIGHT_RULE.EXACTLY
    blocks = mill.ocr(saved_bytes(document)).pages[0].blocks
    read = [[cell.text for cell in block.cells] for block in blocks if block.cells]
    assert read == [[text.replace("\n", " ") for text in chain(*rows)] for rows, _ in tables]


def test_text_that_runs_off_a_slide_is_read_and_what_lies_below_it_is_not(mill):
    import pptx
    from pptx.util import Inches

    deck, points = pptx.Presentation(), [f"Point {number}" for number in range(30)]
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    shapes.add_textbox(Inches(1), Inches(2), Inches(3), Inches(1)).text = "\n".join(points)
    shapes.add_textbox(Inches(5), Inches(8), Inches(3), Inches(1)).text = "Laid aside"
    result = mill.ocr(saved_bytes(deck))
    assert [block.text for block in result.pages[0].blocks] == points and left_out(result) == ["Hidden text"]


def test_ticks_stay_with_their_labels_and_a_footer_of_several_lines_is_one(mill):
    document = word_file("Checked ", "")
    for _ in range(3):
        add_xml(document.paragraphs[0]._p, '<w:r ><w:sym w:font="Wingdings" w:char="F0FC"/></w:r>')
    box = "<w:ffData><w:checkBox><w:sizeAuto/><w:default w:val='1'/></w:checkBox></w:ffData>"
    for content in (
        f'<w:fldChar w:fldCharType="begin">{box}</w:fldChar>',
        "<w:instrText>FORMCHECKBOX</w:instrText>",
        '<w:fldChar w:fldCharType="end"/>',
        '<w:t xml:space="preserve"> I agree</w:t>',
    ):
        add_xml(document.paragraphs[1]._p, f"<w:r >{content}</w:r>")
    footer = ["Annual report", "The board of the mill", "All rights reserved", "Second edition"]
    document.sections[0].footer.paragraphs[0].text = "\n".join(footer)
    blocks = mill.ocr(saved_bytes(document)).pages[0].blocks
    assert [block.text for block in blocks] == ["Checked ✓✓✓", "☒ I agree", *footer]
    assert {block.label for block in blocks[2:]} == {"page_footer"}


def test_a_table_over_pages_is_one_and_no_row_is_cut(mill):
    document = word_file()
    rows = [["Item", "Note", "Sum"]]
    rows += [[f"Thing {n}", "a remark that needs several lines of its cell" * (n % 2), f"{n}.50"] for n in range(45)]
    table = document.add_table(rows=len(rows), cols=3)
    for cell, text in zip(table._cells, chain(*rows), strict=True):
        cell.text = text
    add_xml(table.rows[0]._tr.get_or_add_trPr(), "<w:tblHeader />")
    result = mill.ocr(saved_bytes(document))
    lines = [f"| {' | '.join(row)} |" for row in (rows[0], ["---"] * 3, *rows[1:])]
    assert len(result.pages) > 2 and mill.export(result, "md").decode().splitlines() == lines


@pytest.mark.parametrize("suffix", ["pptx", "ppt", "odp"])
def test_slides_come_in_the_order_of_their_places_without_the_hidden_ones(mill, tmp_path, suffix):
    import pptx
    from pptx.util import Inches

    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Agenda"
    slide.shapes.add_textbox(Inches(1), Inches(6), Inches(6), Inches(1)).text = "Drawn first, and read last"
    table = slide.shapes.add_table(2, 2, Inches(1), Inches(2), Inches(6), Inches(2)).table
    for cell, text in zip(table.iter_cells(), ["Region", "Sales", "North", "12"], strict=True):
        cell.text = text
    slide.notes_slide.notes_text_frame.text = "A note for the speaker"
    hidden = deck.slides.add_slide(deck.slide_layouts[5])
    hidden.shapes.title.text = "A hidden slide"
    hidden._element.set("show", "0")
    content = saved_bytes(deck)
    result = mill.ocr(content if suffix == "pptx" else resaved(content, suffix, tmp_path))
    assert left_out(result) == ["The speaker's notes", "Hidden slides"]
    text = mill.export(result, "md").decode()
    table_text = "| Region | Sales |\n| --- | --- |\n| North | 12 |"
    assert text == f"# Agenda\n\n{table_text}\n\nDrawn first, and read last\n"


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_formulas_have_their_values_even_if_the_file_was_never_calculated(mill, tmp_path, suffix):
    content = containers.xlsx({"Sums": [["Net", "Gross"], [100, "=A2*1.19"]]})
    text = markdown(mill, content if suffix == "xlsx" else resaved(content, suffix, tmp_path))
    assert text == "# Sums\n\n| Net | Gross |\n| --- | --- |\n| 100 | 119 |\n"


@pytest.mark.parametrize("suffix", ["xls", "ods"])
def test_other_workbooks_have_their_formats_or_a_warning(mill, tmp_path, saved, monkeypatch, suffix):
    from openpyxl.comments import Comment
    from openpyxl.styles import Font

    def change(book):
        for cell, code in zip(book["Rates"][3], ["0%", "00000", "#,##0.00 [$€-407]"], strict=False):
            cell.number_format = code
        book["Rates"]["D3"].font = Font(strike=True)
        book["Rates"]["A3"].comment = Comment("Agreed by phone", "A")

    rows = [list("abcde"), [], [0.15, 1234, 1234.5, "old", 0.15]]
    content = resaved(containers.xlsx({"Rates": rows}, change), suffix, tmp_path)
    result = mill.ocr(content)
    assert "| 15% | 01234 | 1,234.50 € | ~~old~~ | 0.15 |" in mill.export(result, "md").decode()
    assert len(result.warnings) == 1 and left_out(result) == ["Comments"]
    monkeypatch.setattr(libreoffice, "find_program", lambda: None)
    open_file(Source(saved(content)), found := Extraction(tmp_path, Limits()))
    assert [code for code, _ in found.items[0].warnings] == ["formats_not_read"]


@pytest.fixture
def mock_server():
    """Serves a picture with the secret, and notes each request."""

    class Handler(BaseHTTPRequestHandler):
        def parse_request(self):
            server.asked.append(self.raw_requestline)
            return super().parse_request()

        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(scan(SECRET))

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def with_linked_pictures(content, url):
    """Turns each picture of a .docx or .pptx into a link."""
    members = unzipped(content)
    for name, text in members.items():
        if name.endswith(".rels") and b"media/image1.png" in text:
            text = text.replace(b"../media/", b"media/")
            members[name] = text.replace(b'"media/image1.png"', f'"{url}" TargetMode="External"'.encode())
        elif name.endswith(".xml"):
            members[name] = text.replace(b"r:embed=", b"r:link=")
    return zip_of(members)


def linking_documents(picture, text):
    import pptx
    from pptx.util import Inches

    document, deck = word_file("Own text"), pptx.Presentation()
    document.add_picture(io.BytesIO(scan("x")), Inches(5))
    add_xml(
        document.add_paragraph()._p,
        f"<w:fldSimple w:instr='INCLUDETEXT \"{text}\"'><w:r><w:t>x</w:t></w:r></w:fldSimple>",
    )
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Own text"
    slide.shapes.add_picture(io.BytesIO(scan("x")), 0, Inches(2), Inches(8))
    frame = '<text:p><draw:frame text:anchor-type="as-char" svg:width="12cm" svg:height="6cm">{}</draw:frame></text:p>'
    own, link = "<text:p>Own text</text:p>", 'xlink:type="simple" xlink:href='
    ground = (
        '<office:automatic-styles><style:style style:name="P" style:family="paragraph"><style:paragraph-properties>'
        f'<style:background-image {link}"{picture}" style:repeat="stretch"/></style:paragraph-properties></style:style>'
        "</office:automatic-styles>"
    )
    fill = (
        f'<office:styles><draw:fill-image draw:name="F" {link}"{picture}"/></office:styles><office:automatic-styles>'
        '<style:style style:name="G" style:family="graphic"><style:graphic-properties draw:fill="bitmap" '
        'draw:fill-image-name="F" style:repeat="stretch"/></style:style></office:automatic-styles>'
    )
    shape = (
        '<text:p><draw:rect text:anchor-type="as-char" draw:style-name="G" svg:width="12cm" svg:height="6cm"/></text:p>'
    )
    field = rf'{{\rtf1 Own text\par{{\field{{\*\fldinst INCLUDEPICTURE "{picture}" \\d}}{{\fldrslt }}}}}}'
    return {
        "picture.docx": with_linked_pictures(saved_bytes(document), picture),
        "picture.pptx": with_linked_pictures(saved_bytes(deck), picture),
        "picture.rtf": field.encode(),
        "escaped.rtf": field.replace("INC", r"\'49NC").encode(),
        "picture.fodt": flat_odf(own + frame.format(f'<draw:image {link}"{picture}"/>')),
        "ground.fodt": flat_odf(own + f'<text:p text:style-name="P">{"<text:line-break/>" * 12}</text:p>', ground),
        "fill.fodt": flat_odf(own + shape, fill),
        "frame.fodt": flat_odf(own + frame.format(f'<draw:floating-frame {link}"{text}"/>')),
        "object.fodt": flat_odf(own + frame.format(f'<draw:object {link}"{text}"/>')),
        "section.fodt": flat_odf(
            own + f'<text:section text:name="S"><text:section-source {link}"{text}"/></text:section>'
        ),
    }


@pytest.mark.timeout(400)
def test_no_link_to_an_address_or_a_file_is_followed(mill, mock_server, saved):
    on_disk = (
        saved(scan(SECRET), "secret.png").as_uri(),
        saved(flat_odf(f"<text:p>{SECRET}</text:p>"), "s.fodt").as_uri(),
    )
    places = {
        "web": (f"{mock_server.url}/a.png", f"{mock_server.url}/a.odt"),
        "disk": on_disk,
        "climbing": [
            url.replace("file://", f"{libreoffice.find_program().parent.as_uri()}/../../../..") for url in on_disk
        ],
        "relative": [url.replace("file:///", "%2e%2e/" * 4 + "../" * 20) for url in on_disk],
    }
    members = {
        f"{place}/{name}": content
        for place, links in places.items()
        for name, content in linking_documents(*links).items()
    }
    result = mill.ocr(zip_of(members))
    assert [page.part for page in result.pages if "Own text" in page.text] == list(members)
    assert [page.part for page in result.pages if "Launch" in page.text] == []
    assert mock_server.asked == []


def test_no_macro_of_a_document_runs(mill, tmp_path):
    code = f'Sub Main\nOpen "{tmp_path}/ran" For Output As #1\nClose #1\nEnd Sub'
    scripts = (
        '<office:scripts><office:script script:language="ooo:Basic"><ooo:libraries>'
        '<ooo:library-embedded ooo:name="Standard"><ooo:module ooo:name="M">'
        f"<ooo:source-code>{code}</ooo:source-code></ooo:module></ooo:library-embedded></ooo:libraries></office:script>"
        '<office:event-listeners><script:event-listener script:language="ooo:script" script:event-name="dom:load" '
        'xlink:href="vnd.sun.star.script:Standard.M.Main?language=Basic&amp;location=document"/>'
        "</office:event-listeners></office:scripts>"
    )
    assert mill.ocr(flat_odf("<text:p>Own text</text:p>", scripts)).text == "Own text"
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("kind", ["word", "excel"])
def test_a_locked_file_opens_with_its_password(mill, needs, kind):
    needs.package("msoffcrypto")
    from msoffcrypto.format.ooxml import OOXMLFile

    plain = saved_bytes(word_file(SECRET)) if kind == "word" else containers.xlsx({"One": [[SECRET]]})
    OOXMLFile(io.BytesIO(plain)).encrypt("sésame", locked := io.BytesIO())
    for password, cause in ((None, "needs a password to open\\."), ("wrong", "is wrong")):
        with pytest.raises(OcrmillError, match=cause):
            mill.ocr(locked.getvalue(), password=password)
    assert SECRET in mill.ocr(locked.getvalue(), password="sésame").text


def test_a_damaged_file_and_one_past_the_memory_fail_alone():
    damaged = zip_of(unzipped(saved_bytes(word_file("x"))) | {"word/document.xml": b"<w:document"})
    long = flat_odf(
        f"<text:p>{'word ' * 200}</text:p>" * 200_000
    )  # Its text alone is past the limit, before any layout.
    with Mill(workers=1, worker_memory_mb=450, page_timeout_seconds=100) as mill:
        result = mill.ocr(zip_of({"damaged.docx": damaged, "long.fodt": long, "good.rtf": rb"{\rtf1 Fine}"}))
    assert [page.error and page.error.code for page in result.pages] == ["unreadable", "too_many_pixels", None]
    assert not [each for each in psutil.Process().children(recursive=True) if "soffice" in each.name()]


def test_it_ends_with_a_run_that_is_killed(saved, tmp_path):
    long = saved(flat_odf(f"<text:p>{'word ' * 200}</text:p>" * 40_000), "long.fodt")
    with process([*OCRMILL, "ocr", long, "--out", tmp_path / "out"]) as run:

        def converters():
            return [each for each in psutil.Process(run.pid).children(recursive=True) if "soffice" in each.name()]

        found = wait_for(lambda: [each for each in converters() if sum(each.cpu_times()[:2]) > 2])
        run.kill()
        wait_for(lambda: all(map(is_gone, found)), 5)


def test_the_pdf_is_archival_and_keeps_its_tags(needs, saved, tmp_path):
    document = report()
    add_xml(document.add_paragraph()._p, '<w:hyperlink w:anchor="_top"><w:r><w:t>To the top</w:t></w:r></w:hyperlink>')
    ocrmill(
        "ocr",
        saved(saved_bytes(document), "a.docx"),
        "--out",
        tmp_path / "out",
        "--format",
        "pdf",
        "--pdfa",
        check=True,
    )
    command = [*shlex.split(needs.variable("TEST_VERAPDF")), "--flavour", "2b", "--format", "text"]
    verdict = subprocess.run([*command, tmp_path / "out/a.docx.pdf"], capture_output=True, text=True)
    assert verdict.stdout.startswith("PASS")
    with pikepdf.open(tmp_path / "out/a.docx.pdf") as pdf:
        assert "/StructTreeRoot" in pdf.Root
    assert "Monday" in subprocess.check_output(["pdftotext", tmp_path / "out/a.docx.pdf", "-"], text=True)


def test_check_lists_it():
    assert "soffice converts Office files" in ocrmill("check", check=True).stdout


def test_a_job_that_is_killed_half_way_converts_once_and_loses_nothing(tmp_path):
    counting = tmp_path / "bin" / "soffice"
    counting.parent.mkdir()
    counting.write_text(f'#!/bin/sh\necho >>{tmp_path}/starts\nexec {libreoffice.find_program()} "$@"\n')
    counting.chmod(0o755)
    scans = {f"scans/{number}.png": scan(f"Receipt number {number}") for number in range(10, 30)}
    attachments = {
        "scans.zip": zip_of(scans),
        "plan.docx": saved_bytes(report()),
        "pay.pdf": containers.pdf("Pay", password="x"),
    }
    options = {"env": {"PATH": f"{counting.parent}:{os.environ['PATH']}"}}
    with server_process(tmp_path / "data", "--workers", 1, **options) as http:
        job = http.post("/jobs", files={"file": ("mail.eml", containers.eml(attachments=attachments))}).json()
        with http.stream("GET", f"/jobs/{job['id']}/pages") as stream:
            before = [json.loads(line) for line, _ in zip(stream.iter_lines(), range(8), strict=False)]
        http.process.send_signal(signal.SIGKILL)
    with server_process(tmp_path / "data", "--workers", 1, **options) as http:
        after = [json.loads(line) for line in http.get(f"/jobs/{job['id']}/pages").text.splitlines()]
        text = http.get(f"/jobs/{job['id']}/result?format=md").text
    assert after[:8] == before and sorted(page["number"] for page in after) == list(range(1, 24))
    assert all(f"<!-- part: scans.zip/scans/{n}.png -->\n\nReceipt number {n}\n" in text for n in range(10, 30))
    assert f"<!-- part: plan.docx -->\n\n{REPORT}" in text and "failed: pay.pdf: The PDF needs a password" in text
    assert (tmp_path / "starts").read_text() == "\n"
