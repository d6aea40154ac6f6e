"""The memory of --out: which input each output is of, and what it was made with."""

import hashlib
import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from ocrmill.app.runs.input_file import InputFile, is_url, twin_of
from ocrmill.app.runs.out_folder import OutFolder
from ocrmill.app.runs.plan import FileReport, Plan
from ocrmill.app.store import Output
from ocrmill.app.store.keys import settings_text, sha256
from ocrmill.ocr import OcrmillError, Source, cannot_open, stamp_of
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
        asked = [plan.format_options] * (plan.format_options != FormatOptions())  # The defaults change no stored key.
        self._settings_key = sha256(repr((self._settings, plan.pages, *asked)))[:16]

    def find(self, file: InputFile) -> Output:
        """Finds an input's output. A name that another existing input has gets a suffix from this one's path."""
        for name in (shortened(name, _MAX_NAME_BYTES) for name in (file.name, f"{file.name}~{sha256(file.path)[:8]}")):
            if (output := self._table.find(name)) is None:
                if not self._is_a_version(name):
                    break
            elif output.input == file.path or not _is_another_file(output.input, file.path):
                return replace(output, input=file.path)
        return Output(name, file.path)

    def next_version(self, output: Output) -> Output:
        """Gives an output that leaves this one's files as they are."""
        later = Output(output.name, output.input, version=output.version + 1)
        return self.next_version(later) if self._table.find(later.stem) else later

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
        if not (report := earlier_report(output)):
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
        """Also removes what is out of date and cannot be written again."""
        if report.status == "failed":
            await self.remove_stale(output)
            return self.formats_for(report)
        outdated = self.outdated(output, pages_changed)
        impossible = [] if self._plan.options.with_bboxes else [format for format in outdated if format in NEED_BOXES]
        await self.remove(output, impossible)
        return [format for format in dict.fromkeys([*self.formats_for(report), *outdated]) if format not in impossible]

    async def mark_written(self, output: Output, report: FileReport, but_for: Iterable[Format] = ()) -> None:
        formats = " ".join(sorted({*_written(output), *self.formats_for(report)}.difference(but_for)))
        text = json.dumps(vars(report))
        await self._out.save(replace(output, formats=formats, settings_key=self._settings_key, report=text))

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
        match = re.fullmatch(r"(.+)~([0-9]{1,9})", name)
        return bool(match and (first := self._table.find(match[1])) and first.version >= int(match[2]) > 1)


def earlier_report(output: Output) -> FileReport | None:
    return FileReport(**json.loads(output.report) | {"file": output.input}) if output.report else None


def digest_of(source: Source, output: Output, stamp: str | None) -> str:
    """Hashes the input, unless its stamp shows that the stored digest still holds."""
    if output.digest and output.stamp == stamp:
        return output.digest
    digests = []
    for path in source.paths:
        try:
            with path.open("rb") as content:
                digests.append(hashlib.file_digest(content, "sha256").hexdigest()[:32])
        except OSError as error:
            raise cannot_open(error) from error
    source.check_unchanged()
    return "+".join(digests)


def _written(output: Output) -> list[Format]:
    return check_formats((output.formats or "").split())


def _is_another_file(earlier: str, now: str) -> bool:
    if is_url(earlier):
        return is_url(now)
    try:
        return not os.path.samefile(earlier, now) if not is_url(now) else os.path.exists(earlier)
    except OSError:
        return False
