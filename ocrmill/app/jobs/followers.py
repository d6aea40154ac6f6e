"""Streams a job's pages to callers as they are stored."""

import asyncio
import json
from collections.abc import AsyncGenerator

from pydantic_core import from_json, to_json

from ocrmill.app.service import Service
from ocrmill.app.store import Job, Store
from ocrmill.ocr import shutting_down

_PAGES_PER_QUERY = 50

_Row = tuple[int, str, int, bytes]


class Followers:
    def __init__(self, service: Service, store: Store) -> None:
        self._service, self._store = service, store
        self._wakeups: dict[str, asyncio.Event] = {}

    async def follow(self, job: Job, after: int, with_blocks: bool = True) -> AsyncGenerator[bytes, None]:
        """Yields a JSON line for each page, in the order in which they ended, until the job does."""
        try:
            while True:
                wakeup = self._wakeups.setdefault(job.id, asyncio.Event())
                is_finished, rows = await asyncio.to_thread(self._next_pages, job.id, after)
                rows = rows if with_blocks else await asyncio.to_thread(_without_blocks, rows)
                for after, result_key, doubts, page_json in rows:
                    position = job.position(result_key)
                    name = job.files[position].name
                    head = json.dumps({"cursor": after, "file": name, "file_index": position, "doubts_left": doubts})
                    # The two objects are joined as text, which spares parsing the page.
                    yield head[:-1].encode() + b"," + page_json[1:] + b"\n"
                if not rows:
                    if is_finished:
                        return
                    if self._service.is_draining:
                        raise shutting_down()
                    await wakeup.wait()
        finally:
            self.wake(job.id)  # Otherwise the event of a job that has ended would be kept for ever.

    def _next_pages(self, job_id: str, after: int) -> tuple[bool, list[_Row]]:
        """Tells whether these are the last. It looks at the job twice, for a deletion would pass for the end."""
        finished_at = self._store.jobs.finished_at(job_id)
        rows = self._store.pages.of_job(job_id, after, _PAGES_PER_QUERY)
        return bool(finished_at and not rows and finished_at == self._store.jobs.finished_at(job_id)), rows

    def wake(self, job_id: str) -> None:
        if wakeup := self._wakeups.pop(job_id, None):
            wakeup.set()

    def wake_all(self) -> None:
        for job_id in list(self._wakeups):
            self.wake(job_id)


def _without_blocks(rows: list[_Row]) -> list[_Row]:
    return [(cursor, key, doubts, to_json(from_json(page) | {"blocks": []})) for cursor, key, doubts, page in rows]
