"""The store that replicas share: its schema, its pool of connections, and what its errors mean."""

import logging
import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg_pool import ConnectionPool

from ocrmill.app.store.database import store_unavailable
from ocrmill.app.store.store import Store
from ocrmill.ocr import OcrmillError

CHANNEL = "ocrmill"
LOCK_CLASS = 0x6F6372  # The first half of our advisory locks' keys. The second is a replica's `owner`.
SILENCE_SECONDS = 10  # PostgreSQL ends a session that holds locks and has been silent for this long.

# Step N takes a shared store from version N to N + 1. Released steps never change: add one, here and for SQLite.
MIGRATIONS = [
    f"""
    CREATE TABLE facts (name text PRIMARY KEY, value text NOT NULL);
    INSERT INTO facts VALUES ('id', left(gen_random_uuid()::text, 8));
    CREATE TABLE pages (
        cursor bigserial, reading text NOT NULL, number integer NOT NULL, job text, status text NOT NULL,
        retryable boolean NOT NULL, has_notices boolean NOT NULL, result bytea NOT NULL,
        corrected boolean NOT NULL DEFAULT FALSE, reader_version integer NOT NULL, unsure_words integer,
        checked boolean NOT NULL DEFAULT FALSE, doubts integer NOT NULL,
        PRIMARY KEY (reading, number));
    ALTER TABLE pages ALTER result SET STORAGE EXTERNAL; -- It is compressed already.
    CREATE INDEX pages_of_job ON pages (job, cursor, status);
    CREATE INDEX corrected_pages ON pages (job) WHERE corrected;
    CREATE INDEX unsure_pages ON pages (job, unsure_words) WHERE unsure_words > 0;
    CREATE INDEX reviewed_pages ON pages (job, doubts, checked, reading) WHERE doubts > 0 OR checked;
    CREATE TABLE jobs (
        id text PRIMARY KEY, tenant text NOT NULL, created float8 NOT NULL, finished float8, bytes bigint NOT NULL,
        idempotency_key text, manifest text NOT NULL, webhook text, name text NOT NULL, file_count integer NOT NULL,
        pages_total bigint NOT NULL, request_id text NOT NULL, has_webhook boolean NOT NULL,
        result_bytes bigint NOT NULL DEFAULT 0, search_text text NOT NULL,
        UNIQUE (tenant, idempotency_key));
    CREATE INDEX jobs_of_tenant ON jobs (tenant, created, bytes, result_bytes);
    CREATE TABLE uploads (
        id text PRIMARY KEY, tenant text NOT NULL, created float8 NOT NULL, bytes bigint NOT NULL,
        name text NOT NULL, purpose text NOT NULL);
    CREATE INDEX uploads_of_tenant ON uploads (tenant, created, bytes);
    CREATE TABLE rounds (
        id text PRIMARY KEY, job text NOT NULL UNIQUE, tenant text NOT NULL, pages_left bigint NOT NULL);
    CREATE TABLE tasks (
        id bigserial PRIMARY KEY, job text NOT NULL, round text NOT NULL, tenant text NOT NULL, kind text NOT NULL,
        position integer NOT NULL, numbers text NOT NULL, turn bigint NOT NULL, owner integer,
        was_claimed boolean NOT NULL DEFAULT FALSE);
    CREATE INDEX tasks_of_job ON tasks (job, owner);
    CREATE INDEX owned_tasks ON tasks (owner) WHERE owner IS NOT NULL;
    CREATE INDEX waiting_pages ON tasks (tenant, turn, id) WHERE owner IS NULL AND kind <> 'webhook';
    CREATE INDEX waiting_first_pages ON tasks (tenant, turn, id) WHERE owner IS NULL AND kind = 'first_pages';
    CREATE INDEX waiting_webhooks ON tasks (id) WHERE owner IS NULL AND kind = 'webhook';
    CREATE TABLE passwords (
        job text NOT NULL, position integer NOT NULL, file text NOT NULL, pad bytea NOT NULL,
        PRIMARY KEY (job, position));
    CREATE TABLE leftovers (folder text PRIMARY KEY, due float8 NOT NULL);

    CREATE FUNCTION is_gone(owner integer) RETURNS boolean
        RETURN pg_try_advisory_xact_lock_shared({LOCK_CLASS}, owner);
    CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            IF TG_TABLE_NAME = 'jobs' THEN PERFORM pg_notify('{CHANNEL}', 'job ' || OLD.id);
            ELSE PERFORM pg_notify('{CHANNEL}', TG_ARGV[0] || ' ' || coalesce(NEW.job, OLD.job));
            END IF;
            RETURN NULL;
        END $$;
    CREATE TRIGGER announce AFTER INSERT ON pages FOR EACH ROW EXECUTE FUNCTION announce('page');
    CREATE TRIGGER announce AFTER INSERT OR DELETE ON rounds FOR EACH ROW EXECUTE FUNCTION announce('job');
    CREATE TRIGGER announce AFTER DELETE ON jobs FOR EACH ROW EXECUTE FUNCTION announce();
    """,
]

