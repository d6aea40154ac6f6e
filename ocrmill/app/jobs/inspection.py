"""Describes a job's file when it comes, and again for a retry."""

from dataclasses import replace

from ocrmill.app.jobs.folder import unpacked_folder
from ocrmill.app.service import Service
from ocrmill.app.store import Job, JobFile
from ocrmill.ocr import Contents, EngineUnavailable, InspectedFile, Notice, OcrmillError, Source, select_pages

_LOCKED = "password_required"
_MAY_PASS = (_LOCKED, "not_installed", "page_timeout")  # A file that was refused for one of these is tried again.


async def inspected(service: Service, name: str, source: Source, pages: str | None, separator: str | None) -> JobFile:
    """Gives the reason too if the file cannot be read. A container is unpacked beside itself."""
    twin = source.highres_path.name if source.highres_path else None
    file = JobFile(name=name, stored_as=source.path.name, highres_stored_as=twin)
    try:
        source, outline = await service.inspector.inspect(source, unpacked_folder(source.path), separator, bulk=True)
        select_pages(pages, outline.page_count, source.contents)
        file.outline, file.contents = outline, source.contents
    except OcrmillError as error:
        if isinstance(error, EngineUnavailable) or error.code == "disk_full":
            raise
        file.error = Notice(code=error.code, message=error.message)
    return file


async def inspected_again(
    service: Service, job: Job, position: int, source: Source, password: str | None
) -> tuple[JobFile | None, bool]:
    """Gives the file as it can be read now, or None if it is locked, and whether this password opened anything."""
    file, with_password = job.files[position], replace(source, password=password)
    if file.error and file.error.code in _MAY_PASS:
        found = await inspected(
            service, file.name, with_password if password else source, job.pages, job.options.separator
        )
        is_locked = found.error is not None and found.error.code == _LOCKED
        return None if is_locked else found, file.error.code == _LOCKED and not is_locked
    if file.contents and any(part.error for part in file.contents.parts):
        folder, unpacker = unpacked_folder(source.path), service.inspector.unpacker
        opened = await unpacker.unpack(with_password if password else source, folder, job.options.separator, bulk=True)
        assert opened.contents
        changes = {"contents": opened.contents, "outline": InspectedFile(opened.contents.page_count, None)}
        return file.model_copy(update=changes), bool(_locked_names(file.contents) - _locked_names(opened.contents))
    if not await _is_locked(service, source):
        return file, False
    is_unlocked = bool(password) and not await _is_locked(service, with_password)
    return file if is_unlocked else None, is_unlocked


def _locked_names(contents: Contents) -> set[str | None]:
    return {part.name for part in contents.parts if part.error and part.error[0] == _LOCKED}


async def _is_locked(service: Service, source: Source) -> bool:
    """Tells whether the file, or a PDF among its members, needs another password."""
    files = [source]
    if source.contents:
        first_pages = (offset + 1 for part, offset in source.contents.with_offsets() if part.page_count)
        files = list(dict.fromkeys(source.locate(number)[0] for number in first_pages))
    for file in (file for file in files if not file.is_typeset):
        try:
            await service.inspector.headers(file, bulk=True)
        except OcrmillError as error:
            if isinstance(error, EngineUnavailable):
                raise
            if error.code == _LOCKED:
                return True
    return False
