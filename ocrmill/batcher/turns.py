"""Decides whose turn it is, so that tenants get turns in proportion to their shares."""

from collections.abc import Hashable, Mapping
from typing import Any

Shares = Mapping[Any, float]  # A tenant that is not in it has a share of 1.


class Turns:
    """Stride scheduling: a turn moves a tenant on by the inverse of its share, and whoever is furthest behind is next.

    A tenant that had nothing waiting comes back at most `lag` behind the others, so turns cannot be saved up.
    """

    def __init__(self, shares: Shares, lag: float = 0) -> None:
        self._shares, self._lag = shares, lag
        self._positions: dict[Hashable, float] = {}
        self._clock = 0.0

    def rank(self, tenant: Hashable) -> tuple[float, float]:
        """The tenant with the lowest is next."""
        position = self._positions.get(tenant, -1.0)
        return max(position, self._clock - self._lag), position

    def take(self, tenant: Hashable) -> None:
        start = self.rank(tenant)[0]
        self._clock = max(self._clock, start)
        self._positions[tenant] = start + 1 / self._shares.get(tenant, 1)
