"""Keeps this server supplied with tasks from the store, and the store told of those that are done."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import Context
from functools import partial
from typing import NoReturn

from ocrmill.app.jobs.claims import Claim, Claims, Places
from ocrmill.app.jobs.followers import Followers
from ocrmill.app.jobs.holds import Holds
from ocrmill.app.jobs.runner import Runner
from ocrmill.app.jobs.webhooks import Webhooks
from ocrmill.app.service import Service
from ocrmill.app.store import Storage
from ocrmill.app.store.tasks import PAGES_PER_TASK, Progress, Task
from ocrmill.app.teams import team_of
from ocrmill.app.threads import in_thread
from ocrmill.ocr import OcrmillError
from ocrmill.timing.spans import as_team

_SURVEY_SECONDS = 1
_RETRY_SECONDS = 5
_GIVE_BACK_SECONDS = 5
_WEBHOOKS_AT_A_TIME = 200

log = logging.getLogger(__name__)


class Dispatcher:
    """The store is the truth. What is claimed there but not here is released, and the other way round, cancelled."""

    def __init__(
        self, service: Service, storage: Storage, runner: Runner, webhooks: Webhooks, followers: Followers, holds: Holds
    ) -> None:
        self._service, self._storage, self._table = service, storage, storage.store.tasks
        self._runner, self._webhooks, self._followers, self._holds = runner, webhooks, followers, holds
        self._wakeup, self._turn = asyncio.Event(), asyncio.Lock()
        self.claims = Claims(self._wakeup.set)
        self._progress: dict[str, Progress] = {}
        self._changed: set[str] = set()
        self._may_fill: set[Places] = set()  # The store may have tasks for these.
        self._may_have_webhooks = False
        self._survey_at = 0.0
        self._fit_at = time.monotonic()

    def progress(self) -> dict[str, Progress]:
        """Gives what is left of each unfinished job, on all replicas."""
        read = self.claims.pages_read()
        return {id: Progress(tenant, max(0, left - read[id])) for id, (tenant, left) in self._progress.items()}

    @property
    def has_work_in_hand(self) -> bool:
        is_reading = any(claim.task.kind != "webhook" for claim in self.claims.running.values())
        return is_reading or self._webhooks.attempts_under_way > 0

    def note_change(self, job_id: str | None) -> None:
        """Notes that a job, or with None any, was added, retried, finished or deleted."""
        if job_id is None:
            self._survey_at = 0
        else:
            self._changed.add(job_id)
        self._wakeup.set()

    async def catch_up(self, job_id: str) -> None:
        """Returns once this server has acted on a change to the job."""
        self._changed.add(job_id)
        # The step serves all tenants, so it is kept out of the caller's trace, and goes on if the caller leaves.
        await asyncio.shield(asyncio.create_task(self.step(), context=Context()))

    async def run(self) -> NoReturn:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(self._survey_at - time.monotonic()):
                    await self._wakeup.wait()
            self._wakeup.clear()
            await self.step()

    async def close(self) -> None:
        async with self._turn:
            await self.claims.cancel(self.claims.running)
            with suppress(OcrmillError):
                await self._report_done(of_all_jobs=True)

    async def step(self) -> None:
        async with self._turn:
            if is_due := time.monotonic() >= self._survey_at:
                self._survey_at = time.monotonic() + _SURVEY_SECONDS
            failure = None
            for stage in (self._report_done, self._survey, self._claim):
                try:
                    await stage(is_due)
                except Exception as error:
                    failure = error
            if (failure or is_due) and not self._holds.note(self, failure) and failure:
                log.error("The store's tasks could not be handled", exc_info=failure)

    async def _report_done(self, of_all_jobs: bool) -> None:
        """Removes the tasks that are done. A job that still has others here can wait, which spares most writes."""
        by_round: dict[tuple[str, str], list[Task]] = defaultdict(list)
        for task in self.claims.done.values():
            by_round[task.job_id, task.round].append(task)
        busy = set() if of_all_jobs or not by_round else {claim.task.round for claim in self.claims.running.values()}
        for (job_id, round), tasks in by_round.items():
            if round in busy:
                continue
            with as_team(team_of(tasks[0].tenant)):
                left = await in_thread(partial(self._table.finish, job_id, round, tasks))
            for task in tasks:
                del self.claims.done[task.id]
            if left is None:
                self._progress.pop(job_id, None)
                self._changed.add(job_id)
            elif job_id in self._progress:
                self._progress[job_id] = self._progress[job_id]._replace(pages_left=left)

    async def _survey(self, of_all_jobs: bool) -> None:
        """Looks at what has changed in the store, and brings the claims into line with it."""
        changed, self._changed = self._changed, set()
        if not (changed or of_all_jobs):
            return

        def look() -> tuple[set[int], dict[str, Progress]]:
            if of_all_jobs:
                self._table.release_abandoned()
            return self._table.owned(), self._table.progress(None if of_all_jobs else changed)

        owned, progress = await in_thread(look)
        for job_id in (self._progress.keys() | changed if of_all_jobs else changed) - progress.keys():
            self._forget(job_id)
            self._may_have_webhooks = True
        self._progress |= progress
        self._may_fill |= {(tenant, only_first) for tenant, _ in progress.values() for only_first in (False, True)}
        self._may_have_webhooks |= of_all_jobs
        running = self.claims.running
        await self.claims.cancel([id for id in running if id not in owned or self._should_give_back(running[id])])
        if strays := owned - running.keys() - self.claims.done.keys():
            await in_thread(partial(self._table.release, strays))

    async def _claim(self, _: bool) -> None:
        if self._service.is_draining:
            return
        if self._may_have_webhooks:
            self._may_have_webhooks = False
            for task in await in_thread(partial(self._table.claim_webhooks, _WEBHOOKS_AT_A_TIME)):
                self.claims.start(task, ("", False), self._deliver)
        if self._storage.is_shared and (self._service.unavailable_reason or self._holds.outage()):
            return  # Another replica may do better.
        self._fit_at = time.monotonic()
        for places in sorted(self._may_fill):
            if wanted := self._room_in(places):
                self._may_fill.discard(places)
                tasks = await in_thread(partial(self._table.claim_pages, *places, wanted))
                for task in tasks:
                    self.claims.start(task, places, self._read)
                if sum(max(1, len(task.numbers)) for task in tasks) >= wanted:
                    self._may_fill.add(places)

    def _room_in(self, places: Places) -> int:
        """Gives how many pages to claim. It is none until a few fit, since each claim is a write."""
        is_for_first_pages = places[1]
        size = PAGES_PER_TASK if is_for_first_pages else self._service.files_at_once
        room = size - self.claims.pages_held[places]
        return room if room >= max(1, min(PAGES_PER_TASK, size // 4)) else 0

    def _should_give_back(self, claim: Claim) -> bool:
        """Tells whether this replica has been unable to read for a while, and there are others."""
        has_others = self._storage.replicas > 1 and not self._service.is_draining
        return has_others and claim.task.kind != "webhook" and time.monotonic() - self._fit_at > _GIVE_BACK_SECONDS

    def _forget(self, job_id: str) -> None:
        self._progress.pop(job_id, None)
        self._runner.forget(job_id)
        self._followers.wake(job_id)

    async def _read(self, claim: Claim) -> bool:
        def on_saved() -> None:
            self.claims.count_page(claim)
            self._followers.wake(claim.task.job_id)

        return await self._until_done(partial(self._runner.read, claim.task, list(claim.task.unread), on_saved))

    async def _deliver(self, claim: Claim) -> bool:
        with as_team(team_of(claim.task.tenant)):
            return await self._until_done(partial(self._webhooks.deliver, claim.task))

    async def _until_done(self, work: Callable[[], Awaitable[bool]]) -> bool:
        """Repeats work that fails, for what was accepted is never dropped."""
        while not self._service.is_draining:
            try:
                return await work()
            except Exception as error:
                if self._service.is_draining:
                    break
                if is_outage := isinstance(error, OcrmillError) and error.code == "store_unavailable":
                    self._holds.look()
                else:
                    log.error("A job is held up, and tries again in %d s: %s", _RETRY_SECONDS, error)
                await asyncio.sleep(_SURVEY_SECONDS if is_outage else _RETRY_SECONDS)
        return False
