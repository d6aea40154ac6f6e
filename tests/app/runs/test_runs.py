import json
import os
import signal
import subprocess
from contextlib import closing

import pytest

from ocrmill.app.examples import EXAMPLES
from ocrmill.app.store import SqliteStore
from tests.support import running
from tests.support.documents import SENTENCE, encoded, numbered_pdf, numbered_tiff, page_image, pdf_bytes, text_pdf
from tests.support.forked import ocrmill
from tests.support.running import OCRMILL, free_port, json_lines, process, wait_for


def pdf(text):
    return pdf_bytes(text_pdf([text]))


@pytest.fixture
def run(tmp_path):
    def run_in_folder(*flags, inputs=("in",), out="out"):
        result = ocrmill("ocr", *inputs, "--out", out, "--workers", 1, "--batch-log", "batches", *flags, cwd=tmp_path)
        log = tmp_path / "batches"
        result.pages_read = sum(batch["size"] for batch in json_lines(log.read_text())) if log.exists() else 0
        log.unlink(missing_ok=True)
        return result

    return run_in_folder


def test_without_out_text_goes_to_standard_output_in_order_and_nothing_is_written(tmp_path):
    result = running.ocrmill(
        "ocr", EXAMPLES / "fax.tiff", "-", "--workers", 2, input=numbered_pdf(1), encoding=None, cwd=tmp_path
    )
    assert result.stdout.decode().split("\n\f") == [
        "Please send twelve sacks of wheat by Friday.",
        "This page went through the scanner upside down.",
        "This is page 1\n",
    ]
    assert (result.returncode, list(tmp_path.iterdir())) == (0, []) and b"Pages: 3 ok" in result.stderr


def test_a_real_folder(run, saved, tmp_path):
    long_name, odd_name = "n" * 250 + ".pdf", os.fsdecode(b"caf\xe9 \x1b[31m.pdf")
    for name in ("a.pdf", "sub/UPPER.PDF", "no extension", long_name, odd_name, "private/skip.pdf"):
        saved(pdf(f"text {len(name)}"), f"in/{name}")
    (
        saved(encoded(page_image()), "in/a.png"),
        saved(pdf("the other a"), "elsewhere/a.pdf"),
        saved(pdf("ours"), "in/out/old.pdf"),
    )
    for litter in ("._a.pdf", "Thumbs.db", "notes.txt"):
        saved(b"litter", f"in/{litter}")
    saved(b"not a picture", "in/\x1b[2Jfake.jpg")
    (tmp_path / "in/sub/loop").symlink_to(tmp_path / "in")
    (tmp_path / "in/gone.pdf").symlink_to(tmp_path / "nowhere")
    os.mkfifo(tmp_path / "in/pipe")

    result = run("--exclude", "private", "--max-queue-size", 1, inputs=("in", "elsewhere/a.pdf"), out="in/out")
    out = tmp_path / "in/out"
    assert (result.returncode, result.stdout) == (1, "")
    assert (
        "Files: 7 ok, 4 skipped, 2 failed." in result.stderr and "fake.jpg: The file is not an image" in result.stderr
    )
    assert "\x1b" not in result.stderr
    texts = {path.relative_to(out).as_posix(): path.read_text().strip() for path in out.rglob("*.txt")}
    assert (texts["a.pdf.txt"], texts["a.png.txt"], texts["sub/UPPER.PDF.txt"]) == ("text 5", SENTENCE, "text 13")
    assert len(texts) == 7 and {"the other a", "text 254"} < set(texts.values())
    assert json.loads((out / f"{odd_name}.json").read_text())["file"].startswith("caf\\xe9")
    assert len(json_lines((out / ".ocrmill/report.jsonl").read_text())) == 13


