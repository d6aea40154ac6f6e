import resource
import sqlite3
import subprocess
from contextlib import closing
from functools import partial

import pytest

from ocrmill.app.examples import EXAMPLES
from ocrmill.app.store import SqliteStore
from ocrmill.app.store.jobs import JobTable
from ocrmill.app.store.pages import PageTable
from ocrmill.app.store.spool import Spool
from ocrmill.app.store.storage import Storage
from ocrmill.ocr import disk_full
from tests.support.documents import numbered_pdf
from tests.support.engines import HeldEngine
from tests.support.running import OCRMILL, ROOT, code_of, json_lines, ocrmill, server_process, serving, until


@pytest.mark.parametrize("sign", ["no room", "failing writes"])
async def test_jobs_are_held_and_say_why_and_no_page_is_read_twice(tmp_path, monkeypatch, sign):
    save = PageTable.save_in_round

    def fail(*arguments):
        if PageTable.save_in_round is fail:
            raise disk_full(OSError("full"))
        save(*arguments)

    async with serving(tmp_path, engine := HeldEngine()) as served:
        path = (await served.post("/jobs", numbered_pdf(200))).headers["Location"]
        await until(lambda: engine.held)
        with monkeypatch.context() as full:
            full.setattr(
                *((Spool, "free_bytes", lambda _: 0) if sign == "no room" else (PageTable, "save_in_round", fail))
            )
            await served.http.get("/readyz")
            engine.open()
            await until(lambda: served.service.hold_reason and not served.service.batcher.running)
            read = len(engine.started)
            assert code_of(await served.http.get("/readyz")) == (503, "disk_full")
            stats, job = (await served.http.get("/stats")).json(), (await served.http.get(path)).json()
            assert "disk" in stats["bottleneck"] and not stats["ready"] and stats["backlog_seconds"] is None
            assert (job["held"]["code"], job["expected_finish_at"]) == ("disk_full", None)
            assert (await served.post("/ocr", numbered_pdf(1))).status_code == 200
            assert len(engine.started) == read + 1 < 30
        assert len(json_lines((await served.http.get(f"{path}/pages")).text)) == 200
        assert len(engine.started) == 201 and (await served.http.get("/readyz")).status_code == 200


async def test_a_server_that_can_write_nothing_starts_and_gives_what_it_has(tmp_path):
    async with serving(tmp_path, HeldEngine(is_open=True)) as served:
        path = (await served.post("/jobs", numbered_pdf(3))).headers["Location"]
        pages = (await served.http.get(f"{path}/pages")).text
    with server_process(
        tmp_path, "--workers", 1, preexec_fn=partial(resource.setrlimit, resource.RLIMIT_FSIZE, (0, 0))
    ) as http:
        assert http.get(f"{path}/pages").text == pages
        assert code_of(http.get(f"{path}/result")) == (507, "disk_full")
    assert (tmp_path / "store.ballast").stat().st_size == 0


def test_an_older_store_that_has_no_room_to_migrate_says_so_and_stays_whole(tmp_path):
    with closing(sqlite3.connect(tmp_path / "store.sqlite")) as db:
        db.executescript((ROOT / "tests/app/store/stored/store-2/store.sql").read_text())
    no_room = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (40_000, 40_000))
    result = ocrmill("serve", "--port", 0, "--data-dir", tmp_path, preexec_fn=no_room, timeout=60)
    assert "Free some space" in result.stderr and "move it away" not in result.stderr
    with closing(SqliteStore(tmp_path)) as store:
        assert len(store.sql("SELECT id FROM jobs")) == 1


async def test_a_result_is_written_elsewhere_when_the_spool_has_no_room(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(elsewhere := tmp_path / "elsewhere"))
    elsewhere.mkdir()
    async with serving(tmp_path / "data", HeldEngine(is_open=True)) as served:
        path = (await served.post("/jobs", numbered_pdf(2))).headers["Location"]
        await served.http.get(f"{path}/pages")
        (tmp_path / "data/spool").rmdir()
        (tmp_path / "data/spool").touch()
        assert (await served.http.get(f"{path}/result?format=txt")).text == "page 1\n\fpage 2\n"
        await until(lambda: not any(elsewhere.iterdir()))


async def test_the_pages_of_a_job_whose_deletion_was_cut_short_go_at_the_next_start(tmp_path, monkeypatch):
    async def never(*_):
        pass

    async with serving(tmp_path, HeldEngine(is_open=True)) as served:
        path = (await served.post("/jobs", numbered_pdf(70))).headers["Location"]
        await served.http.get(f"{path}/pages")
        with monkeypatch.context() as cut_short:
            cut_short.setattr(Storage, "sweep_now", never)
            await served.http.delete(path)
    assert any((tmp_path / "jobs").iterdir())
    async with serving(tmp_path, HeldEngine()):
        with closing(sqlite3.connect(tmp_path / "store.sqlite")) as db:
            await until(lambda: db.execute("SELECT count(*) FROM pages").fetchall() == [(0,)])
    assert not any((tmp_path / "jobs").iterdir())


@pytest.mark.parametrize("format", ["txt", "json"])
def test_standard_output_that_is_full_is_a_plain_error(format):
    with open("/dev/full", "w") as full:
        command = [*OCRMILL, "ocr", EXAMPLES / "letter.pdf", "--format", format, "--workers", "1"]
        run = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert run.returncode == 1 and "Free some space" in run.stderr and "Traceback" not in run.stderr


async def test_a_deletion_that_no_room_allows_fails_and_is_made_up_for(tmp_path, monkeypatch):
    def fail(*_):
        raise disk_full(OSError("full"))

    async with serving(tmp_path, HeldEngine(), retention_hours=1e-4) as served:
        path = (await served.post("/jobs", numbered_pdf(3))).headers["Location"]
        with monkeypatch.context() as full:
            full.setattr(JobTable, "delete", fail)
            assert code_of(await served.http.delete(path)) == (507, "disk_full")
        assert (await served.http.get(f"{path}/pages")).text.count("not_found") == 1
