"""What a page stood behind, noted wherever it had to wait, and the work that was done on it in between."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

Cause = Literal["queue_place", "disk", "window", "engine_room", "worker", "slot", "vllm_queue"]

_NOTICEABLE_SECONDS = 0.001


class Waits:
    """Adds up one page's waits by cause, and its work by step."""

    def __init__(self) -> None:
        self.seconds: dict[Cause, float] = defaultdict(float)
        self._periods: dict[Cause, list[tuple[float, float]]] = defaultdict(list)
        self._work: dict[str, list[tuple[float, float]]] = defaultdict(list)

    def add_period(self, cause: Cause, start: float, end: float) -> None:
        """Adds a wait. Periods that overlap, as those of a page's several requests do, count once."""
        self._periods[cause].append((start, end))

    def add_work(self, name: str, start: float, end: float) -> None:
        self._work[name].append((start, end))

    def total(self) -> dict[Cause, float]:
        """Gives the seconds of each wait that is long enough to notice."""
        seconds = self.seconds.copy()
        for cause, periods in self._periods.items():
            seconds[cause] += _covered(periods)
        return {cause: value for cause, value in seconds.items() if value >= _NOTICEABLE_SECONDS}

    def work(self) -> dict[str, float]:
        return {name: _covered(periods) for name, periods in self._work.items()}

    def as_attributes(self) -> dict[str, str | float]:
        noticed = self.total()
        return {
            "waited_for": max(noticed, key=noticed.__getitem__) if noticed else "nothing",
            **{f"wait.{cause}_ms": round(value * 1000, 1) for cause, value in noticed.items()},
        }


def _covered(periods: list[tuple[float, float]]) -> float:
    seconds = counted_until = 0.0
    for start, end in sorted(periods):
        seconds += max(0.0, end - max(start, counted_until))
        counted_until = max(counted_until, end)
    return seconds


current_waits: ContextVar[Waits | None] = ContextVar("waits", default=None)


def note_wait(cause: Cause, start: float, end: float) -> None:
    if waits := current_waits.get():
        waits.add_period(cause, start, end)


@contextmanager
def waiting_for(cause: Cause) -> Iterator[None]:
    start = time.monotonic()
    try:
        yield
    finally:
        note_wait(cause, start, time.monotonic())
