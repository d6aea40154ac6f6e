"""/v1/ocr and /v1/files."""

import asyncio
import re
import shutil
import time
from contextlib import ExitStack, aclosing
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import FileResponse

from ocrmill.app.http.backend import Backend, backend_of
from ocrmill.app.http.forms import openapi_body
from ocrmill.app.http.mistral.pages import write_response
from ocrmill.app.http.mistral.request_body import one_based, parse_body
from ocrmill.app.http.mistral.schema import DocumentReference, FileForm, FileInfo, FileList, OcrRequest, OcrResponse
from ocrmill.app.http.ocr_routes import deadline
from ocrmill.app.http.replies import ERRORS, Download, attachment, while_connected
from ocrmill.app.http.uploads import too_large
from ocrmill.app.jobs.stored_files import StoredFile
from ocrmill.app.order import Order
from ocrmill.app.page_stream import PageStream
from ocrmill.ocr.errors import OcrmillError, disk_full
from ocrmill.ocr.formats.export import PagesInFile
from ocrmill.ocr.tasks import Source, select_pages

_MAX_BODY_BYTES = 200 * 2**20  # a body is parsed whole, in several copies
_SIGNED_URL = re.compile(r"https?://[^?#]*/v1/signed/([\w-]{1,64})\?expires=([0-9]{1,12})&signature=(\w{1,128})")
_BYTES: dict[int | str, dict[str, Any]] = {200: {"content": {"application/octet-stream": {}}}}

router = APIRouter(prefix="/v1", tags=["Mistral OCR API"], responses=ERRORS)


def _json_body() -> dict[str, Any]:
    schema = OcrRequest.model_json_schema()
    models = schema.pop("$defs")

    def inlined(node: Any) -> Any:
        if isinstance(node, dict):
            return (
                inlined(models[node["$ref"].rpartition("/")[2]])
                if "$ref" in node
                else {k: inlined(v) for k, v in node.items()}
            )
        return [inlined(item) for item in node] if isinstance(node, list) else node

    return {"requestBody": {"required": True, "content": {"application/json": {"schema": inlined(schema)}}}}


@router.post("/ocr", response_model=OcrResponse, openapi_extra=_json_body())
async def mistral_ocr(request: Request) -> Response:
    """The document is a data URI, a file id or one of this server's signed URLs."""
    backend = backend_of(request)
    service = backend.service
    service.check_door()
    with ExitStack() as clean_up:
        spool = backend.data.new_spool()
        clean_up.callback(shutil.rmtree, spool, ignore_errors=True)
        async with deadline(service):
            await _receive_body(backend, request, spool / "body")
            asked = await service.clerk.call(parse_body, spool / "body", spool / "file")
            if not (spool / "file").exists():  # a link of its own, in case the file is deleted meanwhile
                stored = await _stored_file(backend, asked.document, request.state.tenant)
                (spool / "file").hardlink_to(backend.files.path(stored))
            source = Source(spool / "file")
            outline = await service.clerk.outline(source)
            pages = one_based(asked.pages)
            try:
                numbers = select_pages(pages, outline.page_count)
            except OcrmillError:
                raise OcrmillError(
                    "bad_field", f"pages: give rising ranges between 0 and {outline.page_count - 1}."
                ) from None
            order = Order(tenant=request.state.tenant, request_id=request.state.request_id)
            with service.read(source, outline, numbers, order) as stream:
                await while_connected(request.receive, _spool_pages(stream, spool / "pages"))
            await service.clerk.call(
                write_response, PagesInFile(spool / "pages"), asked, source, service.clerk.limits, spool / "reply"
            )
        return Download(spool / "reply", "application/json", {}, clean_up.pop_all().close)


async def _receive_body(backend: Backend, request: Request, target: Path) -> None:
    file_bytes = backend.service.clerk.limits.file_bytes

    def check(size: int) -> None:
        if size > file_bytes * 1.4 + 2**16:
            raise too_large(file_bytes)
        if size > _MAX_BODY_BYTES:
            raise OcrmillError(
                "file_too_large", f"The body is over {_MAX_BODY_BYTES >> 20} MB. Upload the file to /v1/files."
            )

    check(int(request.headers.get("content-length", 0)))
    try:
        with target.open("wb") as body:
            async with aclosing(backend.receiver.chunks(request)) as chunks:
                async for chunk in chunks:
                    body.write(chunk)
                    check(body.tell())
    except OSError as error:
        raise disk_full(error) from error


