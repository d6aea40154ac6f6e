"""A fixed number of places for long-running callers, taken back from those who go idle."""

import asyncio
from collections.abc import Callable


class Slots:
    def __init__(self, capacity: int, idle_seconds: float) -> None:
        self.capacity, self.idle_seconds = capacity, idle_seconds
        self.held: set[Slot] = set()  # They are held by identity, so that a stale release cannot free a newer holder.

    @property
    def free(self) -> int:
        return self.capacity - len(self.held)

    def take(self, on_reclaimed: Callable[[], object]) -> "Slot | None":
        if not self.free:
            return None
        slot = Slot(self, on_reclaimed)
        self.held.add(slot)
        slot.set_idle(True)
        return slot


class Slot:
    def __init__(self, slots: Slots, on_reclaimed: Callable[[], object]) -> None:
        self._slots, self._on_reclaimed = slots, on_reclaimed
        self._timer: asyncio.TimerHandle | None = None

    def set_idle(self, idle: bool) -> None:
        """Starts or stops the idle timer. Each call with True starts the idle time afresh."""
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None
        if idle and self in self._slots.held:
            self._timer = asyncio.get_running_loop().call_later(self._slots.idle_seconds, self._reclaim)

    def release(self) -> None:
        self._slots.held.discard(self)
        self.set_idle(False)

    def _reclaim(self) -> None:
        self.release()
        self._on_reclaimed()
