"""What our own routes and Mistral's share: receiving uploads, and the shapes of replies."""

from ocrmill.app.http.common.backend import Backend, backend_of, deadline, past_deadline, running_backend
from ocrmill.app.http.common.forms import (
    CorrectionForm,
    ExportForm,
    File,
    JobForm,
    OcrForm,
    PageCorrectionForm,
    PdfPassword,
    openapi_body,
    other_passwords,
)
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
from ocrmill.app.http.common.summary import DocumentSummary, warnings_header
from ocrmill.app.http.common.uploads import Upload
