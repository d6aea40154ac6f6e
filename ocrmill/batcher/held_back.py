"""The entries that found the queue full, and may not be refused."""

from collections.abc import Hashable, Iterator
from typing import Generic, TypeVar

from ocrmill.batcher.scheduler import Entry
from ocrmill.batcher.turns import Shares, Turns

Held = TypeVar("Held", bound=Entry)


class HeldBack(Generic[Held]):
    """Holds entries until the queue has a place for them.

    Tenants take turns here too, or one with a thousand jobs would stand before every page of another.
    """

    def __init__(self, shares: Shares) -> None:
        self._turns = Turns(shares)
        self._of_tenant: dict[Hashable, dict[Held, None]] = {}

    def __len__(self) -> int:
        return sum(map(len, self._of_tenant.values()))

    def __contains__(self, entry: Held) -> bool:
        return entry in self._of_tenant.get(entry.tenant, ())

    def add(self, entry: Held) -> None:
        self._of_tenant.setdefault(entry.tenant, {})[entry] = None

    def remove(self, entry: Held) -> None:
        del self._of_tenant[entry.tenant][entry]
        if not self._of_tenant[entry.tenant]:
            del self._of_tenant[entry.tenant]

    def take(self, entry: Held) -> None:
        self._turns.take(entry.tenant)
        self.remove(entry)

    def in_turn(self) -> Iterator[Held]:
        """Yields the entry whose turn it is, for as long as there is one. The caller takes each."""
        while self._of_tenant:
            yield next(iter(self._of_tenant[min(self._of_tenant, key=self._turns.rank)]))
