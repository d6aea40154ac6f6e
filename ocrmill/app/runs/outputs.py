"""The memory of --out: what each output was made with, and which must be written or removed."""

import asyncio
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count, groupby
from pathlib import Path
from typing import NamedTuple

from ocrmill.app.runs.digests import has_only_grown
from ocrmill.app.runs.input_file import InputFile, twin_of
from ocrmill.app.runs.out_folder import OutFolder
from ocrmill.app.runs.plan import Plan
from ocrmill.app.runs.report import FileReport
from ocrmill.app.service import ReadRequest
from ocrmill.app.store import Output
from ocrmill.app.store.keys import settings_text, sha256
from ocrmill.ocr import Contents, OcrmillError, stamp_of
from ocrmill.ocr.contents import lies_in
from ocrmill.ocr.formats.names import (
    NEED_BOXES,
    Format,
    FormatOptions,
    check_formats,
    extension,
    pictures_folder,
    with_ending,
)
from ocrmill.ocr.formats.part_names import part_stems
from ocrmill.ocr.languages import Recognisers, has_more_for
from ocrmill.ocr.unpack.libreoffice import find_program


class Document(NamedTuple):
    """Names what is written under one stem: a file, or one of its parts."""

    stem: str
    part: str | None
    numbers: Sequence[int]
    has_result: bool


