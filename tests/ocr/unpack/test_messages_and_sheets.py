import base64
import datetime
import io
from email import message_from_bytes
from email.mime.message import MIMEMessage
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText

import openpyxl
import pytest
import xlsxwriter

from ocrmill.ocr import Limits, OcrmillError, Source
from ocrmill.ocr.decode.sniff import type_of_head
from ocrmill.ocr.decode.typeset import typeset_page
from ocrmill.ocr.structure.corrections import Correction, apply_correction
from ocrmill.ocr.unpack.extraction import Extraction
from ocrmill.ocr.unpack.opening import open_file
from tests.support.containers import compound_file, eml, outlook_message, pdf, scan, xlsx
from tests.support.results import exported

HEAD = "# The papers\n\nFrom: post@example.org\n\nDate: Mon, 04 Mar 2024 09:30:00 +0100\n\n"


@pytest.fixture
def opened(saved, tmp_path):
    def open_content(content):
        open_file(Source(saved(content)), found := Extraction(tmp_path, Limits()))
        first = found.items[0]
        found.pages = [typeset_page(tmp_path / first.file, number + 1) for number in range(first.page_count)]
        found.markdown, found.names = exported("md", *found.pages), [item.name for item in found.items]
        return found

    return open_content


@pytest.mark.parametrize(
    "label, codec, text",
    [
        ("utf-8", "utf-8", "Grüße, 12 €"),
        ("iso-8859-1", "cp1252", "“Grüße”, 12 €"),
        ("koi8-r", "koi8-r", "Счёт за март"),
        ("gb2312", "gbk", "朱镕基的发票"),
        ("iso-2022-jp", "iso-2022-jp", "請求書です"),
        ("ks_c_5601-1987", "cp949", "똠방각하 청구서"),
        ("iso-8859-8-i", "iso-8859-8", "חשבונית למרץ"),
        ("utf-7", "utf-7", "Grüße"),
        ("us-ascii", "utf-8", "Grüße"),
        ("no-such-charset", "utf-8", "Grüße"),
    ],
)
@pytest.mark.parametrize("is_encoded", [True, False])
def test_a_subject_a_body_and_a_name_come_in_any_charset(opened, label, codec, text, is_encoded):
    content = text.encode(codec)
    is_raw = not (is_encoded or content.isascii())
    field = content if is_raw else b"=?%s?B?%s?=" % (label.encode(), base64.b64encode(content))
    found = opened(
        b'From: a@example.org\r\nSubject: %s\r\nContent-Type: multipart/mixed; boundary="b"\r\n\r\n' % field
        + b"--b\r\nContent-Type: text/plain; charset=%s\r\n\r\n%s\r\n" % (label.encode(), content)
        + b'--b\r\nContent-Type: application/pdf; name="%s.pdf"\r\n\r\n%%PDF-1.4\r\n--b--\r\n' % field
    )
    assert found.pages[0].text == f"{text}\n\nFrom: a@example.org\n\n{text}" and not found.items[0].warnings
    assert found.names == ["message", f"{text}.pdf"]


def test_bytes_that_are_not_of_the_charset_are_not_passed_over(opened):
    found = opened(b"From: a@example.org\nSubject: Hi\n\nGr\xfc\xdfe")
    assert [code for code, _ in found.items[0].warnings] == ["undecodable_text"]


def test_wrapped_lines_are_one_paragraph_and_others_stay_apart(opened):
    long = "This line is long enough for a mail program to have broken it"
    found = opened(eml(f"{long}\nhere.\n\nFlour    7.50\nRye      3.20\n\n- one\n- two\n\nKind regards\nAccounts\n"))
    lines = [f"{long} here.", "Flour    7.50", "Rye      3.20", "- one", "- two", "Kind regards", "Accounts"]
    assert found.markdown == HEAD + "\n\n".join(lines) + "\n"


def test_html_keeps_its_structure_and_not_what_it_hides(opened):
    body = f"""<html><head><title>No</title><style>p {{}}</style></head><body><div style="DISPLAY: none">No</div>
    <table><tr><td><h1>Invoice</h1></td><td>Now <s>90</s> 80 &amp; <b>no</b>thing<!-- No --> more<br>Bye</td></tr>
    <tr><td><table><tr><th>Item<th>Sum<tr><td><p>Rye</p><p>flour</p><td>7.50</table></td></tr></table>
    <ol start="3"><li><p>Pay</p><ul><li>soon</ul><li>Rest</ol>
    <img src="data:image/png;base64,{base64.b64encode(scan("x")).decode()}"></body></html>A notice"""
    found = opened(eml(body, subtype="html"))
    table = "| Item | Sum |\n| --- | --- |\n| Rye flour | 7.50 |"
    lines = ["## Invoice", "Now ~~90~~ 80 & nothing more", "Bye", table, "3. Pay", "    - soon", "4. Rest", "A notice"]
    assert found.markdown == HEAD + "\n\n".join(lines) + "\n" and found.names == ["message", "image.png"]


