"""Writes a document's pages in any format."""

import errno
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from pydantic import ValidationError

from ocrmill.ocr import SCHEMA_VERSION, Document, Limits, OcrmillError, Page, Source, disk_full
from ocrmill.ocr.formats.hocr import hocr_parts
from ocrmill.ocr.formats.markdown import markdown_parts
from ocrmill.ocr.formats.names import Format, check_boxes
from ocrmill.ocr.structure.document import Structure


@dataclass(frozen=True)
class Export:
    """Names what to write. `pages` is in order, and can be walked more than once. Only `pdf` needs the `source`."""

    pages: Iterable[Page]
    file: str
    request_id: str
    source: Source
    limits: Limits = Limits()


@dataclass(frozen=True)
class PagesInFile:
    """Yields the page results of a file that has one on each line."""

    path: Path

    def __iter__(self) -> Iterator[Page]:
        with self.path.open("rb") as lines:
            yield from map(Page.model_validate_json, lines)


def write(export: Export, format: Format, out: BinaryIO) -> None:
    structure = Structure(export.pages)
    if format == "pdf":
        from ocrmill.ocr.formats.searchable_pdf import write_pdf  # It is slow to import, and seldom asked for.

        write_pdf(structure.pages, export.source, export.limits, out)
        return
    parts = {
        "txt": (page_text(page, is_first=not index) for index, page in enumerate(structure.pages)),
        "json": _json_parts(structure.pages, export.file, export.request_id),
        "md": markdown_parts(structure),
        "hocr": hocr_parts(structure.pages, export.file),
    }[format]  # These are generators, so only the chosen one does any work.
    out.writelines(part.encode() for part in parts)


def write_files(export: Export, targets: dict[Format, Path], scratch: Path) -> None:
    """Writes each file whole or not at all. `scratch` is a folder on the same disk."""
    partial = scratch / f"{os.getpid()}.partial"
    try:
        for format, target in targets.items():
            with partial.open("w+b") as out:
                write(export, format, out)
            target.parent.mkdir(parents=True, exist_ok=True)
            partial.replace(target)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS):
            raise disk_full(error) from error
        raise OcrmillError(
            "unwritable",
            f"The result cannot be written ({error.strerror}). Check what is in its place, and the permissions.",
        ) from error
    finally:
        partial.unlink(missing_ok=True)


def convert_result(result: Path, source: Source, limits: Limits, format: Format, target: Path) -> str:
    """Writes a stored JSON result in another format, and returns the name of the file that it is of."""
    try:
        document = Document.model_validate_json(result.read_bytes())
    except ValidationError:
        raise OcrmillError("bad_field", "result: this is not a JSON result of ocrmill.") from None
    write_files(export_of(document, source, limits, format), {format: target}, target.parent)
    return document.file


def export_of(document: Document, source: Source, limits: Limits, format: Format) -> Export:
    if document.schema_version > SCHEMA_VERSION:
        raise OcrmillError("bad_field", "result: it was written by a newer ocrmill. Upgrade this one.")
    check_boxes([format], all(block.polygon for page in document.pages for block in page.blocks))
    return Export(document.pages, document.file, document.request_id, source, limits)


def page_text(page: Page, is_first: bool) -> str:
    return ("" if is_first else "\f") + (f"{page.text}\n" if page.text else "")


def _json_parts(pages: Iterable[Page], file: str, request_id: str) -> Iterator[str]:
    summaries = [page.model_copy(update={"blocks": []}) for page in pages]
    head = Document.of(summaries, file, request_id).model_dump_json(exclude={"pages"})
    yield head[:-1] + ',"pages":['
    for index, page in enumerate(pages):
        yield ("," if index else "") + page.model_dump_json()
    yield "]}\n"
