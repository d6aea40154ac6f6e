"""The files of one job."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from ocrmill.app.service import ReadRequest
from ocrmill.app.store import Job, JobFile, Storage
from ocrmill.app.store.passwords import SplitPassword
from ocrmill.ocr import OcrmillError, Source


class FileGone(OcrmillError):
    pass


class JobFolder:
    def __init__(self, storage: Storage, job: Job) -> None:
        self.path, self._storage, self._job = storage.root / job.folder, storage, job

    def request(self, position: int, numbers: Sequence[int] | None = None) -> ReadRequest:
        """Asks for these pages of a file, or for all. On a replica, only `opened` has the file itself at hand."""
        job, file = self._job, self._job.files[position]
        path = self.path / file.stored_as
        twin = self.path / file.highres_stored_as if file.highres_stored_as else None
        return ReadRequest(
            Source(path, twin, job.password, contents=file.contents, unpacked=unpacked_folder(path)),
            job.options,
            text_layer=job.text_layer,
            tenant=job.tenant,
            name=file.name,
            format_options=job.format_options,
            request_id=job.request_id,
            job_id=job.id,
            numbers=job.numbers(position) if numbers is None else numbers,
            page_count=file.outline.page_count if file.outline else None,
            pixels=file.outline.pixels if file.outline else None,
        )

    @asynccontextmanager
    async def opened(self, position: int, numbers: Sequence[int] | None = None) -> AsyncIterator[ReadRequest]:
        """Has on disk what these pages need, or all of the file. The request has the password while that is kept."""
        request, split = self.request(position, numbers), await self.kept_password(position)
        names = names_of(self._job.files[position], numbers)
        async with self._storage.using(self._job.folder, [*names, split.file] if split else names):
            if self._storage.is_shared and not all((self.path / name).exists() for name in names):
                raise FileGone("unreadable", "The bucket no longer has this file. Restore it, or send it again.")
            if password := split and split.read(self.path):
                request = replace(request, source=replace(request.source, password=password))
            yield request

    async def kept_password(self, position: int) -> SplitPassword | None:
        if not self._job.may_have_passwords:
            return None
        return await asyncio.to_thread(self._storage.store.passwords.find, self._job.id, position)

    def prepared_pdf(self, position: int) -> tuple[str, str]:
        """Names the searchable PDF that was made while the password was still kept, and the file of its warnings."""
        options, retries = self._job.format_options, self._job.files[position].retries
        chosen = [name for name in ("pdfa", "upright", "split") if getattr(options, name)]
        stem = "-".join([str(position), *chosen, *[f"retry{retries}"] * bool(retries)])
        return f"{stem}.pdf", f"{stem}.warnings"


def names_of(file: JobFile, numbers: Sequence[int] | None = None) -> set[str]:
    """Names what is stored of a file, with all that was unpacked from it, or only what holds these pages."""
    own = set(filter(None, (file.stored_as, file.highres_stored_as)))
    if not file.contents:
        return own
    parts = file.contents.parts if numbers is None else [file.contents.find(number)[0] for number in numbers]
    members = {f"{unpacked_folder(Path(file.stored_as))}/{part.file}" for part in parts if part.file}
    needs_own = numbers is None or any(not (part.file or part.error) for part in parts)
    return members | own if needs_own else members | (own - {file.stored_as})


def unpacked_folder(file: Path) -> Path:
    return file.with_suffix(".unpacked")
