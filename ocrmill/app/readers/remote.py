"""The async client of a running ocrmill. `Client` and `ocr --server` are both built on it."""

import asyncio
import json
import logging
import math
import random
import time
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from typing import Any, BinaryIO
from urllib.parse import urlencode

import aiohttp

from ocrmill.app.readers.reader import RESTART_SECONDS
from ocrmill.app.readers.upload import Upload
from ocrmill.app.service import ReadRequest
from ocrmill.app.settings import check_url
from ocrmill.ocr import EngineUnavailable, OcrmillError, Page
from ocrmill.timing.spans import trace_headers

_TRY_AGAIN = (429, 503, 507)
_PAUSE_SECONDS = 0.5
_ATTEMPTS = 5
_CONNECT_SECONDS, _MIN_ANSWER_SECONDS = 10, 3

log = logging.getLogger(__name__)


class JobPage(Page):
    """A page of a job, with the file that it is of. Its `cursor` rises with each page that ends."""

    cursor: int
    file: str
    file_index: int


class RemoteServer:
    def __init__(self, url: str, api_key: str | None, wait_seconds: float, busy_seconds: float) -> None:
        """Tries a server that is down for `wait_seconds`, and one that answers `Retry-After` for `busy_seconds`."""
        try:
            check_url(url)
        except ValueError as error:
            raise OcrmillError("bad_settings", f"The server's address: {error}") from None
        self._url, self.wait_seconds, self._busy_seconds = url.rstrip("/"), wait_seconds, busy_seconds
        self._has_answered = self._is_down = False
        self._session = aiohttp.ClientSession(
            headers={"Authorization": f"Bearer {api_key}"} if api_key else {},
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=3),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS),
        )

    async def close(self) -> None:
        await self._session.close()

    async def wait_until_ready(self) -> None:
        """Takes silence for being down. Other requests cannot, for a long file's answer may be slow to come."""
        timeout = aiohttp.ClientTimeout(total=min(max(self.wait_seconds, _MIN_ANSWER_SECONDS), _CONNECT_SECONDS))
        async with self._request("GET", "/readyz", timeout=timeout):
            pass

    async def call(
        self, method: str, path: str, upload: Upload | None = None, headers: dict[str, str] | None = None
    ) -> Any:
        """Sends a request, and returns the reply's JSON. The request is sent again if the reply breaks off."""
        for _ in range(_ATTEMPTS):
            with suppress(aiohttp.ClientPayloadError, aiohttp.ClientConnectionError, TimeoutError):
                async with self._request(method, path, upload, headers, self._job_wait_seconds) as response:
                    return None if response.status == 204 else await response.json()
        raise _kept_breaking_off()

    async def download(self, path: str, query: Mapping[str, object], out: BinaryIO) -> str:
        """Writes the reply to `out`, and returns the codes of its warnings."""
        url = f"{path}?{urlencode({name: value for name, value in query.items() if value is not None})}"
        for _ in range(_ATTEMPTS):
            out.seek(0)
            out.truncate()
            with suppress(aiohttp.ClientError, TimeoutError):
                async with self._request("GET", url, wait_seconds=self._job_wait_seconds) as response:
                    async for data in response.content.iter_any():
                        out.write(data)
                    return response.headers.get("X-OCR-Warnings", "")
        raise _kept_breaking_off()

    async def ocr(self, request: ReadRequest) -> AsyncGenerator[Page, None]:
        """Yields the pages in order, read as interactive work."""
        headers = {"Accept": "application/x-ndjson", "X-Request-ID": request.request_id}
        async with self._request("POST", "/ocr", Upload.of(request), headers) as response:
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
        headers = {"Idempotency-Key": key, "X-Request-ID": request.request_id}
        async with self._request("POST", "/jobs", Upload.of(request), headers, takes_known_job=True) as response:
            path = response.headers["Location"]
        async with aclosing(self.follow(path, 0)) as pages:
            async for page in pages:
                yield Page.model_construct(**{name: getattr(page, name) for name in Page.model_fields})
        await self.call("DELETE", path)

    async def follow(self, path: str, cursor: int) -> AsyncGenerator[JobPage, None]:
        """Yields a job's pages after the cursor. If the connection breaks or the server restarts, it goes on there."""
        while True:
            with suppress(aiohttp.ClientError, TimeoutError):
                url = f"{path}/pages?after={cursor}"
                async with self._request("GET", url, wait_seconds=self._job_wait_seconds) as response:
                    async for line in _json_lines(response):
                        if "cursor" in line:
                            cursor = line["cursor"]
                            yield JobPage.model_validate(line)
                        elif "error" in line:
                            break
                    else:
                        return
            await asyncio.sleep(_PAUSE_SECONDS)

    @property
    def _job_wait_seconds(self) -> float:
        """Tells how long a request about a job waits for a server that is down.

        A job outlasts a restart of its server, and so does whoever asks about it, once the server has answered.
        """
        if not self._has_answered:
            return self.wait_seconds
        return max(self.wait_seconds, min(self._busy_seconds, RESTART_SECONDS))

    @asynccontextmanager
    async def _request(
        self,
        method: str,
        path: str,
        upload: Upload | None = None,
        headers: dict[str, str] | None = None,
        wait_seconds: float | None = None,
        takes_known_job: bool = False,
        timeout: aiohttp.ClientTimeout | None = None,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Yields the response, after waiting out a server that is down or busy. Raises the error that it answers."""
        headers = {**(headers or {}), **trace_headers()}
        started = answered = time.monotonic()
        while True:
            try:
                data = upload.form() if upload else None
                response = await self._session.request(
                    method, self._url + path, data=data, headers=headers, timeout=timeout or self._session.timeout
                )
                is_known_job = takes_known_job and response.status == 409 and "Location" in response.headers
                # A proxy's sign-in page, or another site, answers 200 too.
                is_a_web_page = response.status == 200 and response.content_type == "text/html"
                if (response.status < 300 and not is_a_web_page) or is_known_job:
                    break
                async with response:
                    error = await _error_of(response)
            except (aiohttp.ClientError, TimeoutError) as raised:
                error = EngineUnavailable(
                    "engine_unavailable",
                    f"{self._url} cannot be reached ({type(raised).__name__}). Check the address, and that it runs.",
                )
            pause = error.retry_after_seconds or _PAUSE_SECONDS
            if isinstance(error, EngineUnavailable):
                if time.monotonic() - answered >= (wait_seconds or self.wait_seconds):
                    raise error
                if math.isinf(self.wait_seconds) and not self._is_down:
                    log.warning("Waiting for the server: %s", error)
                self._is_down = True
            elif error.http_status in _TRY_AGAIN and time.monotonic() + pause - started <= self._busy_seconds:
                answered = time.monotonic() + pause
                if error.code == "disk_full":
                    log.warning("Waiting for room on the server: %s", error)
            else:
                raise error
            await asyncio.sleep(pause * random.uniform(1, 1.25))
        self._has_answered, self._is_down = True, False
        async with response:
            yield response


def _kept_breaking_off() -> OcrmillError:
    return EngineUnavailable.because(f"The server's reply broke off {_ATTEMPTS} times. Check the connection to it.")


async def _error_of(response: aiohttp.ClientResponse) -> OcrmillError:
    retry_after = response.headers.get("Retry-After", "")
    seconds = int(retry_after) if retry_after.isdecimal() else None
    try:
        error = (await response.json())["error"]
        code, message = error["code"], error["message"]
    except (aiohttp.ClientError, ValueError, KeyError, TypeError):  # This is a proxy's page, or not ocrmill at all.
        code = {429: "queue_full", 413: "file_too_large"}.get(response.status, "engine_unavailable")
        message = f"{response.url.origin()} answered {response.status}, and not as ocrmill does. Check the address."
    kind = EngineUnavailable if code in ("engine_unavailable", "shutting_down", "store_unavailable") else OcrmillError
    return kind(code, message, seconds)


async def _json_lines(response: aiohttp.ClientResponse) -> AsyncIterator[dict[str, Any]]:
    pending = b""  # A line may be far longer than aiohttp's readline allows.
    async for data in response.content.iter_any():
        *lines, pending = (pending + data).split(b"\n")
        for line in lines:
            yield json.loads(line)
