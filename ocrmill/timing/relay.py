"""Carries spans from another machine to this process's exporter, so that only this one must reach the collector."""

import socket
from typing import Any

from opentelemetry import trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor, TracerProvider
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import Link

from ocrmill.timing.safely import never_raises

PackedSpan = dict[str, Any]

_AS_THEY_ARE = ("name", "context", "parent", "kind", "status", "start_time", "end_time")

_destination: tuple[SpanProcessor, Resource] | None = None


class SpanCollector(SpanProcessor):
    """Keeps this process's spans, in a shape that can be pickled."""

    def __init__(self) -> None:
        self._spans: list[PackedSpan] = []
        self._host = socket.gethostname()

    def install(self) -> None:
        provider = TracerProvider(shutdown_on_exit=False)
        provider.add_span_processor(self)
        trace.set_tracer_provider(provider)

    def on_end(self, span: ReadableSpan) -> None:
        attributes = {**(span.attributes or {}), "host.name": self._host}
        fields = {name: getattr(span, name) for name in _AS_THEY_ARE}
        self._spans.append(fields | {"attributes": attributes, "links": [link.context for link in span.links]})

    def take(self) -> list[PackedSpan]:
        spans, self._spans = self._spans, []
        return spans


def relay_to(processor: SpanProcessor, resource: Resource) -> None:
    global _destination
    _destination = processor, resource


def is_relaying() -> bool:
    return _destination is not None


@never_raises
def relay(spans: list[PackedSpan]) -> None:
    if _destination:
        processor, resource = _destination
        for span in spans:
            fields: PackedSpan = span | {"links": list(map(Link, span["links"]))}
            processor.on_end(
                ReadableSpan(**fields, resource=resource, instrumentation_scope=InstrumentationScope("ocrmill"))
            )