_OLDEST_VERSION = 14  # It brought idle_session_timeout.
_MIGRATION_LOCK = (LOCK_CLASS + 1, 0)
_CONNECTIONS = 4
_WAIT_SECONDS = 10
# With these, a host that vanishes is noticed in seconds. The URL may set them otherwise.
_DEFAULTS: dict[str, Any] = {
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "tcp_user_timeout": 10_000,
    "application_name": "ocrmill",
}
_PASSING = (
    psycopg.OperationalError,
    psycopg.InterfaceError,
    psycopg.errors.IdleInTransactionSessionTimeout,
    psycopg.errors.ReadOnlySqlTransaction,
)

log = logging.getLogger(__name__)


class Sockets:
    """Holds the sockets of connections that are in use. Nothing else ends a wait for a server that is frozen."""

    def __init__(self) -> None:
        self._sockets: set[socket.socket] = set()
        self._lock = threading.Lock()

    @contextmanager
    def tracking(self, connection: psycopg.BaseConnection[Any]) -> Iterator[None]:
        with socket.socket(fileno=os.dup(connection.fileno())) as own:  # The original may be closed at any time.
            with self._lock:
                self._sockets.add(own)
            try:
                yield
            finally:
                with self._lock:
                    self._sockets.remove(own)

    def break_off(self) -> None:
        with self._lock:
            for each in self._sockets:
                with suppress(OSError):
                    each.shutdown(socket.SHUT_RDWR)


