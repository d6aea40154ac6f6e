"""POST /v1/ocr."""

import re
import shutil
from contextlib import ExitStack, aclosing
from functools import partial
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Request, Response

from ocrmill.app.http.common import ERRORS, Backend, DocumentSummary, Download, backend_of, deadline, while_connected
from ocrmill.app.http.mistral.kept_pages import KeptPages
from ocrmill.app.http.mistral.pages import write_response
from ocrmill.app.http.mistral.request_body import one_based, parse_body
from ocrmill.app.http.mistral.schema import DocumentReference, OcrRequest, OcrResponse
from ocrmill.app.service import QUICK_BYTES, QUICK_PAGES, ReadRequest, spool_pages
from ocrmill.app.store import StoredFile
from ocrmill.ocr import InspectedFile, OcrmillError, Page, Source, select_pages, too_large, writing_to_disk

_MAX_BODY_BYTES = 200 * 2**20  # A body is parsed whole, in several copies.
_BASE64_GROWTH = 1.4  # It is a third, and a little more with line breaks.
_OTHER_FIELDS_BYTES = 2**16
_SIGNED_URL = re.compile(r"https?://[^?#]*/v1/signed/([\w-]{1,64})\?expires=([0-9]{1,12})&signature=(\w{1,128})")

router = APIRouter(prefix="/v1", tags=["Mistral OCR API"], responses=ERRORS)


def _openapi_body() -> dict[str, Any]:
    schema = OcrRequest.model_json_schema()
    models = schema.pop("$defs")

    def inlined(node: Any) -> Any:
        if isinstance(node, dict) and "$ref" in node:
            return inlined(models[node["$ref"].rpartition("/")[2]])
        if isinstance(node, dict):
            return {key: inlined(value) for key, value in node.items()}
        return [inlined(item) for item in node] if isinstance(node, list) else node

    return {"requestBody": {"required": True, "content": {"application/json": {"schema": inlined(schema)}}}}


@router.post("/ocr", response_model=OcrResponse, openapi_extra=_openapi_body())
async def mistral_ocr(request: Request) -> Response:
    """Reads a document, which is a data URI, a file id or one of this server's signed URLs."""
    backend = backend_of(request)
    service = backend.service
    service.check_accepting()
    with ExitStack() as clean_up:
        spool = backend.storage.spool.new()
        clean_up.callback(shutil.rmtree, spool, ignore_errors=True)
        summary = DocumentSummary(request, "upload")
        async with deadline(service):
            await _receive_body(backend, request, spool / "body")
            await while_connected(request.receive, _write_reply(request, spool, summary))
        return Download(spool / "reply", "application/json", summary.headers(first_page=0), clean_up.pop_all().close)


async def _write_reply(request: Request, spool: Path, summary: DocumentSummary) -> None:
    backend, tenant, source = backend_of(request), request.state.tenant, Source(spool / "file")
    exporter, limits = backend.service.exporter, backend.service.settings.limits
    slow = (spool / "body").stat().st_size > QUICK_BYTES
    asked = await exporter.call(parse_body, spool / "body", source.path, tenant=tenant, slow=slow)
    if not source.path.exists():
        await backend.files.link(await _stored_file(backend, asked.document, tenant), source.path)
    source, file = await backend.service.inspector.inspect(source, spool / "unpacked")
    reading = _read_request(request, source, file, one_based(asked.pages))
    kept = KeptPages(backend.service, backend.storage)
    async with aclosing(kept.read(reading)) as stream:
        pages = await spool_pages(stream, spool / "pages", partial(_add_or_fail, summary))
    summary.raise_if_all_failed()
    slow = len(reading.numbers) > QUICK_PAGES
    await exporter.call(write_response, pages, asked, source, limits, spool / "reply", tenant=tenant, slow=slow)
    await kept.forget()


def _read_request(request: Request, source: Source, file: InspectedFile, pages: str | None) -> ReadRequest:
    try:
        numbers = select_pages(pages, file.page_count)
    except OcrmillError:  # Our own message would count from 1.
        raise OcrmillError("bad_field", f"pages: give rising ranges between 0 and {file.page_count - 1}.") from None
    state = request.state
    return ReadRequest(source, tenant=state.tenant, request_id=state.request_id, numbers=numbers, pixels=file.pixels)


def _add_or_fail(summary: DocumentSummary, page: Page) -> None:
    """Adds a page to the summary. A failed one fails the whole call, for this API has no place for its error.

    A truncated page has its text so far, and a note. A container's bad member has a note too, and fails alone.
    """
    summary.add(page)
    if page.error and page.status == "failed":
        error = OcrmillError(page.error.code, f"Page index {page.number - 1}: {page.error.message}")
        if not page.part or error.http_status >= 500:
            raise error


async def _receive_body(backend: Backend, request: Request, target: Path) -> None:
    file_bytes = backend.service.settings.limits.file_bytes

    def check(size: int) -> None:
        if size > file_bytes * _BASE64_GROWTH + _OTHER_FIELDS_BYTES:
            raise too_large(file_bytes)
        if size > _MAX_BODY_BYTES:
            raise OcrmillError(
                "file_too_large", f"The body is over {_MAX_BODY_BYTES >> 20} MB. Upload the file to /v1/files."
            )

    check(int(request.headers.get("content-length", 0)))
    with writing_to_disk(), target.open("wb") as body:
        async with aclosing(backend.receiver.chunks(request)) as chunks:
            async for chunk in chunks:
                body.write(chunk)
                check(body.tell())


async def _stored_file(backend: Backend, document: DocumentReference, tenant: str) -> StoredFile:
    if document.file_id:
        return await backend.files.find(document.file_id, tenant)
    signed = _SIGNED_URL.fullmatch(document.document_url or "")
    if not signed:
        raise OcrmillError(
            "not_supported",
            "ocrmill never fetches an outside URL. Send the file as a data URI, "
            "or upload it to /v1/files and give its file id or signed URL.",
        )
    await backend.files.check_signature(signed[1], int(signed[2]), signed[3])
    return await backend.files.find(signed[1], tenant)
