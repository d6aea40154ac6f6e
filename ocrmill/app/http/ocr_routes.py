"""POST /ocr, from the socket to the reply."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Request, Response

from ocrmill.app.http.backend import backend_of
from ocrmill.app.http.forms import ExportForm, OcrForm, openapi_body
from ocrmill.app.http.previews import preview_fields
from ocrmill.app.http.replies import ERRORS, NDJSON, Download, JsonLines, attachment, json_line, while_connected
from ocrmill.app.http.tally import Tally
from ocrmill.app.http.uploads import Upload
from ocrmill.app.order import Order
from ocrmill.app.page_stream import PageStream
from ocrmill.app.service import Service
from ocrmill.ocr.errors import OcrmillError, disk_full
from ocrmill.ocr.formats.export import Export, PagesInFile, convert_result
from ocrmill.ocr.formats.names import MEDIA_TYPES, Format, check_boxes
from ocrmill.ocr.results import Document, Page
from ocrmill.ocr.structure.document import Structure
from ocrmill.ocr.tasks import PageTask, Source, select_pages

router = APIRouter(tags=["OCR"], responses=ERRORS)

OTHER_FORMATS: dict[str, Any] = {
    kind.partition(";")[0]: {} for kind in MEDIA_TYPES.values() if kind != "application/json"
}


@router.post(
    "/ocr",
    response_model=Document,
    responses={200: {"content": {**OTHER_FORMATS, NDJSON: {}}}},
    openapi_extra=openapi_body(OcrForm),
)
async def ocr(request: Request) -> Response:
    """Reads one file or pair. With `Accept: application/x-ndjson`, a line per page, then one with `done`."""
    backend = backend_of(request)
    service = backend.service
    service.check_door()
    with ExitStack() as clean_up:
        async with deadline(service) as timeout:
            upload = await backend.receiver.receive(request, max_files=2)
            clean_up.callback(upload.discard)
            form = upload.form(OcrForm)
            check_boxes([form.format], form.with_bboxes)
            wants_stream = NDJSON in request.headers.get("accept", "")
            if wants_stream and form.format != "json":
                raise OcrmillError(
                    "bad_field", "format: a stream is always JSON. Leave out `format`, or the Accept header."
                )
            name, source = _source_of(upload, form)
            outline = await service.clerk.outline(source)
            numbers = select_pages(form.pages, outline.page_count)
            order = Order(
                form.options, form.text_layer, form.max_latency_ms,
                tenant=request.state.tenant, request_id=request.state.request_id,
            )  # fmt: skip
            stream = clean_up.enter_context(service.read(source, outline, numbers, order))
            tally = Tally(request, name)
            if not wants_stream:
                reply = _whole(service, stream, tally, len(numbers) == 1, form.format, source, upload, clean_up)
                return await while_connected(request.receive, reply)

            # The status waits for a page that worked, since all of them failing is no 200.
            first_pages = await while_connected(request.receive, _up_to_a_good_page(stream, tally))
        stream.on_close.append(upload.discard)  # also when its slot is reclaimed, or at the deadline
        alarm = asyncio.get_running_loop().call_at(timeout.when() or 0, stream.close, _past_deadline(service))
        clean_up.callback(alarm.cancel)

        async def extras(page: Page) -> dict[str, Any]:
            if not form.preview:
                return {}
            task = PageTask(source, page.number, limits=service.clerk.limits)
            formulas = [formula for block in page.blocks for formula in block.formulas]
            return {"pages_total": len(numbers), **await service.clerk.call(preview_fields, task, formulas)}

        return JsonLines(request, _lines(first_pages, stream, tally, extras), clean_up.pop_all().close)


@router.post("/export", responses={200: {"content": OTHER_FORMATS}}, openapi_extra=openapi_body(ExportForm))
async def export(request: Request) -> Response:
    """Turns a JSON result into another format, without reading anything again."""
    backend = backend_of(request)
    with ExitStack() as clean_up:
        upload = await backend.receiver.receive(request, max_files=2)
        clean_up.callback(upload.discard)
        form = upload.form(ExportForm)
        if form.format == "pdf" and "file" not in upload.files:
            raise OcrmillError("bad_field", "file: a searchable PDF is made from the original, so send that too.")
        result, target = upload.files["result"][0], upload.folder / "export"
        source = Source(upload.files.get("file", [result])[0].path, password=form.password)
        clerk = backend.service.clerk
        name = await clerk.call(convert_result, result.path, source, clerk.limits, form.format, target)
        return Download(target, MEDIA_TYPES[form.format], attachment(f"{name}.{form.format}"), clean_up.pop_all().close)


@asynccontextmanager
async def deadline(service: Service) -> AsyncIterator[asyncio.Timeout]:
    try:
        async with asyncio.timeout(service.settings.timeout_seconds) as timeout:
            yield timeout
    except TimeoutError:
        raise _past_deadline(service) from None


def _past_deadline(service: Service) -> OcrmillError:
    seconds = service.settings.timeout_seconds
    return OcrmillError(
        "deadline_exceeded", f"The request took over {seconds:g} s (--timeout-seconds). Use /jobs for long work."
    )


def _source_of(upload: Upload, form: OcrForm) -> tuple[str, Source]:
    files, twins = upload.files["file"], upload.files.get("highres_file", [])
    if len(files) > 1:
        raise OcrmillError("bad_field", "file: /ocr takes one file. Send several to /jobs.")
    return files[0].name, Source(files[0].path, twins[0].path if twins else None, form.password)


async def _whole(
    service: Service, stream: PageStream, tally: Tally, is_one_page: bool, format: Format, source: Source,
    upload: Upload, clean_up: ExitStack,
) -> Response:  # fmt: skip
    if is_one_page and format == "json":  # the common case, spared a trip to the disk and a worker
        document = Structure([tally.add(await anext(stream))]).document(tally.file, tally.request_id)
        tally.raise_if_all_failed()
        return Response(document.model_dump_json(), media_type=MEDIA_TYPES[format], headers=tally.headers())
    pages, target = upload.folder / "pages", upload.folder / "result"
    try:
        with stream, pages.open("w", encoding="utf-8") as lines:
            async for page in stream:
                lines.write(tally.add(page).model_dump_json() + "\n")
    except OSError as error:
        raise disk_full(error) from error
    tally.raise_if_all_failed()
    document_on_disk = Export(PagesInFile(pages), tally.file, tally.request_id, source, service.clerk.limits)
    await service.clerk.write(document_on_disk, {format: target}, upload.folder)
    headers = tally.headers() | ({} if format == "json" else attachment(f"{Path(tally.file).name}.{format}"))
    return Download(target, MEDIA_TYPES[format], headers, clean_up.pop_all().close)


async def _up_to_a_good_page(stream: PageStream, tally: Tally) -> list[Page]:
    pages = []
    async for page in stream:
        pages.append(tally.add(page))
        if page.status != "failed":
            break
    tally.raise_if_all_failed()
    return pages


async def _lines(
    first_pages: list[Page], stream: PageStream, tally: Tally, extras: Callable[[Page], Any]
) -> AsyncGenerator[bytes, None]:
    async def line(page: Page) -> bytes:
        more = await extras(page)
        return json_line(page.model_dump() | more) if more else page.model_dump_json().encode() + b"\n"

    while first_pages:
        yield await line(first_pages.pop(0))
    async for page in stream:
        yield await line(tally.add(page))
    yield json_line(tally.last_line())
