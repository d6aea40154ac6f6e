"""Writes a document's pages in any format."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import BinaryIO

from ocrmill.ocr import Document, Limits, Notice, OcrmillError, Page, Source, cannot_write
from ocrmill.ocr.formats.alto import alto_parts
from ocrmill.ocr.formats.chunks import chunk_lines
from ocrmill.ocr.formats.hocr import hocr_parts
from ocrmill.ocr.formats.markdown import MarkdownWriter, part_marker
from ocrmill.ocr.formats.names import Format, FormatOptions
from ocrmill.ocr.structure.document import structures
from ocrmill.ocr.structure.parts import Renumbered

PICTURE_NAMES = "page-*-*.jpg"


@dataclass(frozen=True)
class Export:
    """Names what to write. `pages` is in order, and can be walked more than once. Only pictures need the `source`."""

    pages: Iterable[Page]
    file: str
    request_id: str
    source: Source
    limits: Limits = Limits()
    page_count: int | None = None
    options: FormatOptions = FormatOptions()

    def of_part(self, name: str, pages: Iterable[Page], first_number: int) -> "Export":
        """Gives a part as a document of its own, whose pages count from 1."""
        offset, page_count, source = first_number - 1, None, self.source
        if source.contents and (found := source.contents.find(first_number))[0].name == name:
            offset, page_count = found[1], found[0].page_count
        try:
            source, number = source.locate(offset + 1)
            source = replace(source, pages_before=number - 1)
        except OcrmillError:  # It is a member that failed, and has only its error.
            source = Source(source.path)
        options = replace(self.options, split=False)
        file = f"{self.file}/{name}"
        return Export(Renumbered(pages, offset), file, self.request_id, source, self.limits, page_count, options)


@dataclass(frozen=True)
class PagesInFile:
    """Yields the page results of a file that has one on each line."""

    path: Path

    def __iter__(self) -> Iterator[Page]:
        with self.path.open("rb") as lines:
            yield from map(Page.model_validate_json, lines)


def write(
    export: Export, format: Format, out: BinaryIO, scratch: Path | None = None, pictures: Path | None = None
) -> list[Notice]:
    """Writes one format, and returns warnings on the written file.

    `pictures` is a folder for Markdown's figures, which else are data URIs.
    """
    if export.options.split:
        from ocrmill.ocr.formats.split import write_split  # It calls this function for each part.

        return write_split(export, format, out, scratch)
    if format == "pdf":
        from ocrmill.ocr.formats.pdf.searchable import write_pdf  # It is slow to import, and seldom asked for.

        return write_pdf(export.pages, export.source, export.limits, export.options, out, scratch)
    if format == "xlsx":
        from ocrmill.ocr.formats.xlsx import write_xlsx  # So is this.

        return write_xlsx(structures(export.pages), out, scratch)
    chunk_size = export.options.chunk_size
    parts = {
        "txt": (page_text(page, is_first=not index) for index, page in enumerate(export.pages)),
        "json": _json_parts(export),
        "md": _markdown_parts(export, pictures),
        "chunks": (line for part in structures(export.pages) for line in chunk_lines(part, export.file, chunk_size)),
        "hocr": hocr_parts(export.pages, export.file),
        "alto": alto_parts(structures(export.pages), export.file),
    }[format]  # These are generators, so only the chosen one does any work.
    out.writelines(part.encode() for part in parts)
    return []


def write_files(
    export: Export, targets: dict[Format, Path], scratch: Path, pictures: Path | None = None
) -> list[Notice]:
    """Writes each file whole or not at all, and returns their warnings. `scratch` is a folder on the same disk."""
    work, warnings = scratch / f"{os.getpid()}.partial", []
    try:
        shutil.rmtree(work, ignore_errors=True)
        work.mkdir()
        if len(first := list(islice(export.pages, 2))) == 1:  # Each walk would parse the one page again.
            export = replace(export, pages=first)
        for format, target in targets.items():
            with (work / "result").open("w+b") as out:
                warnings += write(export, format, out, work, pictures and work / pictures.name)
            export.source.check_unchanged()
            _make_folder(target.parent)
            if pictures and format == "md":
                remove_pictures(pictures)
                for picture in (work / pictures.name).glob("*"):
                    pictures.mkdir(exist_ok=True)
                    picture.replace(pictures / picture.name)
            (work / "result").replace(target)
    except OSError as error:
        raise cannot_write(error) from error
    finally:
        shutil.rmtree(work, ignore_errors=True)
    return warnings


def _make_folder(folder: Path) -> None:
    """Makes a folder and those above it. The standard library's ways recurse, and fail at a depth of a thousand."""
    for missing in reversed(list(takewhile(lambda each: not each.is_dir(), chain([folder], folder.parents)))):
        missing.mkdir(exist_ok=True)


def remove_pictures(folder: Path) -> None:
    """Removes our pictures, and the folder too unless someone has put something else there."""
    for picture in folder.glob(PICTURE_NAMES):
        picture.unlink()
    with suppress(OSError):
        folder.rmdir()


def page_text(page: Page, is_first: bool) -> str:
    return ("" if is_first else "\f") + (f"{page.text}\n" if page.text else "")


def _markdown_parts(export: Export, pictures: Path | None) -> Iterator[str]:
    render = None
    if export.options.figures:
        from ocrmill.ocr.formats.pictures import FigureLinks  # It brings in the decoders.

        widths = {page.number: page.width for page in export.pages}
        render = FigureLinks(export.source, export.limits, widths, pictures).markdown
    for index, structure in enumerate(structures(export.pages)):
        if structure.part:
            yield "\n" * bool(index) + part_marker(structure.part) + "\n\n"
        yield from MarkdownWriter(structure.spelling, export.options.page_markers, render).parts(structure.flow())


def _json_parts(export: Export) -> Iterator[str]:
    summaries = [page.model_copy(update={"blocks": []}) for page in export.pages]
    head = Document.of(summaries, export.file, export.request_id, export.page_count).model_dump_json(exclude={"pages"})
    yield head[:-1] + ',"pages":['
    for index, page in enumerate(chain.from_iterable(structures(export.pages))):
        yield ("," if index else "") + page.model_dump_json()
    yield "]}\n"