class PostgresStore(Store):
    def __init__(self, url: str) -> None:
        """Connects, and brings the schema up to date. Raises if it cannot."""
        super().__init__()
        logging.getLogger("psycopg").setLevel(logging.ERROR)  # It would warn of each connection that an outage broke.
        self.is_away: Callable[[], bool] = lambda: False  # While it is, statements fail at once.
        self.calls, self._local = Sockets(), threading.local()
        try:
            self.conninfo = make_conninfo("", **{**_DEFAULTS, **conninfo_to_dict(url), "client_encoding": "utf8"})
        except psycopg.Error:  # Its message may quote the password.
            message = "--database-url: write it as postgresql://user:password@host/name, with signs percent-encoded."
            raise OcrmillError("bad_settings", message) from None
        try:
            with psycopg.connect(self.conninfo) as connection:
                _migrate(connection)
        except psycopg.Error as error:
            raise OcrmillError(
                "bad_store",
                f"The database cannot be used ({first_line(error)}). Check --database-url, that PostgreSQL runs, and "
                "that the user may create tables in a database of ocrmill's own.",
            ) from error
        self._pool = self._new_pool()

    def close(self) -> None:
        self._pool.close(timeout=1)

    def reconnect(self) -> None:
        """Replaces all connections, since each would show its end only by failing a statement."""
        old, self._pool = self._pool, self._new_pool()
        old.close(timeout=0)

    def sql(self, statement: str, *values: object) -> list[Any]:
        with self._connection() as connection:
            cursor = _execute(connection, statement, values)
            return cursor.fetchall() if cursor.rownumber is not None else []

    def changes(self, statement: str, *values: object) -> int:
        with self._connection() as connection:
            return _execute(connection, statement, values).rowcount

    @contextmanager
    def transaction(self, durable: bool = True) -> Iterator[None]:
        """All are durable here, since other replicas act on what they see."""
        with self._connection() as connection, connection.transaction():
            self._local.connection = connection
            try:
                yield
            finally:
                del self._local.connection

    def skip_cursors(self, last: int) -> None:
        """Makes the cursors of new pages higher than this one."""
        self.sql("SELECT setval('pages_cursor_seq', ?) FROM pages_cursor_seq WHERE last_value <= ?", last + 1, last)

    @contextmanager
    def _connection(self) -> Iterator[psycopg.Connection[Any]]:
        if connection := getattr(self._local, "connection", None):
            yield connection
            return
        if self.is_away():
            raise database_away()
        try:
            with self._pool.connection() as connection, self.calls.tracking(connection):
                yield connection
        except _PASSING as error:
            log.warning("A call to the database failed: %s", first_line(error))
            if isinstance(error, psycopg.errors.DiskFull | psycopg.errors.ReadOnlySqlTransaction):
                raise store_unavailable("The database is full, or takes no writes.") from error
            raise database_away() from error

    def _new_pool(self) -> ConnectionPool[psycopg.Connection[Any]]:
        def configure(connection: psycopg.Connection[Any]) -> None:
            connection.execute(f"SET idle_in_transaction_session_timeout = '{SILENCE_SECONDS}s'")

        return ConnectionPool(
            self.conninfo,
            kwargs={"autocommit": True},
            min_size=1,
            max_size=_CONNECTIONS,
            timeout=_WAIT_SECONDS,
            configure=configure,
            open=True,
        )


def database_away() -> OcrmillError:
    return store_unavailable("The database of --database-url does not answer. The log has the details.")


def first_line(error: BaseException) -> str:
    return " ".join(str(error).partition("\n")[0].split()) or type(error).__name__


def _execute(connection: psycopg.Connection[Any], statement: str, values: tuple[object, ...]) -> psycopg.Cursor[Any]:
    # PostgreSQL's text cannot hold a NUL, which a caller may put in an id or a field.
    cleaned = [value.replace("\0", "\ufffd") if isinstance(value, str) else value for value in values]
    return connection.execute(statement.replace("?", "%s"), cleaned)


def _migrate(connection: psycopg.Connection[Any]) -> None:
    """Runs the missing steps in one transaction. Replicas that start together wait for the first."""
    if connection.info.server_version < _OLDEST_VERSION * 10_000:
        raise OcrmillError(
            "bad_store", f"--database-url: this needs PostgreSQL {_OLDEST_VERSION} or newer. Upgrade it."
        )
    if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
        raise OcrmillError(
            "bad_store",
            f"--database-url: the database is in {encoding}, which cannot hold every file's name. "
            "Make one with: CREATE DATABASE ocrmill ENCODING 'UTF8' LOCALE 'C' TEMPLATE template0",
        )
    connection.execute(f"SET LOCAL idle_in_transaction_session_timeout = '{SILENCE_SECONDS}s'")
    connection.execute("SELECT pg_advisory_xact_lock(%s, %s)", _MIGRATION_LOCK)
    connection.execute("CREATE TABLE IF NOT EXISTS versions (version integer PRIMARY KEY)")
    ((version,),) = connection.execute("SELECT coalesce(max(version), 0) FROM versions")
    if version > len(MIGRATIONS):
        raise OcrmillError(
            "bad_store",
            f"The database was written by a newer ocrmill (shared store version {version}; this one knows "
            f"{len(MIGRATIONS)}). Upgrade ocrmill, or choose another database.",
        )
    for number, step in enumerate(MIGRATIONS[version:], start=version + 1):
        connection.execute(step)
        connection.execute("INSERT INTO versions VALUES (%s)", [number])
        log.info("The shared store is now at version %d", number)
