"""An output goes only when its input's content is known to differ, and never gives way to another document's."""

import os
import shutil
import subprocess

import pikepdf
import pytest

from ocrmill.app.runs import births, walk
from ocrmill.ocr import OcrmillError, writing_to_disk
from tests.support import running
from tests.support.any_order import run_in_any_order
from tests.support.documents import encoded, line_image, pdf_bytes, text_pdf
from tests.support.forked import ocrmill


def pdf(text, **options):
    return pdf_bytes(text_pdf([text], (300, 100)), **options)


@pytest.fixture
def run(tmp_path):
    return lambda *arguments: ocrmill("ocr", *arguments, "--out", "out", "--workers", 1, cwd=tmp_path)


def texts(tmp_path):
    return sorted(path.read_text().strip() for path in tmp_path.glob("out/*.txt"))


@pytest.mark.slow
def test_no_order_of_changes_and_runs_spoils_an_output():
    run_in_any_order(None, examples=10)


@pytest.mark.parametrize("flags", [(), ("--password", "sesame", "--pages", 9), ("--max-pages", 1)])
def test_a_file_that_was_only_touched_keeps_its_outputs_when_it_cannot_be_read(run, saved, tmp_path, flags):
    lock = pikepdf.Encryption(user="sesame", owner="o")
    path = saved(pdf_bytes(text_pdf(["kept", "too"]), encryption=lock), "in/a.pdf")
    run("in", "--password", "sesame")
    path.chmod(0o600)
    assert run("in", *flags).returncode == 1 and texts(tmp_path) == ["kept\n\ftoo"]
    saved(pdf("other", encryption=lock), "in/a.pdf")
    assert run("in").returncode == 1 and not list(tmp_path.glob("out/a.*"))


def test_a_reading_that_fails_replaces_no_good_one(run, saved, tmp_path):
    saved(encoded(line_image("Kept as it was")), "in/a.png")
    run("in")
    before = (tmp_path / "out/a.png.json").read_bytes()
    result = run("in", "--force", "--page-timeout-seconds", 0.001)
    assert result.returncode == 1 and "earlier outputs are kept" in result.stderr
    assert texts(tmp_path) == ["Kept as it was"] and (tmp_path / "out/a.png.json").read_bytes() == before


def test_a_format_that_new_options_cannot_give_stays_until_the_content_changes(run, saved, tmp_path):
    saved(pdf("first"), "in/a.pdf")
    run("in", "--format", "hocr"), run("in", "--no-bboxes")
    assert "first" in (tmp_path / "out/a.pdf.hocr").read_text()
    saved(pdf("second"), "in/a.pdf")
    assert run("in", "--no-bboxes").returncode == 0 and not (tmp_path / "out/a.pdf.hocr").exists()


def test_another_folders_file_is_another_document_and_a_moved_folders_is_not(run, saved, tmp_path):
    for stick in ("first", "second"):
        saved(pdf(stick), f"{stick}/scan001.pdf")
        run(stick)
        (tmp_path / stick).rename(tmp_path / f"{stick}-moved")
    assert texts(tmp_path) == ["first", "second"] and (tmp_path / "out/scan001.pdf.txt").read_text() == "first\n"
    assert "Read 0 page(s)" in run("second-moved", "first-moved").stderr
    saved(pdf("second, mended"), "second-moved/scan001.pdf")
    run("second-moved")
    assert texts(tmp_path) == ["first", "second, mended"]


def test_folders_that_take_turns_at_one_path_have_their_own_outputs(run, saved, tmp_path):
    for stick in ("first", "second", "third"):
        saved(pdf(stick), f"{stick}/scan.pdf")
    for stick in ("first", "second", "third", "first"):
        (tmp_path / stick).rename(tmp_path / "mount")
        summary = run("mount").stderr
        (tmp_path / "mount").rename(tmp_path / stick)
    assert texts(tmp_path) == ["first", "second", "third"] and "Read 0 page(s)" in summary


def test_a_folder_that_is_made_again_has_its_own_outputs(run, saved, tmp_path):
    """A file system may give it the inode of the first."""
    for batch in ("first", "second"):
        saved(pdf(batch), "in/scan.pdf")
        run("in")
        shutil.rmtree(tmp_path / "in")
    assert texts(tmp_path) == ["first", "second"]


def test_a_folders_origin_has_its_birth_and_still_matches_one_stored_without(tmp_path):
    origin = births.with_birth("7 uuid", tmp_path)
    (tmp_path / "new").touch()
    assert origin == births.with_birth("7 uuid", tmp_path) and births.is_same_origin("7 uuid", origin)
    assert not births.is_same_origin("7@1", "7@2") and not births.is_same_origin("7", "8@2")


def test_two_file_systems_that_get_one_device_number_are_told_apart(tmp_path, monkeypatch):
    monkeypatch.setattr(walk, "_VOLUMES", tmp_path)
    folder, origins = (os.stat(os.devnull).st_rdev, 1), set()
    for uuid in ("1111-AAAA", "2222-BBBB"):
        (tmp_path / uuid).symlink_to(os.devnull)
        origins.add(walk._origin(folder))
        (tmp_path / uuid).unlink()
    assert len(origins) == 2


def test_standard_input_is_one_document(tmp_path):
    for text in ("first", "second"):
        running.ocrmill("ocr", "-", "--out", "out", "--workers", 1, input=pdf(text), encoding=None, cwd=tmp_path)
    assert texts(tmp_path) == ["second"]


@pytest.mark.parametrize("depth, summary", [(1100, "Files: 2 ok."), (2100, "1 failed")])
@pytest.mark.slow
def test_a_deep_folder_costs_no_other_file(run, saved, tmp_path, depth, summary):
    """No path can name what lies 2,100 deep."""
    saved(pdf("shallow"), "in/z.pdf")
    folder = os.open(tmp_path / "in", os.O_RDONLY)
    for _ in range(depth):
        os.mkdir("d", dir_fd=folder)
        folder, above = os.open("d", os.O_RDONLY, dir_fd=folder), folder
        os.close(above)
    with open(os.open("a.pdf", os.O_WRONLY | os.O_CREAT, dir_fd=folder), "wb") as file:
        file.write(pdf("deep"))
    os.close(folder)
    try:
        assert summary in run("in").stderr and texts(tmp_path) == ["shallow"]
        assert depth > 2000 or (tmp_path / "out" / ("d/" * depth) / "a.pdf.txt").read_text() == "deep\n"
    finally:
        subprocess.run([shutil.which("rm"), "-rf", "in", "out"], cwd=tmp_path, check=True)  # Python's own recurses.


def test_only_a_lack_of_room_is_called_a_full_disk(run, saved, tmp_path):
    saved(pdf("a"), "in/a.pdf")
    (tmp_path / "out/.ocrmill/report.jsonl").mkdir(parents=True)
    assert "Is a directory" in (message := run("in").stderr) and "Free some space" not in message
    with pytest.raises(OcrmillError) as raised, writing_to_disk(), open("/dev/full", "wb", buffering=0) as full:
        full.write(b"a")
    assert raised.value.code == "disk_full"
