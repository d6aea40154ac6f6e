"""What a person needs to check a result: a job's files, pages and pictures, and correcting their text."""

import asyncio
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from fastapi import Path as PathPart
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field, ValidationError

from ocrmill.app.http.common import (
    ERRORS,
    CorrectionForm,
    PageCorrectionForm,
    PdfPassword,
    attachment,
    backend_of,
    openapi_body,
    while_connected,
)
from ocrmill.app.http.routes.previews import mathml_of
from ocrmill.app.jobs.folder import JobFolder
from ocrmill.app.store import Job
from ocrmill.ocr import OcrmillError, Page, PageTask
from ocrmill.ocr.formats.pictures import preview_jpeg
from ocrmill.ocr.structure.doubts import Doubt, open_doubts
from ocrmill.ocr.structure.review import Edit, apply_edit

Index = Annotated[int, PathPart(ge=0, le=10**9)]

_MAX_PAGE_BYTES = 16 * 2**20

router = APIRouter(tags=["Review"], responses=ERRORS)


class ShownPage(Page):
    mathml: dict[str, str]
    review: list[Doubt] = Field(default=[], description="The doubts that are left, in reading order.")


class FileOfJob(BaseModel):
    name: str
    has_highres: bool
    is_locked: bool = False
    doubts_left: int = 0
    pages_failed: int = 0
    pages_checked: int = 0


class JobFiles(BaseModel):
    fields: dict[str, Any]
    files: list[FileOfJob]


@router.get("/jobs/{id}/files")
async def files(request: Request, id: str) -> JobFiles:
    """Lists the job's files, and the fields that they are read with."""
    job = await backend_of(request).jobs.find(id, request.state.tenant)
    counts = await asyncio.to_thread(backend_of(request).storage.store.pages.review_of_job, job.id)
    return JobFiles(
        fields=vars(job.options) | vars(job.format_options) | {"pages": job.pages, "text_layer": job.text_layer},
        files=[
            FileOfJob(
                name=file.name,
                has_highres=bool(file.highres_stored_as),
                is_locked=file.is_locked,
                **counts.get(job.result_key(index), {}),
            )
            for index, file in enumerate(job.files)
        ],
    )


@router.get("/jobs/{id}/files/{index}", response_class=Response, responses={200: {"content": {"*/*": {}}}})
async def original(request: Request, id: str, index: Index, highres: bool = False) -> Response:
    """Gives the file as it was submitted, or its high-resolution twin."""
    storage, job = backend_of(request).storage, await _job_with_file(request, id, index)
    file = job.files[index]
    name = file.highres_stored_as if highres else file.stored_as
    async with storage.using(job.folder, [name] if name else []):  # A replica's copy stays a while after this.
        if not (name and (path := storage.root / job.folder / name).exists()):
            raise OcrmillError("not_found", "The job has no such file. See its /files.")
    return FileResponse(path, media_type="application/octet-stream", headers=attachment(Path(file.name).name))


@router.get("/jobs/{id}/files/{index}/pages/{number}")
async def page(request: Request, id: str, index: Index, number: Index) -> ShownPage:
    job, pages = await _job_with_file(request, id, index), backend_of(request).storage.store.pages
    return await _shown(request, await asyncio.to_thread(pages.find, job.result_key(index), number))


@router.get(
    "/jobs/{id}/files/{index}/pages/{number}/picture",
    response_class=Response,
    responses={200: {"content": {"image/jpeg": {}}}},
)
async def picture(request: Request, id: str, index: Index, number: Index, password: PdfPassword) -> Response:
    backend, job = backend_of(request), await job_with_page(request, id, index, number)
    job.password = password
    async with JobFolder(backend.storage, job).opened(index, [number]) as asked:
        task = PageTask(asked.source, number, limits=backend.service.settings.limits)
        drawing = backend.service.exporter.call(preview_jpeg, task, tenant=job.tenant)
        return Response(await while_connected(request.receive, drawing), media_type="image/jpeg")


@router.patch("/jobs/{id}/files/{index}/pages/{number}", openapi_extra=openapi_body(CorrectionForm))
async def correct_stored_page(request: Request, id: str, index: Index, number: Index) -> ShownPage:
    """Stores a correction, an addition or a check. Every later result has it, and a retry leaves the page alone."""
    backend, job = backend_of(request), await _job_with_file(request, id, index)
    upload = await backend.receiver.receive(request, max_files=0)
    upload.discard()
    form = upload.form(CorrectionForm)
    page = await backend.jobs.edit(job, index, number, form.edit, form.page_size)
    return await _shown(request, page)


@router.post("/correct", openapi_extra=openapi_body(PageCorrectionForm))
async def correct(request: Request) -> ShownPage:
    """Gives back a page of a result with a correction in it, for /export. Nothing is kept."""
    backend = backend_of(request)
    upload = await backend.receiver.receive(request, max_files=1)
    try:
        form = upload.form(PageCorrectionForm)
        path = upload.files["page"][0].path
        page = await backend.service.exporter.call(
            _edited_file, path, form.edit, form.page_size, tenant=request.state.tenant
        )
    finally:
        upload.discard()
    return await _shown(request, page)


def _edited_file(path: Path, edit: Edit, size: tuple[int, int] | None) -> Page:
    try:
        if path.stat().st_size <= _MAX_PAGE_BYTES:
            return apply_edit(Page.model_validate_json(path.read_bytes()), edit, size)
    except ValidationError:
        pass
    raise OcrmillError("bad_field", "page: send one of a JSON result's `pages`.")


async def _job_with_file(request: Request, id: str, index: int) -> Job:
    job = await backend_of(request).jobs.find(id, request.state.tenant)
    if index >= len(job.files):
        raise OcrmillError("not_found", "The job has no such file. See its /files.")
    return job


async def job_with_page(request: Request, id: str, index: int, number: int) -> Job:
    job = await _job_with_file(request, id, index)
    if error := job.files[index].error:
        raise OcrmillError(error.code, error.message)
    if number not in job.numbers(index):
        raise OcrmillError("not_found", "The job has no such page. See its /pages.")
    return job


async def _shown(request: Request, page: Page) -> ShownPage:
    exporter = backend_of(request).service.exporter
    formulas = [formula for block in page.blocks for formula in block.formulas]
    mathml = await exporter.call(mathml_of, formulas, tenant=request.state.tenant) if formulas else {}
    return ShownPage(**dict(page), mathml=mathml, review=await asyncio.to_thread(open_doubts, page))
