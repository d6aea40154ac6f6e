"""The embedded engine: a batch goes to one worker, which reads its pages in turn."""

import asyncio
import hashlib
import sys
from collections.abc import Awaitable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path

from ocrmill.ocr import Page, PageTask
from ocrmill.ocr.engines.base import Engine, or_failed_page
from ocrmill.ocr.engines.embedded.calls import read_page, warm_up
from ocrmill.ocr.languages import Recognisers
from ocrmill.ocr.networks.catalogue import check_lang, installed_names
from ocrmill.ocr.networks.ppocr.files import model_files
from ocrmill.ocr.workers.pool import WorkerPool
from ocrmill.ocr.workers.worker import WorkerLimits

_MAX_THREADS = 4  # Each thread holds a detector tile in memory.


class EmbeddedEngine(Engine):
    name = "embedded"
    reads_math = False
    math_by_default = False

    def __init__(self, models: Path | None, workers: int, limits: WorkerLimits) -> None:
        super().__init__()
        self._models = models
        self._pool = WorkerPool(workers, limits, partial(warm_up, models))

    async def start(self) -> None:
        await asyncio.gather(asyncio.to_thread(lambda: self.model), self._pool.start())

    async def close(self) -> None:
        await self._pool.close()

    @property
    def capacity(self) -> int:
        return self._pool.size

    @cached_property
    def model(self) -> str:
        files, digest = model_files(self._models), hashlib.sha256()
        for path in files:
            with path.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
        return f"{files[1].stem} {digest.hexdigest()[:12]}"

    def recognisers(self) -> Recognisers:
        return installed_names(self._models)

    def check_lang(self, lang: str | None) -> None:
        check_lang(lang, self._models)

    def room(self) -> tuple[int, float]:
        return (sys.maxsize if self._pool.idle else 0), 1.0

    def run(self, batch: Sequence[PageTask]) -> Mapping[PageTask, Awaitable[Page]]:
        worker = self._pool.take()
        unfinished = set(batch)

        async def read(task: PageTask) -> Page:
            is_alone = self._pool.idle == self._pool.size - 1
            threads = min(self._pool.size, _MAX_THREADS) if is_alone else 1
            try:
                return await or_failed_page(worker.call(read_page, self._models, task, threads), task, "embedded")
            finally:
                unfinished.remove(task)
                if not unfinished:
                    self._pool.give_back(worker)
                    self.on_room()

        return {task: read(task) for task in batch}
