"""The output folder's memory: which input each output is of, and what it was made with."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path

from ocrmill.app.jobs.store import Store
from ocrmill.app.runs.plan import FileReport, Plan
from ocrmill.app.runs.walk import Found, twin_of
from ocrmill.ocr.errors import OcrmillError
from ocrmill.ocr.formats.names import NEED_BOXES, Format, check_formats
from ocrmill.ocr.tasks import Source

_MAX_NAME_BYTES = 250  # leaves room for the longest extension


@dataclass
class Output:
    """`name` lacks the format's extension. `stamp` tells cheaply that the input has not changed."""

    name: str
    input: str
    stamp: str | None = None
    digest: str | None = None
    made_with: str | None = None
    formats: str | None = None
    report: str | None = None


class Outputs:
    def __init__(self, folder: Path, store: Store, plan: Plan, model: str) -> None:
        self._folder, self._store, self._plan = str(folder), store, plan
        self._way = repr((model, *vars(plan.options).values(), plan.text_layer))
        self._made_with = hashlib.sha256(repr((self._way, plan.pages)).encode()).hexdigest()[:16]

    def find(self, found: Found) -> Output:
        """A name that is another input's, one that still exists, gets a suffix from this one's path."""
        plain = _shortened(found.name)
        for name in (plain, _shortened(f"{found.name}~{_short_hash(found.path)}")):
            rows = self._store.sql("SELECT * FROM outputs WHERE name = ?", os.fsencode(name))
            if not rows:
                break
            output = Output(name, os.fsdecode(rows[0][1]), *rows[0][2:])
            if output.input == found.path or not _is_another_file(output.input, found.path):
                output.input = found.path
                return output
        return Output(name, found.path)

    def save(self, output: Output) -> None:
        values = os.fsencode(output.name), os.fsencode(output.input), *list(vars(output).values())[2:]
        self._store.sql("INSERT OR REPLACE INTO outputs VALUES (?, ?, ?, ?, ?, ?, ?)", *values)

    def stamp(self, found: Found) -> str | None:
        paths: list[str | Path] = [found.path]
        try:
            if self._plan.highres:
                paths.append(twin_of(found, self._plan.highres))
        except OcrmillError:
            pass  # a PDF has none
        try:
            return " ".join(f"{s.st_size} {s.st_mtime_ns} {s.st_ctime_ns}" for s in map(os.stat, paths))
        except OSError:
            return None

    def finished_report(self, output: Output, stamp: str | None) -> FileReport | None:
        """The report of an earlier run, if that left nothing to do."""
        if self._plan.force or not output.report or (output.stamp, output.made_with) != (stamp, self._made_with):
            return None
        report = FileReport(**json.loads(output.report) | {"file": output.input})
        if self._plan.retry_failed and (report.errors or report.warnings):
            return None
        written = (output.formats or "").split()
        is_there = all(f in written and os.path.exists(self.path(output, f)) for f in self.formats_for(report))
        return report if is_there else None

    def formats_for(self, report: FileReport) -> list[Format]:
        """Of a file with no page read, only JSON can say so. An empty text would pass for a blank page."""
        return [format for format in self._plan.formats if report.status != "failed" or format == "json"]

    def reading(self, digest: str) -> str:
        return hashlib.sha256(f"{digest} {self._way}".encode()).hexdigest()[:32]

    def path(self, output: Output, format: str) -> str:
        return f"{self._folder}/{output.name}.{format}"

    def targets(self, output: Output, report: FileReport, pages_changed: bool) -> dict[Format, Path]:
        """What is asked for, and any format of an earlier run that would otherwise be left out of date."""
        formats = self.formats_for(report)
        if report.status == "failed":
            self.remove_stale(output)
        elif pages_changed or output.made_with != self._made_with:
            for format in check_formats((output.formats or "").split()):
                if format in NEED_BOXES and not self._plan.options.with_bboxes:
                    Path(self.path(output, format)).unlink(missing_ok=True)
                elif os.path.exists(self.path(output, format)):
                    formats.append(format)
        return {format: Path(self.path(output, format)) for format in formats}

    def mark_written(self, output: Output, report: FileReport) -> None:
        output.formats = " ".join(sorted({*(output.formats or "").split(), *self.formats_for(report)}))
        output.made_with, output.report = self._made_with, json.dumps(vars(report))
        self.save(output)

    def remove_stale(self, output: Output) -> None:
        """What an earlier run wrote for this input, which has changed and can no longer be read."""
        for format in (output.formats or "").split():
            Path(self.path(output, format)).unlink(missing_ok=True)
        self.save(Output(output.name, output.input))


def digest_of(source: Source) -> str:
    digests = []
    for path in filter(None, (source.path, source.highres_path)):
        try:
            with path.open("rb") as file:
                digests.append(hashlib.file_digest(file, "sha256").hexdigest()[:32])
        except OSError as error:
            raise OcrmillError(
                "unreadable", f"It cannot be read: {error.strerror}. Check its disk and permissions."
            ) from error
    return "+".join(digests)


def _is_another_file(earlier: str, now: str) -> bool:
    try:
        return not os.path.samefile(earlier, now)
    except OSError:
        return False


def _shortened(name: str) -> str:
    folder, slash, base = name.rpartition("/")
    if len(os.fsencode(base)) <= _MAX_NAME_BYTES:
        return name
    return f"{folder}{slash}{os.fsencode(base)[:230].decode(errors='ignore')}~{_short_hash(base)}"


def _short_hash(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:8]