async def _stored_file(backend: Backend, document: DocumentReference, tenant: str) -> StoredFile:
    if document.file_id:
        return await asyncio.to_thread(backend.files.find, document.file_id, tenant)
    signed = _SIGNED_URL.fullmatch(document.document_url or "")
    if not signed:
        raise OcrmillError(
            "not_supported",
            "ocrmill never fetches an outside URL. Send the file as a data URI, "
            "or upload it to /v1/files and give its file id or signed URL.",
        )
    backend.files.check_signature(signed[1], int(signed[2]), signed[3])
    return await asyncio.to_thread(backend.files.find, signed[1], tenant)


async def _spool_pages(stream: PageStream, target: Path) -> None:
    """This API has no place for a page's error, so one failed page fails the call."""
    try:
        with target.open("w", encoding="utf-8") as lines:
            async for page in stream:
                if page.error:
                    raise OcrmillError(page.error.code, f"Page index {page.number - 1}: {page.error.message}")
                lines.write(page.model_dump_json() + "\n")
    except OSError as error:
        raise disk_full(error) from error


@router.post("/files", openapi_extra=openapi_body(FileForm))
async def upload_file(request: Request) -> FileInfo:
    backend = backend_of(request)
    upload = await backend.receiver.receive(request, max_files=1, needs_room=True)
    try:
        purpose, file = upload.form(FileForm).purpose, upload.files["file"][0]
        return _info(
            backend, await asyncio.to_thread(backend.files.add, file.path, request.state.tenant, file.name, purpose)
        )
    finally:
        upload.discard()


@router.get("/files")
def list_files(
    request: Request, page: Annotated[int, Query(ge=0)] = 0, page_size: Annotated[int, Query(ge=1, le=1000)] = 100,
    purpose: str = "", search: str = "",
) -> FileList:  # fmt: skip
    backend = backend_of(request)
    files = [
        f for f in backend.files.of_tenant(request.state.tenant) if purpose in ("", f.purpose) and search in f.name
    ]
    return FileList(data=[_info(backend, file) for file in files[page * page_size :][:page_size]], total=len(files))


@router.get("/files/{id}")
def get_file(request: Request, id: str) -> FileInfo:
    backend = backend_of(request)
    return _info(backend, backend.files.find(id, request.state.tenant))


@router.get("/files/{id}/url")
def signed_url(request: Request, id: str, expiry: Annotated[int, Query(ge=1, le=24 * 365)] = 24) -> dict[str, str]:
    """A link that needs no key, for `expiry` hours."""
    files = backend_of(request).files
    file, expires = files.find(id, request.state.tenant), int(time.time()) + expiry * 3600
    query = urlencode({"expires": expires, "signature": files.sign(file.id, expires)})
    return {"url": f"{request.url_for('signed_content', id=file.id)}?{query}"}


@router.get("/files/{id}/content", response_class=Response, responses=_BYTES)
def file_content(request: Request, id: str) -> Response:
    backend = backend_of(request)
    return _content(backend, backend.files.find(id, request.state.tenant))


@router.get("/signed/{id}", response_class=Response, responses=_BYTES)
def signed_content(request: Request, id: str, expires: int = 0, signature: str = "") -> Response:
    backend = backend_of(request)
    backend.files.check_signature(id, expires, signature)
    return _content(backend, backend.files.find(id, None))


@router.delete("/files/{id}")
def delete_file(request: Request, id: str) -> dict[str, str | bool]:
    files = backend_of(request).files
    files.delete(files.find(id, request.state.tenant).id)
    return {"id": id, "object": "file", "deleted": True}


def _content(backend: Backend, file: StoredFile) -> Response:
    return FileResponse(backend.files.path(file), media_type="application/octet-stream", headers=attachment(file.name))


def _info(backend: Backend, file: StoredFile) -> FileInfo:
    expires = int(file.created + backend.service.settings.retention_hours * 3600)
    return FileInfo(
        id=file.id,
        bytes=file.bytes,
        created_at=int(file.created),
        expires_at=expires,
        filename=file.name,
        purpose=file.purpose,
    )
