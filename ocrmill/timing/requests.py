"""Where a request's time went, kept for the slowest ones, so that it can be seen without a collector."""

import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

from ocrmill.timing.records import class_name
from ocrmill.timing.waits import Waits

KEPT_SECONDS, RECENT_SECONDS = 600, 60

_KEPT_PER_CLASS = 10


class _PageTimes(NamedTuple):
    seconds: float
    number: int
    waits: Waits

    def as_json(self) -> dict[str, Any]:
        waited, worked = self.waits.total(), self.waits.work()
        if "vllm_request" in worked:  # The wait in vLLM's queue lies within the request.
            worked["vllm_request"] -= waited.get("vllm_queue", 0)
        steps = {f"wait.{cause}": seconds for cause, seconds in waited.items()} | worked
        return {
            "number": self.number,
            "total_ms": _ms(self.seconds),
            "steps_ms": _steps_ms(steps, self.seconds, "other"),
        }


@dataclass
class RequestTimes:
    """Describes an upload, or one file of a job. `steps` holds the seconds before and after its pages."""

    request_id: str
    trace_id: str | None
    tenant: str = ""
    file: str = ""
    job_id: str | None = None
    started_at: float = field(default_factory=time.time)
    seconds: float = 0
    steps: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    pages: int = 0
    pages_failed: int = 0
    was_admitted: bool = False
    error: str | None = None
    slowest: _PageTimes | None = None

    def add_page(self, seconds: float, number: int, waits: Waits, has_failed: bool) -> None:
        self.pages += 1
        self.pages_failed += has_failed
        if not self.slowest or seconds > self.slowest.seconds:
            self.slowest = _PageTimes(seconds, number, waits)

    def as_json(self) -> dict[str, Any]:
        slowest = self.slowest or _PageTimes(0, 0, Waits())  # Its pages needed no engine, or it failed before them.
        return {
            "request_id": self.request_id,
            "trace_id": self.trace_id,
            "file": self.file,
            "job_id": self.job_id,
            "started_at": self.started_at,
            "pages": self.pages,
            "pages_failed": self.pages_failed,
            "error": self.error,
            "class": class_name(self.job_id is not None),
            "total_ms": _ms(self.seconds),
            "steps_ms": _steps_ms(self.steps, self.seconds, "pages"),
            "slowest_page": slowest.as_json(),
        }


current_request: ContextVar[RequestTimes | None] = ContextVar("request_times", default=None)


class SlowRequests:
    """Keeps each tenant's slowest recent uploads and, apart from those, its slowest files of jobs.

    They are kept by the minute, so that quicker ones are there to follow once the slowest are too old.
    """

    def __init__(self) -> None:
        self._kept: dict[tuple[str, bool], dict[int, list[RequestTimes]]] = defaultdict(dict)
        self._uploads: deque[tuple[float, float]] = deque()  # These are when each ended, and how long it took.

    @contextmanager
    def timing(self, request_id: str, trace_id: str | None) -> Iterator[RequestTimes]:
        """Times a request, and keeps it if it had a file to read and is among the slowest."""
        times, started = RequestTimes(request_id, trace_id), time.monotonic()
        token = current_request.set(times)
        try:
            yield times
        finally:
            current_request.reset(token)
            times.seconds = time.monotonic() - started
            if times.file or times.pages:
                self._keep(times)

    def of(self, tenant: str) -> list[RequestTimes]:
        minutes = (self._kept.get((tenant, bulk), {}).values() for bulk in (False, True))
        return [times for each in minutes for times in _slowest_first(chain.from_iterable(each))[:_KEPT_PER_CLASS]]

    def recent_uploads(self) -> list[float]:
        """Gives the seconds of each upload that was read and ended lately, from its first byte to its last."""
        self._forget_old_uploads()
        return [seconds for _, seconds in self._uploads]

    def _keep(self, times: RequestTimes) -> None:
        now, minutes = time.time(), self._kept[times.tenant, times.job_id is not None]
        minute = int(now // 60)
        minutes[minute] = _slowest_first([*minutes.get(minute, ()), times])[:_KEPT_PER_CLASS]
        for old in [each for each in minutes if each < minute - KEPT_SECONDS // 60]:
            del minutes[old]
        if times.job_id is None and times.was_admitted:
            self._uploads.append((now, times.seconds))
            self._forget_old_uploads()

    def _forget_old_uploads(self) -> None:
        while self._uploads and self._uploads[0][0] < time.time() - RECENT_SECONDS:
            self._uploads.popleft()


def _slowest_first(requests: Iterable[RequestTimes]) -> list[RequestTimes]:
    since = time.time() - KEPT_SECONDS
    return sorted((each for each in requests if each.started_at + each.seconds > since), key=lambda each: -each.seconds)


def _steps_ms(steps: dict[str, float], total: float, name_of_rest: str) -> dict[str, float]:
    """Gives the steps that took any time, and as one more step what they leave of the total."""
    steps = steps | {name_of_rest: total - sum(steps.values())}
    return {name: _ms(seconds) for name, seconds in steps.items() if _ms(seconds) > 0}


def _ms(seconds: float) -> float:
    return round(seconds * 1000, 1)
