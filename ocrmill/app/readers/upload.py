"""The form of a request to a server."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import aiohttp
from aiohttp.abc import AbstractStreamWriter

from ocrmill.app.service import ReadRequest
from ocrmill.ocr import OcrmillError, cannot_open

_CHUNK_BYTES = 2**18


@dataclass(frozen=True)
class Upload:
    fields: Mapping[str, object]
    files: Sequence[tuple[str, Path, str]]  # Each has its field, its path and its name.

    @classmethod
    def of(cls, request: ReadRequest) -> Self:
        fields = {
            **vars(request.options),
            "pages": request.pages,
            "text_layer": request.text_layer,
            "password": request.source.password,
            "max_latency_ms": request.max_latency_ms,
        }
        paths = zip(("file", "highres_file"), request.source.paths, strict=False)
        return cls(fields, [(field, path, request.name) for field, path in paths])

    def form(self) -> aiohttp.FormData:
        if not self.files:
            raise OcrmillError("bad_field", "file: give at least one file.")
        form = aiohttp.FormData(quote_fields=False)
        for name, value in self.fields.items():
            if value is not None:
                form.add_field(name, str(value))
        for field, path, name in self.files:
            form.add_field(field, _LazyFile(path), filename="".join(c if c.isprintable() else "_" for c in name))
        return form


class _LazyFile(aiohttp.Payload):
    """Opens its file only while it is sent, since a job may have more files than a process may hold open."""

    _autoclose = True

    def __init__(self, path: Path) -> None:
        super().__init__(path, content_type="application/octet-stream")
        try:
            with path.open("rb") as file:
                self._size = os.fstat(file.fileno()).st_size
        except OSError as error:
            raise cannot_open(error) from error

    async def write(self, writer: AbstractStreamWriter) -> None:
        left = self._size or 0
        with self._value.open("rb") as file:
            while left:
                if not (chunk := await asyncio.to_thread(file.read, min(left, _CHUNK_BYTES))):
                    raise OSError("The file shrank while it was sent.")
                left -= len(chunk)
                await writer.write(chunk)

    def decode(self, *_: Any, **__: Any) -> str:
        raise TypeError("A document is no text.")
