"""/jobs: work that is safely on disk before it is acknowledged."""

import asyncio
import hashlib
import shutil
import zipfile
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from ocrmill.app.http.backend import Backend, backend_of
from ocrmill.app.http.forms import JobForm, openapi_body
from ocrmill.app.http.ocr_routes import OTHER_FORMATS
from ocrmill.app.http.replies import ERRORS, NDJSON, Download, JsonLines, attachment, error_response
from ocrmill.app.http.uploads import UploadedFile
from ocrmill.app.jobs.job import Job, JobFile, JobStatus
from ocrmill.app.jobs.jobs import IdempotencyConflict
from ocrmill.app.order import new_id
from ocrmill.ocr.errors import EngineUnavailable, OcrmillError, disk_full
from ocrmill.ocr.formats.names import MEDIA_TYPES, Format, check_boxes
from ocrmill.ocr.results import Notice
from ocrmill.ocr.tasks import Source, select_pages
from ocrmill.timing.spans import trace_headers

_MAX_FILES = 10_000
_MAX_INTEGER = 2**63 - 1

router = APIRouter(tags=["Jobs"], responses=ERRORS)


class JobList(BaseModel):
    jobs: list[JobStatus]


@router.post("/jobs", status_code=202, response_model=JobStatus, openapi_extra=openapi_body(JobForm))
async def submit(request: Request, idempotency_key: Annotated[str, Header(max_length=256)] = "") -> Response:
    """A file that cannot be read becomes one failed page, unless none can be: then the job is refused."""
    backend = backend_of(request)
    if backend.service.is_draining and backend.service.trouble:
        raise backend.service.trouble
    is_replay = await backend.jobs.knows(request.state.tenant, idempotency_key)  # it will take no room
    upload = await backend.receiver.receive(request, _MAX_FILES, needs_room=not is_replay, with_digest=True)
    try:
        form = upload.form(JobForm)
        check_boxes([form.format], form.with_bboxes)
        uploaded = upload.files["file"]
        twins: list[UploadedFile | None] = [*upload.files.get("highres_file", [])] or [None] * len(uploaded)
        if len(twins) != len(uploaded):
            raise OcrmillError("pair_mismatch", "highres_file: send one for each `file`, or none.")
        files = [await _job_file(backend, form, file, twin) for file, twin in zip(uploaded, twins, strict=True)]
        if files[0].error and all(file.error for file in files):
            raise OcrmillError(files[0].error.code, files[0].error.message)
        asked = [upload.digest, form.model_dump_json(exclude={"password"}), [(f.name, f.size) for f in uploaded]]
        job = Job(
            id=new_id(), tenant=request.state.tenant, request_id=request.state.request_id, traceparent=trace_headers(),
            fingerprint=hashlib.sha256(repr(asked).encode()).hexdigest(), options=form.options,
            text_layer=form.text_layer, pages=form.pages, format=form.format, files=files,
        )  # fmt: skip
        job.pages_total = sum(len(job.numbers(position)) for position in range(len(files)))
        job = await backend.jobs.accept(job, upload.folder, form.password, idempotency_key or None)
    except IdempotencyConflict as conflict:
        refusal = error_response(conflict, request.state.request_id)
        refusal.headers["Location"] = f"/jobs/{conflict.job_id}"
        return refusal
    finally:
        upload.discard()
    status = await backend.jobs.status(job.id, job.tenant)
    return JSONResponse(status.model_dump(), 202, {"Location": f"/jobs/{job.id}"})


async def _job_file(backend: Backend, form: JobForm, file: UploadedFile, twin: UploadedFile | None) -> JobFile:
    described = JobFile(name=file.name, stored_as=file.path.name, highres_stored_as=twin.path.name if twin else None)
    try:
        outline = await backend.service.clerk.outline(
            Source(file.path, twin.path if twin else None, form.password), bulk=True
        )
        select_pages(form.pages, outline.page_count)
        described.outline = outline
    except EngineUnavailable:
        raise
    except OcrmillError as error:
        described.error = Notice(code=error.code, message=error.message)
    return described


@router.get("/jobs")
async def list_jobs(
    request: Request,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Annotated[int, Query(ge=0, le=_MAX_INTEGER)] = 0,
) -> JobList:
    """The caller's jobs, newest first."""
    return JobList(jobs=await backend_of(request).jobs.of_tenant(request.state.tenant, limit, offset))


