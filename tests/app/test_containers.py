"""Zips, messages, portfolios and stacks by every way in. Their runs into a folder are in runs/test_parts.py."""

import json
import struct
import unicodedata
import zipfile

import pikepdf
import pypdfium2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrmill import Client, Mill, OcrmillError
from ocrmill.ocr.formats.part_names import part_stems
from tests.support.barcodes import separator_sheet
from tests.support.containers import eml, pdf, portfolio, scan, unzipped, xlsx, zip_of
from tests.support.documents import add_page, data_uri, page_image, pdf_bytes, show_text, tiff_of
from tests.support.forked import ocrmill
from tests.support.formats import workbook
from tests.support.running import STREAM, code_of, json_lines, wait_for

PAPERS = {"March/notice.png": scan("The mill is closed"), "notes.txt": b"x", "two.pdf": pdf("First", "Second")}
MAIL = eml(attachments={"papers.zip": zip_of(PAPERS), "pay.pdf": pdf("Pay", "Slip", password="x"), "z.pdf": pdf("End")})
PARTS = ["message", "papers.zip/March/notice.png", "papers.zip/two.pdf", "papers.zip/two.pdf", "pay.pdf", "z.pdf"]


def stack(*texts):
    sheet = separator_sheet(1, size=(900, 1200))
    return tiff_of([page_image(text) if text else sheet for text in texts])


def post(http, content, path="/ocr", headers=None, **fields):
    return http.post(path, files={"file": ("mail.eml", content)}, data=fields, headers=headers)


def done(http, job):
    pages = json_lines(http.get(f"/jobs/{job.json()['id']}/pages").text)
    return f"/jobs/{job.json()['id']}", sorted(pages, key=lambda page: page["number"])


def texts_of(content, password=None):
    return [" ".join(page.get_textpage().get_text_range().split()) for page in pypdfium2.PdfDocument(content, password)]


@pytest.fixture(scope="module")
def mill(fork_server):
    with Mill(workers=1, max_members=20, max_depth=3, max_unpacked_mb=5) as mill:
        yield mill


def test_members_come_in_order_and_a_locked_one_fails_alone_by_name(http):
    result = post(http, MAIL).json()
    assert [page["part"] for page in result["pages"]] == PARTS and result["status"] == "partial"
    assert [page["text"] for page in result["pages"][1:]] == ["The mill is closed", "First", "Second", "", "End"]
    assert result["pages"][4]["error"]["message"].startswith("pay.pdf: The PDF needs a password")
    (warning,) = result["warnings"]
    assert warning["code"] == "member_skipped" and warning["message"].startswith("papers.zip/notes.txt was skipped.")
    unlocked = post(http, MAIL, password="x", pages="5-6").json()
    assert [(page["part"], page["text"]) for page in unlocked["pages"]] == [("pay.pdf", "Pay"), ("pay.pdf", "Slip")]
    wait_for(lambda: not any((http.folder / "data/spool").iterdir()))


def test_a_stream_has_each_pages_part_and_picture(http):
    *pages, last = json_lines(post(http, MAIL, headers=STREAM, preview=True).text)
    assert [(page["part"], "preview" in page) for page in pages] == [(part, part != "pay.pdf") for part in PARTS]
    assert last["pages_failed"] == 1


def test_the_clients_and_the_mistral_route_give_the_same_parts(http, mill):
    with Client(http.url) as client:
        assert [page.part for page in client.ocr(MAIL).pages] == [page.part for page in mill.pages(MAIL)] == PARTS
    reply = http.post("/v1/ocr", json={"document": {"type": "document_url", "document_url": data_uri(MAIL)}})
    texts = [page["markdown"] for page in reply.json()["pages"]]
    assert texts[2:4] == ["<!-- part: papers.zip/two.pdf -->\n\nFirst", "Second"]
    assert "> Page 5 failed: pay.pdf: The PDF needs a password" in texts[4]


