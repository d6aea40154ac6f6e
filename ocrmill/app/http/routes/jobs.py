"""/jobs: work that is safely on disk before it is acknowledged."""

import asyncio
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from ocrmill.app.http.common import (
    ERRORS,
    NDJSON,
    OTHER_FORMATS,
    Download,
    JobForm,
    JsonLines,
    PdfPassword,
    Upload,
    attachment,
    backend_of,
    error_response,
    openapi_body,
    other_passwords,
    warnings_header,
    while_connected,
)
from ocrmill.app.jobs.webhooks import allowed_url
from ocrmill.app.store import Job, JobStatus
from ocrmill.app.store.keys import job_fingerprint
from ocrmill.ocr import OcrmillError, Source, document_status, shutting_down
from ocrmill.ocr.formats.names import MAX_CHUNK_SIZE, MIN_CHUNK_SIZE, ZIP, Format, check_boxes
from ocrmill.timing.spans import trace_headers

_MAX_FILES = 10_000
_MAX_INTEGER = 2**63 - 1

router = APIRouter(tags=["Jobs"], responses=ERRORS)


class JobList(BaseModel):
    jobs: list[JobStatus]


@router.post("/jobs", status_code=202, response_model=JobStatus, openapi_extra=openapi_body(JobForm))
async def submit(request: Request, idempotency_key: Annotated[str, Header(max_length=256)] = "") -> Response:
    """Accepts a job.

    A file that cannot be read becomes one failed page, unless none can be: then the job is refused.
    """
    backend = backend_of(request)
    if backend.service.is_draining:
        raise shutting_down()
    tenant, key = request.state.tenant, idempotency_key or None
    is_replay = await backend.jobs.with_key(tenant, key) is not None
    upload = await backend.receiver.receive(request, _MAX_FILES, needs_room=not is_replay, with_digest=True)
    try:
        form = upload.form(JobForm)
        fingerprint = job_fingerprint(upload.digest, form, [(file.name, file.size) for file in upload.files["file"]])
        job = await backend.jobs.with_key(tenant, key)  # The key's job may have come or gone during the upload.
        if not job:
            job = await backend.jobs.accept(
                await _job_of(request, upload, form, fingerprint), upload.folder, form.password, key
            )
    finally:
        upload.discard()
    if job.fingerprint == fingerprint:
        reply: Response = JSONResponse((await backend.jobs.receipt(job)).model_dump(), 202)
    else:
        reply = error_response(
            OcrmillError("idempotency_conflict", "This Idempotency-Key was used for another request. Use a new one."),
            request.state.request_id,
        )
    reply.headers["Location"] = f"/jobs/{job.id}"
    return reply


async def _job_of(request: Request, upload: Upload, form: JobForm, fingerprint: str) -> Job:
    backend = backend_of(request)
    check_boxes([form.format], form.with_bboxes, form.format_options)
    if form.webhook_url:
        allowed_url(form.webhook_url, backend.service.settings.allow_webhook)
    await backend.service.check_options(form.options)
    uploaded = upload.files["file"]
    twins: list[Path | None] = [twin.path for twin in upload.files.get("highres_file", [])] or [None] * len(uploaded)
    if len(twins) != len(uploaded):
        raise OcrmillError("pair_mismatch", "highres_file: send one for each `file`, or none.")
    sources = [(file.name, Source(file.path, twin, form.password)) for file, twin in zip(uploaded, twins, strict=True)]
    files = await backend.jobs.inspect_all(sources, form.pages, form.options.separator)
    if files[0].error and all(file.error for file in files):
        raise OcrmillError(files[0].error.code, files[0].error.message)
    job = Job(
        id=backend.storage.new_id(),
        tenant=request.state.tenant,
        request_id=request.state.request_id,
        traceparent=trace_headers(),
        fingerprint=fingerprint,
        options=form.options,
        text_layer=form.text_layer,
        pages=form.pages,
        format=form.format,
        format_options=form.format_options,
        files=files,
        webhook_url=form.webhook_url,
    )
    await asyncio.to_thread(job.count_pages)
    return job


