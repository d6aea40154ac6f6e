"""The Python API. `Mill` reads in this process and `Client` on a server, with the same methods."""

import asyncio
import io
import tempfile
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from contextlib import AbstractAsyncContextManager, aclosing
from functools import partial
from pathlib import Path
from typing import Any, Self, Unpack

from ocrmill.app.client_jobs import ClientJobs
from ocrmill.app.readers.background import BackgroundReader, next_of
from ocrmill.app.readers.inputs import Input, ReadingKeywords, name_of, on_disk
from ocrmill.app.readers.reader import Reader, blaming_a_change, local_reader
from ocrmill.app.readers.server import upload_reader
from ocrmill.app.service import Exporter, FileInspector, ReadRequest, new_id
from ocrmill.app.settings import Settings
from ocrmill.ocr import Document, Notice, OcrmillError, Options, Page, Source, warn_of
from ocrmill.ocr.formats.export import write
from ocrmill.ocr.formats.names import Format, FormatOptions, check_formats
from ocrmill.ocr.formats.stored_result import export_of
from ocrmill.ocr.structure.document import document_of
from ocrmill.timing.spans import current_request_id


class ReadOptions(ReadingKeywords, total=False):
    """The fields of POST /ocr. `highres` is the second image of a pair."""

    highres: Input | None


class _Api:
    def __init__(self, open_reader: Callable[[], AbstractAsyncContextManager[Reader]]) -> None:
        self._background = BackgroundReader(open_reader)

    def ocr(self, file: Input, **options: Unpack[ReadOptions]) -> Document:
        """Reads a file, and raises `OcrmillError` if no page can be read. Otherwise, see each page's `status`."""
        return self._background.wait_for(self._document(file, options))

    async def ocr_async(self, file: Input, **options: Unpack[ReadOptions]) -> Document:
        return await asyncio.wrap_future(self._background.run(self._document(file, options)))

    def pages(self, file: Input, **options: Unpack[ReadOptions]) -> Iterator[Page]:
        """Yields the pages in order, as they are read. Leaving the loop cancels the rest."""
        yield from self._background.iterate(self._pages(file, options, new_id()))

    async def pages_async(self, file: Input, **options: Unpack[ReadOptions]) -> AsyncIterator[Page]:
        pages = self._pages(file, options, new_id())
        with self._background.closing(pages):
            while page := await asyncio.wrap_future(self._background.run(next_of(pages))):
                yield page

    def export(
        self,
        document: Document,
        format: Format,
        original: Input | None = None,
        password: str | None = None,
        *,
        page_markers: bool = False,
        figures: bool = False,
        chunk_size: int = FormatOptions.chunk_size,
        pdfa: bool = False,
        upright: bool = False,
        split: bool = False,
    ) -> bytes:
        """Gives a result in a format, without reading it again. Only `pdf` and `figures` need the `original`.

        With `split`, it gives a zip with one file for each part.
        """
        options = FormatOptions(page_markers, figures, chunk_size, pdfa, upright, split)
        content, notices = self._background.wait_for(_export(document, format, original, password, options))
        warn_of(notices, stacklevel=2)
        return content

    def close(self) -> None:
        self._background.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.to_thread(self.close)

    async def _document(self, file: Input, options: ReadOptions) -> Document:
        request_id = new_id()
        try:
            pages = [page async for page in self._pages(file, options, request_id)]
        except OcrmillError as raised:
            if raised.code != "file_changed":
                raise
            pages = [page async for page in self._pages(file, options, request_id)]
        page_count = None if options.get("pages") or options.get("separator") else len(pages)
        document = document_of(pages, name_of(file), request_id, page_count)
        if document.status == "failed" and (error := pages[0].error):
            raise OcrmillError(error.code, error.message)
        return document

    async def _pages(self, file: Input, options: ReadOptions, request_id: str) -> AsyncGenerator[Page, None]:
        if unknown := options.keys() - ReadOptions.__annotations__.keys():
            raise TypeError(f"unexpected option {min(unknown)!r}; settings go to Mill(...)")
        current_request_id.set(request_id)
        reader = await self._background.reader()
        with tempfile.TemporaryDirectory(prefix="ocrmill-") as folder:
            path = await asyncio.to_thread(on_disk, file, Path(folder, "file"))
            twin = options.get("highres")
            twin_path = None if twin is None else await asyncio.to_thread(on_disk, twin, Path(folder, "highres"))
            request = ReadRequest(
                Source(path, twin_path, options.get("password")).stamped(),
                Options.among(options),
                pages=None if options.get("pages") is None else str(options["pages"]),
                text_layer=options.get("text_layer"),
                name=name_of(file),
                request_id=request_id,
                unpack_to=Path(folder, "unpacked"),
            )
            with blaming_a_change(request.source):
                async with aclosing(reader.read(request)) as pages:
                    async for page in pages:
                        yield page


class Mill(_Api):
    """OCR in this process. Keyword arguments are the settings, such as `workers=4` or `vllm_url=...`.

    Its workers start on first use, and end on `close`. Calls from many threads or tasks share its batcher.
    """

    def __init__(self, **settings: Any) -> None:
        super().__init__(partial(local_reader, Settings.load(**settings), must_be_ready=False))


class Client(_Api):
    """OCR on a running server. One that is busy is retried as its `Retry-After` says, for `retry_seconds`."""

    def __init__(
        self, url: str = "http://127.0.0.1:8000", api_key: str | None = None, retry_seconds: float = 120
    ) -> None:
        super().__init__(partial(upload_reader, url, api_key, retry_seconds))
        self.jobs = ClientJobs(self._background)


def read(file: Input, **options: Unpack[ReadOptions]) -> Document:
    """Reads one file, and stops its workers again. For several, keep a `Mill`."""
    with Mill() as mill:
        return mill.ocr(file, **options)


async def _export(
    document: Document, format: Format, original: Input | None, password: str | None, options: FormatOptions
) -> tuple[bytes, list[Notice]]:
    check_formats([format])
    if not options.needs_original(format):
        out = io.BytesIO()
        write(export_of(document, Source(Path()), format, options), format, out)
        return out.getvalue(), []
    if original is None:
        raise OcrmillError(
            "bad_field", "A searchable PDF and figures are made from the original. Pass it as `original`."
        )
    settings = Settings.model_construct()
    exporter, inspector = Exporter(settings), FileInspector(settings)  # PDFium belongs in a worker.
    with tempfile.TemporaryDirectory(prefix="ocrmill-") as scratch:
        source = Source(await asyncio.to_thread(on_disk, original, Path(scratch, "file")), password=password)
        async with aclosing(exporter), aclosing(inspector):
            export = export_of(document, source.stamped(), format, options)
            notices = await exporter.convert(export, format, Path(scratch, "out"), inspector)
        return Path(scratch, "out").read_bytes(), notices
