"""A stand-in engine whose pages end when the test says so."""

import asyncio
import math

from ocrmill.ocr import Block, EngineUnavailable, OcrmillError, Page
from ocrmill.ocr.engines.base import Engine
from tests.support.running import until


class HeldEngine(Engine):
    name, reads_math, math_by_default, model = "embedded", False, False, "held"

    def __init__(self, seats=1, is_open=False):
        super().__init__()
        self.seats, self.is_open = seats, is_open
        self.failing, self.down = set(), None
        self.batches, self.cancelled, self.held = [], [], {}

    capacity = property(lambda self: self.seats)
    unavailable_reason = property(lambda self: self.down)

    @property
    def started(self):
        return [task for batch in self.batches for task in batch]

    async def start(self):
        pass

    async def close(self):
        pass

    def room(self):
        return self.seats - len(self.held), math.inf

    def run(self, batch):
        self.batches.append(list(batch))
        self.held |= {task: asyncio.Event() for task in batch}
        return {task: self._read(task) for task in batch}

    def open(self):
        self.is_open = True
        for event in self.held.values():
            event.set()

    async def end_pages(self, count):
        """Lets so many pages end, the oldest first, each once it has begun."""
        for _ in range(count):
            await until(lambda: not all(event.is_set() for event in self.held.values()))
            next(event for event in self.held.values() if not event.is_set()).set()

    async def _read(self, task):
        try:
            if not self.is_open:
                await self.held[task].wait()
        except asyncio.CancelledError:
            self.cancelled.append(task)
            raise
        finally:
            del self.held[task]
        if self.down:
            raise EngineUnavailable.because(self.down)
        if task.number in self.failing:
            return Page.failed(task.number, "embedded", OcrmillError("unreadable", "Scripted."))
        page = Page(number=task.number, status="ok", engine="embedded", width=100, height=100)
        page.set_blocks(
            [Block(text=f"page {task.number}", bbox=(0, 0, 50, 9), polygon=[(0, 0), (50, 0), (50, 9), (0, 9)])]
        )
        return page
