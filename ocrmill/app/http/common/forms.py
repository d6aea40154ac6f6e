"""The multipart forms. They validate what `uploads` received, and describe it in OpenAPI."""

from typing import Annotated, Any, Literal, cast
from urllib.parse import unquote

from fastapi import Depends, Header
from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema, field_validator
from starlette.datastructures import Headers

from ocrmill.ocr import Box, OcrmillError, Options, Verify, parse_page_ranges
from ocrmill.ocr.formats.names import MAX_CHUNK_SIZE, MIN_CHUNK_SIZE, Format, FormatOptions
from ocrmill.ocr.languages import canonical_lang
from ocrmill.ocr.structure.additions import Addition
from ocrmill.ocr.structure.corrections import Correction
from ocrmill.ocr.structure.review import Check, Edit, Settlement

_MAX_PASSWORDS = 100
_BINARY = {"type": "string", "format": "binary"}
File = Annotated[bytes, WithJsonSchema(_BINARY)]
Files = Annotated[bytes, WithJsonSchema({"type": "array", "items": _BINARY})]


class FormatForm(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)  # A misspelt option must not pass unseen.

    page_markers: bool = Field(False, description="Markdown gets <!-- page 3 --> where a page begins.")
    figures: bool = Field(False, description="Markdown links its figures: as files in a zip, and else as data URIs.")
    chunk_size: int = Field(
        FormatOptions.chunk_size, ge=MIN_CHUNK_SIZE, le=MAX_CHUNK_SIZE, description="The most characters in a chunk."
    )
    pdfa: bool = Field(False, description="The PDF is PDF/A-2b.")
    upright: bool = Field(False, description="The PDF shows turned pages the right way up.")
    split: bool = Field(False, description="A zip with one result for each part.")

    @property
    def format_options(self) -> FormatOptions:
        return FormatOptions.among(vars(self))


class ReadingForm(FormatForm):
    skip_text_detection: bool = Field(False, description="The image is one region: a line, a paragraph or a formula.")
    recognize_math: bool | None = Field(None, description="Formulas as LaTeX. By default, what the engine can do.")
    with_bboxes: bool = Field(True, description="False leaves out every box.")
    verify: Verify | None = Field(None, description="How vLLM's answers are checked. By default, the server chooses.")
    lang: str | None = Field(
        None,
        description="Languages to expect, such as ru,en, or auto. By default, the server's setting.",
        max_length=500,
    )
    separator: str | None = Field(
        None, description="The value of a barcode that marks a separator sheet, such as PATCHT.", max_length=500
    )
    pages: str | None = Field(None, description="Such as 1,3-5. By default, all.", max_length=60_000)
    format: Format = "json"
    text_layer: Literal["auto", "never"] | None = Field(None, description="By default, the server's setting.")
    password: str | None = Field(None, description="Of a PDF, an Office file or a zip.", repr=False, max_length=1024)
    max_latency_ms: float | None = Field(
        None, gt=0, description="429 if the first page would take longer. Jobs ignore it."
    )

    @field_validator("pages")
    @classmethod
    def _check_pages(cls, pages: str | None) -> str | None:
        if pages:
            parse_page_ranges(pages)
        return pages

    @field_validator("lang")
    @classmethod
    def _check_lang(cls, lang: str | None) -> str | None:
        return lang and canonical_lang(lang)

    @property
    def options(self) -> Options:
        return Options.among(vars(self))


class OcrForm(ReadingForm):
    file: File = Field(
        description="An image, a PDF, an Office file, a message or a zip, or the low-resolution image of a pair."
    )
    highres_file: File = Field(b"", description="The same page at a higher resolution.")
    preview: bool = Field(False, description="In a stream, add a picture of each page and its formulas as MathML.")


class JobForm(ReadingForm):
    file: Files = Field(description="Images, PDFs, Office files, messages or zips.")
    highres_file: Files = Field(b"", description="One for each `file`, in the same order, or none.")
    webhook_url: str | None = Field(
        None, description="Is told when the job is done. See --allow-webhook.", max_length=2048
    )


class ExportForm(FormatForm):
    result: File = Field(description="A JSON result.")
    format: Format
    file: File = Field(b"", description="The file that was read. Only `pdf` and `figures` need it.")
    highres_file: File = Field(b"", description="The other image of a pair. The sharper one is used.")
    password: str | None = Field(None, repr=False, max_length=1024)


class CorrectionForm(BaseModel):
    """Gives one edit: `checked`, a `doubt`, text to `add`, or else a correction of a `block`."""

    model_config = ConfigDict(extra="forbid")

    block: int | None = Field(None, ge=0, description="Its index among the page's `blocks`.")
    line: int | None = Field(None, ge=0, description="Without it or `cell`, the whole block is corrected.")
    cell: int | None = Field(None, ge=0, description="Of a table.")
    was: str = Field("", description="The text that is there now. If it is not, the answer is a 409.")
    text: str = ""
    checked: bool | None = Field(None, description="Accepts all of the page's doubts, or opens them all again.")
    doubt: str | None = Field(None, description="The id of one in `review`. It is accepted if `text` equals `was`.")
    reopen: bool = Field(False, description="Opens that doubt again.")
    add: bool = Field(False, description="Adds `text`: under `line`, at `row` and `column`, at `bbox`, or at the end.")
    row: int | None = Field(None, ge=0)
    column: int | None = Field(None, ge=0)
    bbox: str | None = Field(None, pattern=r"^[0-9]{1,6}(,[0-9]{1,6}){3}$", description="As left,top,right,bottom.")
    size: str | None = Field(
        None, pattern=r"^[1-9][0-9]{1,4},[1-9][0-9]{1,4}$", description="Width,height of a failed page, which has none."
    )

    @property
    def edit(self) -> Edit:
        if self.checked is not None and not (self.doubt or self.add or self.text or self.block is not None):
            return Check(self.checked)
        if self.checked is None and self.doubt and not self.add:
            return Settlement(self.doubt, self.was, None if self.reopen else self.text)
        if self.checked is None and self.add and not self.doubt:
            box = cast(Box, tuple(map(int, self.bbox.split(",")))) if self.bbox else None
            return Addition(self.text, self.block, self.line, self.row, self.column, box)
        if self.checked is None and self.block is not None and not self.doubt:
            return Correction(self.block, self.line, self.cell, self.was, self.text)
        raise OcrmillError("bad_field", "block: give one of `block`, `add`, `doubt` and `checked`.")

    @property
    def page_size(self) -> tuple[int, int] | None:
        width, _, height = (self.size or "").partition(",")
        return (int(width), int(height)) if self.size else None


class PageCorrectionForm(CorrectionForm):
    page: File = Field(description="One of a JSON result's `pages`.")


def _password(
    x_pdf_password: Annotated[
        str, Header(max_length=9216, description="Percent-encoded. A job keeps none once its file is read.")
    ] = "",
) -> str | None:
    return unquote(x_pdf_password) or None


PdfPassword = Annotated[str | None, Depends(_password)]


def other_passwords(headers: Headers) -> list[str]:
    """Gives each of several passwords, which come as several headers, or as one with commas."""
    parts = ",".join(headers.getlist("x-pdf-password")).split(",")
    return [unquote(part.strip()) for part in parts[:_MAX_PASSWORDS]] if len(parts) > 1 else []


def openapi_body(form: type[BaseModel]) -> dict[str, Any]:
    schema = form.model_json_schema()
    for field in schema["properties"].values():  # A form has no null, only fields left out.
        field.update(field.pop("anyOf", [{}])[0])
        if field.get("default", 0) in (None, ""):
            del field["default"]
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}}}
