"""The shapes of replies: errors, downloads and streams of JSON lines."""

import asyncio
import json
import re
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

from fastapi.responses import FileResponse, JSONResponse, Response
from pydantic import BaseModel, ValidationError
from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive, Scope, Send

from ocrmill.ocr import Notice, OcrmillError
from ocrmill.ocr.formats.names import MEDIA_TYPES, ZIP

NDJSON = "application/x-ndjson"

OTHER_FORMATS: dict[str, Any] = {
    kind.partition(";")[0]: {} for kind in (*MEDIA_TYPES.values(), ZIP) if kind != "application/json"
}

# Apps send the whole document again after a 5xx, which cannot mend these.
_NOT_WORTH_A_RETRY = (
    "engine_error",
    "bad_model_output",
    "context_too_short",
    "page_timeout",
    "bad_settings",
    "bad_store",
)

Result = TypeVar("Result")


class ErrorReply(BaseModel):
    error: Notice
    request_id: str


ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": ErrorReply, "description": "Refused. `error.code` names the cause; a 429 has Retry-After."},
    "5XX": {"model": ErrorReply, "description": "Engine trouble, a full disk or a deadline."},
}


def _error_body(error: OcrmillError, request_id: str) -> dict[str, Any]:
    message = error.message.encode(errors="replace").decode()
    return {"error": {"code": error.code, "message": message}, "request_id": request_id}


def error_response(error: OcrmillError, request_id: str, path: str = "") -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if error.code == "unauthorized" else {}
    if error.code == "upload_timeout":
        headers["Connection"] = "close"
    if error.retry_after_seconds:
        headers["Retry-After"] = str(round(error.retry_after_seconds))
    body, status = _error_body(error, request_id), error.http_status
    if path.startswith("/v1/"):
        body["message"] = body["error"]["message"]  # LibreChat shows only a top-level message.
        if error.code in _NOT_WORTH_A_RETRY:
            status = 422
    return JSONResponse(body, status, headers)


def bad_field(error: ValidationError | Any) -> OcrmillError:
    """Makes our error of a failed validation. It names the field, but never its value, which may be a password."""
    problem = error.errors()[0]
    name = ".".join(str(part)[:40] for part in problem["loc"] if part not in ("body", "query", "path", "header"))
    reason = "There is no such field; /docs lists them" if problem["type"] == "extra_forbidden" else problem["msg"]
    return OcrmillError("bad_field", f"{name or 'The body'}: {reason[:300]}.")


def attachment(name: str) -> dict[str, str]:
    plain = re.sub(r"[^A-Za-z0-9._ -]", "_", name)
    return {"Content-Disposition": f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(name, safe='')}"}


async def while_connected(receive: Receive, work: Awaitable[Result]) -> Result:
    """Awaits the work, and cancels it as soon as the caller leaves. The body must have been read."""

    async def leaves() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass

    task, watcher = asyncio.ensure_future(work), asyncio.ensure_future(leaves())
    try:
        await asyncio.wait([task, watcher], return_when=asyncio.FIRST_COMPLETED)
        if not task.done():
            raise ClientDisconnect
        return task.result()
    finally:
        watcher.cancel()
        if task.cancel():
            await asyncio.wait([task])  # Its files are removed next, so it must have stopped writing them.
            _ = task.cancelled() or task.exception()


class Download(FileResponse):
    """Sends a file, and cleans up after it however the sending ends."""

    def __init__(self, path: Path, media_type: str, headers: dict[str, str], clean_up: Callable[[], object]) -> None:
        super().__init__(path, media_type=media_type, headers=headers)
        self._clean_up = clean_up

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._clean_up()


class JsonLines(Response):
    """Streams JSON lines. An error once the stream has begun becomes its last line."""

    def __init__(
        self, request: Request, lines: AsyncGenerator[bytes, None], clean_up: Callable[[], object] = lambda: None
    ) -> None:
        super().__init__()
        self._state, self._lines, self._clean_up = request.state, lines, clean_up

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await while_connected(receive, self._send_all(send))
        finally:
            self._clean_up()

    async def _send_all(self, send: Send) -> None:
        headers = [(b"content-type", NDJSON.encode()), (b"cache-control", b"no-store"), (b"x-accel-buffering", b"no")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        last = b""
        try:
            async with aclosing(self._lines) as lines:
                async for line in lines:
                    await send({"type": "http.response.body", "body": line, "more_body": True})
        except OcrmillError as error:
            self._state.error = error.code
            last = json_line({"done": True, "status": "failed", **_error_body(error, self._state.request_id)})
        await send({"type": "http.response.body", "body": last})


def json_line(value: object) -> bytes:
    return json.dumps(value).encode() + b"\n"
