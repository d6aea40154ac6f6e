"""What every request passes first: its id, its trace, who may call, and errors as JSON.

It is plain ASGI, so that a refusal comes before any of the body is read.
"""

import asyncio
import logging
import re
import time
from functools import partial
from http import HTTPMethod

from opentelemetry.trace import SpanKind
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ocrmill.app.http.access import SAFE_METHODS, Access
from ocrmill.app.http.common import error_response
from ocrmill.app.service import Service, new_id
from ocrmill.app.teams import team_of
from ocrmill.ocr import OcrmillError, shutting_down
from ocrmill.timing.spans import as_team, current_trace_id, mark_failed, new_trace, parent_from

_SANE_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._:=+/@-]{0,127}")
_CALLER_LEFT = 499  # This is nginx's status. It reaches only the log and the trace.

log = logging.getLogger("ocrmill.access")


class RequestMiddleware:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._access, self._recorder = app, Access(service.settings, service.teams), service.recorder

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, headers = time.perf_counter(), Headers(scope=scope)
        given_id = headers.get("x-request-id", "")
        request_id = given_id if _SANE_ID.fullmatch(given_id) else new_id()
        state = scope["state"] = {**scope.get("state", {}), "request_id": request_id, "timings": {}, "tenant": ""}
        app = self._app
        try:
            state["tenant"] = self._access.tenant(scope["method"], scope["path"], headers)
        except OcrmillError as refusal:
            app = partial(_refuse, refusal)
        with as_team(team_of(state["tenant"])):
            # Polls and probes would drown the traces and the log.
            answer = self._answer if scope["method"] in SAFE_METHODS else self._answer_in_a_trace
            status = await answer(app, scope, receive, send, started)
            method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
            self._recorder.count_response(method, _route_of(scope) or "other", status, time.perf_counter() - started)
            if state.get("error") == "disk_full" and method == "POST":
                self._recorder.count_refusal("disk_full")

    async def _answer_in_a_trace(self, app: ASGIApp, scope: Scope, receive: Receive, send: Send, started: float) -> int:
        state, method = scope["state"], scope["method"]
        attributes = {"http.request.method": method, "url.path": scope["path"], "url.scheme": scope["scheme"]}
        parent = parent_from(Headers(scope=scope))
        with (
            new_trace(method, state["request_id"], parent, kind=SpanKind.SERVER, **attributes) as span,
            self._recorder.slow_requests.timing(state["request_id"], current_trace_id()) as times,
        ):
            status = await self._answer(app, scope, receive, send, started)
            times.error = state.get("error") or ("cancelled" if status == _CALLER_LEFT else None)
            name = f"{method} {_route_of(scope)}".strip()
            span.update_name(name)
            span.set_attribute("http.response.status_code", status)
            if _route_of(scope):
                span.set_attribute("http.route", _route_of(scope))
            if 400 <= status < 500:  # That is the caller's fault, and by OpenTelemetry's rules no error of a server.
                span.set_attribute("refusal", state.get("error", str(status)))
            elif status >= 500 or "error" in state:
                mark_failed(span, state.get("error", str(status)))
            outcome = f"{status} {state.get('error', '')}".strip()
            log.info("%s %s in %.0f ms", name, outcome, (time.perf_counter() - started) * 1000)
            return status

    async def _answer(self, app: ASGIApp, scope: Scope, receive: Receive, send: Send, started: float) -> int:
        """Runs the route, and answers any error as JSON. Returns the status."""
        state, status = scope["state"], 0

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                timings = state["timings"] | {"total": (time.perf_counter() - started) * 1000}
                _add_headers(MutableHeaders(scope=message), state["request_id"], timings)
            await send(message)

        try:
            await app(scope, receive, send_with_headers)
        except ClientDisconnect:
            return _CALLER_LEFT
        except (Exception, asyncio.CancelledError) as raised:
            error = _as_our_error(raised)
            state["error"] = error.code
            if not status:
                await error_response(error, state["request_id"], scope["path"])(scope, receive, send_with_headers)
        return status


async def _refuse(refusal: OcrmillError, *_: object) -> None:
    raise refusal


def _route_of(scope: Scope) -> str:
    return getattr(scope.get("route"), "path", "")


def _add_headers(reply: MutableHeaders, request_id: str, timings: dict[str, float]) -> None:
    reply["X-Request-ID"] = request_id
    reply.setdefault("Cache-Control", "no-cache")  # After an upgrade, a browser must not mix two versions.
    reply["X-Content-Type-Options"] = "nosniff"
    reply["Server-Timing"] = ", ".join(f"{name};dur={ms:.1f}" for name, ms in timings.items())
    if trace_id := current_trace_id():
        reply["X-Trace-ID"] = trace_id


def _as_our_error(raised: BaseException) -> OcrmillError:
    if isinstance(raised, OcrmillError):
        return raised
    # uvicorn cancels what is still running as it stops, and would answer it with a bare 500.
    if isinstance(raised, asyncio.CancelledError):
        return shutting_down()
    log.error("A request failed", exc_info=raised)
    return OcrmillError(
        "internal_error", "ocrmill met a fault of its own. Its log has the details under this request id."
    )
