"""Sets up OTLP export from the standard OTEL_* variables."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from opentelemetry import trace

if TYPE_CHECKING:
    from opentelemetry.sdk.trace.export import SpanExporter

_FLUSH_SECONDS = 3

log = logging.getLogger(__name__)


def tracing_is_configured() -> bool:
    is_disabled = _lowercase_variable("OTEL_SDK_DISABLED") == "true"
    has_no_exporter = _lowercase_variable("OTEL_TRACES_EXPORTER") == "none"
    return bool(_otlp_variable("ENDPOINT")) and not (is_disabled or has_no_exporter)


@contextmanager
def exporting_traces() -> Iterator[None]:
    if not tracing_is_configured():
        yield
        return
    from opentelemetry.sdk.resources import SERVICE_NAME, OTELResourceDetector, Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    from ocrmill.timing.relay import relay_to

    name = OTELResourceDetector().detect().attributes.get(SERVICE_NAME, "ocrmill")
    provider = TracerProvider(resource=Resource.create({SERVICE_NAME: name}), shutdown_on_exit=False)
    # The SDK's 2,048 spans are a few seconds of a busy server.
    queue_size = None if "OTEL_BSP_MAX_QUEUE_SIZE" in os.environ else 16_384
    delay_ms = None if "OTEL_BSP_SCHEDULE_DELAY" in os.environ else 1000
    provider.add_span_processor(processor := BatchSpanProcessor(_exporter(), queue_size, delay_ms))
    relay_to(processor, provider.resource)
    trace.set_tracer_provider(provider)
    try:
        yield
    finally:
        flush = threading.Thread(target=provider.shutdown, daemon=True)  # A dead collector must not delay the exit.
        flush.start()
        flush.join(_FLUSH_SECONDS)
        if flush.is_alive():
            log.warning("The trace collector did not answer, so the last spans were dropped")


def _exporter() -> "SpanExporter":
    protocol = _otlp_variable("PROTOCOL").lower() or "http/protobuf"
    if protocol == "grpc":
        from opentelemetry.exporter.otlp.proto.grpc import trace_exporter as over_grpc

        return over_grpc.OTLPSpanExporter()
    if protocol != "http/protobuf":
        log.warning("OTEL_EXPORTER_OTLP_PROTOCOL is %r, not grpc or http/protobuf, so the latter is used", protocol)
    from opentelemetry.exporter.otlp.proto.http import trace_exporter as over_http

    return over_http.OTLPSpanExporter()


def _lowercase_variable(name: str) -> str:
    return os.environ.get(name, "").strip().lower()


def _otlp_variable(suffix: str) -> str:
    specific = os.environ.get(f"OTEL_EXPORTER_OTLP_TRACES_{suffix}")
    return (specific or os.environ.get(f"OTEL_EXPORTER_OTLP_{suffix}", "")).strip()
