"""What each released version stored must open in every later one. The files under stored/ never change."""

import io
import os
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

import ocrmill
from ocrmill.app.store.database import MIGRATIONS
from ocrmill.ocr import SCHEMA_VERSION
from tests.support.engines import HeldEngine
from tests.support.forked import ocrmill as run_ocrmill
from tests.support.running import json_lines, serving

STORED = Path(__file__).parent / "stored"


def restore(dump, folder, *statements):
    folder.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(folder / "store.sqlite")) as db, db:
        db.executescript(dump.read_text())
        for statement, values in statements:
            db.execute(statement, values)


@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
async def test_a_stored_job_is_finished_and_a_stored_file_is_served(version, tmp_path):
    """The job has read page 1 of its first file, and all of its second."""
    shutil.copytree(STORED / f"store-{version}", tmp_path, dirs_exist_ok=True)
    restore(tmp_path / "store.sql", tmp_path)
    async with serving(tmp_path, HeldEngine(is_open=True), retention_hours=1e9) as served:
        (job,) = (await served.http.get("/jobs")).json()["jobs"]
        assert len(json_lines((await served.http.get(f"/jobs/{job['id']}/pages")).text)) == 3
        archive = zipfile.ZipFile(io.BytesIO((await served.http.get(f"/jobs/{job['id']}/result")).content))
        assert [archive.read(name) for name in ("a.pdf.txt", "b.pdf.txt")] == [
            b"This is page 1\n\fpage 2\n",
            b"This is page 1\n",
        ]
        (file,) = (await served.http.get("/v1/files")).json()["data"]
        assert (await served.http.get(f"/v1/files/{file['id']}/content")).content.startswith(b"%PDF")


@pytest.mark.parametrize("version", range(1, SCHEMA_VERSION + 1))
def test_a_stored_result_loads_whole(version):
    document = ocrmill.Document.model_validate_json((STORED / f"result-{version}.json").read_bytes())
    (table,) = (block for block in document.pages[0].blocks if block.label == "table")
    assert [cell.text for cell in table.cells] == ["Grain", "Tons", "Wheat", "12", "Rye", "4"]
    assert table.lines[1].words[0].text == "Wheat" and table.lines[1].words[0].bbox


def carry_on(folder, *flags):
    result = run_ocrmill("ocr", "in", "--out", "outputs", "--workers", 1, *flags, cwd=folder, check=True)
    return result.stderr


@pytest.mark.parametrize("was_moved", [False, True])
def test_a_finished_out_folder_is_not_read_again(tmp_path, was_moved):
    """Where the inputs seem untouched, nothing is even written. Otherwise they are known by their digests."""
    shutil.copytree(STORED / "out-1-finished", tmp_path, dirs_exist_ok=True)
    untouched = [
        (
            "UPDATE outputs SET input = ?, stamp = ? WHERE name = ?",
            (os.fsencode(path), f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}", os.fsencode(path.name)),
        )
        for path in (tmp_path / "in").iterdir()
        if (status := path.stat()) and not was_moved
    ]
    restore(tmp_path / "store.sql", tmp_path / "outputs/.ocrmill", *untouched)
    before = {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in tmp_path.glob("outputs/[ab].*")}
    summary = carry_on(tmp_path, "--format", "txt,md")
    assert "Pages: 3 ok" in summary and "Read 0 page(s)" in summary and len(before) == 4
    for path, (content, written_at) in before.items():
        assert (path.read_bytes(), path.stat().st_mtime_ns != written_at) == (content, was_moved)


def test_a_half_finished_out_folder_carries_on_at_the_page(tmp_path):
    shutil.copytree(STORED / "out-1-interrupted", tmp_path, dirs_exist_ok=True)
    restore(tmp_path / "store.sql", tmp_path / "outputs/.ocrmill")
    assert "Read 4 page(s)" in carry_on(tmp_path, "--text-layer", "never")
    assert (tmp_path / "outputs/a.pdf.txt").read_text() == "\f".join(f"This is page {n}\n" for n in range(1, 9))


async def test_a_job_has_the_fingerprint_that_its_idempotency_key_was_stored_with(tmp_path):
    async with serving(tmp_path, HeldEngine()) as served:
        await served.post("/jobs", (STORED / "out-1-finished/in/a.pdf").read_bytes(), "a.pdf", format="md", pages="2")
    with closing(sqlite3.connect(tmp_path / "store.sqlite")) as db:
        ((fingerprint,),) = db.execute("SELECT json_extract(manifest, '$.fingerprint') FROM jobs")
    assert fingerprint == "06377a0115b71150c83f931166e47f509e120ea20bb5691f784f49f7719ec01f"
