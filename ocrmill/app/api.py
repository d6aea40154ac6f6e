"""The Python API. `Mill` reads in this process and `Client` on a server, with the same methods."""

import asyncio
import atexit
import io
import os
import shutil
import tempfile
import threading
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Coroutine, Iterator
from concurrent.futures import Future
from contextlib import aclosing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO, Literal, Self, TypedDict, TypeVar, Unpack

from PIL import ExifTags, Image

from ocrmill.app.clerk import Clerk
from ocrmill.app.order import Order, new_id
from ocrmill.app.remote import RemoteServer, Submission
from ocrmill.app.service import Service
from ocrmill.app.settings import Settings
from ocrmill.ocr.errors import OcrmillError
from ocrmill.ocr.formats.export import export_of, write
from ocrmill.ocr.formats.names import Format, check_formats
from ocrmill.ocr.results import Document, Page
from ocrmill.ocr.structure.document import Structure
from ocrmill.ocr.tasks import Limits, Options, Source, select_pages
from ocrmill.timing.spans import current_request_id

Input = str | os.PathLike[str] | bytes | BinaryIO | Image.Image
Result = TypeVar("Result")


class ReadOptions(TypedDict, total=False):
    """The fields of POST /ocr. `highres` is the second image of a pair."""

    highres: Input | None
    skip_text_detection: bool
    recognize_math: bool | None
    with_bboxes: bool
    pages: str | int | None
    text_layer: Literal["auto", "never"] | None
    password: str | None


class _Reader(ABC):
    """All work runs on a loop in a thread of its own, so scripts, notebooks and async code are served alike."""

    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._lock = threading.Lock()

    @abstractmethod
    async def _open(self) -> None: ...

    @abstractmethod
    async def _close(self) -> None: ...

    @abstractmethod
    def _read(self, submission: Submission) -> AsyncGenerator[Page, None]: ...

    def ocr(self, file: Input, **options: Unpack[ReadOptions]) -> Document:
        """Raises `OcrmillError` if no page can be read. Otherwise, see each page's `status`."""
        return _waited_for(self._run(self._document(file, options)))

    async def ocr_async(self, file: Input, **options: Unpack[ReadOptions]) -> Document:
        return await asyncio.wrap_future(self._run(self._document(file, options)))

    def pages(self, file: Input, **options: Unpack[ReadOptions]) -> Iterator[Page]:
        """Pages in order, as they are read. Leaving the loop cancels the rest."""
        pages, loop = self._pages(file, options, new_id()), self._started_loop()
        try:
            while page := _waited_for(self._run(_next_of(pages))):
                yield page
        finally:
            _close_soon(pages, loop)

    async def pages_async(self, file: Input, **options: Unpack[ReadOptions]) -> AsyncIterator[Page]:
        pages, loop = self._pages(file, options, new_id()), self._started_loop()
        try:
            while page := await asyncio.wrap_future(self._run(_next_of(pages))):
                yield page
        finally:
            _close_soon(pages, loop)

    def export(
        self, document: Document, format: Format, original: Input | None = None, password: str | None = None
    ) -> bytes:
        """A result as txt, json, md, hocr or pdf, without reading it again. Only pdf needs the `original`."""
        return _waited_for(self._run(_export(document, format, original, password)))

    def close(self) -> None:
        with self._lock:
            loop, self._loop = self._loop, None
        if loop is not None:
            atexit.unregister(self.close)
            try:
                asyncio.run_coroutine_threadsafe(self._shut_down(), loop).result()
            finally:
                loop.call_soon_threadsafe(self._closing.set)
                self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.to_thread(self.close)

    def _started_loop(self) -> asyncio.AbstractEventLoop:
        with self._lock:
            if self._loop is None:
                self._loop, self._closing = asyncio.new_event_loop(), asyncio.Event()
                self._opening = asyncio.run_coroutine_threadsafe(self._open(), self._loop)
                self._thread = threading.Thread(target=self._run_loop, args=[self._loop], name="ocrmill", daemon=True)
                self._thread.start()
                atexit.register(self.close)
            return self._loop

    def _run_loop(self, loop: asyncio.AbstractEventLoop) -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(self._closing.wait())

    def _run(self, work: Coroutine[Any, Any, Result]) -> Future[Result]:
        return asyncio.run_coroutine_threadsafe(work, self._started_loop())

    async def _shut_down(self) -> None:
        if not self._opening.cancel() and not self._opening.exception():
            await self._close()

    async def _document(self, file: Input, options: ReadOptions) -> Document:
        request_id = new_id()
        pages = [page async for page in self._pages(file, options, request_id)]
        document = Structure(pages).document(_name_of(file), request_id)
        if document.status == "failed" and (error := pages[0].error):
            raise OcrmillError(error.code, error.message)
        return document

    async def _pages(self, file: Input, options: ReadOptions, request_id: str) -> AsyncGenerator[Page, None]:
        if unknown := options.keys() - ReadOptions.__annotations__.keys():
            raise TypeError(f"unexpected option {min(unknown)!r}; settings go to Mill(...)")
        current_request_id.set(request_id)
        await asyncio.shield(asyncio.wrap_future(self._opening))
        with _scratch_folder() as folder:
            path = await asyncio.to_thread(_on_disk, file, folder / "file")
            twin = options.get("highres")
            twin_path = None if twin is None else await asyncio.to_thread(_on_disk, twin, folder / "highres")
            key = Options(
                options.get("skip_text_detection", False),
                options.get("recognize_math"),
                options.get("with_bboxes", True),
            )
            order = Order(key, options.get("text_layer"), request_id=request_id)
            source = Source(path, twin_path, options.get("password"))
            wanted = None if options.get("pages") is None else str(options["pages"])
            async with aclosing(self._read(Submission(source, _name_of(file), order, wanted))) as pages:
                async for page in pages:
                    yield page


