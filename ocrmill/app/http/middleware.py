"""What every request passes first: its id, its trace, who may call, and errors as JSON.

It is plain ASGI, so that a refusal comes before any of the body is read.
"""

import asyncio
import logging
import re
import time
from contextlib import nullcontext

from opentelemetry.trace import INVALID_SPAN, SpanKind
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ocrmill.app.http.access import Access
from ocrmill.app.http.common import error_response
from ocrmill.app.service import new_id
from ocrmill.app.settings import Settings
from ocrmill.ocr import OcrmillError, shutting_down
from ocrmill.timing.requests import SlowRequests
from ocrmill.timing.spans import current_trace_id, mark_failed, new_trace, parent_from

_SANE_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._:=+/@-]{0,127}")

log = logging.getLogger("ocrmill.access")


class RequestMiddleware:
    def __init__(self, app: ASGIApp, settings: Settings, slow_requests: SlowRequests) -> None:
        self._app, self._access, self._slow_requests = app, Access(settings), slow_requests

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, headers = time.perf_counter(), Headers(scope=scope)
        given_id = headers.get("x-request-id", "")
        request_id = given_id if _SANE_ID.fullmatch(given_id) else new_id()
        state = scope["state"] = dict(scope.get("state", {}))
        state.update(request_id=request_id, timings={})
        status = 0

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                timings = state["timings"] | {"total": (time.perf_counter() - started) * 1000}
                reply = MutableHeaders(scope=message)
                reply["X-Request-ID"] = request_id
                reply.setdefault("Cache-Control", "no-cache")  # After an upgrade, a browser must not mix two versions.
                reply["X-Content-Type-Options"] = "nosniff"
                reply["Server-Timing"] = ", ".join(f"{name};dur={ms:.1f}" for name, ms in timings.items())
                if trace_id := current_trace_id():
                    reply["X-Trace-ID"] = trace_id
            await send(message)

        is_work = scope["method"] not in ("GET", "HEAD")  # Polls and probes would drown the traces and the log.
        trace = new_trace(scope["method"], request_id, parent_from(headers), kind=SpanKind.SERVER)
        with (
            trace if is_work else nullcontext(INVALID_SPAN) as span,
            self._slow_requests.timing(request_id, current_trace_id()),
        ):
            try:
                state["tenant"] = self._access.tenant(scope["path"], headers, is_work)
                await self._app(scope, receive, send_with_headers)
            except ClientDisconnect:
                status = 499
            except (Exception, asyncio.CancelledError) as raised:
                # uvicorn cancels what is still running as it stops, and would answer it with a bare 500.
                error = shutting_down() if isinstance(raised, asyncio.CancelledError) else raised
                if not isinstance(error, OcrmillError):
                    log.exception("A request failed")
                    error = OcrmillError(
                        "internal_error",
                        "ocrmill met a fault of its own. Its log has the details under this request id.",
                    )
                state["error"] = error.code
                if not status:
                    await error_response(error, request_id, scope["path"])(scope, receive, send_with_headers)
            route = f"{scope['method']} {getattr(scope.get('route'), 'path', '')}".strip()
            span.update_name(route)
            span.set_attribute("http.response.status_code", status)
            if 400 <= status < 500:  # That is the caller's fault, and by OpenTelemetry's rules no error of a server.
                span.set_attribute("refusal", state.get("error", str(status)))
            elif status >= 500 or "error" in state:
                mark_failed(span, state.get("error", str(status)))
            if is_work:
                outcome = f"{status} {state.get('error', '')}".strip()
                log.info("%s %s in %.0f ms", route, outcome, (time.perf_counter() - started) * 1000)
