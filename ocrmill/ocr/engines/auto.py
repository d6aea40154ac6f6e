"""Reads cheaply first, and sends vLLM only the regions that need it."""

import asyncio
from collections.abc import Awaitable, Mapping, Sequence

from ocrmill.ocr import EngineUnavailable, Page, PageTask
from ocrmill.ocr.engines.base import Engine
from ocrmill.ocr.engines.embedded.engine import EmbeddedEngine
from ocrmill.ocr.engines.vllm.engine import VllmEngine
from ocrmill.ocr.engines.vllm.regions import is_mostly_in_doubt, regions_in_doubt
from ocrmill.ocr.languages import Recognisers
from ocrmill.ocr.verify.judge import is_better


class AutoEngine(Engine):
    name = "auto"
    reads_math = True
    math_by_default = None  # Formulas go to vLLM, but a lone region goes as one only if math is asked for.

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
        cheap, options = await cheap_result, task.options
        if cheap.status in ("blank", "failed"):
            return cheap
        regions = regions_in_doubt(cheap, self._escalate_below, options.recognize_math is not False)
        is_formula_crop = options.skip_text_detection and options.recognize_math  # One region has no layout to tell.
        is_whole = is_formula_crop or is_mostly_in_doubt(cheap, regions)
        if not (regions or is_whole):
            return cheap
        self._escalated += 1
        try:
            by_vllm = await (
                self._vllm.read(task, cheap) if is_whole else self._vllm.read_regions(task, cheap, regions)
            )
        except EngineUnavailable as error:
            cheap.warn("vllm_unavailable", f"This page needed vLLM, and was read without it. {error}")
        else:
            if is_better(by_vllm, cheap) if is_whole else not by_vllm.error:
                return by_vllm
            cheap.tokens = by_vllm.tokens
            cause = by_vllm.error.message if by_vllm.error else "Its reading lacked too much."
            cheap.warn("vllm_failed", f"This page needed vLLM, which did no better. {cause}")
        finally:
            self._escalated -= 1
        if is_formula_crop or any(region.kind == "formula" for region in regions):
            cheap.warn("math_unavailable", "Formulas are plain text, for vLLM did not read this page.")
        return cheap