class Mill(_Reader):
    """OCR in this process. Keyword arguments are the settings, such as `workers=4` or `vllm_url=...`.

    Its workers start on first use, and end on `close`. Calls from many threads or tasks share its batcher.
    """

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        self._settings = Settings.load(**settings)

    async def _open(self) -> None:
        self._service = await Service(self._settings).__aenter__()

    async def _close(self) -> None:
        await self._service.__aexit__()

    async def _read(self, submission: Submission) -> AsyncGenerator[Page, None]:
        outline = await self._service.clerk.outline(submission.source)
        numbers = select_pages(submission.pages, outline.page_count)
        order, wait = replace(submission.order, bulk=True), self._settings.engine_wait_seconds  # waits; never refused
        async with aclosing(
            self._service.read_patiently(submission.source, outline, numbers, order, wait, in_order=True)
        ) as pages:
            async for page in pages:
                yield page


class Client(_Reader):
    """OCR on a running server. One that is busy is retried as its `Retry-After` says, for `retry_seconds`."""

    def __init__(
        self, url: str = "http://127.0.0.1:8000", api_key: str | None = None, retry_seconds: float = 120
    ) -> None:
        super().__init__()
        self._address, self._retry_seconds = (url, api_key), retry_seconds

    async def _open(self) -> None:
        self._server = RemoteServer(
            *self._address, wait_seconds=min(5, self._retry_seconds), busy_seconds=self._retry_seconds
        )

    async def _close(self) -> None:
        await self._server.close()

    def _read(self, submission: Submission) -> AsyncGenerator[Page, None]:
        return self._server.ocr(submission)


def read(file: Input, **options: Unpack[ReadOptions]) -> Document:
    """Reads one file, and stops its workers again. For several, keep a `Mill`."""
    with Mill() as mill:
        return mill.ocr(file, **options)


async def _export(document: Document, format: Format, original: Input | None, password: str | None) -> bytes:
    check_formats([format])
    if format != "pdf":
        write(export_of(document, Source(Path()), Limits(), format), format, out := io.BytesIO())
        return out.getvalue()
    if original is None:
        raise OcrmillError("bad_field", "A searchable PDF is made from the original. Pass it as `original`.")
    clerk = Clerk(Settings())  # PDFium belongs in a worker
    with _scratch_folder() as folder:
        source = Source(await asyncio.to_thread(_on_disk, original, folder / "file"), password=password)
        try:
            await clerk.write(export_of(document, source, clerk.limits, format), {format: folder / "out"}, folder)
        finally:
            await clerk.close()
        return (folder / "out").read_bytes()


def _waited_for(future: Future[Result]) -> Result:
    try:
        return future.result()
    finally:
        future.cancel()  # on Ctrl-C


async def _next_of(pages: AsyncGenerator[Page, None]) -> Page | None:
    return await anext(pages, None)


def _close_soon(pages: AsyncGenerator[Page, None], loop: asyncio.AbstractEventLoop) -> None:
    async def close() -> None:
        with suppress(RuntimeError):  # it is still running, and the cancelled wait for its next page ends it
            await pages.aclose()

    if not loop.is_closed():
        asyncio.run_coroutine_threadsafe(close(), loop)


@contextmanager
def _scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="ocrmill-") as folder:
        yield Path(folder)


def _on_disk(file: Input, spare: Path) -> Path:
    if isinstance(file, str | os.PathLike):
        return Path(file).expanduser().absolute()
    if isinstance(file, Image.Image):  # TIFF takes every mode, and keeps the dpi and the orientation
        orientation = {ExifTags.Base.Orientation: file.getexif().get(ExifTags.Base.Orientation, 1)}
        file.save(
            spare,
            "TIFF",
            compression="raw",
            tiffinfo=orientation,
            **({"dpi": file.info["dpi"]} if "dpi" in file.info else {}),
        )
    elif isinstance(file, bytes | bytearray | memoryview):
        spare.write_bytes(file)
    elif hasattr(file, "read"):
        with spare.open("wb") as copy:
            shutil.copyfileobj(file, copy)
    else:
        raise TypeError(f"expected a path, bytes, a binary file or a PIL image, not {type(file).__name__}")
    return spare


def _name_of(file: Input) -> str:
    return os.fsencode(Path(file).name).decode(errors="replace") if isinstance(file, str | os.PathLike) else "upload"
