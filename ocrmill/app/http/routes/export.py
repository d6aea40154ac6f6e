"""POST /export: a result that the caller brings, in another format."""

from contextlib import ExitStack

from fastapi import APIRouter, Request, Response

from ocrmill.app.http.common import (
    ERRORS,
    OTHER_FORMATS,
    Download,
    ExportForm,
    Upload,
    attachment,
    backend_of,
    openapi_body,
    warnings_header,
    while_connected,
)
from ocrmill.app.service import QUICK_BYTES
from ocrmill.ocr import OcrmillError, Source
from ocrmill.ocr.formats.stored_result import export_of_file

router = APIRouter(tags=["OCR"], responses=ERRORS)


@router.post("/export", responses={200: {"content": OTHER_FORMATS}}, openapi_extra=openapi_body(ExportForm))
async def export(request: Request) -> Response:
    """Turns a JSON result into another format, without reading anything again."""
    backend = backend_of(request)
    with ExitStack() as clean_up:
        upload = await backend.receiver.receive(request, max_files=3)
        clean_up.callback(upload.discard)
        form = upload.form(ExportForm)
        if form.format_options.needs_original(form.format) and "file" not in upload.files:
            raise OcrmillError(
                "bad_field", "file: a searchable PDF and figures are made from the original, so send that too."
            )
        return await while_connected(request.receive, _converted_reply(request, upload, form, clean_up))


async def _converted_reply(request: Request, upload: Upload, form: ExportForm, clean_up: ExitStack) -> Response:
    service, tenant = backend_of(request).service, request.state.tenant
    result, target = upload.files["result"][0], upload.folder / "export"
    twin = next((file.path for file in upload.files.get("highres_file", ())), None)
    source = Source(upload.files.get("file", [result])[0].path, twin, form.password)
    slow = result.size > QUICK_BYTES
    stored, status = await service.exporter.call(
        export_of_file, result.path, source, form.format, form.format_options, tenant=tenant, slow=slow
    )
    warnings = await service.exporter.convert(stored, form.format, target, service.inspector, tenant, slow)
    name, media_type = form.format_options.download(stored.file, form.format)
    headers = {"X-OCR-Status": status} | warnings_header(warnings) | attachment(name)
    return Download(target, media_type, headers, clean_up.pop_all().close)
