"""Replicas on a real PostgreSQL, SeaweedFS and nginx, which TEST_POSTGRES, TEST_WEED and TEST_NGINX name."""

import argparse
import asyncio
import random
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

import httpx

from scripts.benchmarks.measuring import absolute, cpu_seconds, report, run_trials
from tests.support.documents import encoded, pdf_bytes, tagged_image, text_pdf
from tests.support.postgres import Postgres, Shared, postgres
from tests.support.replicas import calling, fleet
from tests.support.running import free_port, json_lines, server_process, simulated_vllm_process, wait_for
from tests.support.s3 import Bucket, seaweedfs
from tests.support.simulated_vllm import doctags
from tests.support.webhooks import SECRET, receiving

_INSTANT = ("--answer", doctags("A line of text"))
_BY_OCR = {"text_layer": "never"}
_LIGHT = ("--verify", "off", "--workers", 1)


@contextmanager
def _shared(scratch: Path) -> Iterator[tuple[Shared, Postgres]]:
    (folder := scratch / "s3").mkdir()
    with postgres() as database, seaweedfs(folder) as url:
        yield Shared(database.new_database(), Bucket(url)), database


@contextmanager
def _receiver() -> Iterator[object]:
    loop, receiver = asyncio.new_event_loop(), receiving(port=free_port())
    threading.Thread(target=loop.run_forever, daemon=True).start()
    yield asyncio.run_coroutine_threadsafe(receiver.__aenter__(), loop).result()
    asyncio.run_coroutine_threadsafe(receiver.__aexit__(None, None, None), loop).result()


def mishaps(scratch: Path, given: argparse.Namespace) -> None:
    """three replicas with the embedded engine: random kills, a freeze, a rolling restart, and database restarts"""
    chance, met_work = random.Random(given.seed), 0
    with _shared(scratch) as (shared, database), _receiver() as receiver:
        flags = "--workers", 1, "--allow-webhook", receiver.url, "--webhook-secret", SECRET, "--log-level", "error"
        with fleet(scratch, shared, [flags] * 3) as replicas:
            with calling(replicas.url, 4, webhook_url=f"{receiver.url}/hook") as callers:
                for _ in range(given.kills):
                    time.sleep(chance.uniform(0, 2))
                    met_work += bool(replicas.replicas[index := chance.randrange(3)].get("/stats").json()["in_flight"])
                    replicas.kill(index)
                    replicas.start(index)
                    callers.jobs_done()
                wait_for(lambda: replicas.replicas[1].get("/stats").json()["in_flight"])
                with replicas.frozen(1):
                    started = time.monotonic()
                    replicas.wait_until_counted(2)
                    report(f"a frozen replica lost its lock after {time.monotonic() - started:.0f} s")
                    time.sleep(20)
                for index in range(3):
                    replicas.restart(index)
                for is_a_crash in (False, True):
                    callers.wait_for_a_job()
                    database.stop(is_a_crash)
                    time.sleep(5)
                    database.start()
                callers.wait_for_a_job()
            wait_for(lambda: not shared.sql("SELECT 1 FROM tasks"))
        jobs, heard = callers.jobs_done(), Counter(f"/jobs/{each.message['data']['id']}" for each in receiver.heard)
        assert shared.sql("SELECT count(*) FROM jobs") == [(len(jobs),)] and heard.keys() == set(jobs)
        report(f"all right: {dict(sum((caller.counts for caller in callers), Counter()))}")
        report(f"{met_work} of {given.kills} kills met pages in the engine")
        report(f"{heard.total() - len(jobs)} of {len(jobs)} webhooks came twice")


def _seconds_for(url: str, files: list[bytes], pages: int) -> float:
    """Times a job from its upload to the end of its stream."""
    with httpx.Client(base_url=url, timeout=600, verify=False) as http:  # It would load certificates for nothing.
        started = time.perf_counter()
        job = http.post("/jobs", files=[("file", file) for file in files], data=_BY_OCR).headers["Location"]
        lines = json_lines(http.get(f"{job}/pages?blocks=false").text)
    assert len(lines) == pages and not any(line["error"] for line in lines)
    return time.perf_counter() - started


def _long_file(pages: int) -> bytes:
    return pdf_bytes(text_pdf([f"page {number}" for number in range(pages)], (160, 40)))


def scaling(scratch: Path, _: argparse.Namespace) -> None:
    """one job of 1,200 pages; each replica has a simulated vLLM with 16 seats and 2 s a page"""
    jobs = {"one file": [_long_file(1200)], "1,200 files": [encoded(tagged_image(n)) for n in range(1200)]}
    seconds: dict[tuple[str, int], float] = {}
    with _shared(scratch) as (shared, _), ExitStack() as stack:
        urls = [stack.enter_context(simulated_vllm_process("--seats", 16, "--mean-seconds", 2))[0] for _ in range(3)]
        for count in (1, 3):
            with fleet(scratch, shared, [("--vllm-url", url, *_LIGHT) for url in urls[:count]]) as replicas:
                for name, files in jobs.items():
                    seconds[name, count] = _seconds_for(replicas.url, files, 1200)
    for name in jobs:
        one, three = seconds[name, 1], seconds[name, 3]
        report(f"{name}: one replica {one:.1f} s, three {three:.1f} s: {one / three:.2f} times as fast")


