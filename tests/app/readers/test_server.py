import asyncio
import os
import socket
import threading
from types import SimpleNamespace

import pytest
from aiohttp import test_utils, web

import ocrmill
from ocrmill.app.readers import remote
from tests.support.documents import SENTENCE, encoded, numbered_pdf, page_image
from tests.support.engines import HeldEngine
from tests.support.forked import ocrmill as run_ocrmill
from tests.support.running import serving, until


def test_the_client_returns_the_same_types_and_streams(http):
    with ocrmill.Client(http.url) as client:
        assert client.ocr(page_image()).pages[0].blocks[0].text == SENTENCE
        assert [page.number for page in client.pages(numbered_pdf(4), pages="2-")] == [2, 3, 4]
        with pytest.raises(ocrmill.OcrmillError, match="not an image"):
            client.ocr(b"words")


def test_a_client_sends_open_files_and_names_that_are_not_utf8(http, saved):
    path = saved(numbered_pdf(2), os.fsdecode(b"caf\xe9.pdf"))
    with ocrmill.Client(http.url) as client, path.open("rb") as file:
        assert client.ocr(path, pages=2).text == client.ocr(file, pages="2").text == "This is page 2"


async def test_the_client_waits_as_long_as_retry_after_says(tmp_path, monkeypatch):
    pauses, has_room = [], threading.Event()

    async def noted_sleep(seconds):
        pauses.append(seconds)
        await asyncio.to_thread(has_room.wait)

    async with (
        serving(tmp_path, engine := HeldEngine(), max_documents=1) as served,
        ocrmill.Client(served.url) as client,
    ):
        monkeypatch.setattr(served.service.batcher, "seconds_until_started", lambda: 40)
        monkeypatch.setattr(remote, "asyncio", SimpleNamespace(sleep=noted_sleep))
        first = served.begin("/ocr", numbered_pdf(3))
        await until(lambda: engine.held)
        second = asyncio.create_task(client.ocr_async(numbered_pdf(2)))
        await until(lambda: pauses)
        engine.open()
        assert (await first).status_code == 200
        has_room.set()
        assert (await second).status == "ok"
        assert pauses == [pytest.approx(45, abs=5)]  # It adds up to a quarter, so that callers spread out.


async def test_a_web_page_in_the_servers_place_is_named_and_never_taken_for_a_result():
    async def sign_in(request):
        await request.read()
        return web.Response(text="<!doctype html>\n<h1>Sign in</h1>\n", content_type="text/html")

    app = web.Application()
    app.router.add_route("*", "/{any:.*}", sign_in)
    async with (
        test_utils.TestServer(app, host="127.0.0.1") as proxy,
        ocrmill.Client(str(proxy.make_url("")), retry_seconds=0) as client,
    ):
        for call, argument in ((client.jobs.result, "id"), (client.jobs.get, "id"), (client.ocr, numbered_pdf(1))):
            with pytest.raises(ocrmill.EngineUnavailable, match="answered 200, and not as ocrmill does"):
                await asyncio.to_thread(call, argument)


async def test_a_server_that_never_answers_is_given_up_on(monkeypatch):
    monkeypatch.setattr(remote, "_MIN_ANSWER_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        server = remote.RemoteServer(f"http://127.0.0.1:{silent.getsockname()[1]}", None, 0, 60)
        with pytest.raises(ocrmill.OcrmillError, match="cannot be reached"):
            await server.wait_until_ready()
        await server.close()


def test_a_run_can_be_sent_to_the_server(http, saved, tmp_path):
    saved(numbered_pdf(3), "in/a.pdf"), saved(encoded(page_image()), "in/b.png")
    before = http.get("/stats").json()["total_pages"]
    assert run_ocrmill("ocr", tmp_path / "in", "--out", tmp_path / "out", "--server", http.url).returncode == 0
    assert http.get("/stats").json()["total_pages"] == before + 4
    assert (tmp_path / "out/b.png.txt").read_text() == SENTENCE + "\n"
    assert (tmp_path / "out/a.pdf.txt").read_text().count("This is page") == 3
    assert http.get("/jobs").json()["jobs"] == []
