"""Keeps the pages of a call until it is answered, since a client that gives up sends the whole document again."""

import asyncio
import hashlib
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from ocrmill.app.service import ReadRequest, Service
from ocrmill.app.store import Storage
from ocrmill.app.store.keys import settings_text, sha256
from ocrmill.app.store.pages import page_of
from ocrmill.ocr import READER_VERSION, OcrmillError, Options, Page

Result = TypeVar("Result")

_KEPT_SECONDS = 3600
_STORE_SECONDS = 2


class KeptPages:
    """A call does not depend on the store. If that fails or is slow, the call goes on without it."""

    def __init__(self, service: Service, storage: Storage) -> None:
        self._service, self._storage, self._pages = service, storage, storage.store.pages
        self._id = ""
        self._is_working = True

    async def read(self, request: ReadRequest) -> AsyncGenerator[Page, None]:
        """Yields the pages in order. Only those that no earlier call has left are read."""
        kept: dict[int, bytes] = {}
        if len(request.numbers) > 1:
            self._id = await asyncio.to_thread(self._id_of, request)
            kept = await self._try(lambda: self._begin(request.numbers)) or {}
        missing = [number for number in request.numbers if number not in kept]
        with await self._service.read(replace(request, numbers=missing)) if missing else nullcontext() as stream:
            for number in request.numbers:
                if stream is None or number in kept:
                    yield await asyncio.to_thread(page_of, kept.pop(number))
                else:
                    yield await self._keep(await anext(stream))

    async def forget(self) -> None:
        if self._id and self._is_working:
            with suppress(OcrmillError, TimeoutError):
                await asyncio.wait_for(self._storage.delete_pages(f"calls/{self._id}"), _STORE_SECONDS)

    def _id_of(self, request: ReadRequest) -> str:
        settings = self._service.settings
        options = Options(verify=settings.verify, lang=settings.lang)
        read_with = settings_text(self._service.engine.model, options, settings.text_layer)
        return sha256(repr((request.tenant, _digest(request.source.path), read_with, READER_VERSION)))

    def _begin(self, numbers: Sequence[int]) -> dict[int, bytes]:
        self._storage.leave(f"calls/{self._id}", self._service.settings.timeout_seconds + _KEPT_SECONDS)
        return self._pages.good_ones(self._id, numbers)

    async def _keep(self, page: Page) -> Page:
        if self._id and not page.error:
            await self._try(lambda: self._pages.save(self._id, page, self._id))
        return page

    async def _try(self, step: Callable[[], Result]) -> Result | None:
        if self._is_working:
            try:
                return await asyncio.wait_for(asyncio.to_thread(step), _STORE_SECONDS)
            except (OcrmillError, TimeoutError):
                self._is_working = False
        return None


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
