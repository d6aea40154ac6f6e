"""Takes a JSON result back in, to write it in another format."""

import io
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import ijson
from pydantic import ValidationError

from ocrmill.ocr import SCHEMA_VERSION, Document, OcrmillError, Page, Source, writing_to_disk
from ocrmill.ocr.formats.export import Export, PagesInFile
from ocrmill.ocr.formats.names import Format, FormatOptions, check_boxes

_NEEDED = {"request_id", "file", "status", "schema_version"}


def export_of(document: Document, source: Source, format: Format, options: FormatOptions) -> Export:
    _check_version(document)
    pages = list(_checked(document.pages, format, options))
    return Export(pages, document.file, document.request_id, source, page_count=document.page_count, options=options)


def export_of_file(result: Path, source: Source, format: Format, options: FormatOptions) -> tuple[Export, str]:
    """Splits a JSON result into its pages, in a file beside it, and also gives its status.

    Parsed whole, it would take twenty times its size.
    """
    pages = PagesInFile(result.with_suffix(".pages"))
    with _opened(result) as file:
        head = Document.model_validate(_head(file) | {"text": "", "warnings": [], "pages": []})
    _check_version(head)
    with writing_to_disk(), _opened(result) as file, pages.path.open("w", encoding="utf-8") as lines:
        parsed = map(Page.model_validate, ijson.items(file, "pages.item", use_float=True))
        lines.writelines(page.model_dump_json() + "\n" for page in _checked(parsed, format, options))
    return Export(pages, head.file, head.request_id, source, page_count=head.page_count, options=options), head.status


@contextmanager
def _opened(result: Path) -> Iterator[Any]:
    try:
        with result.open("rb") as file, io.TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4])) as text:
            yield SimpleNamespace(read=lambda size: text.read(size).encode())  # ijson reads only UTF-8.
    except (ValidationError, ijson.JSONError, ValueError):
        raise OcrmillError("bad_field", "result: this is not a JSON result of ocrmill.") from None


def _head(file: Any) -> dict[str, Any]:
    """Reads the document's own fields. We write them before the pages, but another program may have sorted them."""
    fields: dict[str, Any] = {}
    for path, event, value in ijson.parse(file, use_float=True):
        if path == "pages" and fields.keys() >= _NEEDED:
            break
        if event in ("string", "number") and path in Document.model_fields:
            fields[path] = value
    return fields


def _check_version(document: Document) -> None:
    if document.schema_version > SCHEMA_VERSION:
        raise OcrmillError("bad_field", "result: it was written by a newer ocrmill. Upgrade this one.")


def _checked(pages: Iterable[Page], format: Format, options: FormatOptions) -> Iterator[Page]:
    is_any_read = False
    for page in pages:
        check_boxes([format], all(block.polygon for block in page.blocks), options)
        is_any_read |= page.status != "failed"
        yield page
    if not is_any_read and format != "json":  # An empty text would pass for blank pages.
        raise OcrmillError(
            "bad_field", "result: it has no page that was read. See its errors, and read the file again."
        )
