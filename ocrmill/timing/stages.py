"""Times the stages of work inside a worker, which has no exporter. Its parent makes the spans."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple


class Stage(NamedTuple):
    name: str
    start_ns: int
    end_ns: int


_finished: list[Stage] = []


@contextmanager
def stage(name: str) -> Iterator[None]:
    start_ns = time.time_ns()
    try:
        yield
    finally:
        _finished.append(Stage(name, start_ns, time.time_ns()))


def finished_stages() -> list[Stage]:
    return _finished.copy()


def take_stages() -> list[Stage]:
    taken = finished_stages()
    _finished.clear()
    return taken
