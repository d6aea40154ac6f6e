"""The files of one job on disk."""

from pathlib import Path

from ocrmill.app.service import ReadRequest
from ocrmill.app.store import DataFolder, Job
from ocrmill.ocr import Source


class JobFolder:
    def __init__(self, data: DataFolder, job: Job) -> None:
        self.path, self._job = data.path / "jobs" / job.id, job

    def request(self, position: int) -> ReadRequest:
        """Asks for one of the job's files, with its password for as long as that is kept."""
        job, file, secret = self._job, self._job.files[position], password_file(self.path, position)
        twin = self.path / file.highres_stored_as if file.highres_stored_as else None
        path, password = self.path / file.stored_as, secret.read_text("utf-8") if secret.exists() else job.password
        return ReadRequest(
            Source(path, twin, password, contents=file.contents, unpacked=unpacked_folder(path)),
            job.options,
            text_layer=job.text_layer,
            tenant=job.tenant,
            name=file.name,
            format_options=job.format_options,
            request_id=job.request_id,
            job_id=job.id,
            numbers=job.numbers(position),
            page_count=file.outline.page_count if file.outline else None,
            pixels=file.outline.pixels if file.outline else None,
        )

    def prepared_pdf(self, position: int) -> Path:
        """Names the searchable PDF that was made while the password was still kept, with the options that it has."""
        options = self._job.format_options
        chosen = "".join(f"-{name}" for name in ("pdfa", "upright", "split") if getattr(options, name))
        return self.path / f"{position}{chosen}.pdf"


def password_file(folder: Path, position: int) -> Path:
    return folder / f"{position}.password"


def unpacked_folder(file: Path) -> Path:
    return file.with_suffix(".unpacked")
