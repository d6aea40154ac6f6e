"""What each released version stored must open in every later one. The files under stored/ never change."""

import io
import json
import os
import shutil
import sqlite3
import zipfile
import zlib
from contextlib import closing
from pathlib import Path

import pytest

import ocrmill
from ocrmill.app.runs.outputs import earlier_report
from ocrmill.app.store import SqliteStore
from ocrmill.ocr import SCHEMA_VERSION, stamp_of
from tests.support.documents import numbered_pdf
from tests.support.engines import HeldEngine
from tests.support.forked import ocrmill as run_ocrmill
from tests.support.running import json_lines, serving, until
from tests.support.webhooks import SECRET, receiving

STORED = Path(__file__).parent / "stored"


def restore(dump, folder, *statements):
    folder.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(folder / "store.sqlite")) as db, db:
        db.executescript(dump.read_text())
        for statement, values in statements:
            db.execute(statement, values)


@pytest.mark.parametrize("version", [1, 2])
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
    assert "3 page(s) were read by an older ocrmill" in summary
    assert "Pages: 3 ok" in summary and "Read 0 page(s)" in summary and len(before) == 4
    for path, (content, written_at) in before.items():
        assert (path.read_bytes(), path.stat().st_mtime_ns != written_at) == (content, was_moved)


def test_the_doubts_of_store_1_are_migrated(tmp_path):
    """Its pages named no script, and its reports had no `doubts`."""
    message = "Some text is too poor, or in a script that the embedded model lacks. Use --engine vllm or auto."
    page = ocrmill.Page(number=1, status="low_confidence", engine="embedded")
    page.warn("unread_text", message)
    report = {"file": "b.png", "status": "ok", "pages": {"1": "low_confidence"}, "warnings": [message]}
    restore(
        STORED / "out-1-finished/store.sql",
        tmp_path,
        (
            "INSERT INTO pages VALUES (NULL, 'key', 1, NULL, 'low_confidence', 0, 1, ?)",
            [zlib.compress(page.model_dump_json().encode())],
        ),
        ("UPDATE outputs SET report = ? WHERE name = ?", [json.dumps(report), b"b.png"]),
    )
    with closing(SqliteStore(tmp_path)) as store:
        assert store.pages.find("key", 1) == page and not store.pages.statuses("key", without_retryable=True)
        doubted, sure = (earlier_report(store.outputs.find(name)) for name in ("b.png", "a.pdf"))
    assert [doubt["message"] for doubt in doubted.doubts] == [message] and not sure.doubts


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


async def test_the_data_folder_of_3c471f5_opens_whole(tmp_path):
    """Its job is finished, has options for its format, and has a correction."""
    shutil.copytree(STORED / "3c471f5/data", tmp_path, dirs_exist_ok=True)
    restore(tmp_path / "store.sql", tmp_path)
    async with serving(tmp_path, engine := HeldEngine(), retention_hours=1e9) as served:
        (job,) = (await served.http.get("/jobs")).json()["jobs"]
        archive = zipfile.ZipFile(io.BytesIO((await served.http.get(f"/jobs/{job['id']}/result")).content))
        assert {name: archive.read(name).decode() for name in archive.namelist()} == {
            "a.pdf.md": "<!-- page 1 -->\n\nMended page\n\n<!-- page 2 -->\n\nSecond page\n",
            "b.png.md": "<!-- page 1 -->\n\nA line of a scan\n",
        }
        pages = json_lines((await served.http.get(f"/jobs/{job['id']}/pages")).text)
        assert [ocrmill.Page(**page).reader_version for page in pages] == [1, 1, 1] and not engine.started
        assert (await served.http.get(f"/jobs/{job['id']}/result?format=pdf")).status_code == 200
        (file,) = (await served.http.get("/v1/files")).json()["data"]
        assert (await served.http.get(f"/v1/files/{file['id']}/content")).content.startswith(b"%PDF")


