"""Gives a job a new round, for its pages that are worth reading again."""

import asyncio
from contextlib import suppress
from functools import partial

from ocrmill.app.jobs.folder import JobFolder, names_of
from ocrmill.app.jobs.inspection import inspected_again
from ocrmill.app.service import Service
from ocrmill.app.store import Job, Storage
from ocrmill.app.store.passwords import SplitPassword
from ocrmill.app.threads import in_thread
from ocrmill.ocr import OcrmillError, writing_to_disk


async def reopen(service: Service, storage: Storage, earlier: Job, password: str | None) -> bool:
    """Forgets the job's retryable pages. Returns False if another replica has changed the job meanwhile.

    A file whose password is gone cannot be read again, so its pages keep what they have.
    """
    job, folder = earlier.model_copy(deep=True), JobFolder(storage, earlier)
    retryable = await asyncio.to_thread(_retryable_positions, service, storage, job)
    readable: list[int] = []
    passwords: dict[int, str] = {}
    has_unlocked = False
    async with storage.using(job.folder, [], will_add=True):
        for position in retryable:
            async with folder.opened(position) as request:
                file, is_unlocked = await inspected_again(service, earlier, position, request.source, password)
            if file:
                readable.append(position)
                job.files[position] = file.model_copy(update={"retries": earlier.files[position].retries + 1})
                # A password that is still kept is stored anew, since the last round may be about to forget it.
                if needed := password if is_unlocked else request.source.password:
                    passwords[position] = needed
            has_unlocked |= is_unlocked
        if (retryable and not readable) or (password and not has_unlocked):
            cause = "That password is wrong for each locked file" if password else "The job keeps no password"
            raise OcrmillError("password_required", f"{cause}. Send the right one in the header X-PDF-Password.")
        return await _store(storage, job, earlier, readable, passwords)


def _retryable_positions(service: Service, storage: Storage, job: Job) -> list[int]:
    pages, installed = storage.store.pages, service.engine.recognisers()
    for key in map(job.result_key, range(len(job.files))):
        pages.make_retryable(key, pages.missing_a_recogniser(key, installed))
    return sorted(map(job.position, pages.retryable_keys(job.id)))


async def _store(storage: Storage, job: Job, earlier: Job, positions: list[int], passwords: dict[int, str]) -> bool:
    folder = JobFolder(storage, earlier)
    with writing_to_disk():
        split = {position: SplitPassword.write(text, folder.path) for position, text in passwords.items()}
    added, outdated = {each.file for each in split.values()}, set[str]()
    new_numbers: dict[str, dict[int, int] | None] = {}
    for position in positions:
        old, new = earlier.files[position], job.files[position]
        added |= names_of(new) - names_of(old)
        if earlier.may_have_passwords:
            outdated.update(folder.prepared_pdf(position))
        if position in split and (replaced := await folder.kept_password(position)):
            outdated.add(replaced.file)
        before, after = old.contents, new.contents
        new_numbers[job.result_key(position)] = (
            before.numbers_in(after) if before and after and before != after else None
        )
    job.may_have_passwords |= bool(split)
    await asyncio.to_thread(job.count_pages)
    await storage.add(job.folder, added)
    is_reopened = await in_thread(partial(storage.store.jobs.reopen, job, earlier, new_numbers, split))
    with suppress(OcrmillError):  # Otherwise they go with the job.
        await storage.remove(job.folder, outdated if is_reopened else added)
    return is_reopened
