"""The vLLM engine. Each page of a batch is a request of its own, for vLLM batches by the token."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from ocrmill.ocr import EngineUnavailable, OcrmillError, Page, PageTask
from ocrmill.ocr.engines.base import Engine, or_failed_page
from ocrmill.ocr.engines.vllm import steps
from ocrmill.ocr.engines.vllm.fleet import Fleet, FleetConfig
from ocrmill.ocr.engines.vllm.generation import generate_all
from ocrmill.ocr.engines.vllm.launcher import Launcher
from ocrmill.ocr.engines.vllm.served_model import ServedModel
from ocrmill.ocr.families.choice import FamilyChoice
from ocrmill.ocr.families.family import Family, Reply
from ocrmill.ocr.workers.pool import WorkerPool, start_all
from ocrmill.ocr.workers.worker import WorkerLimits

_BREAKDOWNS = ("worker_crashed", "too_many_pixels", "page_timeout", "internal_error")


@dataclass(frozen=True)
class VllmConfig:
    """Configures the engine, which starts a vLLM of its own if it has no URLs."""

    fleet: FleetConfig
    choice: FamilyChoice = FamilyChoice()
    command: str | None = None
    arguments: str = ""


class VllmEngine(Engine):
    name = "vllm"
    reads_math = True
    math_by_default = True

    def __init__(
        self, config: VllmConfig, workers: int, limits: WorkerLimits, read_on_cpu: Callable[[PageTask], Page]
    ) -> None:
        super().__init__()
        self._config, self._page_seconds = config, limits.seconds
        self._read_on_cpu = read_on_cpu  # This gives the second reading for `verify=full`, in a worker.
        self._family_of = lru_cache(config.choice.family_of)  # Each probe asks, and a family may be a file.
        self._family: Family | None = None
        self._checkpoint = ""
        self._pool = WorkerPool(workers, limits, steps.warm_up)
        self._launcher: Launcher | None = None
        self._fleet: Fleet | None = None
        self._in_flight = 0

    async def start(self) -> None:
        config = self._config.fleet
        if self._config.choice.file:
            self._family_of()  # A fault in it shows now, though vLLM may be down.
        if not config.urls:
            model, family = self._config.choice.to_start(config.model)
            command, arguments = self._config.command, self._config.arguments
            self._launcher = await asyncio.to_thread(Launcher, command, arguments, model, family, config.api_key)
            config = replace(config, urls=(self._launcher.url,))
        self._fleet = fleet = Fleet(config, self._accept, lambda: self.on_room(), lambda: not self.room()[0])
        await start_all(fleet.start(), self._pool.start())
        if self._launcher:
            await self._launcher.start(is_ready=fleet.check)
        if self._family:
            await asyncio.gather(*(self._pool.call(self._family.warm_up) for _ in range(self._pool.size)))

    async def close(self) -> None:
        await asyncio.gather(*(part.close() for part in (self._fleet, self._launcher, self._pool) if part))

    @property
    def capacity(self) -> int:
        replicas = (self._fleet.healthy or self._fleet.replicas) if self._fleet else []
        return max(1, sum(replica.limit.value for replica in replicas))

    @property
    def model(self) -> str:
        return f"{self._checkpoint} {self._family.key if self._family else ''}".strip()

    @property
    def configured_model(self) -> str | None:
        return self._config.fleet.model

    @property
    def unavailable_reason(self) -> str | None:
        return self._fleet.unavailable_reason if self._fleet else "vLLM is starting."

    def load(self) -> dict[str, float]:
        replicas = self._fleet.healthy if self._fleet else []
        gauges = [replica.gauges for replica in replicas]
        caches = [g["kv_cache_usage_perc"] for g in gauges if "kv_cache_usage_perc" in g]
        return {
            "vllm_running": sum(g.get("num_requests_running", 0) for g in gauges),
            "vllm_waiting": sum(g.get("num_requests_waiting", 0) for g in gauges),
            **({"vllm_kv_cache_usage": round(max(caches), 4)} if caches else {}),
            "in_flight_limit": self.capacity,
            "vllm_turns_away": sum(replica.limit.is_capped for replica in replicas),
            "waiting_for_workers": self._pool.waiting,
        }

    def room(self) -> tuple[int, float]:
        return max(0, self.capacity - self._in_flight), math.inf

    def run(self, batch: Sequence[PageTask]) -> Mapping[PageTask, Awaitable[Page]]:
        return {task: self.read(task) for task in batch}

    def read(self, task: PageTask, second_reading: Page | None = None) -> Awaitable[Page]:
        """Takes a page's room at once, and reads the page when that is awaited."""
        self._in_flight += 1
        return or_failed_page(self._read_in_time(task, second_reading or self._read_on_cpu), task, "vllm")

    async def _read_in_time(self, task: PageTask, second_reading: steps.SecondReading) -> Page:
        fleet, family = self._fleet, self._family
        try:
            if fleet is None or family is None or self.unavailable_reason:
                raise EngineUnavailable.because(self.unavailable_reason or "vLLM is starting.")
            async with asyncio.timeout(self._page_seconds) as limit:
                step = await self._pool.call(steps.begin, family, task, bulk=task.bulk)
                while isinstance(step, steps.PendingPage):
                    replies = await generate_all(fleet, step.ask.prompts, task.bulk, is_optional=bool(step.crops))
                    deadline = limit.when()
                    limit.reschedule(None)  # A second reading that hangs meets its worker's limit, and fails no page.
                    step = await self._resume(family, task, step, replies, second_reading)
                    limit.reschedule(deadline)
                return step
        except TimeoutError:
            raise OcrmillError(
                "page_timeout", f"vLLM took over {self._page_seconds:g} s on this page. Raise --page-timeout-seconds."
            ) from None
        finally:
            self._in_flight -= 1

    async def _resume(
        self,
        family: Family,
        task: PageTask,
        step: steps.PendingPage,
        replies: list[Reply],
        second_reading: steps.SecondReading,
    ) -> Page | steps.PendingPage:
        """Takes in the replies. If the second reading breaks down, the answer is checked against the ink alone."""
        # Parsing is quick and frees the page's place, but a second reading must not hold uploads up.
        is_slow = task.bulk and task.options.verify == "full"
        try:
            return await self._pool.call(steps.resume, family, task, step, replies, second_reading, bulk=is_slow)
        except OcrmillError as error:
            if task.options.verify != "full" or error.code not in _BREAKDOWNS:
                raise
            step.page.warn("second_reading_failed", f"The answer was checked against the page's ink only. {error}")
        by_ink = replace(task, options=replace(task.options, verify="ink"))
        return await self._pool.call(steps.resume, family, by_ink, step, replies, second_reading)

    def _accept(self, model: ServedModel) -> None:
        """Takes the family from the first model that a replica serves. Raises if one later serves another."""
        family = self._family_of(model.root, model.id)
        # With --model, replicas may keep it in different folders under that one name.
        is_other_checkpoint = not self._config.fleet.model and Path(model.root).name != Path(self._checkpoint).name
        if self._family and (self._family.name != family.name or is_other_checkpoint):
            raise OcrmillError(
                "bad_settings",
                f"A vLLM server now serves {model.root}, unlike {self._checkpoint}. Use one model, and restart.",
            )
        if self._family is None:
            family.check_installed()
            self._family, self._checkpoint = family, model.root