def test_the_out_folder_of_3c471f5_opens_whole_and_its_pages_can_be_read_again(tmp_path):
    """It was watched, and has two versions of one name, and two inputs with another. All of it has moved since."""
    shutil.copytree(STORED / "3c471f5/run", tmp_path, dirs_exist_ok=True)
    restore(tmp_path / "store.sql", tmp_path / "outputs/.ocrmill")

    def outputs():
        return {path.name: path.read_bytes() for path in tmp_path.glob("outputs/[!.]*")}

    before, flags = outputs(), ["more", "--format", "txt"]
    summary = carry_on(tmp_path, *flags)
    assert "Read 0 page(s)" in summary and "4 page(s) were read by an older ocrmill" in summary
    assert outputs() == before and len(before) == 8

    (tmp_path / "in/new.pdf").write_bytes(numbered_pdf(1))
    assert "Read 1 page(s)" in carry_on(tmp_path, *flags)
    (tmp_path / "outputs/a.pdf.md").write_text("What the older reader made of it")
    dry = run_ocrmill("ocr", "in", *flags, "--out", "outputs", "--reread-older", "--dry-run", cwd=tmp_path)
    assert "Pages: 4 to read" in dry.stdout
    for read in (4, 0):
        summary = carry_on(tmp_path, *flags, "--reread-older")
        assert f"Read {read} page(s)" in summary and "older" not in summary
    assert outputs() == before | {"new.pdf.txt": b"This is page 1\n"}


def with_a_doubted_word(dump, folder):
    """Restores a store, and lowers the confidence of the first word of each page, which has no count of them."""
    restore(dump, folder)
    with closing(sqlite3.connect(folder / "store.sqlite")) as db, db:
        for cursor, result in db.execute("SELECT cursor, result FROM pages").fetchall():
            page = json.loads(zlib.decompress(result))
            page["blocks"][0]["lines"][0]["words"][0]["confidence"] = 0.5
            db.execute(
                "UPDATE pages SET result = ? WHERE cursor = ?", [zlib.compress(json.dumps(page).encode()), cursor]
            )


async def test_the_doubted_words_of_a_stored_job_are_counted(tmp_path):
    shutil.copytree(STORED / "3c471f5/data", tmp_path, dirs_exist_ok=True)
    with_a_doubted_word(tmp_path / "store.sql", tmp_path)
    async with serving(tmp_path, HeldEngine(), retention_hours=1e9) as served:
        (job,) = (await served.http.get("/jobs")).json()["jobs"]
    assert job["unsure_words"] == 3


def test_the_doubted_words_of_a_finished_out_folder_are_counted_for_a_run_that_fails_on_them(tmp_path):
    shutil.copytree(STORED / "out-1-finished", tmp_path, dirs_exist_ok=True)
    with_a_doubted_word(tmp_path / "store.sql", state := tmp_path / "outputs/.ocrmill")
    with closing(sqlite3.connect(state / "store.sqlite")) as db, db:
        for path in (tmp_path / "in").iterdir():
            values = os.fsencode(path), stamp_of([path]), os.fsencode(path.name)
            db.execute("UPDATE outputs SET input = ?, stamp = ? WHERE name = ?", values)

    def run(*flags):
        result = run_ocrmill("ocr", "in", "--out", "outputs", "--format", "txt", "--workers", 1, *flags, cwd=tmp_path)
        assert "Read 0 page(s)" in result.stderr
        reports = sorted(json_lines((state / "report.jsonl").read_text()), key=lambda report: report["file"])
        return result.returncode, [report["unsure_words"] for report in reports]

    assert run() == (0, [None, None])
    assert run("--fail-on", "unsure_words") == (1, [2, 1])


async def test_the_password_and_the_webhook_of_a_stored_job_are_used(tmp_path):
    """Store 2 kept a password whole, in a file, and had no row for a webhook that was due."""
    shutil.copytree(STORED / "store-2", tmp_path, dirs_exist_ok=True)
    (folder,) = tmp_path.glob("jobs/*")
    (folder / "0.password").write_text("sésame", "utf-8")
    async with receiving() as receiver:
        finished = "json_set(manifest, '$.id', 'done', '$.webhook_url', ?)"
        copy = f"INSERT INTO jobs SELECT 'done', tenant, created, created, 0, NULL, {finished}, NULL FROM jobs"
        restore(tmp_path / "store.sql", tmp_path, (copy, [receiver.url + "/hook"]))
        settings = {"allow_webhook": [receiver.url], "webhook_secret": SECRET, "retention_hours": 1e9}
        async with serving(tmp_path, engine := HeldEngine(is_open=True), **settings) as served:
            await served.http.get(f"/jobs/{folder.name}/pages")
            await until(lambda: receiver.heard)
    assert [task.source.password for task in engine.started] == ["sésame"] and not list(folder.glob("*.password"))
