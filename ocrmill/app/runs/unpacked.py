"""The containers that a run has unpacked. Each stays until it is finished, for a run that is resumed."""

import asyncio
import shutil
import weakref
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from ocrmill.app.runs.input_file import InputFile
from ocrmill.app.service import FileInspector, ReadRequest
from ocrmill.app.store.keys import sha256
from ocrmill.app.threads import in_thread
from ocrmill.ocr import Contents, EngineUnavailable, OcrmillError, writing_to_disk

_CONTENTS = TypeAdapter(Contents)


class Unpacked:
    def __init__(self, folder: Path, inspector: FileInspector, reuses: bool) -> None:
        self._folder, self._inspector, self._reuses = folder, inspector, reuses
        self._locks: weakref.WeakValueDictionary[Path, asyncio.Lock] = weakref.WeakValueDictionary()

    @asynccontextmanager
    async def inspected(self, file: InputFile, request: ReadRequest) -> AsyncIterator[ReadRequest]:
        """Yields the request with its pages selected. What is unpacked for it stays if the run ends meanwhile."""
        source = request.source
        key = file.path, file.stamp or source.stamp, request.options.separator, bool(source.password)
        folder = self._folder / sha256(repr(key))[:32]
        async with self._locks.setdefault(folder, asyncio.Lock()):  # One file may be named twice.
            try:
                yield await self._with_pages(replace(request, unpack_to=folder), folder)
            except OcrmillError as error:
                if not isinstance(error, EngineUnavailable):
                    await _remove(folder)
                raise
            await _remove(folder)

    async def clear(self) -> None:
        await _remove(self._folder)

    async def _with_pages(self, request: ReadRequest, folder: Path) -> ReadRequest:
        listing, known = folder / "contents.json", None
        with suppress(OSError, ValidationError):
            known = _CONTENTS.validate_json(listing.read_bytes()) if self._reuses else None
        if known:
            request = replace(request, source=replace(request.source, contents=known, unpacked=folder))
        request = await self._inspector.select_pages(request)
        if request.source.contents and not known:
            request.source.check_unchanged()
            with writing_to_disk():
                listing.write_bytes(_CONTENTS.dump_json(request.source.contents))
        return request


async def _remove(folder: Path) -> None:
    if folder.exists():
        await in_thread(partial(shutil.rmtree, folder, ignore_errors=True))
