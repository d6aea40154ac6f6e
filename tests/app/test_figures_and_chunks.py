"""Every way out gives the same Markdown and the same chunks."""

import io
import json
import re
import zipfile
from urllib.parse import unquote

import pikepdf
import pytest
from PIL import Image

import ocrmill
from tests.support import forked, running
from tests.support.documents import add_page, pdf_bytes, show_text


@pytest.fixture(scope="module")
def report():
    bars = "".join(
        f"0.3 0.5 0.7 rg {100 + 60 * n} 400 40 {height} re f " for n, height in enumerate((60, 150, 90, 120))
    )
    add_page(
        pdf := pikepdf.new(),
        f"{show_text('Harvest', size=26)}{show_text('Rye did well this year.', y=660)}q {bars} 90 399 250 1 re f Q",
    )
    add_page(pdf, show_text("Oats did not."))
    return pdf_bytes(pdf)


def test_a_run_writes_pictures_beside_the_markdown_and_a_new_option_reads_nothing_again(saved, tmp_path, report):
    arguments = ["ocr", saved(report, "in/my (1).pdf"), "--out", tmp_path / "out", "--workers", 1, "--format"]
    forked.ocrmill(*arguments, "md", check=True)
    forked.ocrmill(*arguments, "md,chunks", "--figures", "--page-markers", "--batch-log", tmp_path / "log", check=True)
    markdown = (tmp_path / "out/my (1).pdf.md").read_text()
    assert "<!-- page 2 -->\n\nOats did not." in markdown and not (tmp_path / "log").read_text()
    with Image.open(tmp_path / "out" / unquote(re.search(r"!\[\]\((\S+)\)", markdown)[1])) as picture:
        assert picture.size == pytest.approx((250 * 200 / 72, 151 * 200 / 72), rel=0.05)
    (chunk,) = running.json_lines((tmp_path / "out/my (1).pdf.chunks.jsonl").read_text())
    assert (chunk["headings"], chunk["pages"]) == (["Harvest"], [1, 2]) and chunk["file"] == "my (1).pdf"


def test_an_upload_an_export_a_job_and_the_client_agree(http, report):
    fields, files = {"format": "md", "figures": True, "page_markers": True}, {"file": ("a.pdf", report)}
    markdown, result = http.post("/ocr", files=files, data=fields).text, http.post("/ocr", files=files).content
    assert "![](data:image/jpeg;base64," in markdown
    assert http.post("/export", files=files | {"result": result}, data=fields).text == markdown
    assert running.code_of(http.post("/export", files={"result": result}, data=fields)) == (422, "bad_field")
    assert running.code_of(http.post("/ocr", files=files, data=fields | {"with_bboxes": False})) == (
        422,
        "boxes_required",
    )
    with ocrmill.Client(http.url) as client:
        document = client.ocr(report)
        assert client.export(document, "md", report, figures=True, page_markers=True).decode() == markdown
        chunks = client.export(document, "chunks", chunk_size=50)
    assert len(chunks.splitlines()) == 1 and json.loads(result)["pages"][0]["blocks"][0]["level"] == 1

    job = http.post("/jobs", files=[("file", (f"box/{name}", report)) for name in "ab"], data=fields).headers[
        "Location"
    ]
    http.get(f"{job}/pages")
    archive = zipfile.ZipFile(io.BytesIO(http.get(f"{job}/result").content))
    assert archive.namelist() == [f"box/{name}.{ending}" for name in "ab" for ending in ("md", "figures/page-1-1.jpg")]
    assert archive.read("box/a.md").decode() == re.sub(r"data:[^)]+", "a.figures/page-1-1.jpg", markdown)
    archive = zipfile.ZipFile(io.BytesIO(http.get(f"{job}/result?format=chunks&chunk_size=50").content))
    in_job, exported = json.loads(archive.read("box/b.chunks.jsonl")), json.loads(chunks)
    assert (in_job["file"], exported["file"]) == ("box/b", document.file) and in_job["id"] != exported["id"]
    assert in_job | {"id": exported["id"], "file": document.file} == exported
