"""What runs on each node of a Ray cluster."""

import asyncio
import os
import tempfile
from collections.abc import Awaitable
from dataclasses import replace
from pathlib import Path

from ocrmill.app.readers.reader import local_reader
from ocrmill.app.service import ReadRequest
from ocrmill.app.settings import Settings
from ocrmill.ocr import OcrmillError, Page, writing_to_disk
from ocrmill.ocr.languages import Recognisers
from ocrmill.timing.relay import PackedSpan, SpanCollector
from ocrmill.timing.spans import new_trace, parent_from


class ServiceActor:
    """Runs the ordinary service. Errors are returned, not raised, so that Ray never retries one."""

    async def start(self, settings: Settings, is_traced: bool) -> tuple[str, int, Recognisers] | OcrmillError:
        self._copies: dict[tuple[str, Path], asyncio.Task[tempfile.TemporaryDirectory[str]]] = {}
        self._spans = SpanCollector()
        if is_traced:
            self._spans.install()
        self._open = local_reader(settings)  # It is never closed: the service ends with the actor's process.
        try:
            self._reader = await self._open.__aenter__()
        except OcrmillError as error:
            return error
        return self._reader.model, self._reader.service.engine.capacity, self._reader.recognisers

    async def read(
        self, request: ReadRequest, trace_headers: dict[str, str], contents: list[Awaitable[bytes]]
    ) -> tuple[Page | OcrmillError, int, list[PackedSpan]]:
        """Reads one page. Its capacity of the moment, and the spans that have ended, come back with it."""
        try:
            with new_trace("ray_actor", request.request_id, parent_from(trace_headers)):
                outcome: Page | OcrmillError = await self._read(await self._on_this_node(request, contents))
        except OcrmillError as error:
            outcome = error
        return outcome, self._reader.service.engine.capacity, self._spans.take()

    async def forget(self, request_id: str, path: Path) -> None:
        if copying := self._copies.pop((request_id, path), None):
            (await copying).cleanup()

    async def _on_this_node(self, request: ReadRequest, contents: list[Awaitable[bytes]]) -> ReadRequest:
        """Writes down a file that only the driver has, once for all its pages."""
        if not contents:
            return request
        if (key := (request.request_id, request.source.path)) not in self._copies:
            self._copies[key] = asyncio.create_task(_written_down(contents))
        folder = Path((await self._copies[key]).name)
        twin = request.source.highres_path and folder / "1"
        return replace(request, source=replace(request.source, path=folder / "0", highres_path=twin))

    async def _read(self, request: ReadRequest) -> Page:
        if not os.path.exists(path := request.source.path):
            raise OcrmillError(
                "bad_settings", f"A Ray node cannot see {path}. Mount the input at the same path on all."
            )
        (page,) = [page async for page in self._reader.read(request)]
        return page


async def _written_down(contents: list[Awaitable[bytes]]) -> "tempfile.TemporaryDirectory[str]":
    with writing_to_disk():
        folder = tempfile.TemporaryDirectory(prefix="ocrmill-")
        for index, content in enumerate(contents):
            await asyncio.to_thread(Path(folder.name, str(index)).write_bytes, await content)
    return folder
