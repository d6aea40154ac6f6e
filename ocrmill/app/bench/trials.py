"""Sends the same pages through the service, with batching off and on."""

import asyncio
import itertools
import secrets
import time
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mean

import cv2
import numpy as np

from ocrmill.app.service import ReadRequest, Service, new_id
from ocrmill.ocr import Page, PageTask, Source
from ocrmill.ocr.decode.files import load_page
from ocrmill.timing.recorder import spread_ms

_MARK_SIDE = 12


@dataclass(frozen=True)
class Trial:
    batching: bool
    concurrency: int
    pages: int
    failures: int
    pages_per_second: float
    p50_ms: float
    p95_ms: float
    mean_batch_size: float
    mean_in_flight: float


async def run_trial(service: Service, samples: list[ReadRequest], batching: bool, concurrency: int) -> Trial:
    """Runs one trial. Each of `concurrency` callers sends its next page as soon as it has an answer."""
    service.batcher.one_at_a_time = not batching
    unsent = iter(samples)
    pages: list[Page] = []
    latencies: list[float] = []

    async def call() -> None:
        for sample in unsent:
            sent = time.perf_counter()
            with await service.read(replace(sample, request_id=new_id())) as stream:
                pages.append(await anext(stream))
            latencies.append(time.perf_counter() - sent)

    started = time.perf_counter()
    async with asyncio.TaskGroup() as callers:
        for _ in range(concurrency):
            callers.create_task(call())
    seconds, spread = time.perf_counter() - started, spread_ms(latencies)
    return Trial(
        batching=batching,
        concurrency=concurrency,
        pages=len(pages),
        failures=sum(page.error is not None for page in pages),
        pages_per_second=round(len(pages) / seconds, 3),
        p50_ms=spread["p50"],
        p95_ms=spread["p95"],
        mean_batch_size=round(mean({page.timing.batch_id: page.timing.batch_size for page in pages}.values()), 2),
        mean_in_flight=round(sum(page.timing.process_ms for page in pages) / 1000 / seconds, 2),
    )


async def samples_for_trial(
    service: Service, originals: list[ReadRequest], count: int, scratch: Path
) -> list[ReadRequest]:
    """Picks a trial's pages. vLLM answers an image that it has seen from its cache, so it only ever gets new ones."""
    chosen = list(itertools.islice(itertools.cycle(originals), count))
    if service.engine.name == "embedded":
        return chosen
    copies = []
    for index, sample in enumerate(chosen):
        task = PageTask(sample.source, sample.numbers[0], limits=service.settings.limits)
        target = scratch / f"{index}.png"
        await service.exporter.call(save_distinct_copy, task, target)
        copies.append(replace(sample, source=Source(target), numbers=[1]))
    return copies


def save_distinct_copy(task: PageTask, target: Path) -> None:
    """Saves the page with noise in a corner: too faint to be ink, and wide enough to outlast scaling."""
    pixels = load_page(task, at_scan_resolution=False).highres.copy()
    corner = pixels[:_MARK_SIDE, :_MARK_SIDE]
    noise = np.random.default_rng(secrets.randbits(64)).integers(0, 16, corner.shape[:2], np.uint8)
    corner ^= noise if pixels.ndim == 2 else noise[..., None]
    cv2.imwrite(str(target), pixels if pixels.ndim == 2 else pixels[..., ::-1])
