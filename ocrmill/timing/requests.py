"""Where a request's time went, kept for the slowest ones, so that it can be seen without a collector."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from ocrmill.timing.records import class_name
from ocrmill.timing.waits import Waits

KEPT_SECONDS = 600

_KEPT_PER_CLASS = 10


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
    slowest: tuple[float, int, Waits] | None = None

    def add_page(self, seconds: float, number: int, waits: Waits) -> None:
        self.pages += 1
        if not self.slowest or seconds > self.slowest[0]:
            self.slowest = seconds, number, waits

    def as_json(self) -> dict[str, Any]:
        assert self.slowest
        seconds, number, waits = self.slowest
        waited, worked = waits.total(), waits.work()
        if "vllm_request" in worked:  # The wait in vLLM's queue lies within the request.
            worked["vllm_request"] -= waited.get("vllm_queue", 0)
        return {
            **{
                name: getattr(self, name)
                for name in ("request_id", "trace_id", "file", "job_id", "started_at", "pages")
            },
            "class": class_name(self.job_id is not None),
            "total_ms": _ms(self.seconds),
            "steps_ms": _with_the_rest(self.steps, self.seconds, "pages"),
            "slowest_page": {
                "number": number,
                "total_ms": _ms(seconds),
                "steps_ms": _with_the_rest(
                    {f"wait.{cause}": s for cause, s in waited.items()} | worked, seconds, "other"
                ),
            },
        }


current_request: ContextVar[RequestTimes | None] = ContextVar("request_times", default=None)


class SlowRequests:
    """Keeps each tenant's slowest recent uploads and, apart from those, its slowest files of jobs."""

    def __init__(self) -> None:
        self._kept: dict[tuple[str, bool], list[RequestTimes]] = defaultdict(list)

    @contextmanager
    def timing(self, request_id: str, trace_id: str | None) -> Iterator[None]:
        token, started = current_request.set(times := RequestTimes(request_id, trace_id)), time.monotonic()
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


def _with_the_rest(steps: dict[str, float], total: float, rest: str) -> dict[str, float]:
    return {
        name: _ms(seconds)
        for name, seconds in (steps | {rest: total - sum(steps.values())}).items()
        if _ms(seconds) > 0
    }


def _ms(seconds: float) -> float:
    return round(seconds * 1000, 1)
