"""Decides which items leave together, and when. Pure: it is told the time, and does no I/O."""

import math
from collections.abc import Container, Hashable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ocrmill.batcher.turns import Shares, Turns

Reason = Literal["full", "cost", "room", "window", "priority", "drain"]


@dataclass(eq=False, kw_only=True)
class Entry:
    """One waiting item. Only entries with equal keys, of one class, share a batch."""

    key: Hashable
    arrived: float = 0.0
    window: float = 0.0
    cost: float = 1.0
    bulk: bool = False
    tenant: Hashable = None
    stream: Hashable = None  # A tenant's streams take turns, and all of a stream has one key.


class Room(NamedTuple):
    """What the engine can take as its next batch. One entry always fits, whatever it costs."""

    items: int
    cost: float = math.inf


class Departure(NamedTuple):
    entries: list[Entry]
    reason: Reason


class Scheduler:
    """Holds the waiting entries.

    `max_queue_size` bounds each class apart, so that bulk work never takes an upload's place.
    """

    def __init__(
        self, max_batch_size: int, max_queue_size: int, bulk_share: float = 0.1, shares: Shares | None = None
    ) -> None:
        self.shares = {} if shares is None else shares
        self.max_batch_size, self.max_queue_size = max_batch_size, max_queue_size
        self.draining = False
        self.holds_bulk = False
        self._bulk_owed_per_cost = bulk_share / (1 - bulk_share)
        self._owed_to_bulk = 0.0
        self._lines = {bulk: _Line(self.shares, max_batch_size) for bulk in (False, True)}

    def __contains__(self, entry: Entry) -> bool:
        return entry in self._lines[entry.bulk].by_key.get(entry.key, ())

    def waiting(self, bulk: bool) -> int:
        return self._lines[bulk].size

    def entries(self, bulk: bool) -> Iterator[Entry]:
        return (entry for queue in self._lines[bulk].by_key.values() for entry in queue)

    def add(self, entry: Entry) -> bool:
        """Adds an entry, or returns False if its class is full."""
        if self.waiting(entry.bulk) >= self.max_queue_size:
            return False
        self._lines[entry.bulk].add(entry)
        return True

    def remove(self, entry: Entry) -> None:
        self._lines[entry.bulk].remove(entry)

    def next_batch(self, now: float, room: Room) -> Departure | None:
        """Takes out the batch that should leave now, if any. Interactive work goes first, but for bulk work's share."""
        if room.items < 1:
            return None
        interactive, bulk = self._lines[False], self._lines[True]
        ready = self._ready(interactive, now, room)
        bulk_ready = {} if self.holds_bulk else self._ready(bulk, now, room)
        if bulk_ready and (not interactive.size or self._owed_to_bulk >= 1):
            departure = self._take(bulk, bulk_ready, room)
            self._owed_to_bulk = max(0.0, self._owed_to_bulk - max(1, _cost(departure.entries)))
            return departure
        if bulk_ready and not ready:  # Otherwise the room would go to bulk work while an upload sat out its window.
            ready = dict.fromkeys(interactive.by_key, "priority")
        if not ready:
            return None
        departure = self._take(interactive, ready, room)
        if bulk_ready:
            self._owed_to_bulk += _cost(departure.entries) * self._bulk_owed_per_cost
        return departure

    def next_due(self) -> float | None:
        """Tells when the first window ends."""
        entries = (entry for bulk in self._lines if not (bulk and self.holds_bulk) for entry in self.entries(bulk))
        return min((entry.arrived + entry.window for entry in entries), default=None)

    def _ready(self, line: "_Line", now: float, room: Room) -> dict[Hashable, Reason]:
        """Finds the keys whose entries may leave now, each with its reason."""
        ready: dict[Hashable, Reason] = {}
        for key, queue in line.by_key.items():
            if len(queue) >= self.max_batch_size:
                ready[key] = "full"
            elif len(queue) >= room.items:
                ready[key] = "room"
            elif sum(entry.cost for entry in queue) >= room.cost:
                ready[key] = "cost"
            elif any(entry.arrived + entry.window <= now for entry in queue):
                ready[key] = "window"
            elif self.draining:
                ready[key] = "drain"
        return ready

    def _take(self, line: "_Line", ready: dict[Hashable, Reason], room: Room) -> Departure:
        entries: list[Entry] = []
        keys: Container[Hashable] = ready
        while len(entries) < self.max_batch_size:
            if (entry := line.next_in_turn(keys, leads=not entries)) is None:
                return Departure(entries, ready[entries[0].key])
            if len(entries) == room.items:
                return Departure(entries, "room")
            if entries and _cost([*entries, entry]) > room.cost:
                return Departure(entries, "cost")
            line.take(entry, leads=not entries)
            entries.append(entry)
            keys = (entry.key,)
        return Departure(entries, "full")


def _cost(entries: list[Entry]) -> float:
    return sum(entry.cost for entry in entries)


class _Line:
    """Holds the entries of one class, by key, and by whose turn it is. The inner dicts are ordered sets."""

    def __init__(self, shares: Shares, max_batch_size: int) -> None:
        self.size = 0
        self._leading, self._serving = Turns(shares), Turns(shares, lag=max_batch_size)
        self.by_key: dict[Hashable, dict[Entry, None]] = {}
        self._turns: dict[Hashable, dict[tuple[Hashable, Hashable], dict[Entry, None]]] = {}

    def add(self, entry: Entry) -> None:
        self.size += 1
        self.by_key.setdefault(entry.key, {})[entry] = None
        self._turns.setdefault(entry.tenant, {}).setdefault((entry.stream, entry.key), {})[entry] = None

    def remove(self, entry: Entry) -> None:
        self.size -= 1
        streams = self._turns[entry.tenant]
        del self.by_key[entry.key][entry], streams[entry.stream, entry.key][entry]
        if not self.by_key[entry.key]:
            del self.by_key[entry.key]
        if not streams[entry.stream, entry.key]:
            del streams[entry.stream, entry.key]
        if not streams:
            del self._turns[entry.tenant]

    def next_in_turn(self, keys: Container[Hashable], leads: bool) -> Entry | None:
        """Picks the entry that leads a batch, or that fills it.

        Leading has turns of its own, or a tenant that kept filling others' batches would never choose the key.
        """
        turns = self._leading if leads else self._serving
        heads = (
            next((next(iter(queue)) for (_, key), queue in self._turns[tenant].items() if key in keys), None)
            for tenant in sorted(self._turns, key=turns.rank)
        )
        return next(filter(None, heads), None)

    def take(self, entry: Entry, leads: bool) -> None:
        """Removes an entry, and moves the turns on."""
        streams = self._turns[entry.tenant]
        streams[entry.stream, entry.key] = streams.pop((entry.stream, entry.key))
        self._serving.take(entry.tenant)
        if leads:
            self._leading.take(entry.tenant)
        self.remove(entry)