def test_a_rerun_reads_only_what_changed(run, saved, tmp_path):
    out, content = tmp_path / "out", numbered_pdf(3)
    saved(content, "in/a.pdf"), saved(content, "in/copy.pdf"), saved(pdf("before"), "in/b.pdf")
    assert "Pages: 7 to read." in run("--dry-run").stdout and not out.exists()
    assert run().pages_read == 4
    assert "3 done" in run("--dry-run").stdout

    (out / "a.pdf.txt").unlink(), saved(pdf("after"), "in/b.pdf")
    assert run("--format", "txt,md").pages_read == 1
    assert (out / "a.pdf.txt").read_text().count("\f") == 2 and (out / "b.pdf.md").read_text() == "after\n"
    assert json.loads((out / "b.pdf.json").read_text())["text"] == "after" and run().pages_read == 0
    assert run("--no-bboxes").pages_read == run("--force").pages_read == 4

    saved(b"%PDF-1.4 ruined", "in/b.pdf")
    assert run().returncode == 1 and not (out / "b.pdf.txt").exists()


def test_a_failed_page_stays_failed_until_retried(run, saved, tmp_path):
    saved(encoded(page_image())[:900], "in/cut.png"), saved(pdf("fine"), "in/fine.pdf")
    outcomes = [(result.returncode, result.pages_read) for result in (run(), run(), run("--retry-failed"))]
    assert outcomes == [(1, 2), (1, 0), (1, 1)]
    assert not (tmp_path / "out/cut.png.txt").exists()


@pytest.mark.parametrize("ending, exit_status, flags", [(signal.SIGKILL, -9, []), (signal.SIGINT, 130, ["--force"])])
def test_an_interrupted_run_carries_on_at_the_page(run, saved, tmp_path, ending, exit_status, flags):
    saved(numbered_tiff(24), "in/a.tif")
    log = tmp_path / "first"
    command = [*OCRMILL, "ocr", "in", "--out", "out", "--workers", 1, "--max-batch-size", 1, "--batch-log", log]
    with process([*command, *flags], cwd=tmp_path, stderr=subprocess.DEVNULL) as child:
        wait_for(lambda: log.exists() and log.read_text().count("\n") >= 5)
        child.send_signal(ending)
        assert child.wait() == exit_status
    assert [path.name for path in (tmp_path / "out").iterdir()] == [".ocrmill"]
    assert 0 < run(*flags).pages_read <= 20
    assert (tmp_path / "out/a.tif.txt").read_text() == "\f".join(f"This is page {n}\n" for n in range(1, 25))


def test_highres_pairs_each_image_with_its_twin(run, saved, tmp_path):
    saved(encoded(page_image().reduce(2), "JPEG"), "in/a.jpg"), saved(encoded(page_image()), "large/a.png")
    saved(encoded(page_image()), "in/lonely.png")
    assert "no twin" in run("--highres", "large").stderr
    assert json.loads((tmp_path / "out/a.jpg.json").read_text())["pages"][0]["width"] == 800


def test_exit_codes(run, saved, tmp_path):
    saved(pdf("a"), "in/a.pdf")
    down = f"http://127.0.0.1:{free_port()}"
    for flags, status, words in [
        (("--max-batch-size", 0), 2, "--max-batch-size"),
        (("--format", "doc"), 2, "Choose from"),
        (("--vllm-url", down, "--engine-wait-seconds", 0), 3, "connection refused"),
        (("--server", down, "--engine-wait-seconds", 0), 3, "cannot be reached"),
    ]:
        result = run(*flags)
        assert result.returncode == status and words in result.stderr and "Traceback" not in result.stderr
    with closing(SqliteStore(tmp_path / "out/.ocrmill")):
        assert "Another ocrmill" in run().stderr


def test_a_dry_run_counts_the_pages_that_a_retry_reads(run, saved):
    saved(pdf("a"), "in/a.pdf")
    flags = "--engine", "auto", "--math", "--skip-text-detection", "--vllm-url", f"http://127.0.0.1:{free_port()}"
    assert "was read without it" in run(*flags).stderr
    assert "Pages: 1 to read." in run(*flags, "--retry-failed", "--dry-run").stdout
    assert run(*flags, "--retry-failed").pages_read == 1
