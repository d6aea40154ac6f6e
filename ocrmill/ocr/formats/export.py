"""Writes a document's pages in any format."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from ocrmill.ocr import Document, Limits, OcrmillError, Page, Source, disk_full, is_out_of_space
from ocrmill.ocr.formats.hocr import hocr_parts
from ocrmill.ocr.formats.markdown import markdown_parts
from ocrmill.ocr.formats.names import Format
from ocrmill.ocr.structure.document import Structure


@dataclass(frozen=True)
class Export:
    """Names what to write. `pages` is in order, and can be walked more than once. Only `pdf` needs the `source`."""

    pages: Iterable[Page]
    file: str
    request_id: str
    source: Source
    limits: Limits = Limits()
    page_count: int | None = None


@dataclass(frozen=True)
class PagesInFile:
    """Yields the page results of a file that has one on each line."""

    path: Path

    def __iter__(self) -> Iterator[Page]:
        with self.path.open("rb") as lines:
            yield from map(Page.model_validate_json, lines)


def write(export: Export, format: Format, out: BinaryIO, scratch: Path | None = None) -> None:
    structure = Structure(export.pages)
    if format == "pdf":
        from ocrmill.ocr.formats.searchable_pdf import write_pdf  # It is slow to import, and seldom asked for.

        write_pdf(structure.pages, export.source, export.limits, out, scratch)
        return
    parts = {
        "txt": (page_text(page, is_first=not index) for index, page in enumerate(structure.pages)),
        "json": _json_parts(structure.pages, export),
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
                write(export, format, out, scratch)
            export.source.check_unchanged()
            target.parent.mkdir(parents=True, exist_ok=True)
            partial.replace(target)
    except OSError as error:
        if is_out_of_space(error):
            raise disk_full(error) from error
        raise OcrmillError(
            "unwritable",
            f"The result cannot be written ({error.strerror}). Check what is in its place, and the permissions.",
        ) from error
    finally:
        partial.unlink(missing_ok=True)


def page_text(page: Page, is_first: bool) -> str:
    return ("" if is_first else "\f") + (f"{page.text}\n" if page.text else "")


def _json_parts(pages: Iterable[Page], export: Export) -> Iterator[str]:
    summaries = [page.model_copy(update={"blocks": []}) for page in pages]
    head = Document.of(summaries, export.file, export.request_id, export.page_count).model_dump_json(exclude={"pages"})
    yield head[:-1] + ',"pages":['
    for index, page in enumerate(pages):
        yield ("," if index else "") + page.model_dump_json()
    yield "]}\n"
