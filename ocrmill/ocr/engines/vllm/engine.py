"""The vLLM engine. Each page of a batch is a request of its own, for vLLM batches by the token."""

import asyncio
import math
from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ocrmill.ocr.engines.base import Engine, or_failed_page
from ocrmill.ocr.engines.vllm import steps
from ocrmill.ocr.engines.vllm.family import Family, FamilyName, Prompt, Reply
from ocrmill.ocr.engines.vllm.fleet import Fleet, FleetConfig
from ocrmill.ocr.engines.vllm.granite import GraniteDocling
from ocrmill.ocr.engines.vllm.launcher import Launcher
from ocrmill.ocr.engines.vllm.replica import ServedModel
from ocrmill.ocr.engines.vllm.surya import Surya, SuryaMode
from ocrmill.ocr.errors import EngineUnavailable, OcrmillError
from ocrmill.ocr.results import Page
from ocrmill.ocr.tasks import PageTask
from ocrmill.ocr.workers.pool import WorkerPool
from ocrmill.ocr.workers.worker import WorkerLimits

_LOOP_TEMPERATURES = (0.2, 0.4, 0.6)  # as Surya's own client retries


@dataclass(frozen=True)
class VllmConfig:
    """Without URLs, the engine starts a vLLM of its own."""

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
        self._families: dict[str, Family] = {f.name: f for f in (Surya(config.surya_mode), GraniteDocling())}
        self._family: Family | None = None
        self._checkpoint = ""
        self._pool = WorkerPool(workers, limits, steps.warm_up)
        self._launcher: Launcher | None = None
        self._fleet: Fleet | None = None
        self._in_flight = 0

    async def start(self) -> None:
        config = self._config.fleet
        if not config.urls:
            model = config.model or self._families[self._config.family or "surya"].default_model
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
    def trouble(self) -> str | None:
        return self._fleet.trouble if self._fleet else "vLLM is starting."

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
            if fleet is None or family is None or self.trouble:
                raise EngineUnavailable.because(self.trouble or "vLLM is starting.")
            async with asyncio.timeout(self._page_seconds):
                step = await self._pool.call(steps.begin, family, task, bulk=task.bulk)
                while isinstance(step, steps.Progress):
                    replies = await _all_or_none([_generate(fleet, prompt, task.bulk) for prompt in step.ask.prompts])
                    step.ask.prompts = []  # the images need not travel back
                    step = await self._pool.call(steps.resume, family, task, step, replies)
                return step
        except TimeoutError:
            message = f"vLLM took over {self._page_seconds:g} s on this page. Raise --page-timeout-seconds."
            raise OcrmillError("page_timeout", message) from None
        finally:
            self._in_flight -= 1

    def _accept(self, model: ServedModel) -> None:
        family = self._family_of(model.root, model.id)
        # With --model, replicas may keep it in different folders under that one name.
        is_other = not self._config.fleet.model and Path(model.root).name != Path(self._checkpoint).name
        if self._family and (self._family is not family or is_other):
            message = f"A vLLM server now serves {model.root}, unlike {self._checkpoint}. Use one model, and restart."
            raise OcrmillError("bad_settings", message)
        if self._family is None:
            family.check_installed()
            self._family, self._checkpoint = family, model.root

    def _family_of(self, *names: str) -> Family:
        if self._config.family:
            return self._families[self._config.family]
        for name in names:
            for family in self._families.values():
                if family.name in name.lower().replace("_", "-"):
                    return family
        message = f"How to talk to {names[0]} is not known. Set --model-family to surya or granite-docling."
        raise OcrmillError("bad_settings", message)


async def _generate(fleet: Fleet, prompt: Prompt, bulk: bool) -> Reply:
    """A loop is retried with more randomness, and more patience, in case the page does repeat itself."""
    reply = await fleet.generate(prompt, prompt.fields, bulk, patience=1)
    for patience, temperature in enumerate(_LOOP_TEMPERATURES, start=2):
        if reply.ending != "loop":
            break
        spent = reply.tokens
        reply = await fleet.generate(
            prompt, prompt.fields | {"temperature": temperature, "top_p": 0.95}, bulk, patience
        )
        reply.tokens += spent
    return reply


async def _all_or_none(requests: list[Awaitable[Reply]]) -> list[Reply]:
    tasks = [asyncio.ensure_future(request) for request in requests]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
