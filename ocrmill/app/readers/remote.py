"""The async client of a running ocrmill. `Client` and `ocr --server` are both built on it."""

import asyncio
import json
import logging
import os
import random
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from typing import Any

import aiohttp

from ocrmill.app.service import ReadRequest
from ocrmill.app.settings import check_url
from ocrmill.ocr import EngineUnavailable, OcrmillError, Page, cannot_open
from ocrmill.timing.spans import trace_headers

_TRY_AGAIN = (429, 503, 507)

log = logging.getLogger(__name__)


class RemoteServer:
    def __init__(self, url: str, api_key: str | None, wait_seconds: float, busy_seconds: float) -> None:
        """The seconds say how long to keep trying a server that is down, and one that answers `Retry-After`."""
        try:
            check_url(url)
        except ValueError as error:
            raise OcrmillError("bad_settings", f"The server's address: {error}") from None
        self._url, self.wait_seconds, self._busy_seconds = url.rstrip("/"), wait_seconds, busy_seconds
        self._session = aiohttp.ClientSession(
            headers={"Authorization": f"Bearer {api_key}"} if api_key else {},
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=3),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=10),
        )

    async def close(self) -> None:
        await self._session.close()

    async def get(self, path: str) -> Any:
        async with self._request("GET", path) as response:
            return await response.json()

    async def ocr(self, request: ReadRequest) -> AsyncGenerator[Page, None]:
        """Yields the pages in order, read as interactive work."""
        async with self._request("POST", "/ocr", request, {"Accept": "application/x-ndjson"}) as response:
            with suppress(aiohttp.ClientError):
                async for line in _json_lines(response):
                    if line.get("done"):
                        if "error" in line:
                            raise OcrmillError(line["error"]["code"], line["error"]["message"])
                        return
                    yield Page.model_validate(line)
        raise EngineUnavailable.because(f"{self._url} broke off before the last page. Ask for the rest with `pages`.")

    async def job(self, request: ReadRequest, key: str) -> AsyncGenerator[Page, None]:
        """Yields the pages as they end, read as bulk work.

        A job that already has this `key` is followed, not repeated.
        """
        async with self._request("POST", "/jobs", request, {"Idempotency-Key": key}) as response:
            path = response.headers["Location"]
        cursor = 0
        while True:
            is_whole = False
            with suppress(aiohttp.ClientError):  # If the server restarts, its job carries on.
                async with self._request("GET", f"{path}/pages?after={cursor}") as response:
                    is_cut_short = False
                    async for line in _json_lines(response):
                        if not (is_cut_short := "cursor" not in line):
                            cursor = line["cursor"]
                            yield Page.model_validate(line)
                    is_whole = not is_cut_short
            if is_whole:
                break
            await asyncio.sleep(0.5)
        async with self._request("DELETE", path):
            pass

    @asynccontextmanager
    async def _request(
        self, method: str, path: str, request: ReadRequest | None = None, headers: dict[str, str] | None = None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        headers = {**(headers or {}), **trace_headers()}
        if request:
            headers["X-Request-ID"] = request.request_id
        started = answered = time.monotonic()
        while True:
            try:
                with ExitStack() as files:
                    data = _form(request, files) if request else None
                    response = await self._session.request(method, self._url + path, data=data, headers=headers)
                    is_known_job = response.status == 409 and "Location" in response.headers
                    if response.status < 300 or is_known_job:
                        break
                    async with response:
                        error = await _error_of(response)
            except (aiohttp.ClientError, TimeoutError) as raised:
                error = EngineUnavailable(
                    "engine_unavailable",
                    f"{self._url} cannot be reached ({type(raised).__name__}). Check the address, and that it runs.",
                )
            pause = error.retry_after_seconds or 0.5
            if isinstance(error, EngineUnavailable):
                if time.monotonic() - answered >= self.wait_seconds:
                    raise error
            elif error.http_status in _TRY_AGAIN and time.monotonic() + pause - started <= self._busy_seconds:
                answered = time.monotonic() + pause
                if error.code == "disk_full":
                    log.warning("Waiting for room on the server: %s", error)
            else:
                raise error
            await asyncio.sleep(pause * random.uniform(1, 1.25))
        async with response:
            yield response


def _form(request: ReadRequest, files: ExitStack) -> aiohttp.FormData:
    fields = {
        **vars(request.options),
        "pages": request.pages,
        "format": "hocr" if request.wants_word_boxes else None,
        "text_layer": request.text_layer,
        "password": request.source.password,
        "max_latency_ms": request.max_latency_ms,
    }
    form = aiohttp.FormData(quote_fields=False)
    for name, value in fields.items():
        if value is not None:
            form.add_field(name, str(value))
    file_name = "".join(char if char.isprintable() else "_" for char in request.name)
    for name, path in (("file", request.source.path), ("highres_file", request.source.highres_path)):
        if path:
            try:
                # By its descriptor, for aiohttp trips on a file object whose name is not UTF-8.
                file = files.enter_context(open(os.open(path, os.O_RDONLY), "rb"))  # noqa: SIM115
                form.add_field(name, file, filename=file_name)
            except OSError as error:
                raise cannot_open(error) from error
    return form


async def _error_of(response: aiohttp.ClientResponse) -> OcrmillError:
    retry_after = response.headers.get("Retry-After", "")
    seconds = int(retry_after) if retry_after.isdecimal() else None
    try:
        error = (await response.json())["error"]
        code, message = error["code"], error["message"]
    except (aiohttp.ClientError, ValueError, KeyError, TypeError):  # This is a proxy's page, or not ocrmill at all.
        code = {429: "queue_full", 413: "file_too_large"}.get(response.status, "engine_unavailable")
        message = f"{response.url.origin()} answered {response.status}, and not as ocrmill does. Check the address."
    kind = EngineUnavailable if code in ("engine_unavailable", "shutting_down") else OcrmillError
    return kind(code, message, seconds)


async def _json_lines(response: aiohttp.ClientResponse) -> AsyncIterator[dict[str, Any]]:
    pending = b""  # A line may be far longer than aiohttp's readline allows.
    async for data in response.content.iter_any():
        *lines, pending = (pending + data).split(b"\n")
        for line in lines:
            yield json.loads(line)
