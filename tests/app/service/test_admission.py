"""Overload, deadlines and access, on a real uvicorn with an engine that the test holds."""

import asyncio
import time

import pytest
from PIL import Image

from ocrmill.app.service import ReadRequest
from ocrmill.ocr import OcrmillError, Source
from tests.support.documents import encoded, numbered_pdf
from tests.support.engines import HeldEngine
from tests.support.running import STREAM, code_of, json_lines, serving, until

ONE, MANY = numbered_pdf(1), numbered_pdf(60)
HEAD = (
    b"POST /ocr HTTP/1.1\r\nHost: localhost\r\nContent-Type: multipart/form-data; "
    b"boundary=b\r\nContent-Length: %d\r\n\r\n"
)


async def half_sent(served, length=1000):
    reader, writer = await asyncio.open_connection("127.0.0.1", served.http.base_url.port)
    writer.write(HEAD % length + b"--b\r\n")
    return reader, writer


async def test_a_full_queue_is_429_with_retry_after_and_a_leaver_frees_its_place(tmp_path):
    async with serving(tmp_path, engine := HeldEngine(), max_queue_size=1) as served:
        served.service.batcher.forecast.learn(cost=1, seconds=4, started_at=0)
        running = served.begin("/ocr", ONE)
        await until(lambda: engine.held)
        waiting = served.begin("/ocr", ONE)
        await until(lambda: served.service.batcher.waiting)
        refused = await served.post("/ocr", ONE)
        assert (code_of(refused), refused.headers["Retry-After"]) == ((429, "queue_full"), "8")
        assert "--workers" in (await served.http.get("/stats")).json()["bottleneck"]
        waiting.cancel()
        await until(lambda: not served.service.batcher.waiting)
        running.cancel()
        await until(lambda: engine.cancelled and not served.spooled())
        assert len(engine.started) == 1


async def test_the_deadline_is_504_or_the_last_line_of_a_stream(tmp_path):
    async with serving(tmp_path, engine := HeldEngine(seats=3), timeout_seconds=1) as served:
        stream = served.begin("/ocr", numbered_pdf(2), headers=STREAM)
        await until(lambda: len(engine.held) == 2)
        next(iter(engine.held.values())).set()
        assert code_of(await served.post("/ocr", ONE)) == (504, "deadline_exceeded")
        first, last = json_lines((await stream).text)
        assert (first["number"], last["done"], last["error"]["code"]) == (1, True, "deadline_exceeded")
        await until(lambda: len(engine.cancelled) == 2 and not served.spooled())


async def test_a_long_document_fills_the_engine_but_not_the_queue_and_is_never_refused_halfway(tmp_path):
    async with serving(tmp_path, engine := HeldEngine(seats=20), max_queue_size=4) as served:
        engine.failing = {7}
        document = served.begin("/ocr", MANY)
        await until(lambda: len(engine.held) == 20 and served.service.batcher.waiting == 2)
        uploads = [served.begin("/ocr", ONE) for _ in range(2)]
        await until(lambda: served.service.batcher.is_full)
        engine.open()
        result = (await document).json()
        assert (result["status"], [page["number"] for page in result["pages"]]) == ("partial", list(range(1, 61)))
        assert [(await upload).status_code for upload in uploads] == [200, 200]
        assert not served.service.streams.slots.held


async def test_a_slot_is_reclaimed_from_a_reader_who_stopped_but_not_while_its_pages_run(tmp_path):
    async with serving(tmp_path, engine := HeldEngine(), idle_timeout_seconds=0.01) as served:
        service, closed = served.service, asyncio.Event()
        with await service.read(ReadRequest(Source(tmp_path), numbers=range(1, 501))) as stream:
            stream.on_close.append(closed.set)
            idle_slot_ended = asyncio.Event()
            service.streams.slots.take(idle_slot_ended.set)
            await idle_slot_ended.wait()
            assert not closed.is_set()
            engine.open()
            await closed.wait()
            assert len(engine.started) < 30 and not service.streams.slots.held
            with pytest.raises(OcrmillError, match="--idle-timeout-seconds"):
                await anext(stream)


async def test_an_upload_goes_ahead_of_a_backlog(tmp_path):
    async with serving(tmp_path, engine := HeldEngine()) as served:
        await served.post("/jobs", MANY)
        await until(lambda: engine.held)
        upload = served.begin("/ocr", ONE)
        await until(lambda: served.service.batcher.scheduler.waiting(bulk=False))
        engine.open()
        await upload
        assert [task.bulk for task in engine.started[:2]] == [True, False]


async def test_max_latency_shortens_the_window_or_refuses(tmp_path):
    async with serving(tmp_path, HeldEngine(seats=9, is_open=True), batch_wait_ms=10**6) as served:
        assert (await served.post("/ocr", ONE, max_latency_ms=50)).status_code == 200
        served.service.batcher.forecast.learn(cost=1, seconds=100, started_at=time.monotonic())
        assert code_of(await served.post("/ocr", ONE, max_latency_ms=50)) == (429, "latency_unreachable")


async def test_limits_act_while_the_body_arrives(tmp_path):
    async with serving(tmp_path, HeldEngine(), max_file_mb=0.01, max_uploads=1, idle_timeout_seconds=1) as served:
        reader, writer = await half_sent(served, length=10**9)
        assert b" 413 " in await reader.readline()
        writer.close()
        assert code_of(await served.post("/ocr", bytes(20_000))) == (413, "file_too_large")
        reader, writer = await half_sent(served)
        await until(served.spooled)
        assert code_of(await served.post("/ocr", ONE)) == (429, "too_many_uploads")
        assert b" 408 " in await reader.readline()
        writer.close()
        assert not served.spooled()


async def test_stopping_turns_unready_and_finishes_the_work_in_hand(tmp_path):
    async with serving(tmp_path, engine := HeldEngine(), drain_seconds=60) as served:
        upload = served.begin("/ocr", numbered_pdf(3))
        await until(lambda: engine.held)
        served.stop.ask()
        await until(lambda: served.service.is_draining)
        assert (
            code_of(await served.http.get("/readyz"))
            == code_of(await served.post("/ocr", ONE))
            == (503, "shutting_down")
        )
        engine.open()
        assert len((await upload).json()["pages"]) == 3


async def test_a_download_that_nobody_reads_is_dropped(tmp_path):
    noise = encoded(Image.effect_noise((5000, 4000), 80), "BMP")  # more than the sockets' buffers hold
    async with (
        serving(tmp_path, HeldEngine(is_open=True), idle_timeout_seconds=1) as served,
        served.http.stream("POST", "/ocr", files={"file": noise}, data={"format": "pdf"}) as reply,
    ):
        assert reply.status_code == 200 and served.spooled()
        await until(lambda: not served.spooled())
