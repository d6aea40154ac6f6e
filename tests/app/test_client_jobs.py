import asyncio
import io
import resource
import subprocess
import sys
import zipfile

import pytest

import ocrmill
from ocrmill.app import client_jobs
from tests.support.documents import encoded, numbered_pdf, page_image
from tests.support.engines import HeldEngine
from tests.support.proxy import proxy_to
from tests.support.running import free_port, serving, until


def test_a_job_from_submission_to_deletion(http, saved, tmp_path, monkeypatch):
    monkeypatch.setattr(client_jobs, "_JOBS_PER_REQUEST", 1)
    with ocrmill.Client(http.url) as client:
        job = client.jobs.submit([saved(numbered_pdf(3), "a.pdf"), b"words"], format="txt", pages="2-")
        pair = client.jobs.submit(page_image().reduce(2), highres=encoded(page_image()))
        pages = list(client.jobs.follow(job))
        assert sorted((page.file, page.number) for page in pages) == [("a.pdf", 2), ("a.pdf", 3), ("upload", 1)]
        assert list(client.jobs.follow(job.id, after=pages[0].cursor)) == pages[1:]
        done = client.jobs.wait(job)
        assert isinstance(done, ocrmill.Job) and (done.status, done.pages_failed) == ("done", 1)
        with pytest.warns(ocrmill.OcrmillWarning, match="file_without_result"):
            assert zipfile.ZipFile(io.BytesIO(client.jobs.result(job))).namelist() == ["a.pdf.txt", "upload.error"]
        assert [document.status for document in client.jobs.documents(job)] == ["ok", "failed"]
        (document,) = client.jobs.documents(client.jobs.wait(pair))
        client.jobs.save(pair, tmp_path / "pair.pdf", "pdf", pdfa=True)
        assert document.pages[0].width == 800 and b"pdfaid" in (tmp_path / "pair.pdf").read_bytes()
        assert client.jobs.wait(client.jobs.retry(job)).finished_at > done.finished_at
        assert [each.id for each in client.jobs.list()] == [pair.id, job.id]
        client.jobs.delete(job), client.jobs.delete(pair)
        for missing in (job, "", "..", "../stats"):
            with pytest.raises(ocrmill.OcrmillError) as raised:
                client.jobs.get(missing)
            assert raised.value.code == "not_found"


def test_a_key_repeats_the_job_and_refuses_another_request(http):
    with ocrmill.Client(http.url) as client:
        content = numbered_pdf(1)
        job = client.jobs.submit(content, idempotency_key="box")
        assert client.jobs.submit(content, idempotency_key="box").id == job.id
        with pytest.raises(ocrmill.OcrmillError, match="another request"):
            client.jobs.submit(numbered_pdf(2), idempotency_key="box")
        with pytest.raises(TypeError, match="formt"):
            client.jobs.submit(content, formt="txt")
        client.jobs.delete(job)


def test_broken_connections_double_and_lose_nothing(http):
    faults = {"POST": ["lose", "cut"], "pages": ["cut", "drop", "cut"], "result": ["cut"]}
    with proxy_to(http.url) as proxy, ocrmill.Client(proxy.url) as client:
        proxy.fault = lambda method, path: next(
            (left.pop() for at, left in faults.items() if left and at in method + path), None
        )
        job = client.jobs.submit(numbered_pdf(12))
        assert sorted(page.number for page in client.jobs.follow(job)) == list(range(1, 13))
        assert client.jobs.result(job, "txt").count(b"This is page") == 12 and not any(faults.values())
        assert [each.id for each in client.jobs.list()] == [job.id]
        client.jobs.delete(job)


async def test_following_and_waiting_outlast_a_restart(tmp_path):
    port, numbers = free_port(), []
    async with ocrmill.Client(f"http://127.0.0.1:{port}") as client:
        async with serving(tmp_path, engine := HeldEngine(), port=port):
            job = await asyncio.to_thread(client.jobs.submit, numbered_pdf(3))
            with pytest.raises(TimeoutError):
                await asyncio.to_thread(client.jobs.wait, job, 0.01)
            following = asyncio.create_task(
                asyncio.to_thread(numbers.extend, (p.number for p in client.jobs.follow(job)))
            )
            waiting = asyncio.create_task(asyncio.to_thread(client.jobs.wait, job))
            await until(lambda: engine.held)
            next(iter(engine.held.values())).set()
            await until(lambda: numbers)
        async with serving(tmp_path, HeldEngine(is_open=True), port=port):
            await following
            assert sorted(numbers) == [1, 2, 3] and (await waiting).pages_done == 3


def test_a_job_may_have_more_files_than_can_be_open(http, saved):
    program = "import ocrmill, sys; c = ocrmill.Client(sys.argv[1]); c.jobs.delete(c.jobs.submit([sys.argv[2]] * 100))"
    few = lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))  # noqa: E731
    subprocess.run([sys.executable, "-c", program, http.url, saved(numbered_pdf(1))], preexec_fn=few, check=True)