@pytest.mark.parametrize(
    "body, texts",
    [
        ("10<sup>6</sup> of CO<sub>2</sub> on the 4<sup>th</sup>", ["10⁶ of CO₂ on the 4th"]),
        ("2<sup><i>n</i>+1</sup> is 8", ["2ⁿ⁺¹ is 8"]),
        ("<ol type=a><li>one<li value=5>five</ol><ol type=I start=14><li>x</ol>", ["a. one", "e. five", "XIV. x"]),
        ("<ol type=i start=39><li>one<li>two</ol>", ["xxxix. one", "xl. two"]),
        ('<span style="text-decoration: line-through"><s>100</s></span> 80', ["~~100~~ 80"]),
        ("<style>.a {display: none}</style><p class=a>unseen<p>seen", ["seen"]),
        ("<style>@media (max-width: 9px) {p {display: none}}</style><p>seen", ["seen"]),
        ('<p style="opacity: 0">unseen<p style="opacity: 0.8">seen', ["seen"]),
        ("Yes.<blockquote>Will you pay?</blockquote>Bye", ["Yes.", "> Will you pay?", "Bye"]),
    ],
)
def test_html_reads_as_it_shows(opened, body, texts):
    assert [block.text for block in opened(eml(body, subtype="html")).pages[0].blocks[3:]] == texts


def test_a_linked_style_sheet_is_not_loaded(opened, saved):
    sheet = saved(b"p {display: none}", "sheet.css")
    head = f'<link rel=stylesheet href="{sheet}"><style>@import "{sheet}"; i {{display: none}}</style>'
    assert opened(eml(f"{head}<p>Shown", subtype="html")).markdown == f"{HEAD}Shown\n"


@pytest.mark.parametrize(
    "rest",
    [
        b"Content-Disposition: inline; filename=message.txt\n\nGr\xc3\xbc\xc3\x9fe",
        b"Content-Type: text/html\n\n<meta charset=windows-1252>Gr\xfc\xdfe",
        b"Content-Type: text/plain; format=flowed; delsp=yes\n\nGr\xc3\xbc \n\xc3\x9fe",
        b"Content-Type: multipart/alternative; boundary=b\n\n--b\n\nGr\xc3\xbc\xc3\x9fe\n"
        b"--b\nContent-Type: text/html\n\n<img src=cid:a>\n--b--",
    ],
)
def test_a_body_is_found_however_it_is_sent(opened, rest):
    assert opened(b"From: post@example.org\nSubject: Hello\n" + rest).pages[0].blocks[-1].text == "Grüße"


def test_text_under_hundreds_of_quotations_is_kept(opened):
    assert opened(eml("<blockquote>" * 400 + "Deep", subtype="html")).pages[0].text.endswith("Deep")


def test_of_two_forms_one_is_read_and_a_forwarded_message_is_a_member(opened):
    forms = MIMEMultipart("alternative", _subparts=[MIMEText("Plain"), MIMEText("<p>Rich</p>", "html")])
    message = MIMEMultipart(_subparts=[forms, MIMEMessage(message_from_bytes(eml())), MIMEText("The list's footer")])
    found = opened(message.as_bytes())
    assert found.pages[0].text == "Rich\n\nThe list's footer" and found.names == ["message", "attachment.eml"]


def test_a_mailbox_loses_no_message(saved, tmp_path):
    box = b"".join(b"From post@example.org Mon Mar  4 09:30:00 2024\n" + eml() + b"\n" for _ in range(3))
    open_file(Source(saved(box)), found := Extraction(tmp_path, Limits()))
    assert [member.name for member in found.items] == ["1.eml", "2.eml", "3.eml"]


def test_an_outlook_message_gives_its_attachments_and_those_of_an_attached_one(opened, tmp_path):
    inner = outlook_message("Earlier", "See the scan.", {"scan.png": scan("x")}, is_attached=True)
    found = opened(compound_file(outlook_message("Счёт", "Текст", {"a.pdf": pdf("x"), "Earlier.msg": inner})))
    assert found.pages[0].text == "Счёт\n\nFrom: Accounts <post@example.org>\n\nТекст"
    assert found.names == ["message", "a.pdf", "Earlier.msg/message", "Earlier.msg/scan.png"]
    assert typeset_page(tmp_path / found.items[2].file, 1).text.endswith("See the scan.")


@pytest.mark.parametrize(
    "text",
    [b"Subject: shopping\nDate: today\n\nmilk", b"name: x\nfrom: base\nto: y\n", b"From here on\nwe go", b"a: b"],
)
def test_a_note_that_begins_like_a_message_is_none(text):
    with pytest.raises(OcrmillError, match="not an image"):
        type_of_head(text)


