import asyncio
import io
import signal
import time
import zipfile
from contextlib import closing
from types import SimpleNamespace

import pikepdf
import pytest

from ocrmill.app.http.common import backend
from ocrmill.app.service import Exporter
from ocrmill.app.store import SqliteStore
from ocrmill.app.store.pages import PageTable
from ocrmill.ocr import OcrmillError, disk_full
from tests.support import forked
from tests.support.documents import encoded, numbered_pdf, numbered_tiff, pdf_bytes, tagged_image, text_pdf
from tests.support.engines import HeldEngine
from tests.support.running import code_of, descendants, is_gone, json_lines, server_process, serving, until, wait_for


async def pages_of(served, job, after=0):
    return json_lines((await served.http.get(f"/jobs/{job['id']}/pages?after={after}")).text)


async def test_a_job_from_submission_to_deletion(tmp_path):
    async with serving(tmp_path, engine := HeldEngine(is_open=True)) as served:
        engine.failing = {2}
        files = [
            ("file", ("../a.pdf", numbered_pdf(3))),
            ("file", ("a.pdf", numbered_pdf(1))),
            ("file", ("notes", b"words")),
        ]
        accepted = await served.http.post("/jobs", files=files)
        job, path = accepted.json(), accepted.headers["Location"]
        pages = await pages_of(served, job)
        assert (accepted.status_code, len(pages)) == (202, 5)
        assert await pages_of(served, job, after=pages[2]["cursor"]) == pages[3:]
        status = (await served.http.get(path)).json()
        assert [status[name] for name in ("status", "pages_total", "pages_done", "pages_failed")] == ["done", 5, 5, 2]

        engine.failing = set()
        assert (await served.http.post(f"{path}/retry")).status_code == 202
        redone = await pages_of(served, job, after=pages[-1]["cursor"])
        assert {(page["file"], page["status"]) for page in redone} == {("../a.pdf", "ok"), ("notes", "failed")}
        assert len(engine.started) == 5
        archive = zipfile.ZipFile(io.BytesIO((await served.http.get(f"{path}/result?format=txt")).content))
        assert archive.namelist() == ["a.pdf.txt", "a.pdf~2.txt", "notes.error"]
        assert archive.read("a.pdf.txt") == b"page 1\n\fpage 2\n\fpage 3\n"

        assert (await served.http.delete(path)).status_code == 204
        assert (await served.http.get(path)).status_code == 404 and not any((tmp_path / "jobs").iterdir())


async def test_an_idempotency_key_gives_the_same_job_or_a_conflict(tmp_path):
    async with serving(tmp_path, HeldEngine()) as served:
        content, key = numbered_pdf(2), {"Idempotency-Key": "k"}
        twins = await asyncio.gather(*(served.post("/jobs", content, headers=key) for _ in range(3)))
        assert len({reply.json()["id"] for reply in twins}) == 1
        assert (await served.post("/jobs", numbered_pdf(3), headers=key)).status_code == 409
        too_early = await served.http.get(twins[0].headers["Location"] + "/result")
        assert too_early.json()["error"]["code"] == "job_not_done"


async def test_a_job_waits_out_an_engine_that_is_down_and_a_disk_that_is_full(tmp_path, monkeypatch):
    monkeypatch.setattr("ocrmill.app.jobs.dispatcher._SET_ASIDE_SECONDS", 0)
    save_page, faults = PageTable.save_in_round, [disk_full(OSError("full"))]

    def failing_once(*arguments):
        if faults:
            raise faults.pop()
        save_page(*arguments)

    monkeypatch.setattr(PageTable, "save_in_round", failing_once)
    async with serving(tmp_path, engine := HeldEngine()) as served:
        job = (await served.post("/jobs", numbered_pdf(3))).json()
        await until(lambda: engine.held)
        engine.down = "It is down."
        engine.open()
        assert (await served.post("/ocr", numbered_pdf(1))).status_code == 503
        engine.down = None
        assert [page["status"] for page in await pages_of(served, job)] == ["ok"] * 3 and not faults


async def test_a_password_is_gone_once_its_file_is_done(tmp_path):
    locked = pdf_bytes(text_pdf(["Hidden"]), encryption=pikepdf.Encryption(user="sesame", owner="o"))

    def files_with_password():
        return [path for path in tmp_path.rglob("*") if path.is_file() and b"sesame" in path.read_bytes()]

    async with serving(tmp_path, engine := HeldEngine()) as served:
        assert (await served.post("/jobs", locked)).json()["error"]["code"] == "password_required"
        job = (await served.post("/jobs", locked, password="sesame", format="pdf")).json()
        assert len(list(tmp_path.rglob("*.password"))) == 1 and not files_with_password()
        engine.open()
        await pages_of(served, job)
        assert not list(tmp_path.rglob("*.password"))
        result = await served.http.get(f"/jobs/{job['id']}/result")
        assert pikepdf.open(io.BytesIO(result.content), password="sesame").is_encrypted


async def test_the_quota_refuses_cleanly_and_retention_makes_room(tmp_path, monkeypatch):
    monkeypatch.setattr(backend, "time", clock := SimpleNamespace(time=lambda: 0))
    async with serving(tmp_path, HeldEngine(is_open=True), disk_quota_mb=1, retention_hours=0.0001) as served:
        assert code_of(await served.post("/jobs", numbered_pdf(1) + bytes(2**20))) == (413, "file_too_large")
        content = numbered_pdf(1) + bytes(400_000)
        accepted = [await served.post(path, content) for path in ("/jobs", "/v1/files")]
        assert [reply.status_code for reply in accepted] == [202, 200]
        for path in ("/jobs", "/v1/files"):
            assert (code_of(await served.post(path, content)), served.spooled()) == ((507, "disk_full"), [])

        async def is_all_gone():
            listed = [(await served.http.get(path)).json() for path in ("/jobs", "/v1/files")]
            return not (listed[0]["jobs"] or listed[1]["data"] or any(tmp_path.glob("*/*")))

        clock.time = time.time
        await until(is_all_gone)
        assert (await served.post("/jobs", content + bytes(400_000))).status_code == 202


