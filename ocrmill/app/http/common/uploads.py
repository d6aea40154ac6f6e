"""Receives a multipart body straight to disk, with limits that act while it arrives."""

import asyncio
import hashlib
import re
import shutil
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, TypeVar

from fastapi import Request
from pydantic import BaseModel, ValidationError
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from ocrmill.app.http.common.forms import ReadingForm
from ocrmill.app.http.common.replies import bad_field
from ocrmill.app.service import Service
from ocrmill.app.store import Storage
from ocrmill.ocr import OcrmillError, cannot_write, too_large
from ocrmill.timing.spans import span

Form = TypeVar("Form", bound=BaseModel)

MIN_BYTES_PER_SECOND = 1024

_MAX_FIELD_BYTES = 64 * 1024
_MAX_FIELDS = 64
_FILE_FIELDS = {"file", "highres_file", "result", "page"}
_OPTION_FIELDS = {*ReadingForm.model_fields, "webhook_url"}


@dataclass
class UploadedFile:
    name: str
    path: Path
    size: int = 0


@dataclass
class Upload:
    folder: Path
    fields: dict[str, str] = field(default_factory=dict)
    files: dict[str, list[UploadedFile]] = field(default_factory=dict)
    digest: str = ""  # This hashes the files' bytes, where that was asked for.

    def form(self, model: type[Form]) -> Form:
        """Validates the fields. An empty field is one that a browser's form left alone."""
        values = {name: value for name, value in self.fields.items() if value != ""}
        if misplaced := sorted(values.keys() & _FILE_FIELDS & model.model_fields.keys()):
            raise OcrmillError(
                "bad_field", f"{misplaced[0]}: send a file here, not text, as in curl -F {misplaced[0]}=@scan.pdf."
            )
        try:
            return model.model_validate(values | dict.fromkeys(self.files, b""))
        except ValidationError as error:
            raise bad_field(error) from None

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


class Receiver:
    def __init__(self, service: Service, storage: Storage) -> None:
        self._service, self._storage = service, storage
        self._arriving = 0

    async def receive(
        self, request: Request, max_files: int, needs_room: bool = False, with_digest: bool = False
    ) -> Upload:
        """Spools a form to disk. With `needs_room` the files will be stored, so they count against the disk quota."""
        kind, parameters = parse_options_header(request.headers.get("content-type"))
        if kind.lower() != b"multipart/form-data" or not parameters.get(b"boundary"):
            raise OcrmillError("bad_field", "file: send a multipart form, as in curl -F file=@scan.pdf.")
        if misplaced := sorted(request.query_params.keys() & _OPTION_FIELDS):
            raise OcrmillError("bad_field", f"{misplaced[0]}: send it as a form field, not in the URL.")
        file_bytes = self._service.settings.limits.file_bytes
        declared = int(request.headers.get("content-length", 0))
        if declared > max_files * file_bytes + _MAX_FIELDS * _MAX_FIELD_BYTES:
            raise too_large(file_bytes)
        if needs_room:
            await self._storage.check_room(request.state.tenant, declared)
        started, received = time.perf_counter(), 0
        upload = Upload(self._storage.spool.new())
        parts = _Parts(upload, max_files, file_bytes, with_digest)
        try:
            parser = MultipartParser(parameters[b"boundary"], parts.callbacks)  # type: ignore[arg-type]
            with span("upload"):
                async with aclosing(self.chunks(request)) as chunks:
                    async for chunk in chunks:
                        parser.write(chunk)
                        received += len(chunk)
                        if needs_room and received > declared:
                            self._storage.quota.check(request.state.tenant, received)
                            self._storage.check_disk()
            parts.finish()
        except BaseException as error:
            parts.abandon()
            upload.discard()
            if isinstance(error, FormParserError):
                raise OcrmillError("bad_request", "The multipart body is malformed. Send it again.") from None
            raise cannot_write(error) if isinstance(error, OSError) else error from None
        request.state.timings["upload"] = (time.perf_counter() - started) * 1000
        return upload

    async def chunks(self, request: Request) -> AsyncGenerator[bytes, None]:
        """Yields the body, and raises if its sender stalls or trickles."""
        settings = self._service.settings
        if self._arriving >= settings.max_uploads:
            raise self._service.admission.overloaded(
                "too_many_uploads", f"{settings.max_uploads} uploads are arriving (--max-uploads). Retry later."
            )
        self._arriving += 1
        try:
            body, allowance = request.stream(), settings.idle_timeout_seconds
            while True:
                waiting_since = time.monotonic()
                try:
                    async with asyncio.timeout(allowance):
                        chunk = await anext(body, None)
                except TimeoutError:
                    raise OcrmillError(
                        "upload_timeout",
                        "The upload stalled (--idle-timeout-seconds). Send it again over a better connection.",
                    ) from None
                if chunk is None:
                    return
                earned = len(chunk) / MIN_BYTES_PER_SECOND - (time.monotonic() - waiting_since)
                allowance = min(settings.idle_timeout_seconds, allowance + earned)
                yield chunk
        finally:
            self._arriving -= 1


