"""A real PostgreSQL on loopback. TEST_POSTGRES names the folder of its programs."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.support.running import free_port, wait_for
from tests.support.s3 import Bucket

_AS_USER = {"user": "nobody"} if os.geteuid() == 0 else {}  # It will not run as root.


class Postgres:
    def __init__(self, folder):
        self._programs, self._folder, self.port = Path(os.environ["TEST_POSTGRES"]), folder, free_port()
        initdb = [self._programs / "initdb", "-D", "data", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(initdb, cwd=folder, check=True, stdout=subprocess.DEVNULL, **_AS_USER)

    def url(self, name="postgres"):
        return f"postgresql://test:not-a-real-secret@127.0.0.1:{self.port}/{name}"

    def start(self):
        import psycopg

        def answers():
            with suppress(psycopg.OperationalError):
                return sql(self.url(), "SELECT 1")

        command = [self._programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        with (self._folder / "log").open("a") as log:
            self.process = subprocess.Popen(command, cwd=self._folder, stderr=log, **_AS_USER)
        wait_for(lambda: self.process.poll() is not None or answers())
        assert self.process.poll() is None, self.log()[-2000:]

    def stop(self, is_a_crash=False):
        self.process.send_signal(signal.SIGQUIT if is_a_crash else signal.SIGINT)
        self.process.wait()

    def processes(self):
        return [parent := psutil.Process(self.process.pid), *parent.children()]

    def log(self):
        return (self._folder / "log").read_text()

    def new_database(self):
        sql(self.url(), f"CREATE DATABASE {(name := f'd{uuid.uuid4().hex}')}")
        return self.url(name)


@contextmanager
def postgres():
    with tempfile.TemporaryDirectory() as folder:
        if _AS_USER:
            shutil.chown(folder, **_AS_USER)
        server = Postgres(Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop(is_a_crash=True)


def sql(url, statement):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else []


@dataclass
class Shared:
    """What replicas share."""

    database_url: str
    bucket: Bucket

    @property
    def settings(self):
        return {"database_url": self.database_url, "files_url": f"{self.bucket.url}/files"}

    @property
    def flags(self):
        return ["--database-url", self.database_url, "--files-url", self.settings["files_url"]]

    @property
    def env(self):
        return self.bucket.env()

    def sql(self, statement):
        return sql(self.database_url, statement)

    def files(self):
        return [key for key in self.bucket.keys("files/") if not key.startswith("stores/")]
