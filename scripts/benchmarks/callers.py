"""Load on a running server, from a client light enough to leave it the cores."""

import asyncio
import time
from collections.abc import Iterable
from typing import Any, NamedTuple

import aiohttp
import httpx

from tests.support.documents import encoded, tagged_image


class Answer(NamedTuple):
    status: int
    seconds: float
    body: Any


def small_images(count: int, first: int = 0) -> list[bytes]:
    return [encoded(tagged_image(tag)) for tag in range(first, first + count)]


def submit_job(http: httpx.Client, files: Iterable[bytes], **fields: str) -> str:
    reply = http.post("/jobs", files=[("file", (str(index), file)) for index, file in enumerate(files)], data=fields)
    return f"/jobs/{reply.raise_for_status().json()['id']}"


def session() -> aiohttp.ClientSession:
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=3)
    return aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout(total=None))


async def timed(client: aiohttp.ClientSession, method: str, url: str, **request: Any) -> Answer:
    started = time.perf_counter()
    async with client.request(method, url, **request) as response:
        await response.read()
        return Answer(response.status, time.perf_counter() - started, await response.json(content_type=None))


async def upload(client: aiohttp.ClientSession, url: str, file: bytes) -> Answer:
    head = b'--cut\r\nContent-Disposition: form-data; name="file"; filename="page"\r\n\r\n'
    headers = {"Content-Type": "multipart/form-data; boundary=cut"}
    return await timed(client, "POST", f"{url}/ocr", data=head + file + b"\r\n--cut--\r\n", headers=headers)


async def at_a_rate(url: str, files: Iterable[bytes], per_second: float) -> list[Answer]:
    """Uploads keep coming, however slow the answers are."""
    async with session() as client:
        calls, started = [], time.perf_counter()
        for index, file in enumerate(files):
            await asyncio.sleep(started + index / per_second - time.perf_counter())
            calls.append(asyncio.create_task(upload(client, url, file)))
        return await asyncio.gather(*calls)


async def in_turns(url: str, files: Iterable[bytes], callers: int) -> list[Answer]:
    """Each caller sends its next file as soon as it has an answer."""
    unsent = iter(files)
    async with session() as client:

        async def call() -> list[Answer]:
            return [await upload(client, url, file) for file in unsent]

        return [answer for answers in await asyncio.gather(*(call() for _ in range(callers))) for answer in answers]
