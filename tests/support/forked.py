"""Forks workers and commands from a process that has imported ocrmill and loaded its models already.

A fresh worker takes most of a second to start, a fresh command with its workers over two, and the tests start
hundreds. A forked one runs the same code in a process of its own, after a few milliseconds. running.py starts fresh
processes, for the tests in which the start matters.
"""

import asyncio
import json
import os
import select
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from tempfile import TemporaryDirectory, TemporaryFile

from ocrmill.ocr.workers.worker import WORKER_ENVIRONMENT
from tests.support import running
from tests.support.running import OCRMILL, ROOT

_ADDRESS = "TEST_FORK_SERVER"


@contextmanager
def running_fork_server():
    with TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        os.environ[_ADDRESS] = f"{folder}/socket"
        listener.bind(os.environ[_ADDRESS])
        listener.listen()
        with subprocess.Popen(
            [sys.executable, "-m", "tests.support.fork_server", str(listener.fileno())],
            cwd=ROOT,
            env=os.environ | WORKER_ENVIRONMENT,  # A fork keeps no threads, so the libraries must have started none.
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=[listener.fileno()],
        ) as server:
            listener.close()  # If the server dies, its clients fail rather than wait.
            yield
            server.kill()  # After a few quick tests, it is still loading.


def ocrmill(*arguments, encoding="utf-8", check=False, **options):
    """Runs a command to its end, as `running.ocrmill` does."""
    with TemporaryFile() as stdout, TemporaryFile() as stderr:
        with process([*OCRMILL, *arguments], stdout=stdout, stderr=stderr, **options) as command:
            status = command.wait()
        stdout.seek(0), stderr.seek(0)
        outputs = [file.read().decode(encoding) if encoding else file.read() for file in (stdout, stderr)]
    result = subprocess.CompletedProcess(arguments, status, *outputs)
    assert not (check and status), result.stderr
    return result


def server_process(*arguments, **options):
    return running.server_process(*arguments, start=process, **options)


@contextmanager
def process(command, cwd=ROOT, env=None, stdout=sys.__stdout__, stderr=sys.__stderr__):
    """Starts one of ocrmill's commands, as `running.process` does, with nothing on its standard input."""
    arguments = list(map(str, command[len(OCRMILL) :]))
    with open(os.devnull) as stdin, _fork(arguments, [stdin, stdout, stderr], cwd, env) as connection:
        child = ForkedCommand(connection)
        try:
            yield child
        finally:
            child.send_signal(signal.SIGTERM)
            assert child.wait(60) is not None, "the command did not stop"


class ForkedCommand:
    """Has what the tests use of a `Popen`, except that `wait` gives None if its time runs out."""

    def __init__(self, connection):
        self._reports = connection.makefile("rb", buffering=0)
        self.pid, self.returncode = int(self._reports.readline()), None

    def wait(self, seconds=None):
        if self.returncode is None and select.select([self._reports], [], [], seconds)[0]:
            with self._reports:
                self.returncode = int(self._reports.readline())
        return self.returncode

    def poll(self):
        return self.wait(0)

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)


async def start_worker():
    """Stands in for `worker.start_process`."""
    ours, theirs = socket.socketpair()
    with theirs:
        connection = _fork(None, [theirs, theirs, sys.__stderr__], os.getcwd())
    reports, control = await asyncio.open_connection(sock=connection)
    stdout, stdin = await asyncio.open_connection(sock=ours, limit=2**22)
    return ForkedWorker(int(await reports.readline()), stdin, stdout, reports, control)


class ForkedWorker:
    """Has what `Worker` uses of an asyncio process."""

    def __init__(self, pid, stdin, stdout, reports, control):
        self.pid, self.stdin, self.stdout, self.returncode = pid, stdin, stdout, None
        self._control = control
        self._ending = asyncio.ensure_future(self._note_the_end(reports))

    def kill(self):
        with suppress(OSError, RuntimeError):  # It has ended already.
            self._control.write_eof()

    async def wait(self):
        await asyncio.shield(self._ending)

    async def _note_the_end(self, reports):
        try:
            self.returncode = int(await reports.readline())
        finally:
            self._control.close()
            self.stdin.close()


def _fork(arguments, streams, cwd, env=None):
    request = {"arguments": arguments, "cwd": str(cwd), "env": os.environ | (env or {})}
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(os.environ[_ADDRESS])
    socket.send_fds(connection, [b"\0"], [stream.fileno() for stream in streams])
    connection.sendall(json.dumps(request).encode() + b"\n")
    return connection
