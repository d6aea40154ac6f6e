"""What a searchable PDF lacks is said wherever it comes out, and its options work in each place."""

import io
import zipfile

import pikepdf
import pytest

import ocrmill
from tests.support.documents import numbered_pdf, page_image, pdf_bytes, scan_pdf, signed
from tests.support.forked import ocrmill as run_ocrmill
from tests.support.running import code_of, json_lines

SIGNED = pdf_bytes(signed(scan_pdf(page_image())))


def test_a_lost_signature_over_http(http):
    file = {"file": ("a.pdf", SIGNED)}
    result = http.post("/ocr", files=file)
    assert "X-OCR-Warnings" not in result.headers
    for reply in (
        http.post("/ocr", files=file, data={"format": "pdf"}),
        http.post("/export", files=file | {"result": result.content}, data={"format": "pdf", "pdfa": "true"}),
    ):
        assert reply.headers["X-OCR-Warnings"] == "signature_removed"


def test_a_lost_signature_in_python_and_in_jobs(http, saved):
    locked = pdf_bytes(signed(scan_pdf(page_image())), encryption=pikepdf.Encryption(user="pw", owner="pw"))
    with ocrmill.Client(http.url) as client:
        with pytest.warns(ocrmill.OcrmillWarning, match="digitally signed") as caught:
            client.export(client.ocr(SIGNED), "pdf", SIGNED)
        assert (caught[0].message.code, caught[0].filename) == ("signature_removed", __file__)
        files = [saved(SIGNED, "a.pdf"), saved(locked, "b.pdf"), saved(numbered_pdf(1), "c.pdf")]
        job = client.jobs.wait(client.jobs.submit(files, format="pdf", password="pw"))
        with pytest.warns(ocrmill.OcrmillWarning, match="signature_removed|file_without_result"):
            plain, archival = (
                zipfile.ZipFile(io.BytesIO(client.jobs.result(job, pdfa=pdfa))) for pdfa in (False, True)
            )
    assert plain.namelist() == ["a.pdf.pdf", "a.pdf.warning", "b.pdf.pdf", "b.pdf.warning", "c.pdf.pdf"]
    assert archival.namelist() == ["a.pdf.pdf", "a.pdf.warning", "b.pdf.error", "c.pdf.error"]


def test_what_cannot_be_pdfa_is_an_error_over_http(http):
    reply = http.post("/ocr", files={"file": numbered_pdf(1)}, data={"format": "pdf", "pdfa": "true"})
    assert code_of(reply) == (422, "not_supported")


def test_on_the_command_line_a_refused_pdfa_costs_no_other_output(saved, tmp_path):
    saved(SIGNED, "in/signed.pdf"), saved(numbered_pdf(1), "in/typed.pdf")
    assert (
        b"digitally signed" in run_ocrmill("ocr", tmp_path / "in/signed.pdf", "--format", "pdf", encoding=None).stderr
    )
    arguments = ["ocr", tmp_path / "in", "--out", tmp_path / "out", "--workers", 1, "--format", "pdf,txt"]
    assert "digitally signed" in run_ocrmill(*arguments, check=True).stderr
    result = run_ocrmill(*arguments, "--pdfa")
    assert result.returncode == 1 and "cannot be made PDF/A" in result.stderr and "Read 0 page(s)" in result.stderr
    assert len(list(tmp_path.glob("out/[st]*"))) == 4
    assert (tmp_path / "out/typed.pdf.pdf").read_bytes() == (tmp_path / "in/typed.pdf").read_bytes()
    report = {line["output"]: line for line in json_lines((tmp_path / "out/.ocrmill/report.jsonl").read_text())}
    assert "digitally signed" in report["signed.pdf"]["warnings"][0] and report["typed.pdf"]["status"] == "partial"

    run_ocrmill(*arguments[:-1], "md", "--text-layer", "never", "--include", "signed*", check=True)
    assert b"pdfaid" in (tmp_path / "out/signed.pdf.pdf").read_bytes()  # It was written again, as what it was.
