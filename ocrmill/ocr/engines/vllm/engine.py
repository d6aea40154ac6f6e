"""The vLLM engine. Each page of a batch is a request of its own, for vLLM batches by the token."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

from ocrmill.ocr import EngineUnavailable, Notice, OcrmillError, Page, PageTask
from ocrmill.ocr.engines.base import Engine, or_failed_page
from ocrmill.ocr.engines.vllm import region_steps, steps
from ocrmill.ocr.engines.vllm.check_load import CheckLoad, PageCost
from ocrmill.ocr.engines.vllm.fleet import Fleet, FleetConfig
from ocrmill.ocr.engines.vllm.generation import generate_all
from ocrmill.ocr.engines.vllm.launcher import Launcher
from ocrmill.ocr.engines.vllm.pieces import budget_for
from ocrmill.ocr.engines.vllm.region_steps import PendingRegions
from ocrmill.ocr.engines.vllm.regions import Region, all_regions
from ocrmill.ocr.engines.vllm.served_model import ServedModel
from ocrmill.ocr.families.choice import FamilyChoice
from ocrmill.ocr.families.family import Family
from ocrmill.ocr.verify.second_reading import is_reliable
from ocrmill.ocr.workers.pool import WorkerPool, start_all
from ocrmill.ocr.workers.worker import Arguments, Returned, WorkerLimits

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
        self._read_on_cpu = read_on_cpu  # This gives the embedded engine's reading, in a worker.
        self._family_of = lru_cache(config.choice.family_of)  # Each probe asks, and a family may be a file.
        self._family: Family | None = None
        self._checkpoint = ""
        self._pool = WorkerPool(workers, limits, steps.warm_up)
        self._launcher: Launcher | None = None
        self._fleet: Fleet | None = None
        self._in_flight = 0
        self._check_load = CheckLoad(workers)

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

    @property
    def check_note(self) -> str | None:
        return self._check_load.note(self.capacity)

    def read(self, task: PageTask, first: Page | None = None) -> Awaitable[Page]:
        """Takes a page's room at once, and reads the page when that is awaited. `first` is the embedded engine's."""
        self._in_flight += 1
        return or_failed_page(self._in_time(partial(self._read_page, task, first)), task, "vllm")

    async def read_regions(self, task: PageTask, first: Page, regions: list[Region]) -> Page:
        """Gives the embedded engine's page with these regions read again."""
        self._in_flight += 1
        read = partial(self._read_regions, task, PendingRegions(first, regions, is_for_all=False))
        return await or_failed_page(self._in_time(read), task, "vllm")

    async def _in_time(self, read: Callable[[Fleet, Family, asyncio.Timeout], Awaitable[Page]]) -> Page:
        fleet, family = self._fleet, self._family
        try:
            if fleet is None or family is None or self.unavailable_reason:
                raise EngineUnavailable.because(self.unavailable_reason or "vLLM is starting.")
            async with asyncio.timeout(self._page_seconds) as limit:
                return await read(fleet, family, limit)
        except TimeoutError:
            raise OcrmillError(
                "page_timeout", f"vLLM took over {self._page_seconds:g} s on this page. Raise --page-timeout-seconds."
            ) from None
        finally:
            self._in_flight -= 1

    async def _read_page(
        self, task: PageTask, first: Page | None, fleet: Fleet, family: Family, limit: asyncio.Timeout
    ) -> Page:
        if family.reads_only_regions and not task.options.skip_text_detection:
            with _paused(limit):
                first = first or await self._pool.call(self._read_on_cpu, task, bulk=task.bulk)
            if first.status == "blank":
                return first.model_copy(update={"engine": "vllm"})
            return await self._read_regions(task, PendingRegions(first, all_regions(first), True), fleet, family, limit)
        cost = PageCost()
        step = await self._call(cost, task.bulk, steps.begin, family, task)
        if isinstance(step, Page):
            return step
        # With a fair reading at hand, a model that loops or runs on is not worth the tokens.
        budget = budget_for(len(first.text)) if first and is_reliable(first) else None
        # The CPU reads while the GPU generates.
        reading = asyncio.ensure_future(self._second_reading(task, first, cost))
        try:
            while isinstance(step, steps.PendingPage):
                asked_at = time.monotonic()
                for prompt in step.ask.prompts:
                    prompt.limit_to(budget)
                replies = await generate_all(
                    fleet, step.ask.prompts, task.bulk, bool(step.crops), retries_loops=not budget
                )
                answered_at = time.monotonic()
                with _paused(limit):
                    second, warnings = await reading
                    cost.generating += answered_at - asked_at
                    cost.held += time.monotonic() - answered_at
                    # This is quick and frees the page's place, so it goes before other pages' readings.
                    step = await self._call(cost, False, steps.resume, family, task, step, replies, second)
        finally:
            reading.cancel()
        step.warnings += warnings
        if second and not first:
            self._check_load.recent.append(cost)
        return step

    async def _second_reading(
        self, task: PageTask, first: Page | None, cost: PageCost
    ) -> tuple[Page | None, list[Notice]]:
        """Gives the reading for `verify=full`. If that breaks down, the answer is checked against the ink alone."""
        if task.options.verify != "full":
            return None, []
        try:
            return first or await self._call(cost, task.bulk, self._read_on_cpu, task), []
        except OcrmillError as error:
            if error.code not in _BREAKDOWNS:
                raise
            message = f"The answer was checked against the page's ink only. {error}"
            return None, [Notice(code="second_reading_failed", message=message)]

    async def _read_regions(
        self, task: PageTask, pending: PendingRegions, fleet: Fleet, family: Family, _: asyncio.Timeout
    ) -> Page:
        asks = await self._pool.call(region_steps.begin, family, task, pending, bulk=task.bulk)
        prompts = [ask.prompts.pop() for ask in asks]
        replies = await generate_all(fleet, prompts, task.bulk, is_optional=not pending.is_for_all)
        return await self._pool.call(region_steps.finish, family, task, pending, asks, replies)

    async def _call(
        self, cost: PageCost, bulk: bool, function: Callable[[*Arguments], Returned], *arguments: *Arguments
    ) -> Returned:
        returned, seconds = await self._pool.call(steps.timed, partial(function, *arguments), bulk=bulk)
        cost.cpu += seconds
        return returned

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


@contextmanager
def _paused(limit: asyncio.Timeout) -> Iterator[None]:
    """Stops a page's clock while the CPU reads. That has its worker's limit, and may wait long behind other pages."""
    clock = asyncio.get_running_loop().time
    left = (limit.when() or math.inf) - clock()
    limit.reschedule(None)
    yield
    limit.reschedule(clock() + left)
