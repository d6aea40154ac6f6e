"""The report of `ocrmill explain`, for an upload or for one page of a job. The page is read again for it."""

import shutil
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Request, Response

from ocrmill.app.http.common import (
    ERRORS,
    Download,
    OcrForm,
    PdfPassword,
    backend_of,
    deadline,
    openapi_body,
    while_connected,
)
from ocrmill.app.http.routes.ocr import read_request
from ocrmill.app.http.routes.review import Index, job_with_page
from ocrmill.app.jobs.folder import JobFolder
from ocrmill.app.service import ReadRequest, spool_pages
from ocrmill.ocr import PageTask
from ocrmill.ocr.formats.report import write_report

_HTML: dict[int | str, dict[str, Any]] = {200: {"content": {"text/html": {}}}}
_POLICY = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'"

router = APIRouter(tags=["Review"], responses=ERRORS)


@router.post("/explain", response_class=Response, responses=_HTML, openapi_extra=openapi_body(OcrForm))
async def explain(request: Request) -> Response:
    """Shows why a file is read as it is. It takes the fields of /ocr."""
    backend = backend_of(request)
    backend.service.check_accepting()
    with ExitStack() as clean_up:
        upload = await backend.receiver.receive(request, max_files=2)
        clean_up.callback(upload.discard)
        return await _report(request, read_request(request, upload, upload.form(OcrForm)), upload.folder, clean_up)


@router.get("/jobs/{id}/files/{index}/pages/{number}/explanation", response_class=Response, responses=_HTML)
async def explanation(request: Request, id: str, index: Index, number: Index, password: PdfPassword) -> Response:
    """Shows why this page is read as it is, without its corrections."""
    storage, job = backend_of(request).storage, await job_with_page(request, id, index, number)
    job.password = password
    with ExitStack() as clean_up:
        clean_up.callback(shutil.rmtree, spool := storage.spool.new(), ignore_errors=True)
        async with JobFolder(storage, job).opened(index, [number]) as asked:
            await backend_of(request).service.inspector.headers(asked.source.locate(number)[0])  # It may be locked.
            return await _report(request, replace(asked, job_id=None), spool, clean_up)


async def _report(request: Request, asked: ReadRequest, scratch: Path, clean_up: ExitStack) -> Response:
    service = backend_of(request).service

    async def write() -> None:
        (traces := scratch / "traces").mkdir()
        with await service.read(
            replace(asked, options=replace(asked.options, with_bboxes=True), trace_folder=traces)
        ) as stream:
            pages = await spool_pages(stream, scratch / "pages", lambda page: None)
        task = PageTask(stream.request.source, 1, limits=service.settings.limits, trace_folder=traces)
        await service.exporter.call(
            write_report, pages, task, asked.name, scratch / "report", tenant=asked.tenant, slow=True
        )

    async with deadline(service):
        await while_connected(request.receive, write())
    return Download(scratch / "report", "text/html", {"Content-Security-Policy": _POLICY}, clean_up.pop_all().close)