def test_structure_starts_afresh_at_each_part(mill):
    def table_pdf(heading, rows):
        document = pikepdf.new()
        cells = (
            show_text(text, 72 + 150 * x, 600 - 20 * y, 11) for y, row in enumerate(rows) for x, text in enumerate(row)
        )
        add_page(document, (show_text(heading, size=24) if heading else "") + " ".join(cells))
        return pdf_bytes(document)

    head = ["Item", "Count", "Sum"]
    first = table_pdf("Invoice", [head, ["Rye", "2", "1.234,50"], ["Oats", "3", "1.500"], ["Bran", "4", "2,50"]])
    second = table_pdf("", [head, ["Rye", "2", "1,234.50"], ["Oats", "3", "1.500"], ["Bran", "4", "2.50"]])
    result = mill.ocr(zip_of({"a.pdf": first, "b-->.pdf": second}))
    text = mill.export(result, "md").decode()
    assert text.count("| Item | Count | Sum |") == 2 and "\n\n<!-- part: b--&gt;.pdf -->\n\n| Item" in text
    chunks = json_lines(mill.export(result, "chunks"))
    assert [(chunk["part"], chunk["headings"]) for chunk in chunks] == [("a.pdf", ["Invoice"]), ("b-->.pdf", [])]
    assert [sheet["C3"].value for sheet in workbook(mill.export(result, "xlsx")).worksheets[:2]] == [1500, 1.5]


def test_one_pdf_has_every_members_pages_and_stays_locked(http, mill):
    texts = texts_of(post(http, MAIL, format="pdf").content)
    assert texts[0].startswith("The papers From:") and texts[1:] == ["The mill is closed", "First", "Second", "", "End"]
    assert texts_of(mill.export(mill.ocr(MAIL), "pdf", MAIL)) == texts
    locked = post(http, MAIL, format="pdf", password="x").content
    assert texts_of(locked, "x")[4:] == ["Pay", "Slip", "End"]
    with pytest.raises(pypdfium2.PdfiumError):
        texts_of(locked)
    with pytest.raises(OcrmillError, match="not the original"):
        mill.export(mill.ocr(eml("One")), "pdf", eml("Another"))


@pytest.mark.parametrize("format", ["txt", "json", "md", "hocr", "alto", "chunks", "xlsx", "pdf"])
def test_split_gives_a_zip_in_every_format(http, format):
    reply = post(http, MAIL, format=format, split=True)
    ending = {"alto": "alto.xml", "chunks": "chunks.jsonl"}.get(format, format)
    names = [f"mail.eml/{part}.{'error' if part == 'pay.pdf' and format != 'json' else ending}" for part in PARTS]
    files = unzipped(reply.content)
    assert reply.headers["content-type"] == "application/zip" and list(files) == list(dict.fromkeys(names))
    if format == "pdf":
        assert texts_of(files[names[2]]) == ["First", "Second"] and texts_of(files[names[1]]) == ["The mill is closed"]
    if format == "json":
        own = json.loads(files[names[2]])
        assert (own["file"], own["page_count"]) == ("mail.eml/papers.zip/two.pdf", 2)
        assert [page["number"] for page in own["pages"]] == [1, 2]


def test_a_separator_sheet_ends_a_part_and_is_left_out(http):
    content = stack("", "Letter one", "Its second page", "", "", "Letter two", "")
    result = post(http, content, separator="PATCHT")
    assert [(page["number"], page["part"]) for page in result.json()["pages"]] == [(2, "1"), (3, "1"), (6, "2")]
    fields = {"format": "pdf", "split": True}
    again = http.post("/export", files={"result": result.content, "file": content}, data=fields)
    for reply in (again, post(http, content, separator="PATCHT", **fields)):
        files = {name: texts_of(pdf) for name, pdf in unzipped(reply.content).items()}
        assert files == {"mail.eml/1.pdf": ["Letter one", "Its second page"], "mail.eml/2.pdf": ["Letter two"]}
    pages = post(http, content, pages="1-2", separator="PATCH").json()["pages"]
    assert [(page["part"], [code["text"] for code in page.get("barcodes", [])]) for page in pages] == [
        ("1", ["PATCHT"]),
        ("1", []),
    ]
    assert code_of(post(http, stack("", ""), separator="PATCHT")) == (422, "bad_field")


