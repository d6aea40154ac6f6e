"""What ocrmill itself costs on the way to vLLM, and what tracing costs."""

import argparse
import asyncio
import json
import os
import time
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import httpx
import psutil
from PIL import Image, ImageOps

from ocrmill.app.examples import EXAMPLES
from scripts.benchmarks.callers import Answer, in_turns, session, small_images, submit_job, timed
from scripts.benchmarks.measuring import absolute, cpu_seconds, read_lines, report, run_trials
from tests.support.documents import data_uri
from tests.support.running import server_process, simulated_vllm_process, wait_for
from tests.support.simulated_vllm import SURYA, doctags

INSTANT = ("--answer", doctags("A line of text"))


def per_second(url: str, files: list[bytes], callers: int) -> float:
    started = time.perf_counter()
    assert {answer.status for answer in asyncio.run(in_turns(url, files, callers))} == {200}
    return len(files) / (time.perf_counter() - started)


def cpu_per_page(scratch: Path, given: argparse.Namespace) -> None:
    """letter pages at 200 dpi with replies of 2,400 tokens: ocrmill's server and workers, and surya-ocr's client"""
    from openai import OpenAI
    from surya.inference.backends.openai_client import chat_completions_batch
    from surya.recognition import RecognitionPredictor

    paths = []
    for entry in read_lines(given.corpus / "manifest.jsonl"):
        with Image.open(given.corpus / entry["file"]) as page:
            paths.append(scratch / f"{len(paths)}.png")
            ImageOps.pad(page.convert("RGB"), (1700, 2200), color="white").save(paths[-1], dpi=(200, 200))

    with simulated_vllm_process("serve", SURYA, "--words", 2400) as (url, _):
        with server_process(scratch / "data", "--vllm-url", url) as http:
            files = [path.read_bytes() for path in paths]
            per_second(http.url, files[:4], 4)
            before = cpu_seconds(http.process.pid)
            per_second(http.url, files, 4)
            ours = (cpu_seconds(http.process.pid) - before) / len(paths)
        client = OpenAI(api_key="none", base_url=f"{url}/v1")

        class Manager:
            def generate(self, batch: list[object]) -> object:
                return chat_completions_batch(batch, client, "alias", max_workers=4)

        def read(some: list[Path]) -> None:
            pages = RecognitionPredictor(Manager())([Image.open(path).convert("RGB") for path in some])
            assert all(page.blocks for page in pages)

        read(paths[:4])
        before = time.process_time()
        read(paths)
        theirs = (time.process_time() - before) / len(paths)
    report(f"ocrmill {ours * 1000:.0f} ms a page, surya-ocr {theirs * 1000:.0f} ms: {ours / theirs:.2f} of it")


def memory_per_page(scratch: Path, given: argparse.Namespace) -> None:
    """the server's own memory while the stand-in holds 16, and then 128, real pages"""
    files = [(given.corpus / entry["file"]).read_bytes() for entry in read_lines(given.corpus / "manifest.jsonl")]
    with (
        simulated_vllm_process("--seats", 128, "--answer", "hang") as (url, _),
        server_process(scratch, "--vllm-url", url, "--max-in-flight", 128, "--drain-seconds", 0) as http,
    ):
        sizes = []
        for count, total in ((16, 16), (112, 128)):
            submit_job(http, list(islice(cycle(files), count)))
            wait_for(lambda total=total: httpx.get(f"{url}/usage").json()["received"] >= total, 600)
            sizes.append(psutil.Process(http.process.pid).memory_info().rss / 2**20)
    report(f"{(sizes[1] - sizes[0]) / 112:.2f} MB a page")


def small_requests(scratch: Path, _: argparse.Namespace) -> None:
    """small images and a stand-in that answers at once; it and the callers share the cores"""
    images = small_images(2000)

    async def straight_to(url: str) -> list[Answer]:
        bodies = [{"messages": [{"content": [{"image_url": {"url": data_uri(image)}}]}]} for image in images[:500]]
        async with session() as client:
            return [await timed(client, "POST", f"{url}/v1/chat/completions", data=json.dumps(b)) for b in bodies]

    with (
        simulated_vllm_process(*INSTANT) as (url, _),
        server_process(scratch, "--vllm-url", url, "--batch-wait-ms", 0) as http,
    ):
        per_second(http.url, images[:200], 32)
        before = cpu_seconds(http.process.pid)
        rate = per_second(http.url, images, 32)
        each = (cpu_seconds(http.process.pid) - before) / len(images)
        report(f"{rate:.0f} requests/s with 32 callers; each takes the server and workers {each * 1000:.1f} ms of CPU")
        direct = median(answer.seconds for answer in asyncio.run(straight_to(url)))
        through = median(answer.seconds for answer in asyncio.run(in_turns(http.url, images[:500], 1)))
        report(f"median of one caller: {through * 1000:.1f} ms, which is {(through - direct) * 1000:.1f} ms added")


def tracing(scratch: Path, given: argparse.Namespace) -> None:
    """two servers, one of them exporting to --otlp-url, loaded in turn"""
    with simulated_vllm_process(*INSTANT) as (url, _):
        loads = {
            "embedded engine, full pages": ([], [(EXAMPLES / "report.png").read_bytes()] * 12, 4),
            "instant stand-in, small images": (["--vllm-url", url], small_images(500), 32),
        }
        for name, (flags, files, callers) in loads.items():
            with ExitStack() as stack:
                off, on = (
                    stack.enter_context(server_process(scratch / str(len(env)), *flags, env=env)).url
                    for env in ({}, {"OTEL_EXPORTER_OTLP_ENDPOINT": given.otlp_url})
                )
                costs = []
                for _ in range(8):
                    without = per_second(off, files, callers)
                    costs.append(1 - per_second(on, files, callers) / without)
                    time.sleep(1.5)  # so that the last export does not fall into the other's turn
            costs = costs[1:]  # the first round warms up
            report(f"{name}: costs {median(costs):.1%} (rounds from {min(costs):.1%} to {max(costs):.1%})")


if __name__ == "__main__":
    os.environ["OCRMILL_VERIFY"] = "ink"  # `verify` measures the second reading.
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=absolute, help="pages and manifest.jsonl")
    parser.add_argument("--otlp-url", default="http://127.0.0.1:4318", help="a running Jaeger")
    run_trials(parser, cpu_per_page, memory_per_page, small_requests, tracing)