async def test_a_job_whose_pages_are_all_truncated_is_partial_as_its_document_is(tmp_path, vllm):
    vllm.script.append(("length", "<doctag><text>So far"))
    async with serving(tmp_path, vllm_url=[vllm.url]) as served:
        job = (await served.post("/jobs", encoded(tagged_image(1)))).json()
        await pages_of(served, job)
        result = await served.http.get(f"/jobs/{job['id']}/result")
        assert result.headers["X-OCR-Status"] == result.json()["status"] == "partial"


async def test_a_tenants_jobs_take_turns(tmp_path):
    async with serving(tmp_path, engine := HeldEngine(), max_batch_size=1) as served:
        long, short = [
            (await served.http.post("/jobs", files=[("file", numbered_pdf(1))] * count)).json() for count in (20, 1)
        ]
        engine.open()
        await pages_of(served, long)
        assert [task.source.path.parent.name for task in engine.started].index(short["id"]) < 6


@pytest.mark.parametrize("ending, exit_status", [(signal.SIGKILL, -9), (signal.SIGTERM, 0)])
@pytest.mark.slow
def test_a_job_carries_on_at_the_page_after_the_server_ends(tmp_path, ending, exit_status):
    with server_process(tmp_path, "--workers", 1, "--max-batch-size", 1) as http:
        job = http.post("/jobs", files={"file": numbered_tiff(30)}).json()["id"]
        wait_for(lambda: http.get(f"/jobs/{job}").json()["pages_done"] >= 2)
        children = descendants(http.process)
        http.process.send_signal(ending)
        assert http.process.wait() == exit_status
        wait_for(lambda: all(map(is_gone, children)))
    with closing(SqliteStore(tmp_path)) as store:
        kept = len(store.pages.statuses(f"{job}/0"))
    with forked.server_process(tmp_path, "--workers", 2) as http:
        pages = json_lines(http.get(f"/jobs/{job}/pages").text)
        assert sorted((page["number"], page["text"]) for page in pages) == [
            (n, f"This is page {n}") for n in range(1, 31)
        ]
        assert 0 < http.get("/stats").json()["total_pages"] == 30 - kept
    assert not (tmp_path / "spool").exists()


async def test_a_full_quota_refuses_new_jobs_but_not_a_repeated_one(tmp_path):
    async with serving(tmp_path, HeldEngine(), disk_quota_mb=0.5) as served:
        content = numbered_pdf(1) + bytes(300_000)
        replies = [await served.post("/jobs", content, headers={"Idempotency-Key": key}) for key in "aba"]
        assert ([reply.status_code for reply in replies], served.spooled()) == ([202, 507, 202], [])


async def test_a_retry_keeps_the_pages_of_a_pdf_whose_password_is_gone(tmp_path):
    locked = pdf_bytes(text_pdf(["a", "b"]), encryption=pikepdf.Encryption(user="sesame", owner="o"))
    async with serving(tmp_path, engine := HeldEngine(is_open=True)) as served:
        engine.failing = {2}
        job = (await served.post("/jobs", locked, password="sesame")).json()
        pages = await pages_of(served, job)
        assert (await served.http.post(f"/jobs/{job['id']}/retry")).json()["error"]["code"] == "password_required"
        assert await pages_of(served, job) == pages


@pytest.mark.parametrize("code", ["internal_error", "page_timeout", "unwritable"])
async def test_a_locked_job_whose_pdf_cannot_be_made_ends_and_forgets_its_password(tmp_path, monkeypatch, code):
    async def fail(*_):
        raise OcrmillError(code, "Scripted.")

    locked = pdf_bytes(text_pdf(["Hidden"]), encryption=pikepdf.Encryption(user="sesame", owner="o"))
    async with serving(tmp_path, HeldEngine(is_open=True)) as served:
        monkeypatch.setattr(Exporter, "write", fail)
        job = (await served.post("/jobs", locked, password="sesame", format="pdf")).json()
        assert len(await pages_of(served, job)) == 1 and not list(tmp_path.rglob("*.password"))
        monkeypatch.undo()
        result = await served.http.get(f"/jobs/{job['id']}/result", headers={"X-PDF-Password": "sesame"})
        assert result.content.startswith(b"%PDF")


async def test_each_entry_of_a_zip_can_be_unpacked_under_a_name_of_its_own(tmp_path):
    names = ["ü" * 125 + ".pdf", "ü" * 125 + ".pdf", "n" * 251 + ".pdf", "n" * 300 + "/a.pdf"]
    files = [("file", (name, numbered_pdf(1))) for name in names] + [("file", ("e" * 255, b"no document"))]
    async with serving(tmp_path / "data", HeldEngine(is_open=True)) as served:
        job = (await served.http.post("/jobs", files=files)).json()
        await pages_of(served, job)
        result = await served.http.get(f"/jobs/{job['id']}/result?format=chunks")
    zipfile.ZipFile(io.BytesIO(result.content)).extractall(tmp_path / "unpacked")
    assert len([path for path in (tmp_path / "unpacked").rglob("*") if path.is_file()]) == 5
