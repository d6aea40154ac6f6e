import json
import os
import re
import signal
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from tests.support import running
from tests.support.documents import encoded, line_image, numbered_pdf, pdf_bytes, tagged_image, text_pdf, tiff_of
from tests.support.forked import ocrmill, process
from tests.support.running import OCRMILL, free_port, json_lines, simulated_vllm_process, wait_for


def pdf(text):
    return pdf_bytes(text_pdf([text]))


@pytest.fixture
def watching(tmp_path, saved):
    (tmp_path / "in").mkdir()
    report, rounds = tmp_path / "out/.ocrmill/report.jsonl", iter(range(1000))

    def reported():
        lines = report.read_text().rpartition("\n")[0] if report.exists() else ""
        return [(os.path.basename(line["file"]), line["status"], line["output"]) for line in json_lines(lines)]

    def settle():
        """Returns once a file that came after all the others is done. So they have been passed over, if they are."""
        name = f"zz{next(rounds)}.pdf"
        saved(pdf(name), f"in/{name}")
        wait_for(lambda: (name, "ok", name) in reported())

    @contextmanager
    def start(*flags, ending=signal.SIGTERM):
        command = [*OCRMILL, "ocr", "in", "--out", "out", "--watch", "--workers", 1, "--settle-seconds", 0.5, *flags]
        with (tmp_path / "log").open("w") as log, process(command, cwd=tmp_path, stderr=log) as child:
            yield SimpleNamespace(
                settle=settle,
                reported=lambda: [line for line in reported() if not line[0].startswith("zz")],
                texts=lambda: {p.name: p.read_text().strip() for p in (tmp_path / "out").rglob("[!z]*.txt")},
                log=(tmp_path / "log").read_text,
            )
            child.send_signal(ending)
            assert child.wait() in (0, -signal.SIGKILL) and "Traceback" not in (tmp_path / "log").read_text()

    return start


def test_a_file_that_is_written_slowly_is_read_once_and_whole(watching, tmp_path):
    """The TIFF is a whole one after each of its pages, so only its open handle tells. The PDF's writer lets go."""
    pages, document = [line_image(f"Sack {number} of wheat") for number in (10, 20)], numbered_pdf(3)
    with watching() as run:
        with (tmp_path / "in/slow.tif").open("wb", buffering=0) as file:
            for content in (b"", tiff_of(pages[:1]), tiff_of(pages)):
                file.seek(0), file.write(content), run.settle()
        for part in (document[:5], document[5:-400], document[-400:]):
            with (tmp_path / "in/slow.pdf").open("ab") as file:
                file.write(part)
            run.settle()
        wait_for(lambda: len(run.reported()) >= 2)
        assert sorted(run.reported()) == [("slow.pdf", "ok", "slow.pdf"), ("slow.tif", "ok", "slow.tif")]
        assert run.texts()["slow.tif.txt"] == "Sack 10 of wheat\n\fSack 20 of wheat"
        assert run.texts()["slow.pdf.txt"].count("This is page") == 3


@pytest.mark.slow
def test_a_reused_name_keeps_every_result_across_restarts(watching, saved, tmp_path):
    with watching() as run:
        for count, text in enumerate(("first", "second"), start=1):
            saved(pdf(text), "in/tray/scan.pdf")
            wait_for(lambda: len(run.reported()) == count)  # noqa: B023
        saved(b"%PDF-1.4 jammed", "in/tray/scan.pdf")
        wait_for(lambda: len(run.reported()) == 3)
    content = pdf("third")
    saved(content, "in/tray/scan.pdf"), saved(pdf("its namesake"), "in/tray/scan.pdf~2")
    with watching() as run:
        wait_for(lambda: len(run.reported()) == 5)
        (tmp_path / "out/tray/scan.pdf~3.json").unlink()  # The next program has taken it.
        (tmp_path / "in/tray/scan.pdf").chmod(0o600)
        run.settle()
    texts = run.texts()
    assert [texts.pop(f"scan.pdf{version}.txt") for version in ("", "~2", "~3")] == ["first", "second", "third"]
    assert list(texts.values()) == ["its namesake"] and run.reported()[2] == ("scan.pdf", "failed", None)
    assert not (tmp_path / "out/tray/scan.pdf~3.json").exists()
    ocrmill("ocr", "in", "--out", "out", "--workers", 1, cwd=tmp_path, check=True)
    assert json.loads((tmp_path / "out/tray/scan.pdf~3.json").read_text())["text"] == "third"
    assert run.texts()["scan.pdf.txt"] == "first" and (tmp_path / "in/tray/scan.pdf").read_bytes() == content
    for later in (b"%PDF-1.4 jammed", pdf("fourth")):
        saved(later, "in/tray/scan.pdf")
        ocrmill("ocr", "in", "--out", "out", "--workers", 1, cwd=tmp_path)
    assert (run.texts()["scan.pdf~3.txt"], run.texts()["scan.pdf~4.txt"]) == ("third", "fourth")


