"""Where a request's time went, kept for the slowest ones, so that it can be seen without a collector."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ocrmill.timing.records import class_name
from ocrmill.timing.waits import Waits

KEPT_SECONDS = 600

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
    slowest: _PageTimes | None = None

    def add_page(self, seconds: float, number: int, waits: Waits) -> None:
        self.pages += 1
        if not self.slowest or seconds > self.slowest.seconds:
            self.slowest = _PageTimes(seconds, number, waits)

    def as_json(self) -> dict[str, Any]:
        assert self.slowest
        return {
            "request_id": self.request_id,
            "trace_id": self.trace_id,
            "file": self.file,
            "job_id": self.job_id,
            "started_at": self.started_at,
            "pages": self.pages,
            "class": class_name(self.job_id is not None),
            "total_ms": _ms(self.seconds),
            "steps_ms": _steps_ms(self.steps, self.seconds, "pages"),
            "slowest_page": self.slowest.as_json(),
        }


current_request: ContextVar[RequestTimes | None] = ContextVar("request_times", default=None)


class SlowRequests:
    """Keeps each tenant's slowest recent uploads and, apart from those, its slowest files of jobs."""

    def __init__(self) -> None:
        self._kept: dict[tuple[str, bool], list[RequestTimes]] = defaultdict(list)

    @contextmanager
    def timing(self, request_id: str, trace_id: str | None) -> Iterator[None]:
        """Times a request, and keeps it if it had pages and is among the slowest."""
        times, started = RequestTimes(request_id, trace_id), time.monotonic()
        token = current_request.set(times)
        try:
            yield
        finally:
            current_request.reset(token)
            times.seconds = time.monotonic() - started
            if times.pages:
                key = times.tenant, times.job_id is not None
                self._kept[key] = _slowest_first([*self._kept[key], times])[:_KEPT_PER_CLASS]

    def of(self, tenant: str) -> list[RequestTimes]:
        return [times for bulk in (False, True) for times in _slowest_first(self._kept.get((tenant, bulk), []))]


def _slowest_first(requests: list[RequestTimes]) -> list[RequestTimes]:
    since = time.time() - KEPT_SECONDS
    return sorted((each for each in requests if each.started_at + each.seconds > since), key=lambda each: -each.seconds)


def _steps_ms(steps: dict[str, float], total: float, name_of_rest: str) -> dict[str, float]:
    """Gives the steps that took any time, and as one more step what they leave of the total."""
    steps = steps | {name_of_rest: total - sum(steps.values())}
    return {name: _ms(seconds) for name, seconds in steps.items() if _ms(seconds) > 0}


def _ms(seconds: float) -> float:
    return round(seconds * 1000, 1)
