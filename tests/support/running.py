"""Starts ocrmill for a test or a benchmark: in this loop, or as a process of its own."""

import asyncio
import json
import os
import socket
import ssl
import subprocess
import sys
import time
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from ocrmill.app.http import server
from ocrmill.app.service import ReadRequest, Service
from ocrmill.app.settings import Settings
from ocrmill.app.stop import Stop
from ocrmill.ocr import Source

ROOT = Path(__file__).parents[2]
OCRMILL = [sys.executable, "-m", "ocrmill"]
STREAM = {"Accept": "application/x-ndjson"}
_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # No server here has TLS, and each client would load all certificates.


async def until(condition, seconds=30):
    """For what gives no event to wait on, such as another process's state."""
    async with asyncio.timeout(seconds):
        while not (await value if asyncio.iscoroutine(value := condition()) else value):
            await asyncio.sleep(0.005)


def wait_for(condition, seconds=60):
    give_up_at = time.monotonic() + seconds
    while True:
        with suppress(httpx.TransportError):
            if value := condition():
                return value
        assert time.monotonic() < give_up_at, "the condition never held"
        time.sleep(0.02)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as unused:
        return unused.getsockname()[1]


def descendants(child):
    return psutil.Process(child.pid).children(recursive=True)


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


@dataclass
class Served:
    http: httpx.AsyncClient
    service: Service
    stop: Stop
    url: str

    def post(self, path, content, name="file.bin", headers=None, **fields):
        return self.http.post(path, files={"file": (name, content)}, data=fields, headers=headers)

    def begin(self, *arguments, **fields):
        return asyncio.ensure_future(self.post(*arguments, **fields))

    def spooled(self):
        return list((self.service.settings.data_dir / "spool").iterdir())


@asynccontextmanager
async def serving(data_dir, engine=None, **settings):
    service, stop = (
        Service(Settings(**{"port": 0, "data_dir": data_dir, "workers": 1, "drain_seconds": 0} | settings), engine),
        Stop(),
    )
    listener = server.bind(service.settings)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    task = asyncio.create_task(server.serve(service, stop, listener))
    try:
        await until(
            lambda: task.done() or (stop.is_awaited and listener.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN)),
            100,
        )
        if task.done():
            task.result()
        limits = httpx.Limits(max_connections=None)
        async with httpx.AsyncClient(base_url=url, timeout=600, limits=limits, verify=_TLS) as http:
            yield Served(http, service, stop, url)
    finally:
        stop.ask()
        await task


async def read_file(service, path, highres=None, **request):
    with await service.read(ReadRequest(Source(path, highres), **request)) as stream:
        return [page async for page in stream]


@contextmanager
def process(command, **options):
    child = subprocess.Popen(list(map(str, command)), cwd=options.pop("cwd", ROOT), **options)
    try:
        yield child
    finally:
        child.terminate()
        child.wait(60)


@contextmanager
def server_process(data_dir, *flags, port=None, env=None, program=OCRMILL, start=process, **options):
    port = port or free_port()
    command = [*program, "serve", "--port", port, "--data-dir", data_dir, "--log-level", "warning", *flags]
    with (
        start(command, env=os.environ | (env or {}), **options) as child,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=900, verify=_TLS) as http,
    ):
        wait_for(lambda: child.poll() is not None or http.get("/healthz"), 120)
        assert child.poll() is None, "the server did not start"
        http.process, http.url = child, f"http://127.0.0.1:{port}"
        yield http


@contextmanager
def simulated_vllm_process(*flags, port=None):
    port = port or free_port()
    with process([sys.executable, "-m", "tests.support.simulated_vllm", *flags, "--port", port]) as child:
        url = f"http://127.0.0.1:{port}"
        wait_for(lambda: httpx.get(f"{url}/v1/models", verify=_TLS))
        yield url, child


def ocrmill(*arguments, env=None, **options):
    command = [*OCRMILL, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, encoding=options.pop("encoding", "utf-8"), env=os.environ | (env or {}), **options
    )


def code_of(reply):
    return reply.status_code, reply.json()["error"]["code"]