@router.get("/jobs")
async def list_jobs(
    request: Request,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Annotated[int, Query(ge=0, le=_MAX_INTEGER)] = 0,
    search: Annotated[str, Query(max_length=1024)] = "",
) -> JobList:
    """Lists the caller's jobs, newest first. `search` is part of an id, a request id or any file's name."""
    return JobList(jobs=await backend_of(request).jobs.of_tenant(request.state.tenant, limit, offset, search.strip()))


@router.get("/jobs/{id}")
async def status(request: Request, id: str) -> JobStatus:
    return await backend_of(request).jobs.status(id, request.state.tenant)


@router.get("/jobs/{id}/pages", response_class=Response, responses={200: {"content": {NDJSON: {}}}})
async def pages(
    request: Request, id: str, after: Annotated[int, Query(ge=0, le=_MAX_INTEGER)] = 0, blocks: bool = True
) -> Response:
    """Streams a page result per line, with its `file` and a `cursor`, until the job ends. `after` resumes.

    Without `blocks`, each page has only its text, status and warnings, and is far smaller.
    """
    jobs = backend_of(request).jobs
    return JsonLines(request, jobs.followers.follow(await jobs.find(id, request.state.tenant), after, blocks))


@router.get("/jobs/{id}/result", responses={200: {"content": OTHER_FORMATS}})
async def result(
    request: Request,
    id: str,
    password: PdfPassword,
    format: Format | None = None,
    page_markers: bool | None = None,
    figures: bool | None = None,
    chunk_size: Annotated[int | None, Query(ge=MIN_CHUNK_SIZE, le=MAX_CHUNK_SIZE)] = None,
    pdfa: bool | None = None,
    upright: bool | None = None,
    split: bool | None = None,
) -> Response:
    """Gives the file in that format, or a zip for several files. What is left out is as the job was given it."""
    backend = backend_of(request)
    state = await backend.jobs.status(id, request.state.tenant)  # It comes first, so that any later retry shows.
    job = await backend.jobs.find(id, request.state.tenant)
    if state.status != "done":
        raise OcrmillError(
            "job_not_done", f"{state.pages_done} of {state.pages_total} pages are done. Wait, or follow /pages.", 2
        )
    format, job.password, job.other_passwords = format or job.format, password, other_passwords(request.headers)
    asked = {
        "page_markers": page_markers,
        "figures": figures,
        "chunk_size": chunk_size,
        "pdfa": pdfa,
        "upright": upright,
        "split": split,
    }
    changes: dict[str, Any] = {name: value for name, value in asked.items() if value is not None}
    job.format_options = replace(job.format_options, **changes)
    check_boxes([format], job.options.with_bboxes, job.format_options)
    statuses = await asyncio.to_thread(backend.storage.store.pages.statuses_of_job, id)
    headers: dict[str, str] = {"X-OCR-Status": document_status(statuses)}
    if state.pages_low_confidence:
        headers["X-OCR-Low-Confidence-Count"] = str(state.pages_low_confidence)
    if state.unsure_words:
        headers["X-OCR-Unsure-Words"] = str(state.unsure_words)
    name, media_type = f"{job.id}.zip", ZIP
    if len(job.files) == 1:
        name, media_type = job.format_options.download(job.files[0].name, format)
    file, warnings = await while_connected(request.receive, backend.jobs.write_result(job, state, format))
    headers |= warnings_header(warnings)
    return Download(
        file, media_type, headers | attachment(name), partial(shutil.rmtree, file.parent, ignore_errors=True)
    )


@router.post("/jobs/{id}/retry", status_code=202)
async def retry(request: Request, id: str, password: PdfPassword) -> JobStatus:
    """Reads the failed and truncated pages again, and those whose script has a new recogniser.

    With a password, it also reads the locked files and members that this opens.
    """
    jobs = backend_of(request).jobs
    await jobs.retry(id, request.state.tenant, password)
    return await jobs.status(id, request.state.tenant)


@router.delete("/jobs/{id}", status_code=204)
async def delete(request: Request, id: str) -> None:
    """Cancels the job, and deletes its files and results."""
    jobs = backend_of(request).jobs
    await jobs.delete((await jobs.find(id, request.state.tenant)).id)
