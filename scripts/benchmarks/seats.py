"""How full a simulated vLLM is kept (32 seats, lognormal pages of 2 s), and what uploads meet meanwhile."""

import argparse
import asyncio
import itertools
import os
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx

from scripts.benchmarks.callers import at_a_rate, in_turns, session, small_images, submit_job, timed
from scripts.benchmarks.measuring import PeakMemory, megabytes, percentile, report, run_trials
from tests.support.documents import data_uri
from tests.support.running import json_lines, server_process, simulated_vllm_process, wait_for
from tests.support.simulated_vllm import GRANITE, SURYA

SEATS, MEAN_SECONDS = 32, 2
TIMING = ("--seats", SEATS, "--mean-seconds", MEAN_SECONDS)
SETTLE_SECONDS, MEASURE_SECONDS = 5, 20


@contextmanager
def reporting_seats(url: str, name: str) -> Iterator[None]:
    before = httpx.get(f"{url}/usage").json()
    yield
    after = httpx.get(f"{url}/usage").json()
    busy = (after["seat_seconds"] - before["seat_seconds"]) / (after["time"] - before["time"]) / SEATS
    report(f"{name}: seats {busy:.1%} busy, {after['waiting']} waiting inside at the end")


def backlog(scratch: Path, _: argparse.Namespace) -> None:
    """a job of small images"""
    for index, (model, flags) in enumerate(itertools.product((GRANITE, SURYA), ([], ["--no-metrics"]))):
        with (
            simulated_vllm_process("serve", model, *TIMING, *flags) as (url, _),
            server_process(scratch / str(index), "--vllm-url", url, "--drain-seconds", 0) as http,
        ):
            submit_job(http, small_images(700))
            time.sleep(SETTLE_SECONDS)
            with reporting_seats(url, " ".join([model, *flags])):
                time.sleep(MEASURE_SECONDS)


def gateway(scratch: Path, _: argparse.Namespace) -> None:
    """a job of 40 pages of 6 s, behind a gateway that answers 429 beyond 8 requests"""
    with (
        simulated_vllm_process("--mean-seconds", 6, "--gateway-seats", 8) as (url, _),
        server_process(scratch, "--vllm-url", url) as http,
    ):
        started, job = time.monotonic(), submit_job(http, small_images(40))
        statuses = Counter(page["status"] for page in json_lines(http.get(f"{job}/pages").text))
        begun = httpx.get(f"{url}/usage").json()["received"]
        report(f"{dict(statuses)} in {time.monotonic() - started:.0f} s, from {begun} generations")


def barrier(*_: object) -> None:
    """for comparison, a client that sends 8 pages and waits for them all"""

    async def send(url: str) -> None:
        images = iter(small_images(48))
        async with session() as client:
            while batch := list(itertools.islice(images, 8)):
                bodies = [{"messages": [{"content": [{"image_url": {"url": data_uri(image)}}]}]} for image in batch]
                await asyncio.gather(*(timed(client, "POST", f"{url}/v1/chat/completions", json=b) for b in bodies))

    with simulated_vllm_process(*TIMING) as (url, _), reporting_seats(url, "batches of 8"):
        asyncio.run(send(url))


def uploads(scratch: Path, _: argparse.Namespace) -> None:
    """the same 100 uploads, idle and then at 2 a second behind a 2,000-page job"""
    images = small_images(100, first=10_000)
    with (
        simulated_vllm_process(*TIMING) as (url, _),
        server_process(scratch, "--vllm-url", url, "--drain-seconds", 0) as http,
    ):
        idle = asyncio.run(at_a_rate(http.url, images, 4))
        job = submit_job(http, small_images(2000))
        time.sleep(SETTLE_SECONDS)
        with reporting_seats(url, "with the backlog"):
            loaded = asyncio.run(at_a_rate(http.url, images, 2))
        assert http.get(job).json()["status"] == "running" and {answer.status for answer in idle + loaded} == {200}
    idle_p95, loaded_p95 = (percentile([answer.seconds for answer in answers], 0.95) for answers in (idle, loaded))
    report(f"p95: idle {idle_p95:.2f} s, with the backlog {loaded_p95:.2f} s")


def overload(scratch: Path, _: argparse.Namespace) -> None:
    """ten times the capacity for 60 s"""
    rate, images = 10 * SEATS // MEAN_SECONDS, small_images(1000)

    async def flood(url: str) -> None:
        flooding = asyncio.create_task(at_a_rate(url, itertools.islice(itertools.cycle(images), 60 * rate), rate))
        probes = []
        async with session() as client:
            while not (await asyncio.wait([flooding], timeout=0.05))[0]:
                probes.append((await timed(client, "GET", f"{url}/healthz")).seconds)
        report(f"statuses: {dict(Counter(answer.status for answer in flooding.result()))}")
        report(f"/healthz p99: {percentile(probes, 0.99) * 1000:.1f} ms")

    def report_calm(when: str) -> None:
        answers = asyncio.run(in_turns(http.url, images[:16], 8))
        mean = sum(answer.seconds for answer in answers) / len(answers)
        statuses = {answer.status for answer in answers}
        report(f"{when}: statuses {statuses}, mean {mean:.2f} s, {megabytes(http.process.pid):.0f} MB in all")

    with simulated_vllm_process(*TIMING) as (url, _), server_process(scratch, "--vllm-url", url) as http:
        report_calm("before")
        with PeakMemory(http.process.pid) as peak:
            asyncio.run(flood(http.url))
        report(f"peak: {peak.total:.0f} MB in all")
        report_calm("after")


def replicas(scratch: Path, _: argparse.Namespace) -> None:
    """one of two replicas is killed under a job of 600 pages and 32 uploading callers"""
    with (
        simulated_vllm_process(*TIMING) as (one, victim),
        simulated_vllm_process(*TIMING) as (other, _),
        server_process(scratch, "--vllm-url", one, "--vllm-url", other) as http,
    ):
        job = submit_job(http, small_images(600))

        async def upload_through_the_kill() -> list[str]:
            uploading = asyncio.create_task(in_turns(http.url, small_images(200, first=600), 32))
            await asyncio.to_thread(wait_for, lambda: http.get(job).json()["pages_done"] > 50)
            victim.kill()
            return [answer.body.get("text") for answer in await uploading]

        texts = asyncio.run(upload_through_the_kill())
        texts += [page["text"] for page in json_lines(http.get(f"{job}/pages").text)]
    right = set(texts) & {f"page {tag}" for tag in range(800)}
    report(f"{len(right)} of 800 pages have their own text, in {len(texts)} results")


if __name__ == "__main__":
    os.environ["OCRMILL_VERIFY"] = "ink"  # The default needs a core for every few seats. `verify` measures that.
    run_trials(argparse.ArgumentParser(description=__doc__), backlog, gateway, barrier, uploads, overload, replicas)