def test_a_stack_in_a_zip_and_a_stack_as_a_pdf(http):
    as_pdf = post(http, stack("One", "", "Two"), format="pdf").content
    result = post(http, zip_of({"stack.pdf": as_pdf, "other.pdf": pdf("Three")}), separator="PATCHT").json()
    assert [page["part"] for page in result["pages"]] == ["stack.pdf/1", "stack.pdf/2", "other.pdf"]
    assert texts_of(post(http, as_pdf, separator="PATCHT", format="pdf").content) == ["One", "Two"]


def test_a_retry_with_the_password_opens_the_member_and_keeps_the_corrections(http):
    path, before = done(http, post(http, MAIL, "/jobs"))
    assert http.get(f"{path}/files/0/pages/1/picture").headers["content-type"] == "image/jpeg"
    correction = {"block": (None, "0"), "line": (None, "0"), "was": (None, "End"), "text": (None, "Finis")}
    assert http.patch(f"{path}/files/0/pages/6", files=correction).is_success
    assert code_of(http.post(f"{path}/retry", headers={"X-PDF-Password": "no"})) == (422, "password_required")
    _, after = done(http, http.post(f"{path}/retry", headers={"X-PDF-Password": "x"}))
    assert [page["text"] for page in after[2:]] == ["First", "Second", "Pay", "Slip", "Finis"]
    assert after[:4] == before[:4] and http.get(path).json()["pages_total"] == 7
    assert list(unzipped(http.get(f"{path}/result?format=txt&split=true").content))[-2] == "mail.eml/pay.pdf.txt"
    assert not list((http.folder / "data").rglob("*.password"))


def test_a_job_of_several_files_is_split_under_their_names(http):
    files = [
        ("file", ("a.zip", zip_of(PAPERS))),
        ("file", ("a.zip", pdf("Plain"))),
        ("file", ("s", stack("A", "", "B"))),
    ]
    path, _ = done(http, http.post("/jobs", files=files, data={"split": True, "format": "txt", "separator": "PATCHT"}))
    names = ["a.zip/March/notice.png", "a.zip/two.pdf", "a.zip~2/1", "s/1", "s/2"]
    assert list(unzipped(http.get(f"{path}/result").content)) == [f"{name}.txt" for name in names]


def test_a_run_has_a_server_read_the_members(http, saved, tmp_path):
    saved(MAIL, "in/mail.eml"), saved(stack("One", "", "Two"), "in/stack.tif")
    ocrmill("ocr", "in", "--out", "out", "--server", http.url, "--separator", "PATCHT", cwd=tmp_path)
    for name, parts in {"mail.eml": PARTS, "stack.tif": ["1", "2"]}.items():
        assert [page["part"] for page in json.loads((tmp_path / f"out/{name}.json").read_text())["pages"]] == parts
    assert (tmp_path / "out/mail.eml.txt").read_text().endswith("First\n\fSecond\n\f\fEnd\n")


def test_a_portfolio_gives_its_documents_and_a_cover_only_if_that_says_something(mill):
    members = {"a.pdf": pdf("One"), "b.xlsx": xlsx({"Two": [[1]]})}
    assert [page.part for page in mill.pages(portfolio(members))] == ["a.pdf", "b.xlsx"]
    assert [page.part for page in mill.pages(portfolio(members, "Your portfolio"))] == ["cover", "a.pdf", "b.xlsx"]


def test_a_damaged_member_fails_and_litter_does_not(mill):
    members = [
        ("a.pdf", pdf("Spoilt")),
        ("__MACOSX/._a.pdf", b"x"),
        ("b.png", b""),
        ("c.pdf", pdf("1")),
        ("c.pdf", pdf("2")),
    ]
    with pytest.warns(UserWarning, match="Duplicate"):
        content = bytearray(zip_of(members, zipfile.ZIP_STORED))
    content[100] ^= 1
    pages = mill.ocr(bytes(content)).pages
    found = [(page.part, page.error and page.error.code) for page in pages]
    assert found == [("a.pdf", "unreadable"), ("b.png", "empty_file"), ("c.pdf", None), ("c.pdf~2", None)]


