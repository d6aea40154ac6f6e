"""Writes a job's results in a format: one file, or a zip of several."""

import asyncio
import logging
import shutil
import zipfile
from contextlib import nullcontext
from functools import partial
from pathlib import Path, PurePosixPath

from pydantic import TypeAdapter

from ocrmill.app.jobs.folder import JobFolder
from ocrmill.app.jobs.holds import HOLDING_CODES
from ocrmill.app.service import Exporter
from ocrmill.app.settings import Settings
from ocrmill.app.store import Job, Storage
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
    def __init__(self, settings: Settings, storage: Storage) -> None:
        self.exporter, self._storage = Exporter(settings), storage

    async def write(self, job: Job, format: Format) -> tuple[Path, list[Notice]]:
        """Writes the result in a folder of its own, which the caller removes. Returns the file and its warnings."""
        failures = []
        for place in self._storage.spool.places:
            try:
                return await self._write_in(self._storage.spool.new(place), job, format)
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
        names, spool = JobFolder(self._storage, job).prepared_pdf(position), self._storage.spool.new()
        try:
            warnings = await self._export(job, position, "pdf", spool / names[0])
            async with self._storage.using(job.folder, [], will_add=True):
                with writing_to_disk():
                    (spool / names[1]).write_bytes(_WARNINGS.dump_json(warnings))
                    for name in names:
                        (spool / name).replace(self._storage.root / job.folder / name)
                await self._storage.add(job.folder, names)
        except OcrmillError as raised:
            if isinstance(raised, EngineUnavailable) or raised.code in HOLDING_CODES:
                raise
            log.warning("Job %s has no PDF of its file %d: %s", job.id, position, raised)
        finally:
            shutil.rmtree(spool, ignore_errors=True)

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
        folder, needs_original = JobFolder(self._storage, job), job.format_options.needs_original(format)
        async with folder.opened(position) if needs_original else nullcontext(folder.request(position)) as request:
            in_order = partial(self._storage.store.pages.in_order, job.result_key(position), request.numbers)
            pages = await in_thread(partial(in_order, target.parent))
            return await self.exporter.write(pages, request, {format: target}, target.parent, pictures)

    async def _copy_prepared_pdf(self, job: Job, position: int, target: Path) -> list[Notice] | None:
        """Gives the PDF's warnings, or None if there is no such PDF."""
        folder = JobFolder(self._storage, job)
        names = folder.prepared_pdf(position)
        pdf, warnings = (folder.path / name for name in names)
        async with self._storage.using(job.folder, names):
            if not pdf.exists():
                return None
            with writing_to_disk():
                await in_thread(partial(shutil.copyfile, pdf, target))
                return _WARNINGS.validate_json(warnings.read_bytes()) if warnings.exists() else []

    async def _write_file(
        self, job: Job, position: int, format: Format, target: Path, pictures: Path | None = None
    ) -> list[Notice]:
        """Writes one file's result. Raises `_NoResult` if the file is to blame, and another error if the server is."""
        pages, key = self._storage.store.pages, job.result_key(position)
        error = await asyncio.to_thread(pages.error_if_all_failed, key)
        if error and format != "json":  # An empty text would pass for blank pages.
            raise _NoResult(error.code, error.message)
        if format == "pdf" and job.may_have_passwords and not await asyncio.to_thread(pages.has_corrections, key):
            warnings = await self._copy_prepared_pdf(job, position, target)
            if warnings is not None:
                return warnings
        try:
            return await self._export(job, position, format, target, pictures)
        except OcrmillError as raised:
            if raised.http_status >= 500:
                raise
            if raised.code == "password_required" and job.other_passwords:
                first, *others = job.other_passwords
                job = job.model_copy(update={"password": first, "other_passwords": others})
                return await self._write_file(job, position, format, target, pictures)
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
                    if error.code == "password_required" and not file.error:  # It was read, and a password would do.
                        all_warnings.append(Notice(code=error.code, message=error.message))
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