def shares(scratch: Path, _: argparse.Namespace) -> None:
    """two teams with shares of 3 and 1 each send 600 pages to two replicas; counted while both have pages waiting"""
    (teams := scratch / "teams.toml").write_text('[teams.a]\nkeys = ["a"]\nshare = 3\n[teams.b]\nkeys = ["b"]')
    with _shared(scratch) as (shared, _), simulated_vllm_process("--seats", 32, "--mean-seconds", 1) as (url, _):
        flags = "--vllm-url", url, "--teams-file", teams, *_LIGHT
        with fleet(scratch, shared, [flags] * 2) as replicas, ExitStack() as stack:
            clients = [
                httpx.Client(base_url=replicas.url, timeout=600, headers={"Authorization": f"Bearer {key}"})
                for key in "ab"
            ]
            file = _long_file(600)
            jobs = [
                stack.enter_context(http).post("/jobs", files={"file": file}, data=_BY_OCR).headers["Location"]
                for http in clients
            ]

            def done() -> list[int]:
                return [http.get(job).json()["pages_done"] for http, job in zip(clients, jobs, strict=True)]

            early, late = (wait_for(lambda least=least: done()[0] >= least and done(), 600) for least in (100, 500))
    first, second = late[0] - early[0], late[1] - early[1]
    report(f"{first} pages against {second}: {first / second:.2f} to 1")


def database_load(scratch: Path, _: argparse.Namespace) -> None:
    """what PostgreSQL does for three idle replicas, and for 2,000 pages of 400 words with a caller on the stream"""
    jobs = {"one file": [_long_file(2000)], "2,000 files": [encoded(tagged_image(n)) for n in range(2000)]}
    with _shared(scratch) as (shared, database), simulated_vllm_process("--words", 400) as (url, _):

        def counters() -> list[float]:
            time.sleep(11)  # PostgreSQL's sessions report their counts this late.
            ((commits, writes, log_bytes),) = shared.sql(
                "SELECT xact_commit, pg_snapshot_xmax(pg_current_snapshot())::text::bigint, "
                "pg_current_wal_lsn() - '0/0' FROM pg_stat_database WHERE datname = current_database()"
            )
            return [time.monotonic(), cpu_seconds(database.process.pid) * 1000, commits, writes, float(log_bytes)]

        def since(before: list[float]) -> list[float]:
            return [now - then for now, then in zip(counters(), before, strict=True)]

        with fleet(scratch, shared, [("--vllm-url", url, *_LIGHT)] * 3) as replicas:
            seconds, *idle = since(counters())
            report(f"idle: {idle[0] / seconds / 3:.1f} ms of CPU and {idle[1] / seconds / 3:.1f} commits a second each")
            for name, files in jobs.items():
                before = counters()
                pace = 2000 / _seconds_for(replicas.url, files, 2000)
                lasted, *used = since(before)
                cpu, commits, writes, log = ((u - i * lasted / seconds) / 2000 for u, i in zip(used, idle, strict=True))
                report(
                    f"{name}, each page: {cpu:.2f} ms of CPU, {commits:.1f} commits, of which {writes:.2f} write, "
                    f"{log / 1000:.1f} kB of log; {pace:.0f} pages/s"
                )
            ((size,),) = shared.sql("SELECT avg(length(result)) FROM pages")
            report(f"a result has {float(size) / 1000:.1f} kB")


def single_server(scratch: Path, given: argparse.Namespace) -> None:
    """one server with SQLite against another checkout, in turns; the simulated vLLM answers at once"""
    assert given.other, "give --other, a checkout to compare with"
    small, long = [encoded(tagged_image(number)) for number in range(500)], _long_file(200)
    loads = {
        "a job of 500 files": lambda url: _seconds_for(url, small, 500),
        "a job of one file of 200 pages": lambda url: _seconds_for(url, [long], 200),
        "100 jobs of one page, in turn": lambda url: sum(_seconds_for(url, [file], 1) for file in small[:100]),
    }
    with simulated_vllm_process(*_INSTANT) as (url, _), ExitStack() as stack:
        servers = [
            stack.enter_context(server_process(scratch / name, "--vllm-url", url, *_LIGHT, **where))
            for name, where in (("this", {}), ("other", {"cwd": given.other, "env": {"PYTHONPATH": str(given.other)}}))
        ]
        for name, load in loads.items():
            rounds = [[load(http.url) for http in servers] for _ in range(6)][1:]
            ratios = sorted(other / this for this, other in rounds)
            report(f"{name}: {median(ratios):.2f} times the other's speed ({ratios[0]:.2f} to {ratios[-1]:.2f})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--other", type=absolute, help="another checkout, for single_server")
    run_trials(parser, mishaps, scaling, shares, database_load, single_server)