def test_a_name_in_utf8_needs_no_flag(mill):
    content = zip_of({"Mxxrz\\a.pdf": pdf("x")}).replace(b"Mxxrz", "März".encode())
    assert mill.ocr(content).pages[0].part == "März/a.pdf"


def nested(depth):
    return zip_of({"inner.zip": nested(depth - 1)} if depth > 1 else {"a.pdf": pdf("Deep")})


@pytest.mark.parametrize(
    "content, code, remedy",
    [
        (zip_of({"a.pdf": b"%PDF-1.4".ljust(6 * 2**20)}), "file_too_large", "--max-unpacked-mb"),
        (zip_of({name: zip_of({"a.png": bytes(2**21)}) for name in "abc"}), "file_too_large", "--max-unpacked-mb"),
        (zip_of({"[Content_Types].xml": b"", "word/a.xml": bytes(6 * 2**20)}), "file_too_large", "--max-unpacked-mb"),
        (
            zip_of({name: zip_of(dict.fromkeys("abcdefgh", pdf("x"))) for name in "abc"}),
            "too_many_members",
            "--max-mem",
        ),
        (nested(4), "too_deep", "inner.zip/inner.zip/inner.zip: .*--max-depth"),
        (zip_of(PAPERS)[:-30], "unreadable", "cut short"),
        (zip_of({"a.txt": b"x"}), "unsupported_type", r"\(a.txt\)"),
        (zip_of({"META-INF/container.xml": b"", "cover.png": scan("x")}), "unsupported_type", "EPUB"),
        (zip_of({}), "empty_file", "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(mill, content, code, remedy):
    with pytest.raises(OcrmillError, match=remedy) as refusal:
        mill.ocr(content)
    assert refusal.value.code == code and mill.ocr(nested(3)).text == "Deep"


def test_a_member_that_is_longer_than_it_states_yields_no_more(mill):
    content = bytearray(zip_of({"a.pdf": b"%PDF-1.4".ljust(50 * 2**20), "b.pdf": pdf("Fine")}))
    struct.pack_into("<I", content, content.index(b"PK\x01\x02") + 24, 2000)
    assert [page.status for page in mill.pages(bytes(content))] == ["failed", "ok"]


def test_without_libreoffice_a_word_file_fails_with_the_packages_name(saved, tmp_path):
    saved(eml(attachments={"a.rtf": rb"{\rtf1 Text}"}), "mail.eml")
    result = ocrmill("ocr", "mail.eml", cwd=tmp_path, env={"PATH": str(tmp_path)})
    assert result.returncode == 1 and "The papers" in result.stdout
    assert (
        "a.rtf: This file is read through LibreOffice" in result.stderr and "libreoffice-writer-nogui" in result.stderr
    )


def test_without_libreoffice_formulas_that_were_never_calculated_do_not_pass_for_empty(saved, tmp_path):
    saved(xlsx({"Sums": [[2, "=A1*2"]]}), "sums.xlsx")
    assert "never calculated" in ocrmill("ocr", "sums.xlsx", cwd=tmp_path, env={"PATH": str(tmp_path)}).stderr


PIECES = st.sampled_from(["..", ".", "/", "\\", "a", "A", ".txt", ".json", "~2", "C:", " ", "é", "e\u0301", "x" * 300])


@given(st.lists(st.lists(PIECES, max_size=6).map("".join), max_size=8))
def test_no_name_leads_out_or_onto_another_output(names):
    files = [
        unicodedata.normalize("NFC", f"{stem}{ending}").lower()
        for stem in part_stems("top", names)
        for ending in (".txt", ".json")
    ]
    assert len(set(files)) == 2 * len(names)
    for file in files:
        top, *rest = file.split("/")
        assert top == "top" and rest and all(part.strip(". ") and len(part.encode()) <= 255 for part in rest)
        assert "\\" not in file and not any(other.startswith(f"{file}/") for other in files)
