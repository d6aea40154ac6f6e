"""`Client.jobs`: work that a server keeps, and finishes whether or not the caller stays."""

import asyncio
import io
import itertools
import os
import shutil
import tempfile
import zipfile
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing
from pathlib import Path
from typing import Any, BinaryIO, TypedDict, Unpack
from urllib.parse import quote

from ocrmill.app.readers.background import BackgroundReader
from ocrmill.app.readers.inputs import Input, ReadingKeywords, name_of, on_disk
from ocrmill.app.readers.remote import JobPage, RemoteServer
from ocrmill.app.readers.server import UploadReader
from ocrmill.app.readers.upload import Upload
from ocrmill.app.service import new_id
from ocrmill.app.store import JobStatus
from ocrmill.ocr import Document, Notice, warn_of
from ocrmill.ocr.formats.names import Format

Job = JobStatus

_JOBS_PER_REQUEST = 200
_FIRST_POLL_SECONDS, _LONGEST_POLL_SECONDS = 0.1, 2.0


class ResultOptions(TypedDict, total=False):
    """How a result is written."""

    page_markers: bool
    figures: bool
    chunk_size: int
    pdfa: bool
    upright: bool
    split: bool


class JobOptions(ReadingKeywords, ResultOptions, total=False):
    """The fields of POST /jobs."""

    format: Format
    webhook_url: str | None


class ClientJobs:
    """Submits jobs to a server, and fetches their results.

    Each method takes a job or its id, and tries a server that is down or busy for the client's `retry_seconds`.
    """

    def __init__(self, background: BackgroundReader) -> None:
        self._background = background

    def submit(
        self,
        files: Input | Sequence[Input],
        highres: Input | Sequence[Input] = (),
        idempotency_key: str | None = None,
        **options: Unpack[JobOptions],
    ) -> Job:
        """Sends a job, and returns once the server has it safely. `highres` holds a twin for each file, or none."""
        _check_names(options, JobOptions)
        with tempfile.TemporaryDirectory(prefix="ocrmill-") as folder:
            parts = [
                (field, on_disk(file, Path(folder, f"{field}{index}")), name_of(file))
                for field, given in (("file", files), ("highres_file", highres))
                for index, file in enumerate(_several(given))
            ]
            # With a key, a request that is sent again after a lost answer makes no second job.
            return self._job("POST", "/jobs", Upload(options, parts), {"Idempotency-Key": idempotency_key or new_id()})

    def get(self, job: Job | str) -> Job:
        return self._job("GET", _path_of(job))

    def follow(self, job: Job | str, after: int = 0) -> Iterator[JobPage]:
        """Yields the pages as they end, until the job does. `after` is the `cursor` of the last page that is known."""
        yield from self._background.iterate(self._pages(_path_of(job), after))

    def wait(self, job: Job | str, timeout_seconds: float | None = None) -> Job:
        """Returns the job once it is done. Raises `TimeoutError` after that time, and the job goes on."""
        return self._background.wait_for(asyncio.wait_for(self._when_done(job), timeout_seconds))

    def result(self, job: Job | str, format: Format | None = None, **options: Unpack[ResultOptions]) -> bytes:
        """Gives the file, or a zip for several. What is left out is as the job was given it."""
        out = io.BytesIO()
        self._download(job, format, options, out)
        return out.getvalue()

    def save(
        self,
        job: Job | str,
        path: str | os.PathLike[str],
        format: Format | None = None,
        **options: Unpack[ResultOptions],
    ) -> None:
        """Saves a result, which may be too large for memory. The path is touched only once all has come."""
        with tempfile.TemporaryFile(dir=Path(path).absolute().parent) as whole:
            self._download(job, format, options, whole)
            whole.seek(0)
            with open(path, "wb") as out:
                shutil.copyfileobj(whole, out)

    def documents(self, job: Job | str) -> Iterator[Document]:
        """Yields each file's result, in the order in which they were submitted."""
        with tempfile.TemporaryFile() as result:
            self._download(job, "json", {"split": False}, result)
            result.seek(0)
            if result.read(1) == b"{":
                yield Document.model_validate_json(b"{" + result.read())
                return
            with zipfile.ZipFile(result) as archive:
                yield from (Document.model_validate_json(archive.read(member)) for member in archive.infolist())

    def retry(self, job: Job | str) -> Job:
        """Has the failed and truncated pages read again."""
        return self._job("POST", f"{_path_of(job)}/retry")

    def delete(self, job: Job | str) -> None:
        self._background.wait_for(self._call("DELETE", _path_of(job)))

    def list(self) -> Iterator[Job]:
        """Yields the caller's jobs, newest first."""
        seen: set[str] = set()  # A job that is submitted meanwhile moves the others down.
        for offset in itertools.count(0, _JOBS_PER_REQUEST):
            reply = self._background.wait_for(self._call("GET", f"/jobs?limit={_JOBS_PER_REQUEST}&offset={offset}"))
            yield from (Job.model_validate(job) for job in reply["jobs"] if job["id"] not in seen)
            seen.update(job["id"] for job in reply["jobs"])
            if len(reply["jobs"]) < _JOBS_PER_REQUEST:
                return

    def _job(self, method: str, path: str, upload: Upload | None = None, headers: dict[str, str] | None = None) -> Job:
        return Job.model_validate(self._background.wait_for(self._call(method, path, upload, headers)))

    def _download(self, job: Job | str, format: Format | None, options: ResultOptions, out: BinaryIO) -> None:
        _check_names(options, ResultOptions)

        async def download() -> str:
            return await (await self._server()).download(f"{_path_of(job)}/result", {"format": format, **options}, out)

        codes = filter(None, self._background.wait_for(download()).split(","))
        message = "The result has the warning {}. In a zip, see its NAME.warning and NAME.error files."
        warn_of((Notice(code=code, message=message.format(code)) for code in codes), stacklevel=3)

    async def _server(self) -> RemoteServer:
        reader = await self._background.reader()
        assert isinstance(reader, UploadReader)
        return reader.server

    async def _call(
        self, method: str, path: str, upload: Upload | None = None, headers: dict[str, str] | None = None
    ) -> Any:
        return await (await self._server()).call(method, path, upload, headers)

    async def _pages(self, path: str, after: int) -> AsyncGenerator[JobPage, None]:
        async with aclosing((await self._server()).follow(path, after)) as pages:
            async for page in pages:
                yield page

    async def _when_done(self, job: Job | str) -> Job:
        pause = _FIRST_POLL_SECONDS
        while (state := Job.model_validate(await self._call("GET", _path_of(job)))).status != "done":
            await asyncio.sleep(pause)
            pause = min(1.3 * pause, _LONGEST_POLL_SECONDS)
        return state


def _path_of(job: Job | str) -> str:
    """Gives the job's path. An id such as `..` or an empty one must not lead to another route."""
    return f"/jobs/{quote(job if isinstance(job, str) else job.id, safe='').replace('.', '_') or '_'}"


def _several(given: Input | Sequence[Input]) -> Sequence[Input]:
    is_one = isinstance(given, str | bytes | bytearray | memoryview) or not isinstance(given, Sequence)
    return [given] if is_one else given  # type: ignore[list-item, return-value]


def _check_names(options: ResultOptions, known: type) -> None:
    if unknown := options.keys() - known.__annotations__.keys():
        raise TypeError(f"unexpected option {min(unknown)!r}")
