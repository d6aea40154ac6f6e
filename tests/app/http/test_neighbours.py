"""No caller, however rude, shuts another out."""

import asyncio
import os
import resource
import socket
import urllib.error
import urllib.request
from contextlib import ExitStack, aclosing, suppress
from functools import partial

import psutil
import pytest

from ocrmill.app.service import Exporter
from ocrmill.app.settings import Settings
from ocrmill.ocr import select_pages
from tests.support.engines import HeldEngine
from tests.support.running import code_of, server_process, serving, until, wait_for
from tests.support.worker_calls import hang

HEAD = b'--cut\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'


@pytest.mark.parametrize(("settings", "status"), [({"max_file_mb": 1}, 413), ({"api_key": ["k" * 20]}, 401)])
async def test_a_caller_that_sends_all_before_it_reads_gets_its_refusal(tmp_path, settings, status):
    async with serving(tmp_path, HeldEngine(), **settings) as served:
        request = urllib.request.Request(
            f"{served.url}/ocr", HEAD + bytes(30 * 2**20), {"Content-Type": "multipart/form-data; boundary=cut"}
        )
        with pytest.raises(urllib.error.HTTPError) as refusal:
            await asyncio.to_thread(urllib.request.build_opener(urllib.request.ProxyHandler({})).open, request)
        with refusal.value as reply:
            assert reply.code == status and b'"error"' in reply.read()


@pytest.mark.parametrize("manner", ["nothing", "half a header", "no body after a refusal", "never reads"])
async def test_an_idle_caller_is_dropped(tmp_path, manner):
    async with serving(tmp_path, HeldEngine(), idle_timeout_seconds=0.3) as served:
        file = (await served.post("/v1/files", bytes(40 * 2**20))).json()["id"]
        sent = {
            "half a header": "GET /healthz HTTP/1.1\r\nHo",
            "no body after a refusal": "POST /ocr HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n1",
            "never reads": f"GET /v1/files/{file}/content HTTP/1.1\r\nHost: a\r\n\r\n",
        }
        with socket.create_connection(("127.0.0.1", served.http.base_url.port)) as caller:
            caller.sendall(sent.get(manner, "").encode())

            def is_kept():
                return any(peer.raddr == caller.getsockname() for peer in psutil.Process().net_connections())

            await until(is_kept)
            await until(lambda: not is_kept(), 4)


def test_silent_callers_cannot_use_up_the_descriptors(tmp_path):
    few = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (128, 128))
    with (
        server_process(tmp_path, "--workers", 1, "--idle-timeout-seconds", 600, preexec_fn=few) as http,
        ExitStack() as all,
    ):
        for _ in range(140):
            with suppress(ConnectionError):
                all.enter_context(socket.create_connection(("127.0.0.1", http.base_url.port)))
        wait_for(lambda: http.post("/v1/files", files={"file": b"a"}, headers={"Connection": "close"}).is_success, 20)


@pytest.mark.fresh_workers
async def test_slow_exports_hold_up_neither_quick_ones_nor_other_tenants_and_end_when_abandoned():
    async with aclosing(Exporter(Settings())) as exporter:
        rude = [asyncio.create_task(exporter.call(hang, tenant="rude", slow=True)) for _ in range(4)]
        assert await exporter.call(os.getppid, tenant="rude") == os.getpid()
        assert await exporter.call(os.getppid, tenant="other", slow=True) == os.getpid()
        for call in rude:
            call.cancel()
        await asyncio.wait(rude)
        assert await exporter.call(os.getppid, tenant="rude", slow=True) == os.getpid()


def test_ranges_that_overlap_name_each_page_once():
    assert select_pages(",".join(f"{first}-" for first in range(2002, 2, -1)), 10_000) == list(range(3, 10_001))
    assert select_pages("7-9,1,8,3-4,4-5,20-", 10) == [1, 3, 4, 5, 7, 8, 9]


async def test_a_request_that_outlasts_the_server_is_told_so(tmp_path, monkeypatch):
    begun = asyncio.Event()

    async def never(*_, **__):
        begun.set()
        await asyncio.Event().wait()

    monkeypatch.setattr(Exporter, "call", never)
    async with serving(tmp_path, HeldEngine()) as served:
        reply = asyncio.ensure_future(served.http.post("/export", files={"result": b"{}"}, data={"format": "txt"}))
        await begun.wait()
        served.stop.ask()
        assert code_of(await reply) == (503, "shutting_down")
