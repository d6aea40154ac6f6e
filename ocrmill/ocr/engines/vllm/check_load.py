"""Tells when checking the answers, and not vLLM, is what limits throughput."""

import math
from collections import deque
from dataclasses import dataclass
from statistics import fmean

_PAGES = 200
_MIN_PAGES = 4


@dataclass
class PageCost:
    """Holds the seconds that a page took, of which `held` is how long its answer waited for the second reading."""

    cpu: float = 0
    generating: float = 0
    held: float = 0


class CheckLoad:
    def __init__(self, workers: int) -> None:
        self._workers = workers
        self.recent: deque[PageCost] = deque(maxlen=_PAGES)

    def note(self, seats: int) -> str | None:
        """Says so if answers queue for the workers, and these cannot keep up with so many seats."""
        if len(self.recent) < _MIN_PAGES:
            return None
        cpu, generating, held = (fmean(getattr(cost, name) for cost in self.recent) for name in vars(PageCost()))
        return too_few_cores(cpu, generating, self._workers, seats) if held > cpu else None


def too_few_cores(cpu_seconds: float, seat_seconds: float, workers: int, seats: int) -> str | None:
    """Says how many cores would check answers as fast as these seats make them, if that is more than there are."""
    cores = math.ceil(seats * cpu_seconds / max(seat_seconds, 0.001))
    if cores <= workers:
        return None
    return (
        f"Checking answers leaves vLLM's seats empty: a page takes {cpu_seconds:.1f} s of a core and "
        f"{seat_seconds:.1f} s of a seat, so {workers} worker(s) keep {workers * seat_seconds / cpu_seconds:.1f} seats "
        f"busy, and {seats} seats would take {cores} cores. Add cores and raise --workers, or choose --verify ink."
    )
