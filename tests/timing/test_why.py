"""A trace and /stats say what a page stood behind."""

import asyncio
import os
import time
from types import SimpleNamespace

import pytest

from ocrmill.app.examples import EXAMPLES
from ocrmill.batcher.clocks import Pace
from ocrmill.ocr.workers.pool import WorkerPool
from ocrmill.ocr.workers.worker import WorkerLimits
from ocrmill.timing import requests
from ocrmill.timing.export import tracing_is_configured
from ocrmill.timing.requests import SlowRequests
from ocrmill.timing.waits import Waits, current_waits
from tests.support.documents import encoded, numbered_pdf, smudged_page, tagged_image
from tests.support.engines import HeldEngine
from tests.support.forked import ocrmill
from tests.support.running import free_port, serving, until


def attributes_of(spans, request_id, name="batcher_wait_result"):
    found = (span.attributes for span in spans.get_finished_spans() if span.name == name)
    return next((attributes for attributes in found if attributes["request_id"] == request_id), None)


async def test_the_wait_span_names_the_pages_ahead_and_the_cause(tmp_path, spans):
    async with serving(tmp_path, engine := HeldEngine(), batch_wait_ms=0) as served:
        await served.post("/jobs", numbered_pdf(1))
        await until(lambda: engine.held)
        uploads = []
        for name in ("first", "second", "leaves"):
            uploads.append(served.begin("/ocr", numbered_pdf(1), headers={"X-Request-ID": name}))
            await until(lambda: served.service.batcher.waiting == len(uploads))
        uploads.pop().cancel()
        await until(lambda: attributes_of(spans, "leaves"))
        engine.open()
        await asyncio.gather(*uploads)
    second = attributes_of(spans, "second")
    wanted = {"waited_for": "engine_room", "pages_ahead.bulk": 1, "pages_ahead.interactive": 1, "class": "interactive"}
    wanted |= {"batch_reason": "room", "page_status": "ok"}
    assert {name: second[name] for name in wanted} == wanted and "with_bboxes=true" in second["options"]
    assert attributes_of(spans, "leaves")["waited_for"] == "engine_room"


async def test_a_lone_page_waits_for_the_window_and_a_doubtful_one_is_tagged(tmp_path, spans):
    async with serving(tmp_path, batch_wait_ms=50) as served:
        await served.post("/ocr", encoded(tagged_image(1)), headers={"X-Request-ID": "lone"})
        reply = await served.post("/ocr", encoded(smudged_page()), headers={"X-Request-ID": "smudged"})
    lone, smudged = attributes_of(spans, "lone"), attributes_of(spans, "smudged")
    assert (lone["waited_for"], lone["batch_reason"], lone["pages_ahead.interactive"]) == ("window", "window", 0)
    assert smudged["page_status"] == "low_confidence" and smudged[f"warning.{reply.json()['warnings'][0]['code']}"]


async def test_a_wait_for_a_worker_is_noted():
    pool = WorkerPool(1, WorkerLimits())
    current_waits.set(waits := Waits())
    await asyncio.gather(pool.call(os.getpid), pool.call(os.getpid))
    await pool.close()
    assert waits.as_attributes()["waited_for"] == "worker"


def test_requests_that_wait_side_by_side_count_once():
    waits = Waits()
    for start, end in ((2, 3), (1, 4), (6, 7)):
        waits.add_period("vllm_queue", start, end)
    assert waits.as_attributes() == {"waited_for": "vllm_queue", "wait.vllm_queue_ms": 4000}


def test_the_pace_leaves_out_idle_times_and_forgets_old_work():
    pace = Pace()
    for start, step, count in ((0, 0.1, 50), (1000, 2, 20)):
        pace.busy.set(True, start)
        for index in range(1, count + 1):
            pace.count(start + index * step)
        pace.busy.set(False, start + count * step)
        assert pace.seconds == pytest.approx(step)


