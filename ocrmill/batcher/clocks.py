"""Keeps the batcher's account of time: what each item stood behind, and the pace at which items end."""

from collections import Counter, deque
from typing import NamedTuple

from ocrmill.timing.waits import Cause

_PACE_SECONDS = 30
_PACE_MIN_ITEMS = 8


class Stopwatch:
    """Adds up the time for which a condition is true."""

    def __init__(self) -> None:
        self._seconds = 0.0
        self._since: float | None = None

    def set(self, is_running: bool, now: float) -> None:
        self._seconds, self._since = self.read(now), now if is_running else None

    def read(self, now: float) -> float:
        return self._seconds + (0.0 if self._since is None else now - self._since)


class Pace:
    """Measures the time from one item's end to the next, leaving out the times when there was no work."""

    def __init__(self) -> None:
        self.busy = Stopwatch()
        self._ends = deque([0.0])

    def count(self, now: float) -> None:
        self._ends.append(self.busy.read(now))
        while len(self._ends) > _PACE_MIN_ITEMS + 1 and self._ends[-1] - self._ends[1] > _PACE_SECONDS:
            self._ends.popleft()

    @property
    def seconds(self) -> float | None:
        return (self._ends[-1] - self._ends[0]) / (len(self._ends) - 1) if len(self._ends) > 1 else None


class Snapshot(NamedTuple):
    """Holds what the clocks showed at one moment. The counts are by whether the items are bulk work."""

    now: float
    full: float
    held: float
    started: Counter[bool]
    ended: Counter[bool]


class Clocks:
    """Times how long the engine was `full` and bulk work was `held`, and counts the items that start and end."""

    def __init__(self) -> None:
        self.full, self.held = Stopwatch(), Stopwatch()
        self.pace, self.bulk_pace = Pace(), Pace()
        self.started: Counter[bool] = Counter()
        self.ended: Counter[bool] = Counter()

    def snapshot(self, now: float) -> Snapshot:
        return Snapshot(now, self.full.read(now), self.held.read(now), self.started.copy(), self.ended.copy())

    def waits_since(self, then: Snapshot, now: float, window: float, bulk: bool) -> dict[Cause, float]:
        """Splits a wait in the queue by its causes. The window is to blame only while the engine had room."""
        held = self.held.read(now) - then.held if bulk else 0.0
        rest = now - then.now - held
        with_room = max(0.0, rest - (self.full.read(now) - then.full)) if window else 0.0
        return {"disk": held, "window": with_room, "engine_room": rest - with_room}

    def ahead_since(self, then: Snapshot, now: float) -> Counter[bool]:
        """Counts the items that started first, and those that were in the engine already if it had no room."""
        return self.started - (then.ended if self.full.read(now) > then.full else then.started)