class Outputs:
    def __init__(self, out: OutFolder, plan: Plan, model: str, recognisers: Recognisers) -> None:
        self.recognisers = recognisers
        self._out, self._table, self._plan = out, out.store.outputs, plan
        self._settings = settings_text(model, plan.options, plan.text_layer)
        self._settings_key = sha256(repr((self._settings, plan.pages)))[:16]
        # Scanners reuse names, so once a folder has been watched, no run replaces the result of other content.
        self.keeps_versions = plan.watch or bool(out.store.fact("watched"))

    async def version_for(self, output: Output, path: Path, digest: str) -> Output:
        """Gives the output for this content, which leaves the files of another document under its name as they are."""
        earlier = earlier_report(output)
        has_a_result = earlier is not None and earlier.status != "failed"
        if not (self.keeps_versions and has_a_result and output.stamp and output.digest):
            return output
        if output.digest == digest or await asyncio.to_thread(has_only_grown, path, output.stamp, output.digest):
            return output
        later = (blank(output, version) for version in count(output.version + 1))
        return next(each for each in later if not self._table.find(each.stem))

    def format_options(self, output: Output) -> FormatOptions:
        """Gives the options to write this output with.

        A format that is not asked for keeps the options that it was written with, and so a PDF/A stays one.
        """
        return self._plan.format_options.for_formats(self._plan.formats, _stored_options(output))

    def stamp(self, file: InputFile) -> str | None:
        stamps = [file.stamp or stamp_of([file.path])]
        if self._plan.highres:
            with suppress(OcrmillError):  # A PDF has no twin.
                stamps.append(stamp_of([twin_of(file, self._plan.highres)]))
        return " ".join(filter(None, stamps)) if all(stamps) else None

    def finished_report(self, output: Output, stamp: str | None) -> FileReport | None:
        """Returns the report of an earlier run, if that left nothing to do."""
        if self._plan.force or (output.stamp, output.settings_key) != (stamp, self._settings_key):
            return None
        if not (report := earlier_report(output)) or self.format_options(output) != _stored_options(output):
            return None
        if predates_containers(output) or self.may_open_more(report):
            return None
        may_gain = report.errors or report.warnings or has_more_for(report.recognisers, self.recognisers)
        if (self._plan.retry_failed and may_gain) or (self._plan.reread_older and report.older_pages):
            return None
        if report.unsure_words is None and self._plan.fail_on == "unsure_words" and not self._plan.watch:
            return None  # They are counted in the stored pages.
        written = (output.formats or "").split()
        # What is taken out of a watched run's folder has gone on its way, and must not come a second time.
        is_there = (
            f in written and (self._plan.watch or all(self._found(output, f))) for f in self.formats_for(report)
        )
        return report if all(is_there) else None

    def may_open_more(self, report: FileReport) -> bool:
        """Tells whether a member failed for lack of a password or of LibreOffice, and that is at hand now."""
        codes = {error["code"] for error in report.errors if error.get("part")}
        return bool(
            (self._plan.password and "password_required" in codes) or ("not_installed" in codes and find_program())
        )

    def documents(self, output: Output, request: ReadRequest, report: FileReport) -> list[Document]:
        """Lists what to write: the file as a whole, or with --split each of its parts."""
        contents = request.source.contents
        if not (self._plan.format_options.split and contents and any(part.name for part in contents.parts)):
            return [Document(output.stem, None, request.numbers, report.status != "failed")]
        groups = [(key, list(numbers)) for key, numbers in groupby(request.numbers, contents.find)]
        stems = part_stems(
            output.stem, (part.name or "" for (part, _), _ in groups), lambda stem: bool(self._table.find(stem))
        )
        stem_at = {offset + 1: stem for ((_, offset), _), stem in zip(groups, stems, strict=True)}
        for part in report.parts:
            part["output"] = stem_at.get(part["first_page"])
        return [
            Document(stem, part.name, numbers, any(report.pages[str(number)] != "failed" for number in numbers))
            for ((part, _), numbers), stem in zip(groups, stems, strict=True)
        ]

    def formats_for(self, report: FileReport) -> list[Format]:
        """Lists the formats to write.

        A file with no page read gets only JSON, as an empty text would pass for a blank page.
        """
        formats = self._plan.formats if report.pages else []
        return [format for format in formats if report.status != "failed" or format == "json"]

    def result_key(self, digest: str, contents: Contents | None = None) -> str:
        """The pages' numbers depend on which members could be opened, so a container's parts are in its key."""
        parts = (
            [(p.name, p.page_count, p.is_separator, bool(p.error)) for p in contents.parts if p.page_count]
            if contents
            else ""
        )
        return sha256(f"{digest} {self._settings}{parts}")[:32]

    def outdated(self, output: Output, pages_changed: bool) -> list[Format]:
        """Lists the formats of an earlier run that must be written again, even if they are not asked for."""
        if not pages_changed and output.settings_key == self._settings_key:
            return []
        return [format for format in _written(output) if any(self._found(output, format))]

    def would_spoil(self, output: Output, report: FileReport) -> bool:
        """Tells whether a new reading of the same content failed on pages that the outputs have."""
        earlier = earlier_report(output)
        had = earlier.places(incomplete=False) if earlier else set()
        had_parts = {name for name, _ in had}
        lost_members = (
            part for part in report.parts if part["failed"] and any(lies_in(name, part["name"]) for name in had_parts)
        )
        is_worse = had & report.places(incomplete=True) or (had and report.status == "failed") or any(lost_members)
        return bool(is_worse) and any(any(self._found(output, format)) for format in _written(output))

    async def formats_to_write(
        self, output: Output, report: FileReport, documents: list[Document], is_new: bool
    ) -> list[Format]:
        """Lists the formats that are asked for or out of date. For new content, it removes those that cannot be had."""
        if report.status == "failed":
            if is_new:
                await self.remove_stale(output)
            return self.formats_for(report)
        earlier = earlier_report(output)
        pages_changed = is_new or self._plan.reads_again or not earlier or earlier.older_pages != report.older_pages
        pages_changed |= _stems(output) != _stems_of(documents) or not earlier or earlier.contents != report.contents
        outdated = self.outdated(output, pages_changed)
        impossible = [] if self._plan.options.with_bboxes else [format for format in outdated if format in NEED_BOXES]
        if is_new:
            await self._out.remove([name for stem in _stems(output) for name in names_of(stem, impossible).values()])
        return [format for format in dict.fromkeys([*self.formats_for(report), *outdated]) if format not in impossible]

    async def mark_unfinished(
        self, output: Output, formats: list[Format], documents: list[Document], is_new: bool
    ) -> None:
        """Notes that the outputs may be of either content, or either settings, if the run ends while it writes them."""
        had_outputs, was_current = bool(output.formats), output.settings_key == self._settings_key
        if is_new or not was_current or self._plan.reads_again or _stems(output) != _stems_of(documents):
            _set_stems(output, (_stems(output) if had_outputs else {}) | _stems_of(documents))
            output.formats, output.settings_key = " ".join({*_written(output), *formats}), None
            if is_new:
                output.digest = output.stamp = None
            self._table.save(output)
            if had_outputs:  # Otherwise a bucket has nothing that could mislead, and is spared a write.
                await self._out.save(output)

    async def mark_written(self, output: Output, report: FileReport) -> None:
        output = replace(output, formats=" ".join(sorted({*_written(output), *self.formats_for(report)})))
        output.settings_key, output.report = self._settings_key, json.dumps(vars(report))
        options = self.format_options(output)
        output.format_options = None if options == FormatOptions() else json.dumps(vars(options))
        await self._out.save(output)

    async def remove_others(self, output: Output, documents: list[Document], formats: list[Format]) -> None:
        """Deletes these formats of the parts that are gone or have failed, and of the file in its earlier shape."""
        stems, left = _stems_of(documents), {}
        for stem in (stem for stem in _stems(output) if not stems.get(stem)):
            stale = [format for format in formats if format != "json" or stem not in stems]
            await self._out.remove(
                list(names_of(stem, stale).values()), pictures_folder(stem) if "md" in stale else None
            )
            if stem not in stems and any(map(self._out.has, names_of(stem, _written(output)).values())):
                left[stem] = True
            self._out.remove_empty_folders(stem, output.stem)
        _set_stems(output, stems | left)

    async def remove_stale(self, output: Output) -> None:
        """Deletes what an earlier run wrote for this input, which has changed and can no longer be read."""
        if output.formats:
            for stem in _stems(output):
                await self._out.remove(list(names_of(stem, _written(output)).values()), pictures_folder(stem))
                self._out.remove_empty_folders(stem, output.stem)
            await self._out.save(blank(output, output.version))

    def _found(self, output: Output, format: Format) -> Iterator[bool]:
        """Tells for each file that the output should have in this format whether it is there."""
        stems = (stem for stem, has_result in _stems(output).items() if has_result or format == "json")
        return (self._out.has(names_of(stem, [format])[format]) for stem in stems)


