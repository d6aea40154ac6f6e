"""Parses a /v1/ocr body, which may hold a whole file as base64. This runs in a worker."""

import base64
import re
from pathlib import Path
from urllib.parse import unquote_to_bytes

from pydantic import ValidationError

from ocrmill.app.http.common import bad_field
from ocrmill.app.http.mistral.schema import DocumentReference, ImageUrl, OcrRequest
from ocrmill.ocr import OcrmillError, writing_to_disk

_MAX_PAGES_FIELD = 60_000  # In numbers or characters. The server's own process goes through them.


def parse_body(body: Path, inline_file: Path) -> OcrRequest:
    """Parses the request. A data URI is decoded into `inline_file`. Any other URL is left in `document_url`."""
    try:
        asked = OcrRequest.model_validate_json(body.read_bytes())
    except ValidationError as error:
        raise bad_field(error) from None
    for name in ("bbox_annotation_format", "document_annotation_format", "document_annotation_prompt"):
        if getattr(asked, name):
            raise OcrmillError(
                "not_supported", f"{name}: ocrmill reads text and makes no annotations. Leave this field out."
            )
    if len(asked.pages or "") > _MAX_PAGES_FIELD:
        raise OcrmillError("bad_field", "pages: this is too long. Give ranges, as in 0,2-4.")
    document = asked.document
    url = document.document_url or (
        document.image_url.url if isinstance(document.image_url, ImageUrl) else document.image_url
    )
    if not (url or document.file_id):
        raise OcrmillError("bad_field", "document: give document_url, image_url or file_id.")
    if url and url[:5].lower() == "data:":
        with writing_to_disk():
            inline_file.write_bytes(_decoded(url))
        url = None
    asked.document = DocumentReference(document_url=url, file_id=document.file_id)
    return asked


def _decoded(uri: str) -> bytes:
    head, _, payload = uri.partition(",")
    data = unquote_to_bytes(payload)
    if not head.lower().endswith("base64"):
        return data
    try:
        return base64.b64decode(data.translate(bytes.maketrans(b"-_", b"+/")) + b"==")
    except ValueError:
        raise OcrmillError("bad_field", "document: the data URI is not valid base64.") from None


def one_based(pages: list[int] | str | None) -> str | None:
    text = ",".join(map(str, pages)) if isinstance(pages, list) else pages
    if text and not re.fullmatch(r"\s*[0-9]{1,8}(\s*[-,]\s*[0-9]{1,8})*\s*", text):
        raise OcrmillError("bad_field", "pages: give numbers and ranges that count from 0, as in 0,2-4.")
    return re.sub("[0-9]+", lambda match: str(int(match[0]) + 1), text) if text else None
