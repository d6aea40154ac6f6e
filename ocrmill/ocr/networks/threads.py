"""Lends idle cores to the page in hand. No result depends on it."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_GROUP = 16

# This has the pool and its size. Its own threads do not inherit it, so they never wait for each other.
_pool: ContextVar[tuple[ThreadPoolExecutor | None, int]] = ContextVar("pool", default=(None, 1))


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    with ThreadPoolExecutor(count) as pool:
        token = _pool.set((pool if count > 1 else None, count))
        try:
            yield
        finally:
            _pool.reset(token)


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    pool, _ = _pool.get()
    return list(pool.map(function, items) if pool else map(function, items))


def in_groups(function: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item]) -> list[Result]:
    """Maps a function that takes a few items, and gives a result for each. The threads get equal shares.

    A function that does each step for all its items before the next keeps that step's weights and code in the cache.
    """
    _, threads = _pool.get()
    count = min(len(items), threads * math.ceil(len(items) / threads / _GROUP))
    groups = parallel_map(function, [items[first::count] for first in range(count)])
    return [groups[index % count][index // count] for index in range(len(items))]
