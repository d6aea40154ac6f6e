"""The memory of --out: what each output was made with, and which must be written or removed."""

import asyncio
import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from ocrmill.app.runs.digests import has_only_grown
from ocrmill.app.runs.input_file import InputFile, twin_of
from ocrmill.app.runs.out_folder import OutFolder
from ocrmill.app.runs.plan import FileReport, Plan
from ocrmill.app.store import Output
from ocrmill.app.store.keys import settings_text, sha256
from ocrmill.ocr import INCOMPLETE, OcrmillError, stamp_of
from ocrmill.ocr.formats.names import (
    NEED_BOXES,
    Format,
    FormatOptions,
    check_formats,
    extension,
    pictures_folder,
    with_ending,
)
from ocrmill.ocr.languages import Recognisers, has_more_for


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
        may_gain = report.errors or report.warnings or has_more_for(report.recognisers, self.recognisers)
        if (self._plan.retry_failed and may_gain) or (self._plan.reread_older and report.older_pages):
            return None
        if report.unsure_words is None and self._plan.fail_on == "unsure_words" and not self._plan.watch:
            return None  # They are counted in the stored pages.
        written = (output.formats or "").split()
        # What is taken out of a watched run's folder has gone on its way, and must not come a second time.
        is_there = (f in written and (self._plan.watch or self._has(output, f)) for f in self.formats_for(report))
        return report if all(is_there) else None

    def formats_for(self, report: FileReport) -> list[Format]:
        """Lists the formats to write.

        A file with no page read gets only JSON, as an empty text would pass for a blank page.
        """
        formats = self._plan.formats if report.pages else []
        return [format for format in formats if report.status != "failed" or format == "json"]

    def result_key(self, digest: str) -> str:
        return sha256(f"{digest} {self._settings}")[:32]

    def names(self, output: Output, formats: Iterable[Format]) -> dict[Format, str]:
        return {format: with_ending(output.stem, f".{extension(format)}") for format in formats}

    def outdated(self, output: Output, pages_changed: bool) -> list[Format]:
        """Lists the formats of an earlier run that must be written again, even if they are not asked for."""
        if not pages_changed and output.settings_key == self._settings_key:
            return []
        return [format for format in _written(output) if self._has(output, format)]

    def would_spoil(self, output: Output, report: FileReport) -> bool:
        """Tells whether a new reading of the same content failed on pages that the outputs have."""
        earlier = earlier_report(output)
        had = {number for number, status in earlier.pages.items() if status not in INCOMPLETE} if earlier else set()
        lacks = {number for number, status in report.pages.items() if status in INCOMPLETE}
        is_worse = had & lacks or (had and report.status == "failed")
        return bool(is_worse) and any(self._has(output, format) for format in _written(output))

    async def formats_to_write(self, output: Output, report: FileReport, is_new: bool) -> list[Format]:
        """Lists the formats that are asked for or out of date. For new content, it removes those that cannot be had."""
        if report.status == "failed":
            if is_new:
                await self.remove_stale(output)
            return self.formats_for(report)
        earlier = earlier_report(output)
        pages_changed = is_new or self._plan.reads_again or not earlier or earlier.older_pages != report.older_pages
        outdated = self.outdated(output, pages_changed)
        impossible = [] if self._plan.options.with_bboxes else [format for format in outdated if format in NEED_BOXES]
        if is_new:
            await self.remove(output, impossible)
        return [format for format in dict.fromkeys([*self.formats_for(report), *outdated]) if format not in impossible]

    async def mark_unfinished(self, output: Output, formats: list[Format], is_new: bool) -> None:
        """Notes that the outputs may be of either content, or either settings, if the run ends while it writes them."""
        had_outputs, was_current = bool(output.formats), output.settings_key == self._settings_key
        if is_new or not was_current or self._plan.reads_again:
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

    async def remove(self, output: Output, formats: Iterable[Format]) -> None:
        await self._out.remove(list(self.names(output, formats).values()))

    async def remove_stale(self, output: Output) -> None:
        """Deletes what an earlier run wrote for this input, which has changed and can no longer be read."""
        if output.formats:
            await self._out.remove(list(self.names(output, _written(output)).values()), pictures_folder(output.stem))
            await self._out.save(blank(output, output.version))

    def _has(self, output: Output, format: Format) -> bool:
        return self._out.has(self.names(output, [format])[format])


def blank(output: Output, version: int) -> Output:
    """Gives the record of the same input with nothing written."""
    return Output(output.name, output.input, version=version, origin=output.origin)


def earlier_report(output: Output) -> FileReport | None:
    if not output.report:
        return None
    return FileReport(**{"unsure_words": None} | json.loads(output.report) | {"file": output.input})


def _stored_options(output: Output) -> FormatOptions:
    return FormatOptions.among(json.loads(output.format_options)) if output.format_options else FormatOptions()


def _written(output: Output) -> list[Format]:
    return check_formats((output.formats or "").split())
