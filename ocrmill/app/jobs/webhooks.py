"""Tells a job's `webhook_url` that the job is done, as Standard Webhooks describes."""

import asyncio
import json
import logging
import random
import time
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from string import punctuation
from urllib.parse import quote, urlsplit

import aiohttp
from standardwebhooks import Webhook
from yarl import URL

from ocrmill import __version__
from ocrmill.app.jobs.holds import Holds
from ocrmill.app.service import Service
from ocrmill.app.store import JobStatus, Store, WebhookStatus
from ocrmill.app.store.keys import sha256
from ocrmill.app.store.tasks import Task
from ocrmill.ocr import OcrmillError

_ANSWER_SECONDS = 15
_MAX_PAUSE_SECONDS = 3600
_GIVE_UP_SECONDS = 3 * 24 * 3600  # A receiver that fails on Friday is mended on Monday.
_AT_ONCE_PER_RECEIVER = 16
_GONE = 410
# These would differ from attempt to attempt.
_MAY_CHANGE = {"webhook", "expires_at", "pages_corrected", "pages_checked"}

log = logging.getLogger(__name__)


def allowed_url(text: str, listed: list[str]) -> URL:
    """Parses the address, and raises unless the operator listed it. What is compared is what will be called."""
    if not listed:
        raise OcrmillError(
            "bad_field",
            "webhook_url: this server sends no webhooks. Start it with --allow-webhook and --webhook-secret.",
        )
    with suppress(ValueError):
        url = URL(text).with_fragment(None)
        # A receiver might decode these, and so take the path for one outside the listed folder.
        may_climb = any(sign in url.path for sign in ("/..", "\\", "%")) or "@" in url.raw_authority
        if not may_climb and any(_covers(URL(each), url) for each in listed):
            # The query is sent as it was given, since a receiver may have signed it.
            query = quote(urlsplit(text).query, safe=punctuation)
            return URL(f"{url.with_query(None)}?{query}", encoded=True)
    raise OcrmillError(
        "bad_field", "webhook_url: this is none of the server's --allow-webhook addresses. Use one of them."
    )


def _covers(listed: URL, url: URL) -> bool:
    if (listed.scheme, listed.raw_host, listed.port) != (url.scheme, url.raw_host, url.port):
        return False
    is_under = listed.raw_path.endswith("/") and url.raw_path.startswith(listed.raw_path)
    return (is_under or url.raw_path == listed.raw_path) and listed.raw_query_string in ("", url.raw_query_string)


class Webhooks:
    """Delivers the webhooks of finished jobs.

    Each is a task of the store's, and each receiver has its own places, so a slow one holds up nothing else.
    """

    def __init__(self, service: Service, store: Store, holds: Holds) -> None:
        self.attempts_under_way = 0
        self._service, self._settings, self._store, self._holds = service, service.settings, store, holds
        self._places: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(_AT_ONCE_PER_RECEIVER))

    async def deliver(self, task: Task) -> bool:
        """Tries until the receiver takes the message, or it is given up. Returns False if it leaves that to another."""
        job = await asyncio.to_thread(self._store.jobs.with_id, task.job_id)
        if not (job and job.webhook_url):
            return True
        status = await asyncio.to_thread(self._store.jobs.status, job.id, job.tenant)
        state, address = status.webhook, job.webhook_url
        while state and status.finished_at and state.status == "pending":
            await asyncio.sleep((state.next_attempt_at or 0) - time.time())
            async with self._places[urlsplit(address).netloc]:
                # A replica that was frozen has lost the task, and may not have noticed yet.
                if self._service.is_draining or not await asyncio.to_thread(self._store.tasks.owns, task):
                    return False
                self.attempts_under_way += 1
                try:
                    state = await self._attempt(status, address, state.attempts + 1)
                    await self._holds.write(partial(self._store.jobs.set_webhook, job.id, status.finished_at, state))
                finally:
                    self.attempts_under_way -= 1
        if state and state.status == "failed":
            log.warning("The webhook of job %s is given up: %s", job.id, state.error)
        return True

    async def _attempt(self, job: JobStatus, address: str, attempts: int) -> WebhookStatus:
        try:
            url = allowed_url(address, self._settings.allow_webhook)  # The list may have changed since the job came.
        except OcrmillError:
            return WebhookStatus(status="failed", attempts=attempts - 1, error="The address is no longer allowed.")
        status, asked_pause = 0, ""
        try:
            status, asked_pause = await self._post(url, job)
            error = f"The receiver answered {status}."
            if 300 <= status < 400:
                error += " Redirects are not followed."
        except TimeoutError:
            error = f"The receiver gave no answer in {_ANSWER_SECONDS} s."
        except aiohttp.ClientError as raised:
            error = f"The receiver cannot be reached ({type(raised).__name__})."
        if 200 <= status < 300:
            return WebhookStatus(status="delivered", attempts=attempts, delivered_at=time.time())
        if status == _GONE or time.time() > (job.finished_at or 0) + _GIVE_UP_SECONDS:
            return WebhookStatus(status="failed", attempts=attempts, error=error)
        pause = max(2 ** (attempts - 1), int(asked_pause[:9]) if asked_pause.isdecimal() else 0)
        due = time.time() + min(pause, _MAX_PAUSE_SECONDS) * random.uniform(1, 1.25)
        return WebhookStatus(status="pending", attempts=attempts, error=error, next_attempt_at=due)

    async def _post(self, url: URL, job: JobStatus) -> tuple[int, str]:
        """Posts the message, with the same id and body in every attempt. Returns the status and `Retry-After`."""
        ended = datetime.fromtimestamp(job.finished_at or 0, UTC).isoformat()
        body = json.dumps({"type": "job.done", "timestamp": ended, "data": job.model_dump(exclude=_MAY_CHANGE)})
        id, now = f"msg_{sha256(f'{job.id} {ended}')[:32]}", datetime.now(UTC)
        headers = {
            "webhook-id": id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": Webhook(self._settings.webhook_secret or "").sign(id, now, body),
            "Content-Type": "application/json",
            "User-Agent": f"ocrmill/{__version__}",
        }
        timeout = aiohttp.ClientTimeout(total=_ANSWER_SECONDS)
        async with aiohttp.request(
            "POST", url, data=body, headers=headers, allow_redirects=False, timeout=timeout
        ) as reply:
            return reply.status, reply.headers.get("Retry-After", "")
