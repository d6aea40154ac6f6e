"""Writes a job's results in a format: one file, or a zip of several."""

import asyncio
import logging
import shutil
import zipfile
from functools import partial
from pathlib import Path, PurePosixPath

from pydantic import TypeAdapter

from ocrmill.app.jobs.folder import JobFolder
from ocrmill.app.service import Exporter
from ocrmill.app.settings import Settings
from ocrmill.app.store import DataFolder, Job
from ocrmill.app.store.data_folder import flush
from ocrmill.app.threads import in_thread
from ocrmill.ocr import EngineUnavailable, Notice, OcrmillError, writing_to_disk
from ocrmill.ocr.formats.names import Format, pictures_folder
from ocrmill.ocr.formats.part_names import safe_path
from ocrmill.ocr.formats.split import add_error, add_result

_WARNINGS = TypeAdapter(list[Notice])

log = logging.getLogger(__name__)


class _NoResult(OcrmillError):
    """One file has no result in this format, though the job's others may."""


class JobResults:
    def __init__(self, settings: Settings, data: DataFolder) -> None:
        self.exporter, self._data = Exporter(settings), data

    async def write(self, job: Job, format: Format) -> tuple[Path, list[Notice]]:
        """Writes the result in a folder of its own, which the caller removes. Returns the file and its warnings."""
        failures = []
        for place in self._data.spool_places:
            try:
                return await self._write_in(self._data.new_spool(place), job, format)
            except OcrmillError as error:
                if error.code not in ("disk_full", "unwritable"):
                    raise
                failures.append(error)
        if failures[0].code == "unwritable":
            raise failures[0]
        raise OcrmillError(
            "disk_full", "No disk has room for this result. Delete other jobs, or read it from /pages.", 60
        )

    async def prepare_pdf(self, job: Job, position: int) -> None:
        """Makes a protected file's searchable PDF ahead of time, since it cannot be made once the password is gone."""
        target = JobFolder(self._data, job).prepared_pdf(position)
        try:
            warnings = await self._export(job, position, "pdf", target)
        except OcrmillError as raised:
            if isinstance(raised, EngineUnavailable) or raised.code == "disk_full":  # Only these pass by themselves.
                raise
            log.warning("Job %s has no PDF of its file %d: %s", job.id, position, raised)
        else:
            with writing_to_disk():
                target.with_suffix(".warnings").write_bytes(_WARNINGS.dump_json(warnings))
            for path in (target, target.with_suffix(".warnings"), target.parent):
                await in_thread(partial(flush, path))

    async def _write_in(self, spool: Path, job: Job, format: Format) -> tuple[Path, list[Notice]]:
        target = spool / "result"
        try:
            if len(job.files) > 1:
                return target, await self._write_zip(job, format, target)
            return target, await self._write_file(job, 0, format, target)
        except BaseException:
            shutil.rmtree(spool, ignore_errors=True)
            raise

    async def _export(
        self, job: Job, position: int, format: Format, target: Path, pictures: Path | None = None
    ) -> list[Notice]:
        request = JobFolder(self._data, job).request(position)
        pages = self._data.store.pages.in_order(job.result_key(position), request.numbers)
        return await self.exporter.write(pages, request, {format: target}, target.parent, pictures)

    async def _write_file(
        self, job: Job, position: int, format: Format, target: Path, pictures: Path | None = None
    ) -> list[Notice]:
        """Writes one file's result. Raises `_NoResult` if the file is to blame, and another error if the server is."""
        pages, key = self._data.store.pages, job.result_key(position)
        error = await asyncio.to_thread(pages.error_if_all_failed, key)
        if error and format != "json":  # An empty text would pass for blank pages.
            raise _NoResult(error.code, error.message)
        prepared = JobFolder(self._data, job).prepared_pdf(position)
        if format == "pdf" and prepared.exists() and not await asyncio.to_thread(pages.has_corrections, key):
            with writing_to_disk():
                await in_thread(partial(shutil.copyfile, prepared, target))
                warnings = prepared.with_suffix(".warnings")
                return _WARNINGS.validate_json(warnings.read_bytes()) if warnings.exists() else []
        try:
            return await self._export(job, position, format, target, pictures)
        except OcrmillError as raised:
            if raised.http_status >= 500:
                raise
            remedy = (
                "The job no longer keeps this PDF's password. "
                "Send it in the header X-PDF-Password, or submit the job with format=pdf."
            )
            raise _NoResult(raised.code, remedy if raised.code == "password_required" else raised.message) from None

    async def _write_zip(self, job: Job, format: Format, target: Path) -> list[Notice]:
        member, all_warnings = target.with_name("member"), list[Notice]()
        taken: set[str] = set()
        with writing_to_disk(), zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
            for position, file in enumerate(job.files):
                stem = safe_path(file.name)
                while stem.lower() in taken:
                    stem += f"~{position + 1}"
                taken.add(stem.lower())
                pictures = target.with_name(pictures_folder(PurePosixPath(stem).name))
                try:
                    warnings = await self._write_file(job, position, format, member, pictures)
                except _NoResult as error:
                    all_warnings.append(add_error(archive, stem, error))
                    continue
                if job.format_options.split:
                    await in_thread(partial(_add_parts, archive, member, safe_path(file.name), stem))
                else:
                    await in_thread(partial(add_result, archive, stem, format, member, pictures, warnings))
                all_warnings += warnings
        return all_warnings


def _add_parts(archive: zipfile.ZipFile, split: Path, own_stem: str, stem: str) -> None:
    """Copies the zip of one file's parts into the job's, under the name that the file has there."""
    with zipfile.ZipFile(split) as parts:
        for name in parts.namelist():
            with (
                parts.open(name) as content,
                archive.open(stem + name.removeprefix(own_stem), "w", force_zip64=True) as copy,
            ):
                shutil.copyfileobj(content, copy)
