"""/v1/files: uploads that are read later, and signed links to them."""

import time
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response

from ocrmill.app.http.common import ERRORS, Backend, Download, attachment, backend_of, openapi_body
from ocrmill.app.http.mistral.schema import FileForm, FileInfo, FileList
from ocrmill.app.store import StoredFile

_BYTES: dict[int | str, dict[str, Any]] = {200: {"content": {"application/octet-stream": {}}}}

router = APIRouter(prefix="/v1", tags=["Mistral OCR API"], responses=ERRORS)


@router.post("/files", openapi_extra=openapi_body(FileForm))
async def upload_file(request: Request) -> FileInfo:
    backend = backend_of(request)
    upload = await backend.receiver.receive(request, max_files=1, needs_room=True)
    try:
        purpose, file = upload.form(FileForm).purpose, upload.files["file"][0]
        stored = await backend.files.add(file.path, request.state.tenant, file.name, purpose)
        return _info(backend, stored)
    finally:
        upload.discard()


@router.get("/files")
async def list_files(
    request: Request,
    page: Annotated[int, Query(ge=0)] = 0,
    page_size: Annotated[int, Query(ge=1, le=1000)] = 100,
    purpose: str = "",
    search: str = "",
) -> FileList:
    backend = backend_of(request)
    own = await backend.files.of_tenant(request.state.tenant)
    files = [file for file in own if purpose in ("", file.purpose) and search in file.name]
    return FileList(data=[_info(backend, file) for file in files[page * page_size :][:page_size]], total=len(files))


@router.get("/files/{id}")
async def get_file(request: Request, id: str) -> FileInfo:
    backend = backend_of(request)
    return _info(backend, await backend.files.find(id, request.state.tenant))


@router.get("/files/{id}/url")
async def signed_url(
    request: Request, id: str, expiry: Annotated[int, Query(ge=1, le=24 * 365)] = 24
) -> dict[str, str]:
    """Gives a link that needs no key, for `expiry` hours."""
    files = backend_of(request).files
    file, expires = await files.find(id, request.state.tenant), int(time.time()) + expiry * 3600
    query = urlencode({"expires": expires, "signature": files.sign(file.id, expires)})
    return {"url": f"{request.url_for('signed_content', id=file.id)}?{query}"}


@router.get("/files/{id}/content", response_class=Response, responses=_BYTES)
async def file_content(request: Request, id: str) -> Response:
    backend = backend_of(request)
    return await _content(backend, await backend.files.find(id, request.state.tenant))


@router.get("/signed/{id}", response_class=Response, responses=_BYTES)
async def signed_content(request: Request, id: str, expires: int = 0, signature: str = "") -> Response:
    backend = backend_of(request)
    await backend.files.check_signature(id, expires, signature)
    return await _content(backend, await backend.files.find(id, None))


@router.delete("/files/{id}")
async def delete_file(request: Request, id: str) -> dict[str, str | bool]:
    files = backend_of(request).files
    await files.delete(await files.find(id, request.state.tenant))
    return {"id": id, "object": "file", "deleted": True}


async def _content(backend: Backend, file: StoredFile) -> Response:
    content = await backend.files.open(file)  # Once it is open, deleting the file cannot cut the reply short.
    path = Path(f"/dev/fd/{content.fileno()}")
    return Download(path, "application/octet-stream", attachment(file.name), content.close)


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
