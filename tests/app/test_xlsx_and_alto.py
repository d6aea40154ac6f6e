"""Every way out gives the same workbook and the same ALTO."""

import io
import zipfile

import pikepdf
import pytest

import ocrmill
from tests.support import forked, running
from tests.support.documents import add_page, pdf_bytes, show_text
from tests.support.formats import rows_of, valid_alto, workbook

HEADER = ["Lot", "Code", "Tons"]
ROWS = [
    [name, f"00{n}", 1000.5 + n]
    for n, name in enumerate(["Rye", "Oats", "Spelt", "Hops", "Malt", "Bran", "Corn", "Rice"])
]


@pytest.fixture(scope="module")
def ledger():
    pdf = pikepdf.new()
    for rows in (ROWS[:4], ROWS[4:]):
        printed = [HEADER, *([name, code, f"{tons:,.2f}"] for name, code, tons in rows)]
        cells = (
            f"{90 + 120 * c} {494 - 24 * r} 120 24 re S {show_text(text, 96 + 120 * c, 500 - 24 * r)}"
            for r, row in enumerate(printed)
            for c, text in enumerate(row)
        )
        add_page(pdf, "".join(cells))
    return pdf_bytes(pdf)


def check(format, content):
    if format == "xlsx":
        book = workbook(content)
        assert (book.sheetnames, rows_of(book.active)) == (["Table 1 (pages 1-2)"], [HEADER, *ROWS])
    else:
        assert valid_alto(content).findall(".//{*}String")[-1].get("CONTENT") == "1,007.50"


def test_a_run_adds_them_without_reading_again_and_puts_back_a_deleted_one(saved, tmp_path, ledger):
    out, log = tmp_path / "out", tmp_path / "log"
    arguments = ["ocr", saved(ledger, "in/a.pdf").parent, "--out", out, "--workers", 1, "--format"]
    forked.ocrmill(*arguments, "xlsx", check=True)
    (out / "a.pdf.xlsx").unlink()
    forked.ocrmill(*arguments, "xlsx,alto", "--batch-log", log, check=True)
    check("xlsx", (out / "a.pdf.xlsx").read_bytes()), check("alto", (out / "a.pdf.alto.xml").read_bytes())
    assert not log.read_text()


def test_only_one_workbook_can_be_printed(saved, ledger):
    result = forked.ocrmill("ocr", saved(ledger, "in/a.pdf").parent, "--format", "xlsx")
    assert result.returncode == 2 and "workbook can only be printed for one file" in result.stderr


@pytest.mark.parametrize(
    "format, ending, kind",
    [
        ("xlsx", "xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
        ("alto", "alto.xml", "application/xml"),
    ],
)
def test_an_upload_an_export_a_job_and_the_client_agree(http, ledger, format, ending, kind):
    files, fields = {"file": ("a.pdf", ledger)}, {"format": format}
    result = http.post("/ocr", files=files).content
    for reply in (
        http.post("/ocr", files=files, data=fields),
        http.post("/export", files={"result": result}, data=fields),
    ):
        assert reply.headers["Content-Type"] == kind and f'"a.pdf.{ending}"' in reply.headers["Content-Disposition"]
        check(format, reply.content)
    job = http.post("/jobs", files=[("file", (name, ledger)) for name in "ab"], data=fields).headers["Location"]
    http.get(f"{job}/pages")
    check(format, zipfile.ZipFile(io.BytesIO(http.get(f"{job}/result").content)).read(f"b.{ending}"))
    with ocrmill.Client(http.url) as client:
        check(format, client.export(client.ocr(ledger), format))
        check(format, client.jobs.result(client.jobs.wait(client.jobs.submit([ledger])), format))
    assert kind in http.get("/openapi.json").json()["paths"]["/export"]["post"]["responses"]["200"]["content"]


def test_alto_needs_boxes_and_a_workbook_does_not(http, ledger):
    def post(format):
        return http.post("/ocr", files={"file": ("a.pdf", ledger)}, data={"format": format, "with_bboxes": False})

    assert running.code_of(post("alto")) == (422, "boxes_required")
    check("xlsx", post("xlsx").content)
