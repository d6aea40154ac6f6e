"""Holds the jobs while their pages cannot be stored, so that the engine reads none in vain."""

import asyncio
import logging
from collections.abc import Callable, Hashable
from typing import NoReturn

from ocrmill.app.service import Service
from ocrmill.app.store import Storage
from ocrmill.app.threads import in_thread
from ocrmill.ocr import OcrmillError

HOLDING_CODES = ("disk_full", "store_unavailable")
_FLOOR_BYTES = 8 * 2**20  # The pages that are in the engine already still fit in this.
_LOOK_SECONDS = 0.5

log = logging.getLogger(__name__)


class Holds:
    def __init__(self, service: Service, storage: Storage) -> None:
        self._service, self._storage = service, storage
        self._failing: dict[Hashable, OcrmillError] = {}  # A user's quota or a read-only disk shows only in writes.
        self.look()

    async def run(self) -> NoReturn:
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            self.look()

    def outage(self) -> OcrmillError | None:
        """Tells of a full disk, or a database or bucket that is away."""
        if self._storage.spool.free_bytes() < _FLOOR_BYTES:
            return _disk_full()
        return next(filter(None, self._storage.outages.values()), None)

    def look(self) -> None:
        """Holds the jobs if there is a reason, and lets them go on once it has passed."""
        reason, before = self.outage() or next(iter(self._failing.values()), None), self._service.hold_reason
        if str(reason) == str(before):
            return
        log.warning("%s", reason or "Jobs go on")
        self._service.hold_bulk(reason)
        if not reason:
            self._storage.on_room()

    def note(self, writer: Hashable, error: BaseException | None) -> bool:
        """Notes how a writer's last attempt went. Tells whether it failed in a way that holds the jobs."""
        if not (isinstance(error, OcrmillError) and error.code in HOLDING_CODES):
            self._failing.pop(writer, None)
            return False
        self._failing[writer] = _disk_full() if error.code == "disk_full" else error
        self.look()
        return True

    async def write(self, step: Callable[[], None]) -> None:
        """Repeats a write until it can be made, so that a page that has been read is not read again."""
        try:
            while True:
                try:
                    return await in_thread(step)
                except OcrmillError as error:
                    if not self.note(step, error) or self._service.is_draining:
                        raise
                await asyncio.sleep(_LOOK_SECONDS)
        finally:
            self.note(step, None)


def _disk_full() -> OcrmillError:
    message = "The disk of --data-dir is full, so jobs are held. Delete finished jobs, or free some space."
    return OcrmillError("disk_full", message, 60)