def test_each_sheet_is_one_table_of_values(opened):
    values = [0.1 + 0.2, 1e-7, 12345678901234, -5, True, datetime.date(2024, 3, 4), "007", "#DIV/0!", "a|b\nc"]

    def change(book):
        book["Secret"].sheet_state = "hidden"
        book["Plan"].merge_cells("B2:D2")

    plan = [[], [None, "Both"], [], [None, 1, None, 2]]
    found = opened(xlsx({"Values": [list("abcdefghi"), values], "Secret": [["No"]], "Plan": plan, "Empty": []}, change))
    assert [page.text.split("\n")[0] for page in found.pages] == ["Values", "Plan", "Empty"]
    assert "| 0.3 | 0.0000001 | 12345678901234 | -5 | TRUE | 2024-03-04 | 007 | #DIV/0! | a\\|b c |" in found.markdown
    assert '<tr><th colspan="2">Both</th></tr>\n<tr><td>1</td><td>2</td></tr>' in found.markdown
    assert found.items[0].warnings == (("hidden_sheets", "Hidden sheets are left out: Secret."),)


def test_cells_have_their_formats_and_their_strikes(opened):
    with xlsxwriter.Workbook(out := io.BytesIO()) as book:
        book.add_worksheet("Before").write("C3", 0.5)
        sheet, struck = book.add_worksheet("Prices"), book.add_format({"font_strikeout": True})
        sheet.write_row("B2", list("abcdefgh"))
        for column, (value, code) in enumerate([(0.15, 9), (1234, "00000"), (1234.5, '"$"#,##0.00')], 1):
            sheet.write(4, column, value, book.add_format({"num_format": code}))
        sheet.write("E5", 0.15)
        sheet.write("F5", "cancelled", struck)
        sheet.write("G5", 7, struck)
        sheet.write_rich_string("H5", "now ", struck, "100 ", "120")
        sheet.write_rich_string("I5", "old", book.add_format({"bold": True}), " new", struck)
    found = opened(out.getvalue())
    assert (
        "| 15% | 01234 | $1,234.50 | 0.15 | ~~cancelled~~ | ~~7~~ | now ~~100~~ 120 | ~~old~~ new |"
        in found.markdown.replace("\\$", "$")
    )
    assert found.pages[0].blocks[1].text == "0.5" and not found.items[0].warnings


def test_a_sheets_numbers_keep_their_values_in_a_workbook(opened):
    """By their looks, 2.003 would be 2003, the versions codes, (0.12) a standard error, and the text 1.234 small."""
    rows = [["Weight", "Version", "Change", "Typed"], [119, 1.9, -0.12, "1.234"], [169, 1.25, 0, "7,50"], [2.003]]

    def in_brackets(book):
        book["Sacks"]["C2"].number_format = "0.00;(0.00)"

    def written(page):
        return list(openpyxl.load_workbook(io.BytesIO(exported("xlsx", page))).active.values)[1:]

    (page,) = opened(xlsx({"Sacks": rows}, in_brackets)).pages
    assert [cell.value for cell in page.blocks[1].cells if cell.row == 2] == [169, 1.25, 0, None]
    assert written(page) == [(119, 1.9, -0.12, 1234), (169, 1.25, 0, 7.5), (2.003, None, None, None)]
    corrected = apply_correction(page, Correction(block=1, line=None, cell=4, was="119", text="120"))
    assert written(corrected)[0][0] == 120


def test_a_cells_comment_is_left_out_with_a_warning(opened):
    with xlsxwriter.Workbook(out := io.BytesIO()) as book:
        book.add_worksheet().write_comment("A1", "Agreed by phone")
    found = opened(out.getvalue())
    assert found.items[0].warnings == (("hidden_content", "Comments are left out."),) and "phone" not in found.markdown


def test_a_strike_by_a_rule_is_told_of(opened):
    with xlsxwriter.Workbook(out := io.BytesIO()) as book:
        rule = {"type": "no_blanks", "format": book.add_format({"font_strikeout": True})}
        book.add_worksheet().conditional_format("A1", rule)
    assert [code for code, _ in opened(out.getvalue()).items[0].warnings] == ["formats_not_read"]


def test_a_formulas_saved_value_is_kept(opened):
    with xlsxwriter.Workbook(out := io.BytesIO()) as book:  # It asks to be calculated again, whatever it was given.
        book.add_worksheet().write_formula("A1", "=TODAY()", value=100)
    assert opened(out.getvalue()).pages[0].blocks[1].text == "100"


def test_a_sheet_too_long_for_one_result_is_still_one_table(opened):
    rows = [["Number", "Note"], *([str(number), "early" * (number < 9)] for number in range(4500))]
    found = opened(xlsx({"Long": rows}))
    lines = [f"| {' | '.join(row)} |" for row in (rows[0], ["---"] * 2, *rows[1:])]
    assert len(found.pages) == 3 and found.markdown.splitlines() == ["# Long", "", *lines]


def test_a_long_name_comes_whole(opened):
    name = "Счёт за март, с очень длинным именем файла; №5.pdf"
    assert opened(eml(attachments={name: pdf("x")})).names == ["message", name]
