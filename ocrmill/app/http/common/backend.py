"""What the routes work with, for as long as the server runs."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass

from fastapi import Request

from ocrmill.app.http.common.uploads import Receiver
from ocrmill.app.jobs.jobs import Jobs
from ocrmill.app.service import Service
from ocrmill.app.service.status import GaugeCollector
from ocrmill.app.store import DataFolder, StoredFiles
from ocrmill.ocr import OcrmillError

log = logging.getLogger(__name__)


@dataclass
class Backend:
    service: Service
    data: DataFolder
    receiver: Receiver
    jobs: Jobs
    files: StoredFiles

    def drain(self) -> None:
        self.service.drain()
        self.jobs.followers.wake_all()


def backend_of(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


@asynccontextmanager
async def running_backend(service: Service) -> AsyncIterator[Backend]:
    # This comes first, so that a second server fails before models load.
    with closing(DataFolder(service.settings)) as data:
        async with service:
            service.recorder.registry.register(GaugeCollector(service))
            backend = Backend(service, data, Receiver(service, data), Jobs(service, data), StoredFiles(data))
            chores = [
                asyncio.create_task(_expire_now_and_then(backend)),
                asyncio.create_task(backend.jobs.runner.disk.run()),
            ]
            try:
                yield backend
            finally:
                service.abandon_all()
                for chore in chores:
                    chore.cancel()
                await asyncio.wait(chores)
                await backend.jobs.close()


async def _expire_now_and_then(backend: Backend) -> None:
    retention = backend.service.settings.retention_hours * 3600
    while True:
        try:
            await backend.jobs.expire(before=time.time() - retention)
            await asyncio.to_thread(backend.files.expire, time.time() - retention)
        except Exception:
            log.exception("Old jobs could not be removed")
        await asyncio.sleep(min(60, retention / 4))


@asynccontextmanager
async def deadline(service: Service) -> AsyncIterator[asyncio.Timeout]:
    try:
        async with asyncio.timeout(service.settings.timeout_seconds) as timeout:
            yield timeout
    except TimeoutError:
        raise past_deadline(service) from None


def past_deadline(service: Service) -> OcrmillError:
    seconds = service.settings.timeout_seconds
    return OcrmillError(
        "deadline_exceeded", f"The request took over {seconds:g} s (--timeout-seconds). Use /jobs for long work."
    )
