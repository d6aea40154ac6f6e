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
_SET_ASIDE_SECONDS = 5
_REJOIN_SECONDS = 3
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
        self.troubles: dict[str, OcrmillError] = {}  # Why this server could not read a job when it last tried.
        self._set_aside: dict[str, float] = {}  # It claims nothing of these jobs until that time.
        self._progress: dict[str, Progress] = {}
        self._changed: set[str] = set()
        self._may_fill: set[Places] = set()  # The store may have tasks for these.
        self._may_have_webhooks = False
        self._survey_at = self._release_others_from = 0.0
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
            # The database is back, and the other replicas need a moment to take their locks again.
            self._survey_at, self._release_others_from = 0, time.monotonic() + _REJOIN_SECONDS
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
            if of_all_jobs and time.monotonic() >= self._release_others_from:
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
        given_back = [id for id in running if running[id].task.kind != "webhook"] if self._should_give_back() else []
        await self.claims.cancel({*given_back, *running.keys() - owned})
        if strays := owned - running.keys() - self.claims.done.keys():
            await in_thread(partial(self._table.release, strays))

    async def _claim(self, _: bool) -> None:
        if self._service.is_draining:
            return
        if self._may_have_webhooks:
            self._may_have_webhooks = False
            for task in await in_thread(partial(self._table.claim_webhooks, _WEBHOOKS_AT_A_TIME)):
                self.claims.start(task, ("", False), self._deliver)
        if not self._is_fit():
            return  # Another replica may do better.
        self._fit_at = now = time.monotonic()
        for job_id in [job_id for job_id, until in self._set_aside.items() if until <= now]:
            del self._set_aside[job_id], self.troubles[job_id]
        for places in sorted(self._may_fill):
            if wanted := self._room_in(places):
                self._may_fill.discard(places)
                tasks = await in_thread(partial(self._table.claim_pages, *places, wanted, list(self._set_aside)))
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

    def _is_fit(self) -> bool:
        return not (self._storage.is_shared and (self._service.unavailable_reason or self._holds.outage()))

    def _should_give_back(self) -> bool:
        """Tells whether this replica has been unable to read for a while, and there are others."""
        has_others = self._storage.replicas > 1 and not self._service.is_draining
        return has_others and not self._is_fit() and time.monotonic() - self._fit_at > _GIVE_BACK_SECONDS

    def _forget(self, job_id: str) -> None:
        self._progress.pop(job_id, None)
        self._runner.forget(job_id)
        self._followers.wake(job_id)

    async def _read(self, claim: Claim) -> bool:
        """Reads a task. If that fails, the job is set aside here for a while, and its task is released."""
        task, unread = claim.task, list(claim.task.unread)

        def on_saved() -> None:
            self.claims.count_page(claim)
            self._followers.wake(task.job_id)

        try:
            return await self._through_outages(partial(self._runner.read, task, unread, on_saved))
        except Exception as error:
            seconds = _SET_ASIDE_SECONDS * min(self._storage.replicas, 6)  # Others need time to take it over.
            if task.job_id not in self._set_aside:
                log.error("Job %s is held up, and is tried again in %d s: %s", task.job_id, seconds, error)
            self._set_aside[task.job_id] = time.monotonic() + seconds
            self.troubles[task.job_id] = error if isinstance(error, OcrmillError) else _own_fault()
            return False

    async def _deliver(self, claim: Claim) -> bool:
        with as_team(team_of(claim.task.tenant)):
            try:
                return await self._through_outages(partial(self._webhooks.deliver, claim.task))
            except Exception as error:
                log.error("The webhook of job %s is held up: %s", claim.task.job_id, error)
                await asyncio.sleep(_SET_ASIDE_SECONDS)
                return False

    async def _through_outages(self, work: Callable[[], Awaitable[bool]]) -> bool:
        """Repeats work while the shared store is away. Gives False once the server is stopping."""
        while not self._service.is_draining:
            try:
                return await work()
            except Exception as error:
                if self._service.is_draining:
                    break
                if not (isinstance(error, OcrmillError) and error.code == "store_unavailable"):
                    raise
            await asyncio.sleep(_SURVEY_SECONDS)
        return False


def _own_fault() -> OcrmillError:
    return OcrmillError("internal_error", "ocrmill met a fault of its own, and will try again. See its log.")