def names_of(stem: str, formats: Iterable[Format]) -> dict[Format, str]:
    return {format: with_ending(stem, f".{extension(format)}") for format in formats}


def predates_containers(output: Output) -> bool:
    """Tells whether a version that read only images and PDFs has skipped or refused the file for its type."""
    if not (report := earlier_report(output)) or report.skipped is not None or report.pages:
        return False
    return all(error["code"] in ("unsupported_type", "not_supported") for error in report.errors)


def _stems(output: Output) -> dict[str, bool]:
    stems: dict[str, bool] = json.loads(output.part_stems) if output.part_stems else {output.stem: True}
    return stems


def _stems_of(documents: list[Document]) -> dict[str, bool]:
    return {document.stem: document.has_result or not document.part for document in documents}


def _set_stems(output: Output, stems: dict[str, bool]) -> None:
    output.part_stems = None if list(stems) == [output.stem] else json.dumps(stems)


def blank(output: Output, version: int) -> Output:
    """Gives the record of the same input with nothing written."""
    return Output(output.name, output.input, version=version, origin=output.origin)


def earlier_report(output: Output) -> FileReport | None:
    if not output.report:
        return None
    return FileReport(**{"unsure_words": None, "skipped": None} | json.loads(output.report) | {"file": output.input})


def _stored_options(output: Output) -> FormatOptions:
    return FormatOptions.among(json.loads(output.format_options)) if output.format_options else FormatOptions()


def _written(output: Output) -> list[Format]:
    return check_formats((output.formats or "").split())
