"""The calls to S3, each repeated while the trouble may pass."""

import asyncio
import base64
import hashlib
import io
import logging
import os
import random
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from ocrmill.app.s3.errors import Purpose, bad_settings, explained
from ocrmill.ocr import EngineUnavailable, OcrmillError, too_large, writing_to_disk

Result = TypeVar("Result")

_MAX_PAUSE_SECONDS = 10
_CHUNK_BYTES = 2**18
_CONNECTIONS = 32

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class S3Object:
    url: str
    size: int
    stamp: str


def split_url(url: str) -> dict[str, str]:
    bucket, _, key = url.removeprefix("s3://").partition("/")
    return {"Bucket": bucket, "Key": key}


class S3:
    def __init__(self, client: Any, wait_seconds: float, restart_seconds: float) -> None:
        """Tries a server that is down for `wait_seconds`, or for `restart_seconds` once it has answered."""
        self._client, self._wait_seconds, self._restart_seconds = client, wait_seconds, restart_seconds
        self._is_down = False

    async def listing(
        self, prefix: str, by_folder: bool, **more: int
    ) -> AsyncGenerator[tuple[list[str], list[S3Object]], None]:
        """Yields the folders and the objects under a URL, a page at a time."""
        bucket, key = split_url(prefix).values()
        query: dict[str, Any] = {"Bucket": bucket, "Prefix": key, **more} | ({"Delimiter": "/"} if by_folder else {})
        while True:
            page = await self._call("list", prefix, lambda: self._client.list_objects_v2(**query))
            yield (
                [f"s3://{bucket}/{folder['Prefix']}" for folder in page.get("CommonPrefixes", [])],
                [
                    S3Object(f"s3://{bucket}/{each['Key']}", each["Size"], _stamp(each["Size"], each))
                    for each in page.get("Contents", [])
                ],
            )
            if not page.get("IsTruncated"):
                return
            query["ContinuationToken"] = page["NextContinuationToken"]

    async def download(self, listed: S3Object, target: Path, most_bytes: int, only_its_start: bool = False) -> str:
        """Fetches an input in one request, and returns the stamp of what came. It may be newer than its listing."""

        async def attempt() -> str:
            part = {"Range": f"bytes=0-{most_bytes - 1}"} if only_its_start else {}
            reply = await self._client.get_object(**split_url(listed.url), **part)
            size = int(reply.get("ContentRange", "").rpartition("/")[2] or reply.get("ContentLength", listed.size))
            with closing(reply["Body"]) as body:
                if size > most_bytes and not only_its_start:
                    raise too_large(most_bytes)
                await _write_body(body, target)
            # Some servers put an ETag in quotes in one place only, and some give none.
            is_as_listed = reply.get("ETag", "").strip('"') in listed.stamp and size == listed.size
            return listed.stamp if is_as_listed else _stamp(size, reply)

        return await self._call("fetch", listed.url, attempt)

    async def save(self, url: str, target: Path) -> bool:
        """Fetches an object of our own, and tells whether there is one."""

        async def attempt() -> bool:
            try:
                reply = await self._client.get_object(**split_url(url))
            except self._client.exceptions.NoSuchKey:
                return False
            with closing(reply["Body"]) as body:
                await _write_body(body, target)
            return True

        return await self._call("read", url, attempt)

    async def has(self, url: str) -> bool:
        async with aclosing(self.listing(url, by_folder=False, MaxKeys=1)) as pages:
            return any(each.url == url for each in (await anext(pages))[1])

    async def read(self, url: str) -> bytes:
        async def attempt() -> bytes:
            with closing((await self._client.get_object(**split_url(url)))["Body"]) as body:
                return bytes(await body.read())

        return await self._call("read", url, attempt)

    async def upload(self, path: Path, url: str, media_type: str) -> None:
        await self._put(lambda: path.open("rb"), url, ContentType=media_type)

    async def write(self, url: str, content: bytes) -> None:
        await self._put(partial(io.BytesIO, content), url)

    async def delete(self, urls: list[str]) -> None:
        """Deletes each object by itself. Google's storage has no call for many, and its reply would hide refusals."""
        for start in range(0, len(urls), _CONNECTIONS):
            calls = (
                self._call("delete", url, partial(self._client.delete_object, **split_url(url)))
                for url in urls[start : start + _CONNECTIONS]
            )
            for outcome in await asyncio.gather(*calls, return_exceptions=True):
                if isinstance(outcome, BaseException):
                    raise outcome

    async def _put(self, opened: Callable[[], io.BufferedIOBase], url: str, **more: str) -> None:
        """Sends the object with its MD5, the one checksum that every server takes, and that a locked bucket needs."""

        def checksum() -> str:
            with writing_to_disk(), opened() as file:
                digest = hashlib.file_digest(file, partial(hashlib.md5, usedforsecurity=False))
            return base64.b64encode(digest.digest()).decode()

        async def attempt() -> None:
            with opened() as file:
                await self._client.put_object(**split_url(url), Body=file, **more)

        more["ContentMD5"] = await asyncio.to_thread(checksum)
        await self._call("write", url, attempt)

    async def _call(self, purpose: Purpose, url: str, attempt: Callable[[], Awaitable[Result]]) -> Result:
        failed_at, pause = None, 0.1
        while True:
            try:
                result = await attempt()
            except OcrmillError:
                raise
            except Exception as error:
                failure = explained(error, purpose, f"Cannot {purpose} {url} at {self._client.meta.endpoint_url}")
                failed_at = failed_at or time.monotonic()  # An attempt that was slow to fail still gets another.
                if not isinstance(failure, EngineUnavailable) or time.monotonic() - failed_at >= self._wait_seconds:
                    raise failure from error
                if pause == _MAX_PAUSE_SECONDS and not self._is_down:
                    log.warning("%s Still trying.", failure)
                    self._is_down = True
            else:
                self._wait_seconds, self._is_down = max(self._wait_seconds, self._restart_seconds), False
                return result
            await asyncio.sleep(pause * random.uniform(0.5, 1))
            pause = min(2 * pause, _MAX_PAUSE_SECONDS)


