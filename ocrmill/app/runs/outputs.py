"""The output folder's memory: which input each output is of, and what it was made with."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ocrmill.app.runs.plan import FileReport, Plan
from ocrmill.app.runs.walk import InputFile, twin_of
from ocrmill.app.store import Output, Store
from ocrmill.app.store.keys import settings_text, sha256
from ocrmill.ocr import OcrmillError, Source, cannot_open, stamp_of
from ocrmill.ocr.formats.export import remove_pictures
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
    def __init__(self, folder: Path, store: Store, plan: Plan, model: str, recognisers: Recognisers) -> None:
        self.recognisers = recognisers
        self._folder, self._table, self._plan = str(folder), store.outputs, plan
        self._settings = settings_text(model, plan.options, plan.text_layer)
        asked = [plan.format_options] * (plan.format_options != FormatOptions())  # The defaults change no stored key.
        self._settings_key = sha256(repr((self._settings, plan.pages, *asked)))[:16]

    def find(self, file: InputFile) -> Output:
        """Finds an input's output. A name that another existing input has gets a suffix from this one's path."""
        for name in (shortened(name, _MAX_NAME_BYTES) for name in (file.name, f"{file.name}~{sha256(file.path)[:8]}")):
            if (output := self._table.find(name)) is None:
                break
            if output.input == file.path or not _is_another_file(output.input, file.path):
                return replace(output, input=file.path)
        return Output(name, file.path)

    def stamp(self, file: InputFile) -> str | None:
        paths: list[str | Path] = [file.path]
        if self._plan.highres:
            with suppress(OcrmillError):  # A PDF has no twin.
                paths.append(twin_of(file, self._plan.highres))
        return stamp_of(paths)

    def finished_report(self, output: Output, stamp: str | None) -> FileReport | None:
        """Returns the report of an earlier run, if that left nothing to do."""
        if self._plan.force or not output.report or (output.stamp, output.settings_key) != (stamp, self._settings_key):
            return None
        report = FileReport(**json.loads(output.report) | {"file": output.input})
        may_gain = report.errors or report.warnings or has_more_for(report.recognisers, self.recognisers)
        if self._plan.retry_failed and may_gain:
            return None
        written = (output.formats or "").split()
        is_there = all(f in written and os.path.exists(self.path(output, f)) for f in self.formats_for(report))
        return report if is_there else None

    def formats_for(self, report: FileReport) -> list[Format]:
        """Lists the formats to write.

        A file with no page read gets only JSON, as an empty text would pass for a blank page.
        """
        return [format for format in self._plan.formats if report.status != "failed" or format == "json"]

    def result_key(self, digest: str) -> str:
        return sha256(f"{digest} {self._settings}")[:32]

    def path(self, output: Output, format: str) -> str:
        ending = f".{extension(format)}"
        return f"{self._folder}/{shortened(output.name, MAX_NAME_BYTES - len(ending))}{ending}"

    def pictures(self, output: Output) -> Path:
        return Path(self._folder, pictures_folder(output.name))

    def targets(self, output: Output, report: FileReport, pages_changed: bool) -> dict[Format, Path]:
        """Lists what is asked for, and any format of an earlier run that would otherwise be left out of date."""
        formats = self.formats_for(report)
        if report.status == "failed":
            self.remove_stale(output)
        elif pages_changed or output.settings_key != self._settings_key:
            for format in check_formats((output.formats or "").split()):
                if format in NEED_BOXES and not self._plan.options.with_bboxes:
                    Path(self.path(output, format)).unlink(missing_ok=True)
                elif os.path.exists(self.path(output, format)):
                    formats.append(format)
        return {format: Path(self.path(output, format)) for format in formats}

    def mark_written(self, output: Output, report: FileReport) -> None:
        output.formats = " ".join(sorted({*(output.formats or "").split(), *self.formats_for(report)}))
        output.settings_key, output.report = self._settings_key, json.dumps(vars(report))
        self._table.save(output)

    def remove_stale(self, output: Output) -> None:
        """Deletes what an earlier run wrote for this input, which has changed and can no longer be read."""
        for format in (output.formats or "").split():
            if os.path.isfile(path := self.path(output, format)):
                os.unlink(path)
        remove_pictures(self.pictures(output))
        self._table.save(Output(output.name, output.input))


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


def _is_another_file(earlier: str, now: str) -> bool:
    try:
        return not os.path.samefile(earlier, now)
    except OSError:
        return False