def test_outputs_and_passing_files_are_not_input(watching, saved, tmp_path):
    saved(pdf("old"), "a.pdf"), saved(pdf("partly"), "in/b.pdf.part"), saved(pdf("hidden"), "in/.b.pdf.x1Yz")
    ocrmill("ocr", "a.pdf", "--out", "in/done", "--format", "pdf", "--workers", 1, cwd=tmp_path, check=True)
    with watching() as run:
        run.settle(), run.settle()
        assert run.reported() == [("done", "skipped", None)] and "is a run's output" in run.log()


def test_it_outlives_an_engine_that_is_down_and_keeps_each_scan_that_comes_meanwhile(watching, saved, tmp_path):
    port = free_port()
    flags = "--vllm-url", f"http://127.0.0.1:{port}", "--model-family", "markdown", "--verify", "off"
    with watching(*flags, "--engine-wait-seconds", 0) as run:
        wait_for(lambda: "refused" in run.log())
        with simulated_vllm_process(port=port):
            wait_for(lambda: "Watching" in run.log())
        for count in (1, 2, 3):
            saved(encoded(tagged_image(count)), "in/scan.png")
            wait_for(lambda: len(list(tmp_path.glob("out/.ocrmill/arrivals/*.json"))) == count)  # noqa: B023
        with simulated_vllm_process(port=port):
            wait_for(lambda: len(run.reported()) == 3)
        assert run.reported() == [("scan.png", "ok", f"scan.png{version}") for version in ("", "~2", "~3")]


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.slow
def test_each_scan_of_a_backlog_is_kept_until_it_is_written(watching, saved, tmp_path, ending):
    """The scanner overwrites its files, far more of them than are read at once, while nothing can be read."""
    port, names = free_port(), [f"scan{number:02}.png" for number in range(60)]
    flags = "--vllm-url", f"http://127.0.0.1:{port}", "--model-family", "markdown", "--verify", "off"
    flags += "--max-in-flight", 1, "--max-batch-size", 1, "--format", "txt"
    with watching(*flags, ending=ending) as run:
        with simulated_vllm_process(port=port):
            wait_for(lambda: "Watching" in run.log())
        for round in (1, 2):
            for number, name in enumerate(names):
                saved(encoded(tagged_image(100 * round + number)), f"in/{name}")
            wait_for(lambda: len(list(tmp_path.glob("out/.ocrmill/arrivals/*.json"))) == 60 * round)  # noqa: B023
    for name in names[::2]:
        (tmp_path / "in" / name).unlink()
    other = ocrmill("ocr", saved(pdf("other"), "z.pdf"), "--out", "out", "--pages", 1, "--workers", 1, cwd=tmp_path)
    assert "120 file(s) that a watched run copied" in other.stderr
    with simulated_vllm_process(port=port), watching(*flags) as run:
        wait_for(lambda: len(run.reported()) == 121)
        run.settle()
    assert {name: re.findall(r"page (\d+)", text) for name, text in run.texts().items()} == {
        f"{name}{version}.txt": [str(100 * round + number)]
        for round, version in ((1, ""), (2, "~2"))
        for number, name in enumerate(names)
    }
    assert not list(tmp_path.glob("out/.ocrmill/arrivals/*"))


def test_two_folders_share_no_output_though_each_scan_is_taken_away(watching, saved, tmp_path):
    (tmp_path / "other").mkdir()
    with watching("other") as run:
        for count, folder in enumerate(["in", "other", "in", "other"], start=1):
            path = saved(pdf(f"{folder} {count}"), f"{folder}/scan.pdf")
            wait_for(lambda: len(run.reported()) == count)  # noqa: B023
            path.unlink()
    first, second, *later = (output for _, _, output in run.reported())
    assert later == [f"{first}~2", f"{second}~2"] and first != second
    assert [run.texts()[f"{name}.txt"] for name in (first, second, *later)] == ["in 1", "other 2", "in 3", "other 4"]


def test_it_ends_with_the_cause_if_its_store_is_taken_away(tmp_path):
    (tmp_path / "in").mkdir()
    command = [*OCRMILL, "ocr", "in", "--out", "out", "--watch", "--workers", 1]
    with running.process(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as child:
        wait_for((tmp_path / "out/.ocrmill/scratch").exists)
        (tmp_path / "out").rename(tmp_path / "january")
        assert "moved or deleted" in child.communicate()[1] and child.returncode == 2


def test_it_needs_an_output_folder(tmp_path):
    result = ocrmill("ocr", tmp_path, "--watch")
    assert result.returncode == 2 and "--watch needs --out" in result.stderr
