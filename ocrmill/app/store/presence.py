"""A replica's own session with PostgreSQL. Its lock shows that the replica lives, and it hears of others' changes.

PostgreSQL frees the lock when the connection ends, and ends one that falls silent, as a frozen replica's does.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from typing import Any, NoReturn

import psycopg

from ocrmill.app.store.postgres import CHANNEL, LOCK_CLASS, SILENCE_SECONDS, PostgresStore, Sockets, first_line

_BEAT_SECONDS = 1
_RECONNECT_SECONDS = 0.25
_LATE_SECONDS = 4
_COUNT_REPLICAS = f"""
    SELECT count(*) FROM pg_locks
    WHERE locktype = 'advisory' AND classid = {LOCK_CLASS} AND mode = 'ExclusiveLock' AND granted
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"""

log = logging.getLogger(__name__)


class Presence:
    def __init__(self, store: PostgresStore, on_change: Callable[[str, str | None], None]) -> None:
        """`on_change` is given `page` or `job`, and the job's id. Without an id, any job may have changed."""
        self.replicas = 1
        self._store, self._on_change = store, on_change
        self._session = Sockets()
        self._has_failed = False
        self._asked_at: float | None = None
        store.is_away = self.is_away

    def is_away(self) -> bool:
        return self._has_failed or (self._asked_at is not None and time.monotonic() - self._asked_at > _LATE_SECONDS)

    async def join(self) -> psycopg.AsyncConnection[Any]:
        session = await psycopg.AsyncConnection.connect(self._store.conninfo, autocommit=True)
        try:
            await session.execute(
                f"SET idle_session_timeout = '{SILENCE_SECONDS}s'; SET tcp_user_timeout = '{SILENCE_SECONDS}s'; "
                f"SELECT pg_advisory_lock({LOCK_CLASS}, {self._store.owner}); LISTEN {CHANNEL}"
            )
        except BaseException:
            await session.close()
            raise
        return session

    async def run(self, session: psycopg.AsyncConnection[Any]) -> NoReturn:
        while True:
            try:
                with self._session.tracking(session):
                    await self._listen(session)
            except psycopg.Error as error:
                log.warning("The connection to the database has ended: %s", first_line(error))
            finally:
                await session.close()
            session = await self._rejoin()
            await asyncio.to_thread(self._store.reconnect)
            log.warning("The database answers again")
            self._has_failed, self._asked_at = False, None
            self._on_change("job", None)

    async def watch(self) -> NoReturn:
        """Fails the statements that are waiting for a database that is away."""
        while True:
            await asyncio.sleep(_BEAT_SECONDS)
            if self.is_away():
                self._store.calls.break_off()

    def leave(self) -> None:
        self._session.break_off()
        self._store.calls.break_off()

    async def _listen(self, session: psycopg.AsyncConnection[Any]) -> NoReturn:
        while True:
            self._asked_at = time.monotonic()
            ((self.replicas,),) = await (await session.execute(_COUNT_REPLICAS)).fetchall()
            self._asked_at = None
            async for notice in session.notifies(timeout=_BEAT_SECONDS):
                what, _, job_id = notice.payload.partition(" ")
                self._on_change(what, job_id)

    async def _rejoin(self) -> psycopg.AsyncConnection[Any]:
        self._asked_at = self._asked_at or time.monotonic()
        while True:
            try:
                return await self.join()
            except psycopg.Error as error:
                if not self._has_failed:
                    log.error("The database cannot be reached: %s", first_line(error))
                self._has_failed = True
            await asyncio.sleep(_RECONNECT_SECONDS)
