"""Containers and stacks in a run with --out."""

import json
import signal

import pytest

from tests.support import forked
from tests.support.containers import eml, pdf, scan, xlsx, zip_of
from tests.support.running import OCRMILL, json_lines, wait_for


@pytest.fixture
def run(tmp_path):
    def run_in_folder(*flags, inputs=("in",)):
        command = "ocr", *inputs, "--out", "out", "--workers", 1, "--batch-log", "batches", "--format", "txt", *flags
        result, log = forked.ocrmill(*command, cwd=tmp_path), tmp_path / "batches"
        result.pages_read = sum(batch["size"] for batch in json_lines(log.read_text())) if log.exists() else 0
        log.unlink(missing_ok=True)
        result.report = {
            line["file"].split("/")[-1]: line
            for line in json_lines((tmp_path / "out/.ocrmill/report.jsonl").read_text())
        }
        files = (path for path in (tmp_path / "out").rglob("*") if path.is_file() and ".ocrmill" not in path.parts)
        result.files = {str(path.relative_to(tmp_path / "out")): path.read_text().strip() for path in files}
        return result

    return run_in_folder


def test_nothing_is_skipped_unnamed(run, saved):
    saved(zip_of({"a.pdf": pdf("A"), "a.xml": b"<a/>", "b.xml": b"<b/>"}), "in/papers.zip")
    saved(zip_of({"main.c": b"int"}), "in/code.zip"), saved(b"milk", "in/list.txt"), saved(b"x", "in/~$plan.docx")
    saved(xlsx({"Sums": [[1, 2]]}), "in/no extension")
    for result in (run(), run()):
        assert result.returncode == 0 and result.files == {"papers.zip.txt": "A", "no extension.txt": "Sums\n\n1\t2"}
        assert "Skipped, by type: 2 .xml, 1 " in result.stderr
        assert "skipped: in/papers.zip/b.xml: The file is not an image" in result.stderr
        skipped = {
            name: [(each["part"], each["type"]) for each in line["skipped"]] for name, line in result.report.items()
        }
        assert skipped == {
            "code.zip": [(None, ".zip")],
            "list.txt": [(None, ".txt")],
            "no extension": [],
            "papers.zip": [("a.xml", ".xml"), ("b.xml", ".xml")],
            "~$plan.docx": [(None, ".docx")],
        }
        assert "(main.c)" in result.report["code.zip"]["skipped"][0]["reason"]
    assert run(inputs=["in/code.zip"]).returncode == 1


def test_no_members_name_leads_outside_or_onto_another_output(run, saved, tmp_path):
    names = ["../../evil.pdf", "/etc/x.pdf", "..\\other.pdf", "other.pdf", "OTHER.pdf", "b.pdf"]
    saved(zip_of({name: pdf(f"Member {index}") for index, name in enumerate(names)}), "in/p.zip")
    (
        saved(pdf("Beside"), "in/other.pdf"),
        saved(pdf("Early"), "early/p.zip/b.pdf"),
        saved(pdf("Late"), "late/p.zip/evil.pdf"),
    )
    run(inputs=["early"]), run("--split")
    files = run(inputs=["late"]).files
    assert sorted(files.values()) == ["Beside", "Early", "Late", *(f"Member {index}" for index in range(6))]
    assert files["p.zip/evil.pdf.txt"] == "Member 0" and files["p.zip/b.pdf~2.txt"] == "Member 5"
    assert [path for path in tmp_path.rglob("*evil*.txt") if "out" not in path.parts] == []


def test_outputs_follow_the_members_and_the_shape_that_is_asked_for(run, saved, tmp_path):
    saved(zip_of({"old/a.pdf": pdf("A"), "b.pdf": pdf("B")}), "in/p.zip")
    assert list(run("--format", "md").files) == ["p.zip.md"]
    split = run("--split")
    assert split.files == {
        "p.zip/old/a.pdf.txt": "A",
        "p.zip/b.pdf.txt": "B",
        "p.zip/old/a.pdf.md": "<!-- part: old/a.pdf -->\n\nA",
        "p.zip/b.pdf.md": "<!-- part: b.pdf -->\n\nB",
    }
    assert split.pages_read == 0 and [part["output"] for part in split.report["p.zip"]["parts"]] == [
        "p.zip/old/a.pdf",
        "p.zip/b.pdf",
    ]
    (tmp_path / "out/p.zip/b.pdf.txt").unlink()
    assert run("--split").files == split.files
    saved(zip_of({"b.pdf": b"%PDF-1.4 spoilt", "c.pdf": pdf("C")}), "in/p.zip")
    assert (
        sorted(run("--split").files) == ["p.zip/c.pdf.md", "p.zip/c.pdf.txt"]
        and not (tmp_path / "out/p.zip/old").exists()
    )
    assert sorted(run().files) == ["p.zip.md", "p.zip.txt"] and not (tmp_path / "out/p.zip").exists()


def test_a_password_that_comes_later_reads_only_the_locked_member(run, saved):
    saved(zip_of({"a.pdf": pdf("A"), "b.pdf": pdf("B1", "B2", password="x"), "c.pdf": pdf("C")}), "in/p.zip")
    first = run()
    assert first.returncode == 1 and "in/p.zip, page 2: b.pdf: The PDF needs a password" in first.stderr
    second = run("--password", "x")
    assert (second.returncode, second.pages_read, second.files) == (0, 2, {"p.zip.txt": "A\n\fB1\n\fB2\n\fC"})
    assert run("--force").files == run().files == second.files


@pytest.mark.slow
def test_a_killed_run_goes_on_at_the_page_without_unpacking_again(run, saved, tmp_path):
    saved(eml(attachments={f"{number}.png": scan(f"Receipt number {number}") for number in range(10, 40)}), "in/m.eml")
    log = tmp_path / "batches"
    with forked.process([*OCRMILL, "ocr", "in", "--out", "out", "--workers", 1, "--batch-log", log], tmp_path) as first:
        wait_for(lambda: log.exists() and log.read_text().count("\n") > 2)
        first.send_signal(signal.SIGKILL)
    log.unlink()
    (listing,) = tmp_path.glob("out/.ocrmill/unpacked/*/contents.json")
    (listing.parent / json.loads(listing.read_text())["parts"][-1]["file"]).write_bytes(scan("As it was unpacked"))
    result = run()
    expected = [*(f"Receipt number {number}" for number in range(10, 39)), "As it was unpacked"]
    assert result.files["m.eml.txt"].split("\n\f")[1:] == expected and 0 < result.pages_read < 30
    assert not (tmp_path / "out/.ocrmill/unpacked").exists()


def test_a_watched_zip_is_read_once_it_is_whole(saved, tmp_path):
    content = zip_of({"a.pdf": pdf("A"), "bad.pdf": b"%PDF-1.4"})
    path = saved(content[:-40], "in/p.zip")
    command = [*OCRMILL, "ocr", "in", "--out", "out", "--workers", 1, "--watch", "--settle-seconds", 0.5, "--split"]
    with forked.process(command, tmp_path):
        wait_for(lambda: any(tmp_path.glob("out/.ocrmill/arrivals/*.json")))
        path.write_bytes(content)
        report = tmp_path / "out/.ocrmill/report.jsonl"
        (line,) = json_lines(wait_for(report.read_text))
    assert line["status"] == "partial" and (tmp_path / "out/p.zip/a.pdf.txt").read_text() == "A\n"