class _Parts:
    """Holds the parser's callbacks. Files are stored under numbers, so a name can never reach the disk."""

    def __init__(self, upload: Upload, max_files: int, file_bytes: int, with_digest: bool) -> None:
        self._upload, self._max_files, self._file_bytes = upload, max_files, file_bytes
        self._digest = hashlib.sha256() if with_digest else None
        self._headers = bytearray()
        self._name = ""
        self._text = bytearray()
        self._file: tuple[UploadedFile, BinaryIO] | None = None
        self._file_count = self._field_count = 0
        self._is_whole = False
        self.callbacks = {
            "on_header_field": self._add_header_bytes,
            "on_header_value": self._add_header_bytes,
            "on_header_end": lambda: self._headers.extend(b"\n"),
            "on_headers_finished": self._begin_part,
            "on_part_data": self._add_data,
            "on_part_end": self._end_part,
            "on_end": lambda: setattr(self, "_is_whole", True),
        }

    def finish(self) -> None:
        if not self._is_whole:
            raise OcrmillError("bad_request", "The multipart body is cut short. Send it again.")
        self._upload.digest = self._digest.hexdigest() if self._digest else ""

    def abandon(self) -> None:
        if self._file:
            self._file[1].close()

    def _add_header_bytes(self, data: bytes, start: int, end: int) -> None:
        self._headers += data[start:end]
        if len(self._headers) > _MAX_FIELD_BYTES:
            raise OcrmillError("bad_request", "A part's headers are too long. Shorten the file's name.")

    def _begin_part(self) -> None:
        disposition = re.search(rb"(?im)^content-disposition(.*)", self._headers)
        _, parameters = parse_options_header(bytes(disposition[1]) if disposition else b"")
        self._headers.clear()
        self._name = parameters.get(b"name", b"").decode(errors="replace")
        if parameters.get(b"filename") is None:
            self._field_count += 1
        else:
            self._file_count += 1
            file = UploadedFile(_clean_name(parameters[b"filename"]), self._upload.folder / str(self._file_count))
            self._file = file, file.path.open("wb", buffering=0)
        if self._field_count > _MAX_FIELDS or self._file_count > self._max_files:
            raise OcrmillError("bad_field", f"Too many parts: this route takes up to {self._max_files} file(s).")

    def _add_data(self, data: bytes, start: int, end: int) -> None:
        chunk = memoryview(data)[start:end]
        if self._file is None:
            self._text += chunk
            if len(self._text) > _MAX_FIELD_BYTES:
                raise OcrmillError("bad_field", f"{self._name[:40]}: too long for a field. A file needs a filename.")
            return
        file, out = self._file
        file.size += len(chunk)
        if file.size > self._file_bytes:
            raise too_large(self._file_bytes)
        if self._digest:
            self._digest.update(chunk)
        while chunk:
            chunk = chunk[out.write(chunk) :]

    def _end_part(self) -> None:
        if self._file is None:
            self._upload.fields[self._name] = self._text.decode(errors="replace")
            self._text.clear()
            return
        (file, out), self._file = self._file, None
        out.close()
        if file.name or file.size:  # A browser sends a nameless, empty part for an input left alone.
            file.name = file.name or "upload"
            self._upload.files.setdefault(self._name, []).append(file)


def _clean_name(name: bytes) -> str:
    try:
        text = name.decode()
    except UnicodeDecodeError:
        text = name.decode("cp1252", errors="replace")
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "_", text.replace("%22", '"'))[-1024:]
