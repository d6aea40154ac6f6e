"""Holds the jobs while the disk is full, so that the engine reads no page that cannot be stored."""

import asyncio
import logging
from collections.abc import Callable
from typing import NoReturn

from ocrmill.app.service import Service
from ocrmill.app.store import DataFolder
from ocrmill.app.threads import in_thread
from ocrmill.ocr import OcrmillError

_FLOOR_BYTES = 8 * 2**20  # The pages that are in the engine already still fit in this.
_LOOK_SECONDS = 0.5

log = logging.getLogger(__name__)


class DiskWatch:
    def __init__(self, service: Service, data: DataFolder) -> None:
        self._service, self._data = service, data
        self._failing_writes = 0  # A user's quota or a read-only disk shows only in these.
        self.look()

    async def run(self) -> NoReturn:
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            self.look()

    def look(self) -> None:
        """Holds the jobs if the disk has filled up, and lets them go on if it has room again."""
        is_full = bool(self._failing_writes) or self._data.free_bytes() < _FLOOR_BYTES
        if is_full == bool(self._service.hold_reason):
            return
        message = "The disk of --data-dir is full, so jobs are held. Delete finished jobs, or free some space."
        log.warning("%s", message if is_full else "The disk has room again, and jobs go on")
        self._service.hold_bulk(OcrmillError("disk_full", message, 60) if is_full else None)
        if not is_full:
            self._data.ballast.restore()

    async def write(self, step: Callable[[], None]) -> None:
        """Repeats a write until there is room for it, so that a page that has been read is not read again."""
        has_failed = False
        try:
            while True:
                try:
                    return await in_thread(step)
                except OcrmillError as error:
                    if error.code != "disk_full" or self._service.is_draining:
                        raise
                if not has_failed:
                    has_failed = True
                    self._failing_writes += 1
                self.look()
                await asyncio.sleep(_LOOK_SECONDS)
        finally:
            if has_failed:
                self._failing_writes -= 1
