"""A zip with one output for each of a document's parts."""

import shutil
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, ZipFile

from ocrmill.ocr import Notice, OcrmillError
from ocrmill.ocr.formats.export import Export, write
from ocrmill.ocr.formats.names import Format, extension, pictures_folder, with_ending
from ocrmill.ocr.formats.part_names import part_stems, safe_path
from ocrmill.ocr.structure.parts import by_part, has_parts


def write_split(export: Export, format: Format, out: BinaryIO, scratch: Path | None) -> list[Notice]:
    """Writes the parts under `NAME/`. One that has no result in this format gets an .error file."""
    all_warnings = []
    with ZipFile(out, "w", ZIP_DEFLATED) as archive:
        for stem, own in _documents(export):
            with TemporaryDirectory(dir=scratch) as name:
                result, pictures = Path(name, "result"), Path(name, pictures_folder(PurePosixPath(stem).name))
                try:
                    warnings = _write_one(own, format, result, pictures)
                except OcrmillError as error:
                    if error.http_status >= 500:
                        raise
                    all_warnings.append(add_error(archive, stem, error))
                else:
                    add_result(archive, stem, format, result, pictures, warnings)
                    all_warnings += warnings
    return all_warnings


def add_result(
    archive: ZipFile, stem: str, format: Format, result: Path, pictures: Path, warnings: Iterable[Notice]
) -> None:
    """Adds a file with its pictures, which it then deletes, and a .warning file if there is anything to say."""
    archive.write(result, with_ending(stem, f".{extension(format)}"))
    if text := "".join(f"{warning.code}: {warning.message}\n" for warning in warnings):
        archive.writestr(with_ending(stem, ".warning"), text)
    for picture in sorted(pictures.glob("*")):
        archive.write(picture, PurePosixPath(stem).with_name(pictures.name) / picture.name)
    shutil.rmtree(pictures, ignore_errors=True)


def add_error(archive: ZipFile, stem: str, error: OcrmillError) -> Notice:
    archive.writestr(with_ending(stem, ".error"), f"{error.code}: {error.message}\n")
    return Notice(code="file_without_result", message=error.message)


def _documents(export: Export) -> Iterator[tuple[str, Export]]:
    folder = safe_path(export.file)
    if not has_parts(export.pages):
        yield folder, replace(export, options=replace(export.options, split=False))
        return
    names = [name or "" for name, _ in groupby(page.part for page in export.pages)]
    for stem, name, (_, pages) in zip(part_stems(folder, names), names, by_part(export.pages), strict=True):
        yield stem, export.of_part(name, pages, next(iter(pages)).number)


def _write_one(export: Export, format: Format, result: Path, pictures: Path) -> list[Notice]:
    if format != "json" and all(page.status == "failed" for page in export.pages):
        error = next(iter(export.pages)).error  # An empty text would pass for blank pages.
        raise _NoResult(error.code, error.message) if error else _NoResult("unreadable", "No page was read.")
    with result.open("w+b") as out:
        return write(export, format, out, result.parent, pictures)


class _NoResult(OcrmillError):
    """The part's pages failed, whatever status their error has."""

    http_status = 422
