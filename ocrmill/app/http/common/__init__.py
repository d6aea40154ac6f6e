"""What our own routes and Mistral's share: receiving uploads, and the shapes of replies."""

from ocrmill.app.http.common.backend import Backend, backend_of, running_backend
from ocrmill.app.http.common.deadline import deadline, past_deadline
from ocrmill.app.http.common.forms import ExportForm, File, JobForm, OcrForm, openapi_body
from ocrmill.app.http.common.replies import (
    ERRORS,
    NDJSON,
    OTHER_FORMATS,
    Download,
    JsonLines,
    attachment,
    bad_field,
    error_response,
    json_line,
    while_connected,
)
from ocrmill.app.http.common.summary import DocumentSummary
from ocrmill.app.http.common.uploads import Upload, UploadedFile, too_large

__all__ = [
    "ERRORS",
    "NDJSON",
    "OTHER_FORMATS",
    "Backend",
    "DocumentSummary",
    "Download",
    "ExportForm",
    "File",
    "JobForm",
    "JsonLines",
    "OcrForm",
    "Upload",
    "UploadedFile",
    "attachment",
    "backend_of",
    "bad_field",
    "deadline",
    "error_response",
    "json_line",
    "openapi_body",
    "past_deadline",
    "running_backend",
    "too_large",
    "while_connected",
]
