"""Reads cheaply first, and sends vLLM only the pages that need it."""

import asyncio
from collections.abc import Awaitable, Mapping, Sequence

from ocrmill.ocr import EngineUnavailable, Page, PageTask
from ocrmill.ocr.engines.base import Engine
from ocrmill.ocr.engines.embedded.engine import EmbeddedEngine
from ocrmill.ocr.engines.vllm.engine import VllmEngine
from ocrmill.ocr.languages import Recognisers
from ocrmill.ocr.verify.judge import is_better, is_doubtful


class AutoEngine(Engine):
    name = "auto"
    reads_math = True
    math_by_default = None  # It can read math, but only goes to vLLM for it when asked.

    def __init__(self, embedded: EmbeddedEngine, vllm: VllmEngine, escalate_below: float) -> None:
        super().__init__()
        self._embedded, self._vllm, self._escalate_below = embedded, vllm, escalate_below
        self._escalated = 0
        embedded.on_room = vllm.on_room = lambda: self.on_room()

    async def start(self) -> None:
        await self._embedded.start()
        await self._vllm.start()

    async def close(self) -> None:
        await asyncio.gather(self._embedded.close(), self._vllm.close())

    @property
    def capacity(self) -> int:
        return self._embedded.capacity + self._vllm.capacity

    @property
    def model(self) -> str:
        return f"{self._embedded.model}, below {self._escalate_below} {self._vllm.configured_model or 'vLLM'}"

    def recognisers(self) -> Recognisers:
        return self._embedded.recognisers()

    def load(self) -> dict[str, float]:
        return self._vllm.load()

    def room(self) -> tuple[int, float]:
        """Gives the embedded engine's room.

        Escalations may queue for vLLM, so that easy pages pass them, but only so many.
        """
        return self._embedded.room() if self._escalated < 2 * self._vllm.capacity else (0, 0.0)

    def run(self, batch: Sequence[PageTask]) -> Mapping[PageTask, Awaitable[Page]]:
        return {task: self._read(task, cheap) for task, cheap in self._embedded.run(batch).items()}

    async def _read(self, task: PageTask, cheap_result: Awaitable[Page]) -> Page:
        cheap = await cheap_result
        needs_vllm = is_doubtful(cheap, self._escalate_below) or task.options.recognize_math
        if cheap.status in ("blank", "failed") or not needs_vllm:
            return cheap
        self._escalated += 1
        try:
            by_vllm = await self._vllm.read(task, second_reading=cheap)
        except EngineUnavailable as error:
            cheap.warn("vllm_unavailable", f"This page needed vLLM, and was read without it. {error}")
        else:
            if is_better(by_vllm, cheap):
                return by_vllm
            cause = by_vllm.error.message if by_vllm.error else "Its reading lacked too much."
            cheap.warn("vllm_failed", f"This page needed vLLM, which did no better. {cause}")
        finally:
            self._escalated -= 1
        if task.options.recognize_math:
            cheap.warn("math_unavailable", "Formulas are plain text, for vLLM did not read this page.")
        return cheap