@router.get("/jobs/{id}")
async def status(request: Request, id: str) -> JobStatus:
    return await backend_of(request).jobs.status(id, request.state.tenant)


@router.get("/jobs/{id}/pages", response_class=Response, responses={200: {"content": {NDJSON: {}}}})
async def pages(request: Request, id: str, after: Annotated[int, Query(ge=0, le=_MAX_INTEGER)] = 0) -> Response:
    """A page result per line, with its `file` and a `cursor`, until the job ends. `after` resumes."""
    jobs = backend_of(request).jobs
    return JsonLines(request, jobs.follow(await jobs.find(id, request.state.tenant), after))


@router.get("/jobs/{id}/result", responses={200: {"content": {**OTHER_FORMATS, "application/zip": {}}}})
async def result(request: Request, id: str, format: Format | None = None) -> Response:
    """The file in that format, or a zip for several files. By default, the format the job was given."""
    backend = backend_of(request)
    job = await backend.jobs.find(id, request.state.tenant)
    state = await backend.jobs.status(id, job.tenant)
    if state.status != "done":
        raise OcrmillError(
            "job_not_done", f"{state.pages_done} of {state.pages_total} pages are done. Wait, or follow /pages.", 2
        )
    format = format or job.format
    check_boxes([format], job.options.with_bboxes)
    with ExitStack() as clean_up:
        spool = backend.data.new_spool()
        clean_up.callback(shutil.rmtree, spool, ignore_errors=True)
        headers = {"X-OCR-Status": _outcome(state)}
        if len(job.files) == 1:
            await _write(backend, job, 0, format, spool / "result")
            media_type, name = MEDIA_TYPES[format], f"{Path(job.files[0].name).name}.{format}"
        else:
            await _write_zip(backend, job, format, spool / "result")
            media_type, name = "application/zip", f"{job.id}.zip"
        return Download(spool / "result", media_type, headers | attachment(name), clean_up.pop_all().close)


def _outcome(state: JobStatus) -> str:
    if not state.pages_failed:
        return "ok"
    return "partial" if state.pages_failed < state.pages_total else "failed"


async def _write(backend: Backend, job: Job, position: int, format: Format, target: Path) -> None:
    error, prepared = job.files[position].error, backend.jobs.prepared_pdf(job, position)
    if error and format != "json":
        raise OcrmillError(error.code, error.message)
    if format == "pdf" and prepared.exists():
        await asyncio.to_thread(shutil.copyfile, prepared, target)
        return
    try:
        await backend.service.clerk.write(
            backend.jobs.export(job, position), {format: target}, target.parent, for_job=True
        )
    except OcrmillError as raised:
        if raised.code != "password_required":
            raise
        message = "The job no longer keeps this PDF's password. Submit it with format=pdf, or use /export."
        raise OcrmillError(raised.code, message) from None


async def _write_zip(backend: Backend, job: Job, format: Format, target: Path) -> None:
    member, taken = target.with_name("member"), set[str]()
    try:
        with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
            for position, file in enumerate(job.files):
                parts = [
                    part
                    for part in PurePosixPath(file.name.replace("\\", "/").replace(":", "_")).parts
                    if part.strip("./")
                ]
                name = "/".join(parts) or "upload"
                while name.lower() in taken:
                    name += f"~{position + 1}"
                taken.add(name.lower())
                try:
                    await _write(backend, job, position, format, member)
                    await asyncio.to_thread(archive.write, member, f"{name}.{format}")
                except OcrmillError as error:
                    if error.http_status >= 500 and not file.error:
                        raise
                    archive.writestr(f"{name}.error", f"{error.code}: {error.message}\n")
    except OSError as error:
        raise disk_full(error) from error


@router.post("/jobs/{id}/retry", status_code=202)
async def retry(request: Request, id: str) -> JobStatus:
    """Reads the failed and truncated pages again."""
    jobs = backend_of(request).jobs
    await jobs.retry(await jobs.find(id, request.state.tenant))
    return await jobs.status(id, request.state.tenant)


@router.delete("/jobs/{id}", status_code=204)
async def delete(request: Request, id: str) -> None:
    """Cancels the job, and deletes its files and results."""
    jobs = backend_of(request).jobs
    await jobs.delete((await jobs.find(id, request.state.tenant)).id)