async def _write_body(body: Any, target: Path) -> None:
    with writing_to_disk():
        out = target.open("wb")
    with out:
        while chunk := await body.read(_CHUNK_BYTES):
            with writing_to_disk():
                out.write(chunk)
                out.flush()


def _stamp(size: int, described: Mapping[str, Any]) -> str:
    return f"{size} {described.get('ETag') or described['LastModified']}"


@asynccontextmanager
async def connected(wait_seconds: float, restart_seconds: float) -> AsyncIterator[S3]:
    """Finds the key, the region and the endpoint as the AWS command line does."""
    try:
        from aiobotocore.config import AioConfig
        from aiobotocore.session import get_session
        from botocore.exceptions import BotoCoreError
    except ImportError:
        raise bad_settings("s3:// needs the `s3` extra. In the ocrmill folder, run: pip install '.[s3]'") from None
    config = AioConfig(
        retries={"total_max_attempts": 1},  # Our own cover a body that breaks off too, and end by the clock.
        max_pool_connections=_CONNECTIONS,
        connect_timeout=5,
        read_timeout=30,
        request_checksum_calculation="when_required",  # Google's storage refuses the newer checksums.
        response_checksum_validation="when_required",
    )
    region = os.environ.get("AWS_REGION") or None  # botocore reads only AWS_DEFAULT_REGION.
    async with AsyncExitStack() as stack:
        try:
            client = await stack.enter_async_context(get_session().create_client("s3", region, config=config))
        except (BotoCoreError, ValueError) as error:
            raise bad_settings(f"The settings for S3 are wrong: {error}. Check the AWS_* variables.") from error
        logging.getLogger("asyncio").addFilter(_is_worth_logging)
        yield S3(client, wait_seconds, restart_seconds)


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """When a connection drops, aiohttp leaves the error in a second task too, though the request is retried."""
    return not (record.exc_info and isinstance(record.exc_info[1], ConnectionResetError))
