"""POST /ocr, from the socket to the reply."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import ExitStack
from pathlib import Path

from fastapi import APIRouter, Request, Response

from ocrmill.app.http.common import (
    ERRORS,
    NDJSON,
    OTHER_FORMATS,
    DocumentSummary,
    Download,
    JsonLines,
    OcrForm,
    Upload,
    attachment,
    backend_of,
    deadline,
    json_line,
    openapi_body,
    past_deadline,
    while_connected,
)
from ocrmill.app.http.routes.previews import preview_fields
from ocrmill.app.service import PageStream, ReadRequest, Service, spool_pages
from ocrmill.app.service.admission import name_request
from ocrmill.ocr import Document, OcrmillError, Page, PageTask, Source
from ocrmill.ocr.formats.names import MEDIA_TYPES, Format, check_boxes
from ocrmill.ocr.structure.document import document_of
from ocrmill.ocr.structure.doubts import open_doubts

router = APIRouter(tags=["OCR"], responses=ERRORS)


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
    service.check_accepting()
    with ExitStack() as clean_up:
        async with deadline(service) as timeout:
            upload = await backend.receiver.receive(request, max_files=2)
            clean_up.callback(upload.discard)
            form = upload.form(OcrForm)
            check_boxes([form.format], form.with_bboxes, form.format_options)
            wants_stream = NDJSON in request.headers.get("accept", "")
            if wants_stream and (form.format != "json" or form.split):
                raise OcrmillError(
                    "bad_field",
                    "format: a stream is always JSON. Leave out `format` and `split`, or the Accept header.",
                )
            await service.check_options(form.options)
            name_request(asked := read_request(request, upload, form))
            inspecting = service.inspector.select_pages(asked)
            stream = clean_up.enter_context(await service.read(await while_connected(request.receive, inspecting)))
            summary = DocumentSummary(request, stream.request.name)
            if not wants_stream:
                reply = _whole_reply(service, stream, summary, form.format, upload.folder, clean_up)
                return await while_connected(request.receive, reply)

            # The status waits for a page that worked, since all of them failing is no 200.
            first_pages = await while_connected(request.receive, _up_to_a_good_page(stream, summary))
        stream.on_close.append(upload.discard)  # It also closes when its slot is reclaimed, or at the deadline.
        alarm = asyncio.get_running_loop().call_at(timeout.when() or 0, stream.close, past_deadline(service))
        clean_up.callback(alarm.cancel)
        lines = _page_lines(service, first_pages, stream, summary, form.preview)
        return JsonLines(request, lines, clean_up.pop_all().close)


def read_request(request: Request, upload: Upload, form: OcrForm) -> ReadRequest:
    files, twins = upload.files["file"], upload.files.get("highres_file", [])
    if len(files) > 1:
        raise OcrmillError("bad_field", "file: /ocr takes one file. Send several to /jobs.")
    return ReadRequest(
        Source(files[0].path, twins[0].path if twins else None, form.password),
        form.options,
        form.pages,
        form.text_layer,
        form.max_latency_ms,
        tenant=request.state.tenant,
        name=files[0].name,
        format_options=form.format_options,
        request_id=request.state.request_id,
        unpack_to=upload.folder / "unpacked",
    )


async def _whole_reply(
    service: Service, stream: PageStream, summary: DocumentSummary, format: Format, scratch: Path, clean_up: ExitStack
) -> Response:
    options = stream.request.format_options
    is_plain_json = format == "json" and not options.split
    if len(stream.request.numbers) == 1 and is_plain_json:  # The common case is spared the disk and a worker.
        first = [summary.add(await anext(stream))]
        document = document_of(first, summary.file, summary.request_id, stream.request.page_count)
        summary.raise_if_all_failed()
        return Response(document.model_dump_json(), media_type=MEDIA_TYPES[format], headers=summary.headers())
    with stream:
        pages = await spool_pages(stream, scratch / "pages", summary.add)
    summary.raise_if_all_failed()
    summary.warn(await service.exporter.write(pages, stream.request, {format: scratch / "result"}, scratch))
    name, media_type = options.download(summary.file, format)
    headers = summary.headers() | ({} if is_plain_json else attachment(name))
    return Download(scratch / "result", media_type, headers, clean_up.pop_all().close)


async def _up_to_a_good_page(stream: PageStream, summary: DocumentSummary) -> list[Page]:
    pages = []
    async for page in stream:
        pages.append(summary.add(page))
        if page.status != "failed":
            break
    summary.raise_if_all_failed()
    return pages


async def _page_lines(
    service: Service, first_pages: list[Page], stream: PageStream, summary: DocumentSummary, with_preview: bool
) -> AsyncGenerator[bytes, None]:
    async def line(page: Page) -> bytes:
        if not with_preview:
            return page.model_dump_json().encode() + b"\n"
        task = PageTask(stream.request.source, page.number, limits=service.settings.limits)
        formulas = [formula for block in page.blocks for formula in block.formulas]
        preview = await service.exporter.call(preview_fields, task, formulas, tenant=stream.request.tenant)
        review = [doubt.model_dump() for doubt in await asyncio.to_thread(open_doubts, page)]
        counts = {"pages_total": len(stream.request.numbers), "page_count": stream.request.page_count}
        return json_line(page.model_dump() | counts | preview | {"review": review})

    while first_pages:
        yield await line(first_pages.pop(0))
    async for page in stream:
        yield await line(summary.add(page))
    yield json_line(summary.last_line() | {"page_count": stream.request.page_count})