async def test_stats_show_the_backlog_and_call_an_idle_server_idle_at_once(tmp_path):
    async with serving(tmp_path, engine := HeldEngine(is_open=True)) as served:
        await served.post("/ocr", numbered_pdf(2))
        engine.is_open = False
        path = (await served.http.post("/jobs", files=[("file", ("a", numbered_pdf(10)))] * 30)).headers["Location"]
        await until(lambda: engine.held)
        stats, asked_at, job = (
            (await served.http.get("/stats")).json(),
            time.time(),
            (await served.http.get(path)).json(),
        )
        assert stats["waiting"] < stats["backlog_pages"] == 300 and "Callers" not in stats["bottleneck"]
        assert stats["backlog_seconds"] == round(300 * served.service.batcher.clocks.pace.seconds, 1)
        assert job["status"] == "running" and job["expected_finish_at"] > asked_at - 0.1
        engine.open()
        await served.http.get(f"{path}/pages")
        stats = (await served.http.get("/stats")).json()
        assert "idle" in stats["bottleneck"] and (stats["backlog_pages"], stats["backlog_seconds"]) == (0, 0)
        assert [stats["recent"][name]["pages"] for name in ("uploads", "jobs")] == [2, 300]


async def test_a_refusal_is_no_error_on_the_server_span_and_a_fault_is(tmp_path, spans):
    async with serving(tmp_path, engine := HeldEngine()) as served:
        await served.post("/ocr", b"words")
        engine.down = "It is down."
        await served.post("/ocr", b"words")
    answers = [span for span in spans.get_finished_spans() if span.name == "POST /ocr"]
    assert {span.attributes["http.response.status_code"]: span.status.is_ok for span in answers} == {
        415: True,
        503: False,
    }


@pytest.mark.parametrize(("protocol", "warns"), [("HTTP/Protobuf", False), ("pigeon", True)])
def test_a_protocol_is_read_in_any_case_and_an_unknown_one_only_warns(protocol, warns):
    env = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{free_port()}", "OTEL_EXPORTER_OTLP_PROTOCOL": protocol}
    run = ocrmill("ocr", EXAMPLES / "line.png", "--workers", 1, env=env | {"OTEL_TRACES_SAMPLER": "always_off"})
    assert (run.returncode, "OTEL_EXPORTER_OTLP_PROTOCOL" in run.stderr) == (0, warns)


def test_a_disabled_sdk_wins(monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://127.0.0.1:4318")
    assert tracing_is_configured()
    monkeypatch.setenv("OTEL_SDK_DISABLED", "TRUE")
    assert not tracing_is_configured()


def test_a_quick_request_is_listed_once_the_slow_ones_are_too_old(monkeypatch):
    slow_requests, clock = SlowRequests(), SimpleNamespace(now=1e9)
    monkeypatch.setattr(requests, "time", SimpleNamespace(time=lambda: clock.now, monotonic=lambda: clock.now))

    def take(name, seconds):
        with slow_requests.timing(name, None) as times:
            times.file, times.started_at = name, clock.now
            clock.now += seconds

    for _ in range(12):
        take("slow", 2)
    clock.now += 590
    take("quick", 0.1)
    clock.now += 20
    assert [times.file for times in slow_requests.of("")] == ["quick"]


async def test_stats_keep_the_peak_of_the_queue_and_tell_of_refusals(tmp_path):
    async with serving(tmp_path, engine := HeldEngine(), max_queue_size=3, batch_wait_ms=0) as served:
        uploads = [served.begin("/ocr", numbered_pdf(1)) for _ in range(6)]
        await until(lambda: sum(upload.done() for upload in uploads) == 2)
        stats = (await served.http.get("/stats")).json()
        assert "refused at --max-queue-size" in stats["bottleneck"] and "send more" not in stats["bottleneck"]
        engine.open()
        await asyncio.gather(*uploads)
        stats = (await served.http.get("/stats?batches=9")).json()
        assert [max(row[name] for row in stats["depths"]) for name in ("most_waiting", "most_in_flight")] == [3, 1]
        assert (stats["depths"][-1]["in_flight"], stats["recent"]["refusals"]) == (0, {"queue_full": 2})
