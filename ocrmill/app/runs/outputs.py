"""The memory of --out: which input each output is of, and what it was made with."""

import asyncio
import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from ocrmill.app.runs.digests import has_only_grown
from ocrmill.app.runs.input_file import InputFile, is_url, twin_of
from ocrmill.app.runs.out_folder import OutFolder
from ocrmill.app.runs.plan import FileReport, Plan
from ocrmill.app.store import Output
from ocrmill.app.store.keys import settings_text, sha256
from ocrmill.ocr import OcrmillError, stamp_of
from ocrmill.ocr.formats.names import (
    MAX_NAME_BYTES,
    NEED_BOXES,
    Format,
    FormatOptions,
    check_formats,
    extension,
    pictures_folder,
    shortened,
)
from ocrmill.ocr.languages import Recognisers, has_more_for

_MAX_NAME_BYTES = 250  # This leaves room for most extensions. Stored names depend on it.


class Outputs:
    def __init__(self, out: OutFolder, plan: Plan, model: str, recognisers: Recognisers) -> None:
        self.recognisers = recognisers
        self._out, self._table, self._plan = out, out.store.outputs, plan
        self._settings = settings_text(model, plan.options, plan.text_layer)
        self._settings_key = sha256(repr((self._settings, plan.pages)))[:16]
        # Scanners reuse names, so once a folder has been watched, no run replaces the result of other content.
        self.keeps_versions = plan.watch or bool(out.store.fact("watched"))

    def find(self, file: InputFile) -> Output:
        """Finds an input's output. A name that another existing input has gets a suffix from this one's path."""
        name = shortened(file.name, _MAX_NAME_BYTES)
        if (plain := self._table.find(name)) and plain.input == file.path:
            return plain
        other_name = shortened(f"{file.name}~{sha256(file.path)[:8]}", _MAX_NAME_BYTES)
        if suffixed := self._table.find(other_name):
            return replace(suffixed, input=file.path)
        is_taken = _is_another_file(plain.input, file.path) if plain else self._is_a_version(name)
        if is_taken:
            return Output(other_name, file.path)
        return replace(plain, input=file.path) if plain else Output(name, file.path)

    async def version_for(self, output: Output, path: Path, digest: str) -> Output:
        """Gives the output for this content, which leaves the files of another document under its name as they are."""
        earlier = earlier_report(output)
        has_a_result = earlier is not None and earlier.status != "failed"
        if not (self.keeps_versions and has_a_result and output.stamp and output.digest):
            return output
        if output.digest == digest or await asyncio.to_thread(has_only_grown, path, output.stamp, output.digest):
            return output
        later = (Output(output.name, output.input, version=version) for version in count(output.version + 1))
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
        if self._plan.retry_failed and may_gain:
            return None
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
        endings = {format: f".{extension(format)}" for format in formats}
        return {format: shortened(output.stem, MAX_NAME_BYTES - len(end)) + end for format, end in endings.items()}

    def outdated(self, output: Output, pages_changed: bool) -> list[Format]:
        """Lists the formats of an earlier run that must be written again, even if they are not asked for."""
        if not pages_changed and output.settings_key == self._settings_key:
            return []
        return [format for format in _written(output) if self._has(output, format)]

    async def formats_to_write(self, output: Output, report: FileReport, pages_changed: bool) -> list[Format]:
        """Lists the formats that are asked for or out of date, and removes those that cannot be written again."""
        if report.status == "failed":
            await self.remove_stale(output)
            return self.formats_for(report)
        outdated = self.outdated(output, pages_changed)
        impossible = [] if self._plan.options.with_bboxes else [format for format in outdated if format in NEED_BOXES]
        await self.remove(output, impossible)
        return [format for format in dict.fromkeys([*self.formats_for(report), *outdated]) if format not in impossible]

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
            await self._out.save(Output(output.name, output.input, version=output.version))

    def _has(self, output: Output, format: Format) -> bool:
        return self._out.has(self.names(output, [format])[format])

    def _is_a_version(self, name: str) -> bool:
        """Tells whether another input's later version, such as `scan.pdf~2`, has this name."""
        match = re.fullmatch(r"(.+)~([0-9]{1,9})", name)
        if not match:
            return False
        first = self._table.find(match[1])
        return first is not None and 1 < int(match[2]) <= first.version


def earlier_report(output: Output) -> FileReport | None:
    return FileReport(**json.loads(output.report) | {"file": output.input}) if output.report else None


def _stored_options(output: Output) -> FormatOptions:
    return FormatOptions.among(json.loads(output.format_options)) if output.format_options else FormatOptions()


def _written(output: Output) -> list[Format]:
    return check_formats((output.formats or "").split())


def _is_another_file(earlier: str, now: str) -> bool:
    if is_url(earlier) or is_url(now):
        return is_url(earlier) or os.path.exists(earlier)
    try:
        return not os.path.samefile(earlier, now)
    except OSError:
        return False
