"""Writes a job's results in a format: one file, or a zip of several."""

import asyncio
import shutil
import zipfile
from pathlib import Path, PurePosixPath

from ocrmill.app.jobs.folder import JobFolder
from ocrmill.app.service import Exporter
from ocrmill.app.settings import Settings
from ocrmill.app.store import DataFolder, Job
from ocrmill.ocr import OcrmillError, writing_to_disk
from ocrmill.ocr.formats.names import Format


class JobResults:
    def __init__(self, settings: Settings, data: DataFolder) -> None:
        self.exporter, self._data = Exporter(settings), data

    async def export(self, job: Job, position: int, format: Format, target: Path) -> None:
        request = JobFolder(self._data, job).request(position)
        pages = self._data.store.pages.in_order(job.result_key(position), request.numbers)
        await self.exporter.write(pages, request, {format: target}, target.parent)

    async def write_file(self, job: Job, position: int, format: Format, target: Path) -> None:
        error, prepared = job.files[position].error, JobFolder(self._data, job).prepared_pdf(position)
        if error and format != "json":
            raise OcrmillError(error.code, error.message)
        if format == "pdf" and prepared.exists():
            await asyncio.to_thread(shutil.copyfile, prepared, target)
            return
        try:
            await self.export(job, position, format, target)
        except OcrmillError as raised:
            if raised.code != "password_required":
                raise
            raise OcrmillError(
                raised.code, "The job no longer keeps this PDF's password. Submit it with format=pdf, or use /export."
            ) from None

    async def write_zip(self, job: Job, format: Format, target: Path) -> None:
        member, taken = target.with_name("member"), set[str]()
        with writing_to_disk(), zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
            for position, file in enumerate(job.files):
                parts = PurePosixPath(file.name.replace("\\", "/").replace(":", "_")).parts
                name = "/".join(part for part in parts if part.strip("./")) or "upload"
                while name.lower() in taken:
                    name += f"~{position + 1}"
                taken.add(name.lower())
                try:
                    await self.write_file(job, position, format, member)
                    await asyncio.to_thread(archive.write, member, f"{name}.{format}")
                except OcrmillError as error:
                    if error.http_status >= 500 and not file.error:
                        raise
                    archive.writestr(f"{name}.error", f"{error.code}: {error.message}\n")
