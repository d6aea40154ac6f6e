import asyncio
import os
import platform
from functools import partial

import psutil
import pytest

from ocrmill.ocr import OcrmillError
from ocrmill.ocr.workers.pool import WorkerPool, affordable_workers
from ocrmill.ocr.workers.worker import WorkerLimits
from tests.support import worker_calls
from tests.support.running import until

pytestmark = pytest.mark.fresh_workers


@pytest.fixture
async def pool():
    workers = WorkerPool(1, WorkerLimits(memory_bytes=300 * 2**20))
    yield workers
    await workers.close()


async def test_a_call_that_met_a_dying_worker_is_tried_again(pool, tmp_path):
    assert await pool.call(worker_calls.crash_once, tmp_path / "marker") == "survived"


@pytest.mark.parametrize(
    "fault, code", [(worker_calls.crash, "worker_crashed"), (worker_calls.swell, "too_many_pixels")]
)
async def test_what_kills_twice_fails_alone(pool, fault, code):
    failed, neighbour = await asyncio.gather(pool.call(fault), pool.call(abs, -3), return_exceptions=True)
    assert (failed.code, neighbour) == (code, 3)


@pytest.mark.parametrize("fault, cause", [(worker_calls.crash, "damaged"), (worker_calls.be_killed, "out of memory")])
async def test_the_file_is_blamed_for_a_crash_and_not_for_a_kill(pool, fault, cause):
    with pytest.raises(OcrmillError) as raised:
        await pool.call(fault)
    assert raised.value.code == "worker_crashed"
    assert [words for words in ("damaged", "out of memory") if words in raised.value.message] == [cause]


async def test_a_shutdown_during_the_second_try_is_no_crash(pool, tmp_path):
    os.mkfifo(gate := tmp_path / "gate")
    call = asyncio.create_task(pool.call(worker_calls.crash_then_wait, tmp_path / "marker", gate))
    with await asyncio.to_thread(gate.open, "w"):  # returns once the second worker is inside the call
        await pool.close()
    with pytest.raises(OcrmillError) as raised:
        await call
    assert raised.value.code == "shutting_down"


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is told to keep freed memory")
async def test_an_idle_worker_returns_the_memory_that_it_has_freed(pool):
    worker = psutil.Process(await pool.call(os.getpid))
    swollen = await pool.call(worker_calls.use_and_free, 48)
    await until(lambda: worker.memory_info().rss < swollen - 32 * 2**20)


async def test_a_worker_that_hangs_is_replaced():
    pool = WorkerPool(1, WorkerLimits(seconds=1))
    first = await pool.call(os.getpid)
    with pytest.raises(OcrmillError, match="--page-timeout-seconds"):
        await pool.call(worker_calls.hang)
    assert await pool.call(os.getpid) != first
    await pool.close()


async def test_a_cancelled_call_never_hands_its_answer_to_the_next(pool):
    await pool.start()
    leaver = asyncio.create_task(pool.call(str, "first"))
    for _ in range(3):
        await asyncio.sleep(0)
    leaver.cancel()
    assert await pool.call(str, "second") == "second"


async def test_a_worker_sends_no_usage_reports(pool, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    assert await pool.call(os.getenv, "ORT_DISABLE_TELEMETRY") == "1"


async def test_an_unforeseen_error_logs_its_traceback_and_does_not_quote_the_data(pool, caplog):
    with pytest.raises(OcrmillError, match="ValueError") as raised:
        await pool.call(worker_calls.ignoring_its_arguments, partial(int, "secret text"))
    assert "in ignoring_its_arguments" in caplog.text and "secret" not in raised.value.message + caplog.text


@pytest.mark.parametrize("name, limit", [("cpu.max", "50000 100000"), ("memory.max", str(2**30))])
def test_a_containers_limits_set_the_number_of_workers(tmp_path, monkeypatch, name, limit):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    assert affordable_workers(tmp_path) > 1
    (tmp_path / name).write_text(limit)
    assert affordable_workers(tmp_path) == 1


async def test_a_call_cancelled_twice_still_keeps_its_worker(pool, tmp_path):
    os.mkfifo(gate := tmp_path / "gate")
    first = asyncio.create_task(pool.call(gate.read_text))
    with await asyncio.to_thread(gate.open, "w"):  # returns once the worker is inside the call
        for _ in range(2):
            first.cancel()
            await asyncio.sleep(0)
        second = asyncio.create_task(pool.call(abs, -3))
        await asyncio.sleep(0)
        assert not first.done()
    assert await second == 3 and first.cancelled()


async def test_a_call_that_runs_out_of_time_is_not_tried_again(tmp_path):
    # The warm-up imports the module, which on a busy machine would take the whole second.
    pool = WorkerPool(1, WorkerLimits(seconds=1), partial(callable, worker_calls.note_and_hang))
    with pytest.raises(OcrmillError, match="--page-timeout-seconds"):
        await pool.call(worker_calls.note_and_hang, tmp_path / "calls")
    await pool.close()
    assert (tmp_path / "calls").read_text() == "called\n"
