"""The vLLM engine. Each page of a batch is a request of its own, for vLLM batches by the token."""

import asyncio
import math
from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ocrmill.ocr import EngineUnavailable, OcrmillError, Page, PageTask
from ocrmill.ocr.engines.base import Engine, or_failed_page
from ocrmill.ocr.engines.vllm import steps
from ocrmill.ocr.engines.vllm.fleet import Fleet, FleetConfig
from ocrmill.ocr.engines.vllm.generation import generate_all
from ocrmill.ocr.engines.vllm.launcher import Launcher
from ocrmill.ocr.engines.vllm.replica import ServedModel
from ocrmill.ocr.families.choice import choose_family
from ocrmill.ocr.families.family import Family, FamilyName
from ocrmill.ocr.families.surya import Surya, SuryaMode
from ocrmill.ocr.workers.pool import WorkerPool
from ocrmill.ocr.workers.worker import WorkerLimits


@dataclass(frozen=True)
class VllmConfig:
    """Configures the engine, which starts a vLLM of its own if it has no URLs."""

    fleet: FleetConfig
    family: FamilyName | None = None
    surya_mode: SuryaMode = "page"
    command: str | None = None
    arguments: str = ""


class VllmEngine(Engine):
    name = "vllm"
    reads_math = True
    math_by_default = True

    def __init__(self, config: VllmConfig, workers: int, limits: WorkerLimits) -> None:
        super().__init__()
        self._config, self._page_seconds = config, limits.seconds
        self._family_of = partial(choose_family, config.family, config.surya_mode)
        self._family: Family | None = None
        self._checkpoint = ""
        self._pool = WorkerPool(workers, limits, steps.warm_up)
        self._launcher: Launcher | None = None
        self._fleet: Fleet | None = None
        self._in_flight = 0

    async def start(self) -> None:
        config = self._config.fleet
        if not config.urls:
            model = config.model or self._family_of("surya").default_model
            make = partial(Launcher, self._config.command, self._config.arguments, model, self._family_of(model))
            self._launcher = await asyncio.to_thread(make, config.api_key)
            config = replace(config, urls=(self._launcher.url,))
        self._fleet = fleet = Fleet(config, self._accept, lambda: self.on_room(), lambda: not self.room()[0])
        await fleet.start()
        await self._pool.start()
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
        return f"{self._checkpoint} {self._config.surya_mode}" if isinstance(self._family, Surya) else self._checkpoint

    @property
    def configured_model(self) -> str | None:
        return self._config.fleet.model

    @property
    def unavailable_reason(self) -> str | None:
        return self._fleet.unavailable_reason if self._fleet else "vLLM is starting."

    def load(self) -> dict[str, float]:
        gauges = [replica.gauges for replica in self._fleet.healthy] if self._fleet else []
        caches = [g["kv_cache_usage_perc"] for g in gauges if "kv_cache_usage_perc" in g]
        return {
            "vllm_running": sum(g.get("num_requests_running", 0) for g in gauges),
            "vllm_waiting": sum(g.get("num_requests_waiting", 0) for g in gauges),
            **({"vllm_kv_cache_usage": round(max(caches), 4)} if caches else {}),
            "in_flight_limit": self.capacity,
            "waiting_for_workers": self._pool.waiting,
        }

    def room(self) -> tuple[int, float]:
        return max(0, self.capacity - self._in_flight), math.inf

    def run(self, batch: Sequence[PageTask]) -> Mapping[PageTask, Awaitable[Page]]:
        return {task: self.read(task) for task in batch}

    def read(self, task: PageTask) -> Awaitable[Page]:
        self._in_flight += 1
        return or_failed_page(self._read_in_time(task), task, "vllm")

    async def _read_in_time(self, task: PageTask) -> Page:
        fleet, family = self._fleet, self._family
        try:
            if fleet is None or family is None or self.unavailable_reason:
                raise EngineUnavailable.because(self.unavailable_reason or "vLLM is starting.")
            async with asyncio.timeout(self._page_seconds):
                step = await self._pool.call(steps.begin, family, task, bulk=task.bulk)
                while isinstance(step, steps.PendingPage):
                    replies = await generate_all(fleet, step.ask.prompts, task.bulk)
                    step.ask.prompts = []  # The images need not travel back.
                    step = await self._pool.call(steps.resume, family, task, step, replies)
                return step
        except TimeoutError:
            raise OcrmillError(
                "page_timeout", f"vLLM took over {self._page_seconds:g} s on this page. Raise --page-timeout-seconds."
            ) from None
        finally:
            self._in_flight -= 1

    def _accept(self, model: ServedModel) -> None:
        family = self._family_of(model.root, model.id)
        # With --model, replicas may keep it in different folders under that one name.
        is_other = not self._config.fleet.model and Path(model.root).name != Path(self._checkpoint).name
        if self._family and (self._family.name != family.name or is_other):
            raise OcrmillError(
                "bad_settings",
                f"A vLLM server now serves {model.root}, unlike {self._checkpoint}. Use one model, and restart.",
            )
        if self._family is None:
            family.check_installed()
            self._family, self._checkpoint = family, model.root
