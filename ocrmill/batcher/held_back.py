"""The entries that found the queue full, and may not be refused."""

from collections.abc import Hashable, Iterator
from typing import Generic, TypeVar

from ocrmill.batcher.scheduler import Entry

Held = TypeVar("Held", bound=Entry)


class HeldBack(Generic[Held]):
    """Holds entries until the queue has a place for them.

    Tenants take turns here too, or one with a thousand jobs would stand before every page of another.
    """

    def __init__(self) -> None:
        self._of_tenant: dict[Hashable, dict[Held, None]] = {}

    def __len__(self) -> int:
        return sum(map(len, self._of_tenant.values()))

    def __contains__(self, entry: Held) -> bool:
        return entry in self._of_tenant.get(entry.tenant, ())

    def add(self, entry: Held) -> None:
        self._of_tenant.setdefault(entry.tenant, {})[entry] = None

    def remove(self, entry: Held) -> None:
        entries = self._of_tenant.pop(entry.tenant)
        del entries[entry]
        if entries:
            self._of_tenant[entry.tenant] = entries

    def in_turn(self) -> Iterator[Held]:
        """Yields the entry whose turn it is, for as long as there is one. The caller removes each."""
        while self._of_tenant:
            of_first_tenant = next(iter(self._of_tenant.values()))
            yield next(iter(of_first_tenant))
