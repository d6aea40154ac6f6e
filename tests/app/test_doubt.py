"""A doubtful page is told by every way out."""

import json
import re

from ocrmill.ocr import Document, OcrmillError, Page
from tests.support.documents import data_uri, prose_image, smudged_page, tiff_of
from tests.support.forked import ocrmill
from tests.support.running import STREAM, json_lines

DOCUMENT = tiff_of([prose_image(), smudged_page()])


def test_the_command_line_lists_doubtful_pages_and_can_fail_on_them(saved, tmp_path):
    saved(DOCUMENT, "in/a.tif")
    command = "ocr", "in", "--out", "out", "--workers", 1
    first, strict = ocrmill(*command, cwd=tmp_path), ocrmill(*command, "--fail-on", "low_confidence", cwd=tmp_path)
    assert (first.returncode, strict.returncode) == (0, 1)
    for result in (first, strict):  # The second run reads nothing, and still knows.
        assert "low_confidence: in/a.tif, page 2: Some writing could not be read.\n" in result.stderr
        assert "advice: Scan more finely, or use --engine vllm or auto." in result.stderr
    assert "--engine" not in (tmp_path / "out/a.tif.json").read_text()
    (report,) = json_lines((tmp_path / "out/.ocrmill/report.jsonl").read_text())
    assert (report["pages_low_confidence"], report["doubts"][0]["page"], len(report["doubts"][0]["bbox"])) == (1, 2, 4)
    assert json.loads((tmp_path / "out/a.tif.json").read_bytes())["pages_low_confidence"] == 1


def test_markdown_has_a_comment_where_the_text_is_missing(http):
    reply = http.post("/ocr", files={"file": DOCUMENT}, data={"format": "md"})
    assert (reply.headers["X-OCR-Low-Confidence-Pages"], reply.headers["X-OCR-Warnings"]) == ("2", "unread_text")
    before, after = reply.text.split("<!-- low_confidence on page 2 at [")
    assert before.count("The mill stands") == 2 and "anyone here remembers" in after


def test_streams_and_jobs_count_doubtful_pages(http):
    *_, last = json_lines(http.post("/ocr", files={"file": DOCUMENT}, headers=STREAM).text)
    path = http.post("/jobs", files={"file": DOCUMENT}).headers["Location"]
    http.get(f"{path}/pages")
    assert last["pages_low_confidence"] == http.get(path).json()["pages_low_confidence"] == 1
    assert http.get(f"{path}/result?format=txt").headers["X-OCR-Low-Confidence-Count"] == "1"


def test_the_mistral_route_has_the_headers_and_a_note(http):
    reply = http.post(
        "/v1/ocr", json={"model": "m", "document": {"type": "document_url", "document_url": data_uri(DOCUMENT)}}
    )
    assert (reply.headers["X-OCR-Low-Confidence-Pages"], reply.headers["X-OCR-Warnings"]) == ("1", "unread_text")
    assert ["may be incomplete or wrong" in page["markdown"] for page in reply.json()["pages"]] == [False, True]


def test_the_advice_in_a_stored_page_or_an_error_stays_out_of_markdown_and_chunks(http):
    doubted = Page(number=1, status="low_confidence", engine="embedded")
    doubted.warn("unread_text", "Some writing could not be read. Scan it more finely, or use --engine vllm or auto.")
    failed = Page.failed(2, "embedded", OcrmillError("page_timeout", "It took long. Raise --page-timeout-seconds."))
    stored = Document.of([doubted, failed], "a.tif", "id").model_dump_json()
    for format in ("md", "chunks"):
        text = http.post("/export", files={"result": stored}, data={"format": format}).text
        assert "could not be read." in text and "It took long." in text and not re.search(r"--\w", text)
