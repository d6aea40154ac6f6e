"""How many pages were waiting and in flight, over the last minutes."""

import time
from collections import deque

KEPT_SECONDS = 240

_STEP_SECONDS = 0.25


class Depths:
    """Keeps a row for each quarter of a second in which something changed: its peaks, and how it ended."""

    def __init__(self) -> None:
        self._rows: deque[dict[str, float]] = deque(maxlen=round(KEPT_SECONDS / _STEP_SECONDS) + 1)

    def note(self, waiting: int, in_flight: int) -> None:
        now = time.time()
        if not self._rows or now - self._rows[-1]["time"] >= _STEP_SECONDS:
            self._rows.append({"time": round(now, 3), "most_waiting": 0, "most_in_flight": 0})
        row = self._rows[-1]
        row.update(until=round(now, 3), waiting=waiting, in_flight=in_flight)
        row["most_waiting"], row["most_in_flight"] = (
            max(row["most_waiting"], waiting),
            max(row["most_in_flight"], in_flight),
        )

    def rows(self) -> list[dict[str, float]]:
        """Gives the recent rows, and the one before them, which tells how things stood as they began."""
        old = sum(row["until"] < time.time() - KEPT_SECONDS for row in self._rows)
        return list(self._rows)[max(0, old - 1) :]
