"""The spans of a page and of a batch. They cost next to nothing until tracing is set up."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any

from opentelemetry import context, trace
from opentelemetry.trace import INVALID_SPAN, Link, Span, SpanKind, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from ocrmill.timing.records import BatchRecord
from ocrmill.timing.requests import current_request
from ocrmill.timing.safely import never_raises
from ocrmill.timing.stages import Stage
from ocrmill.timing.waits import Waits, current_waits

current_request_id: ContextVar[str] = ContextVar("request_id", default="")
current_team: ContextVar[str] = ContextVar("team", default="")

_tracer = trace.ProxyTracer("ocrmill")  # Calling get_tracer() would read the environment on import.
_start_span = never_raises(_tracer.start_span)


@contextmanager
def span(
    name: str, parent: context.Context | None = None, kind: SpanKind = SpanKind.INTERNAL, **attributes: Any
) -> Iterator[Span]:
    """Opens a span. An error leaves only its code on the span, since a message could quote the user's data."""
    started = _start(name, parent, kind=kind, attributes=_caller(current_request_id.get()) | attributes)
    error_code, since = None, time.time()
    try:
        with _current(started):
            yield started
    except Exception as error:
        error_code = str(getattr(error, "code", type(error).__name__))
        raise
    finally:
        _end(started, error_code)
        if waits := current_waits.get():
            waits.add_work(name, since, time.time())
        elif request := current_request.get():
            request.steps[name] += time.time() - since


@contextmanager
def new_trace(
    name: str,
    request_id: str,
    parent: context.Context | None = None,
    link: context.Context | None = None,
    **attributes: Any,
) -> Iterator[Span]:
    """Begins a trace, or joins that of `parent`. `link` is a trace that led to this one."""
    token = current_request_id.set(request_id)
    try:
        with span(name, parent or context.Context(), **attributes) as root:
            if link and root.is_recording():
                root.add_link(trace.get_current_span(link).get_span_context())
            yield root
    finally:
        current_request_id.reset(token)


@contextmanager
def as_team(name: str) -> Iterator[None]:
    """Names the team in all the logs, spans and counts of the block."""
    token = current_team.set(name)
    try:
        yield
    finally:
        current_team.reset(token)


def parent_from(headers: Mapping[str, str]) -> context.Context:
    return TraceContextTextMapPropagator().extract(headers)


def trace_headers() -> dict[str, str]:
    headers: dict[str, str] = {}
    TraceContextTextMapPropagator().inject(headers)
    return headers


def current_trace_id() -> str | None:
    current = trace.get_current_span().get_span_context()
    return trace.format_trace_id(current.trace_id) if current.is_valid else None


def mark_failed(target: Span, code: str) -> None:
    target.set_status(StatusCode.ERROR, code)
    target.set_attribute("error.type", code)


@never_raises
def record_stages(stages: Sequence[Stage]) -> None:
    """Turns the stages that a worker timed into spans, and adds the outermost to the page's work."""
    if waits := current_waits.get():
        for stage in stages:
            is_nested = any(other.start_ns < stage.start_ns and stage.end_ns < other.end_ns for other in stages)
            if not is_nested:
                waits.add_work(stage.name, stage.start_ns / 1e9, stage.end_ns / 1e9)
    if trace.get_current_span().is_recording():
        attributes = _caller(current_request_id.get())
        for stage in stages:
            _tracer.start_span(stage.name, start_time=stage.start_ns, attributes=attributes).end(stage.end_ns)


class PageSpans:
    """Holds a page's spans. It keeps the caller's context, for later steps run in whichever task woke the batcher."""

    def __init__(self, request_id: str, page: int) -> None:
        self._request_id, self._page = request_id, page
        self._request, self._since = current_request.get(), time.monotonic()
        self.team = current_team.get()
        self._attributes = _caller(request_id) | {"page": page}
        self._caller = context.get_current()
        self._put = _start("batcher_queue_put", self._caller, attributes=self._attributes)
        self._wait: Span = INVALID_SPAN
        self.process: Span = INVALID_SPAN
        self.waits = Waits()

    @property
    def is_recording(self) -> bool:
        return self._put.is_recording() or self._wait.is_recording()

    def queued(self) -> None:
        _end(self._put)
        self._wait = _start("batcher_wait_result", self._caller, attributes=self._attributes)

    @never_raises
    def note(self, attributes: Mapping[str, Any]) -> None:
        """Adds to the span in which the page waits, which is its put until it has a place in the queue."""
        for open_span in (self._put, self._wait):
            if open_span.is_recording():
                open_span.set_attributes(attributes)

    def started(self, record: BatchRecord) -> None:
        self.note({"batch_reason": record.reason})
        attributes = {**self._attributes, "batch_id": record.batch_id, "batch_size": record.size}
        self.process = _start("batcher_process_jobs", trace.set_span_in_context(self._wait), attributes=attributes)

    def as_parent(self) -> AbstractContextManager[Span]:
        """Makes all that the current task does a part of this page, in traces, logs and waits."""
        current_request_id.set(self._request_id)
        current_team.set(self.team)
        current_waits.set(self.waits)
        return _current(self.process)

    def answered(self, error_code: str | None) -> None:
        if self.is_recording:
            self.note(self.waits.as_attributes())
        if self._request:
            self._request.add_page(
                time.monotonic() - self._since, self._page, self.waits, error_code not in (None, "cancelled")
            )
        for open_span in (self.process, self._wait, self._put):
            _end(open_span, error_code)


class BatchSpan:
    """Gives a batch a trace of its own, linked both ways with each member's `batcher_process_jobs`."""

    def __init__(self, record: BatchRecord, members: list[PageSpans]) -> None:
        self.record = record
        for member in members:
            member.started(record)
        links = [Link(member.process.get_span_context()) for member in members if member.process.is_recording()]
        self._span = _start("batch", context.Context(), links=links) if links else INVALID_SPAN
        for member in members:
            if member.process.is_recording():
                member.process.add_link(self._span.get_span_context())

    @never_raises
    def end(self) -> None:
        if self._span.is_recording():
            values: dict[str, Any] = self.record.as_json() | {
                "batch_size": self.record.size,
                "options": self.record.options_name,
            }
            self._span.set_attributes(values)
            _end(self._span, "page_failed" if self.record.failures else None)


def _caller(request_id: str) -> dict[str, Any]:
    return {"request_id": request_id} | ({"team": team} if (team := current_team.get()) else {})


def _current(target: Span) -> AbstractContextManager[Span]:
    return trace.use_span(target, record_exception=False, set_status_on_exception=False)


def _start(name: str, parent: context.Context | None, **options: Any) -> Span:
    return _start_span(name, parent, **options) or INVALID_SPAN


@never_raises
def _end(target: Span, error_code: str | None = None) -> None:
    if target.is_recording():
        if error_code:
            mark_failed(target, error_code)
        target.end()
