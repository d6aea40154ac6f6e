"""What the routes work with, for as long as the server runs."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import NoReturn

from fastapi import Request

from ocrmill.app.http.common.overview import Overview
from ocrmill.app.http.common.uploads import Receiver
from ocrmill.app.jobs.jobs import Jobs
from ocrmill.app.service import Service
from ocrmill.app.store import Storage, StoredFiles
from ocrmill.app.store.opening import open_storage
from ocrmill.app.teams import team_of
from ocrmill.app.threads import in_background
from ocrmill.ocr import OcrmillError

_MEASURE_SECONDS = 5
_THREADS_OF_A_REPLICA = 64  # Calls that wait for a slow database must leave some for uploads.

log = logging.getLogger(__name__)


@dataclass
class Backend:
    service: Service
    storage: Storage
    receiver: Receiver
    jobs: Jobs
    files: StoredFiles
    overview: Overview

    def drain(self) -> None:
        self.service.drain()
        self.jobs.followers.wake_all()

    async def expire(self) -> None:
        before = time.time() - self.service.settings.retention_hours * 3600
        await self.jobs.expire(before)
        await self.files.expire(before)
        await self.storage.sweep()

    async def update_usage(self) -> None:
        """Gives each team what its keys have stored as an --api-key, and measures what all have."""
        with suppress(OcrmillError):  # The store is away or full, which shows elsewhere.
            await asyncio.to_thread(self.storage.store.tenants.hand_over, self.service.teams.heirs)
        with suppress(OcrmillError):
            await asyncio.to_thread(self.storage.quota.measure)

    async def on_new_teams(self) -> None:
        await self.update_usage()
        for name in filter(None, map(team_of, self.storage.quota.by_tenant.keys() - self.service.teams.shares.keys())):
            log.warning("The team %s has jobs or files that no key reaches. Name it in --teams-file", name)


def backend_of(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


@asynccontextmanager
async def running_backend(service: Service) -> AsyncIterator[Backend]:
    settings, teams = service.settings, service.teams
    teams.load()
    if settings.database_url:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS_OF_A_REPLICA))
    # The storage comes first, so that a second server on one folder fails before models load.
    async with open_storage(settings, teams) as storage, service:
        jobs, overview = Jobs(service, storage), Overview(service, storage)
        backend = Backend(service, storage, Receiver(service, storage), jobs, StoredFiles(storage), overview)
        service.recorder.registry.register(overview)
        await backend.on_new_teams()
        async with (
            jobs.running(),
            in_background(
                _repeat(backend.expire, min(60, settings.retention_hours * 3600 / 4)),
                _repeat(backend.update_usage, _MEASURE_SECONDS),
                *([teams.follow_file(backend.on_new_teams)] if teams.path else []),
            ),
        ):
            try:
                yield backend
            finally:
                service.abandon_all()


async def _repeat(chore: Callable[[], Awaitable[None]], seconds: float) -> NoReturn:
    while True:
        try:
            await chore()
        except OcrmillError as error:
            log.warning("Old jobs and files could not be removed: %s", error)
        except Exception:
            log.exception("A chore failed, and will be tried again")
        await asyncio.sleep(seconds)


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
