"""Requests and replies of the Mistral OCR API. Pages count from 0 here."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from ocrmill.app.http.common import File


class ImageUrl(BaseModel):
    url: str


class DocumentReference(BaseModel):
    """One of the three. `type` is not looked at, since the bytes tell what the file is."""

    type: str | None = None
    document_url: str | None = None
    image_url: str | ImageUrl | None = None
    file_id: str | None = None


class OcrRequest(BaseModel):
    model: str | None = None
    document: DocumentReference
    pages: list[Annotated[int, Field(ge=0, lt=10**8)]] | str | None = None
    include_image_base64: bool | None = None
    image_limit: Annotated[int, Field(ge=0)] | None = None
    image_min_size: int | None = None
    table_format: Literal["markdown", "html"] | None = None
    extract_header: bool | None = None
    extract_footer: bool | None = None
    include_blocks: bool | None = None
    confidence_scores_granularity: Literal["page", "block", "word"] | None = None
    bbox_annotation_format: Any = None
    document_annotation_format: Any = None
    document_annotation_prompt: str | None = None


class UsageInfo(BaseModel):
    pages_processed: int
    doc_size_bytes: int


class OcrResponse(BaseModel):
    model: str
    pages: list[dict[str, Any]]
    usage_info: UsageInfo
    document_annotation: None = None


class FileForm(BaseModel):
    file: File
    purpose: str = Field("ocr", max_length=40)


class FileInfo(BaseModel):
    id: str
    object: str = "file"
    bytes: int
    created_at: int
    expires_at: int
    filename: str
    purpose: str
    sample_type: str = "ocr_input"
    source: str = "upload"
    deleted: bool = False


class FileList(BaseModel):
    object: str = "list"
    data: list[FileInfo]
    total: int
