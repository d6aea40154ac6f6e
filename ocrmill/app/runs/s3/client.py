"""The calls that a run makes to S3, each repeated while the trouble may pass."""

import asyncio
import logging
import random
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from ocrmill.app.readers.reader import RESTART_SECONDS
from ocrmill.ocr import EngineUnavailable, OcrmillError, disk_full, is_out_of_space

Result = TypeVar("Result")

_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_PASSING_CODES = ("RequestTimeout", "BadDigest", "XAmzContentSHA256Mismatch", "IncompleteBody")
_WRONG_KEY = ("InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken")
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
    def __init__(self, files: Any, endpoint: str, wait_seconds: float) -> None:
        """Tries a server that is down for `wait_seconds`, or long enough for a restart once it has answered."""
        self._files, self._endpoint, self._wait_seconds = files, endpoint, wait_seconds
        self._is_down = False

    async def listing(
        self, prefix: str, by_folder: bool, **more: int
    ) -> AsyncGenerator[tuple[list[str], list[S3Object]], None]:
        """Yields the folders and the objects under a URL, a page at a time. fsspec's own listing holds them all."""
        bucket, key = split_url(prefix).values()
        query: dict[str, Any] = {"Bucket": bucket, "Prefix": key, **more} | ({"Delimiter": "/"} if by_folder else {})
        while True:
            page = await self._call(f"list {prefix}", lambda: self._files._call_s3("list_objects_v2", **query))
            yield (
                [f"s3://{bucket}/{folder['Prefix']}" for folder in page.get("CommonPrefixes", [])],
                [
                    S3Object(
                        f"s3://{bucket}/{each['Key']}",
                        each["Size"],
                        f"{each['Size']} {each.get('ETag') or each['LastModified']}",
                    )
                    for each in page.get("Contents", [])
                ],
            )
            if not page.get("IsTruncated"):
                return
            query["ContinuationToken"] = page["NextContinuationToken"]

    async def download(self, url: str, target: Path, first_bytes: int | None = None) -> None:
        """Fetches the object in one request, so that the copy is of one version even if it is replaced meanwhile."""

        async def attempt() -> None:
            part = {"Range": f"bytes=0-{first_bytes - 1}"} if first_bytes else {}
            reply = await self._files._call_s3("get_object", **split_url(url), **part)
            with closing(reply["Body"]) as body, target.open("wb") as out:
                while chunk := await body.read(_CHUNK_BYTES):
                    out.write(chunk)

        await self._call(f"read {url}", attempt, is_an_input=True)

    async def read(self, url: str) -> bytes:
        content: bytes = await self._call(f"read {url}", lambda: self._files._cat_file(url, max_concurrency=1))
        return content

    async def upload(self, path: Path, url: str, media_type: str) -> None:
        await self._call(f"write {url}", lambda: self._files._put_file(str(path), url, ContentType=media_type))

    async def write(self, url: str, content: bytes) -> None:
        await self._call(f"write {url}", lambda: self._files._pipe_file(url, content))

    async def delete(self, urls: list[str]) -> None:
        if urls:
            await self._call(f"delete {urls[0]}", lambda: self._files._bulk_delete(urls))

    async def _call(self, purpose: str, attempt: Callable[[], Awaitable[Result]], is_an_input: bool = False) -> Result:
        started, pause = time.monotonic(), 0.1
        while True:
            try:
                result = await attempt()
            except Exception as error:
                failure = self._explained(error, f"Cannot {purpose} at {self._endpoint}", is_an_input)
                if not isinstance(failure, EngineUnavailable) or time.monotonic() - started >= self._wait_seconds:
                    raise failure from error
                if pause == _MAX_PAUSE_SECONDS and not self._is_down:
                    log.warning("%s Still trying.", failure)
                    self._is_down = True
            else:
                self._wait_seconds, self._is_down = max(self._wait_seconds, RESTART_SECONDS), False
                return result
            await asyncio.sleep(pause * random.uniform(0.5, 1))
            pause = min(2 * pause, _MAX_PAUSE_SECONDS)

    def _explained(self, error: Exception, lead: str, is_an_input: bool) -> OcrmillError:
        from botocore import exceptions as boto

        if isinstance(error, OSError) and is_out_of_space(error):
            return disk_full(error)
        if isinstance(error, boto.NoCredentialsError | boto.PartialCredentialsError):
            return _bad_settings(f"{lead}: no key was found. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")
        if isinstance(error, boto.ParamValidationError):
            return _bad_settings(f"{lead}: that is no name of a bucket. Write it as s3://bucket/prefix.")
        if not isinstance(error.__cause__, boto.ClientError):
            cause = type(error).__name__
            return EngineUnavailable.because(f"{lead} ({cause}). Check AWS_ENDPOINT_URL, and that the server runs.")
        reply = error.__cause__.response
        code, status = reply["Error"].get("Code"), reply["ResponseMetadata"].get("HTTPStatusCode")
        if status in _PASSING_STATUSES or code in _PASSING_CODES:
            return EngineUnavailable.because(f"{lead}: it keeps answering {code}. Run the command again later.")
        if is_an_input and code not in (*_WRONG_KEY, "NoSuchBucket"):
            return OcrmillError(
                "not_found",
                f"The object cannot be fetched ({code}). Check its storage class, its encryption and the key's rights.",
            )
        if code in _WRONG_KEY:
            return _bad_settings(
                f"{lead}: the key is refused ({code}). Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            )
        remedy = {
            "NoSuchBucket": "There is no such bucket. Check its name, and AWS_ENDPOINT_URL.",
            "AccessDenied": "Check the bucket's name, and the rights of the key in AWS_ACCESS_KEY_ID.",
        }.get(code, "Check AWS_ENDPOINT_URL and AWS_DEFAULT_REGION.")
        return _bad_settings(f"{lead} ({code}). {remedy}")


@asynccontextmanager
async def connected(wait_seconds: float) -> AsyncIterator[S3]:
    """Finds the key and the endpoint as every AWS tool does."""
    try:
        from botocore.exceptions import BotoCoreError
        from s3fs import S3FileSystem
    except ImportError:
        raise _bad_settings("s3:// needs the `s3` extra. In the ocrmill folder, run: pip install '.[s3]'") from None
    # Our own retries cover a body that breaks off too, and end by the clock.
    config = {"retries": {"total_max_attempts": 1}, "max_pool_connections": _CONNECTIONS}
    files = S3FileSystem(asynchronous=True, skip_instance_cache=True, use_listings_cache=False, config_kwargs=config)
    files.retries = 1
    try:
        session = await files.set_session()
    except (BotoCoreError, ValueError) as error:
        raise _bad_settings(f"The settings for S3 are wrong: {error}. Check the AWS_* variables.") from error
    logging.getLogger("asyncio").addFilter(_is_worth_logging)
    try:
        yield S3(files, session.meta.endpoint_url, wait_seconds)
    finally:
        await session.close()


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """When a connection drops, aiohttp leaves the error in a second task too, though the request is retried."""
    return not (record.exc_info and isinstance(record.exc_info[1], ConnectionResetError))


def _bad_settings(message: str) -> OcrmillError:
    return OcrmillError("bad_settings", message)
