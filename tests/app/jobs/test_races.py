"""A result is a whole snapshot of its job, or an error."""

import asyncio
import io
import zipfile

import pytest

from ocrmill.app.http.common.uploads import Receiver
from ocrmill.app.jobs.jobs import Jobs
from ocrmill.app.jobs.outlook import Outlook
from ocrmill.app.service import Exporter
from ocrmill.app.store.tasks import Progress
from tests.support.documents import numbered_pdf
from tests.support.engines import HeldEngine
from tests.support.running import code_of, json_lines, serving, until


async def finished_job(served, page_counts):
    files = [("file", (f"{index}.pdf", numbered_pdf(count))) for index, count in enumerate(page_counts)]
    path = (await served.http.post("/jobs", files=files)).headers["Location"]
    await served.http.get(f"{path}/pages")
    return path


@pytest.mark.parametrize("files", [1, 3])
@pytest.mark.parametrize(("change", "answer"), [("delete", (404, "not_found")), ("retry", (409, "job_not_done"))])
async def test_a_job_that_changes_while_its_result_is_written_gives_an_error(
    tmp_path, monkeypatch, files, change, answer
):
    begun, changed, write = asyncio.Event(), asyncio.Event(), Exporter.write

    async def write_late(*arguments):
        begun.set()
        await changed.wait()
        await write(*arguments)

    monkeypatch.setattr(Exporter, "write", write_late)
    async with serving(tmp_path, engine := HeldEngine(is_open=True)) as served:
        engine.failing = {2}
        path = await finished_job(served, [3] * files)
        engine.is_open = False
        result = asyncio.ensure_future(served.http.get(f"{path}/result?format=txt"))
        await begun.wait()
        assert (
            await (served.http.delete(path) if change == "delete" else served.http.post(f"{path}/retry"))
        ).is_success
        changed.set()
        assert code_of(await result) == answer and not served.spooled()


async def test_a_job_that_is_deleted_before_its_sender_is_answered_was_still_accepted(tmp_path, monkeypatch):
    accept = Jobs.accept

    async def accept_and_delete(jobs, *arguments):
        job = await accept(jobs, *arguments)
        await jobs.delete(job.id)
        return job

    monkeypatch.setattr(Jobs, "accept", accept_and_delete)
    async with serving(tmp_path, HeldEngine()) as served:
        reply = await served.post("/jobs", numbered_pdf(2))
        assert reply.status_code == 202
        assert (reply.json()["status"], reply.json()["pages_total"]) == ("queued", 2)
        assert code_of(await served.http.get(reply.headers["Location"])) == (404, "not_found")


async def test_a_replay_makes_a_new_job_if_the_first_is_deleted_during_its_upload(tmp_path, monkeypatch):
    content, key, receive = numbered_pdf(2), {"Idempotency-Key": "k"}, Receiver.receive
    async with serving(tmp_path, HeldEngine(is_open=True)) as served:
        first = (await served.post("/jobs", content, headers=key)).headers["Location"]

        async def delete_and_receive(*arguments, **options):
            await served.http.delete(first)
            return await receive(*arguments, **options)

        monkeypatch.setattr(Receiver, "receive", delete_and_receive)
        reply = await served.post("/jobs", content, headers=key)
        assert reply.status_code == 202 and reply.headers["Location"] != first
        assert len(json_lines((await served.http.get(f"{reply.headers['Location']}/pages")).text)) == 2


async def test_a_file_whose_pages_all_failed_is_an_error_and_no_empty_text(tmp_path):
    async with serving(tmp_path, engine := HeldEngine(is_open=True)) as served:
        engine.failing = {1}
        alone, together = await finished_job(served, [1]), await finished_job(served, [1, 2])
        for format in ("txt", "md", "hocr", "pdf"):
            assert code_of(await served.http.get(f"{alone}/result?format={format}")) == (422, "unreadable")
        assert (await served.http.get(f"{alone}/result")).json()["status"] == "failed"
        archive = zipfile.ZipFile(io.BytesIO((await served.http.get(f"{together}/result?format=txt")).content))
        assert archive.namelist() == ["0.pdf.error", "1.pdf.txt"]
        assert archive.read("0.pdf.error") == b"unreadable: Scripted.\n"


@pytest.mark.parametrize("path", ["/v1/files", "/jobs"])
async def test_uploads_that_arrive_together_stay_under_the_quota(tmp_path, path):
    content = numbered_pdf(1).replace(b"%%EOF", b"%" * 3 * 2**20 + b"\n%%EOF")
    async with serving(tmp_path, HeldEngine(), disk_quota_mb=10) as served:
        replies = await asyncio.gather(*(served.post(path, content) for _ in range(12)))
        assert sum(reply.is_success for reply in replies) == 3
        assert {code_of(reply) for reply in replies if not reply.is_success} == {(507, "disk_full")}
        assert sum(file.stat().st_size for file in tmp_path.glob("*/*/*")) == 3 * len(content)


@pytest.mark.parametrize("tenants", [("a", "a"), ("a", "b")])
async def test_a_small_job_takes_turns_with_one_of_many_documents(tmp_path, tenants):
    large, small = ({"Authorization": f"Bearer {key * 20}"} for key in tenants)
    async with serving(tmp_path, engine := HeldEngine(), api_key=["a" * 20, "b" * 20]) as served:
        await served.http.post("/jobs", files=[("file", ("long.pdf", numbered_pdf(10)))] * 40, headers=large)
        await until(lambda: engine.held)
        waiting = served.service.batcher.waiting
        job = (await served.post("/jobs", numbered_pdf(1), headers=small)).json()
        await until(lambda: any(s.request.job_id == job["id"] for s in served.service.streams.by_bulk[True]))
        engine.open()
        assert len(json_lines((await served.http.get(f"/jobs/{job['id']}/pages", headers=small)).text)) == 1
        assert waiting > 8 and [job["id"] in str(task.source.path) for task in engine.started].index(True) <= 3


async def test_a_large_job_takes_the_places_that_a_small_one_leaves(tmp_path):
    async with serving(tmp_path, HeldEngine()) as served:
        places = served.service.files_at_once
        for count in (1, places + 20):
            await served.http.post("/jobs", files=[("file", numbered_pdf(1))] * count)
        await until(lambda: len(served.service.streams.all()) >= places)


def test_a_job_ends_after_as_many_turns_as_it_and_its_tenant_need():
    jobs = [Progress("a", 10), Progress("a", 1000), Progress("b", 5), Progress("c", 1000)]
    assert [Outlook(jobs, {}).pages_until_done(job) for job in jobs] == [20 + 5 + 20, 2015, 15, 2005]
    assert Outlook(jobs, {"c": 4}).pages_until_done(jobs[3]) == 1000 + 250 + 5
