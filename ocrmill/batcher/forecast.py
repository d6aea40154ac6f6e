"""Learns how long items take, to tell how long a backlog will."""

import math

_WEIGHT_OF_NEWEST = 0.15
_SIZE_CLASSES = 8


class Forecast:
    """Keeps a moving mean for each doubling of cost. It includes waiting for batch mates in the engine."""

    def __init__(self) -> None:
        self.learned_at = -math.inf
        self._seconds: dict[int, float] = {}

    def learn(self, cost: float, seconds: float, started_at: float) -> None:
        size = _size_class(cost)
        mean = self._seconds.get(size, seconds)
        self._seconds[size] = mean + _WEIGHT_OF_NEWEST * (seconds - mean)
        self.learned_at = max(self.learned_at, started_at + seconds)

    def seconds(self, cost: float) -> float:
        """Estimates an item's time, or gives 0 while nothing is known.

        A new size is scaled from the nearest known one.
        """
        if not self._seconds:
            return 0.0
        size = _size_class(cost)
        nearest = min(self._seconds, key=lambda known: abs(known - size))
        return self._seconds[nearest] * math.pow(2, min(0, nearest - size))

    def seconds_to_clear(self, waiting_costs: list[float], running_costs: list[float]) -> float:
        """Estimates, by Little's law, the time until those waiting have started and one more place is free."""
        places = max(1, len(running_costs))
        until_one_ends = sum(map(self.seconds, running_costs)) / places
        return (sum(map(self.seconds, waiting_costs)) + until_one_ends) / places


def _size_class(cost: float) -> int:
    """Gives 0 for a cost of 1 or more, and one more for each halving."""
    return min(_SIZE_CLASSES, max(0, round(-math.log2(max(cost, 1e-9)))))
