"""While the database or the bucket is away, jobs are held, /ocr goes on, and the cause shows."""

import asyncio
from contextlib import contextmanager

import pytest

from tests.support.documents import data_uri, numbered_pdf
from tests.support.proxy import proxy_to
from tests.support.running import code_of, json_lines, until

pytestmark = pytest.mark.real


@contextmanager
def stopped(server):
    server.stop(is_a_crash=True)
    try:
        yield
    finally:
        server.start()


@contextmanager
def frozen(server):
    processes = server.processes()
    for process in processes:
        process.suspend()
    try:
        yield
    finally:
        for process in processes:
            process.resume()


async def check_held_for(served, part):
    async def shows():
        return (await served.http.get("/readyz")).json().get("code") == "store_unavailable"

    await until(shows)
    ready, stats = await served.http.get("/readyz"), (await served.http.get("/stats")).json()
    assert ready.status_code == 200 and part in ready.json()["message"] and part in stats["bottleneck"]
    assert f'ocrmill_store_up{{part="{part}"}} 0.0' in (await served.http.get("/metrics")).text
    refused = await served.post("/jobs", numbered_pdf(1))
    assert code_of(refused) == (503, "store_unavailable") and "Retry-After" in refused.headers
    served.engine.open()
    assert (await served.post("/ocr", numbered_pdf(3))).status_code == 200
    asked = {"model": "any", "document": {"type": "document_url", "document_url": data_uri(numbered_pdf(2))}}
    assert (await served.http.post("/v1/ocr", json=asked)).status_code == 200
    assert sum(task.bulk for task in served.engine.started) <= 1


async def check_ends_whole(served, path, count):
    async def is_done():
        return (await served.http.get(path)).json().get("status") == "done"

    await until(is_done)
    pages = json_lines((await served.http.get(f"{path}/pages")).text)
    assert sorted((page["number"], page["status"]) for page in pages) == [(n + 1, "ok") for n in range(count)]


@pytest.mark.parametrize("outage", [stopped, frozen])
async def test_the_database_is_away(replica, database_server, outage):
    served = await replica(is_open=False)
    path = (await served.post("/jobs", numbered_pdf(60))).headers["Location"]
    await until(lambda: served.engine.held)
    stream = asyncio.ensure_future(served.http.get(f"{path}/pages"))
    with outage(database_server):
        await check_held_for(served, "database")
        assert code_of(await served.http.get(path)) == (503, "store_unavailable")
    await check_ends_whole(served, path, 60)
    lines = json_lines((await stream).text)
    assert len(lines) == 60 or lines[-1]["error"]["code"] == "store_unavailable"


async def test_the_bucket_is_away(replica, shared, monkeypatch):
    with proxy_to(shared.bucket.endpoint) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        served = await replica(is_open=False)
        path = (await served.post("/jobs", numbered_pdf(60))).headers["Location"]
        other = (await served.post("/jobs", numbered_pdf(1))).headers["Location"]
        await until(lambda: served.engine.held)
        proxy.fault = lambda method, path: "drop"
        await check_held_for(served, "bucket")
        assert (await served.http.get(path)).json()["held"]["code"] == "store_unavailable"
        assert (await served.http.delete(other)).status_code == 204
        assert shared.sql("SELECT folder FROM leftovers WHERE folder LIKE 'jobs/%'") == [(other[1:],)]
        proxy.fault = lambda method, path: None
        await check_ends_whole(served, path, 60)
        await served.leave()
        later = await replica()
        await until(lambda: len(shared.files()) == 1)
        await later.leave()


async def test_a_replica_stops_though_the_database_is_frozen(replica, database_server):
    served = await replica(is_open=False)
    path = (await served.post("/jobs", numbered_pdf(60))).headers["Location"]
    await until(lambda: served.engine.held)
    with frozen(database_server):
        served.engine.open()
        assert code_of(await served.http.get(path)) == (503, "store_unavailable")
        await served.leave()
    await check_ends_whole(await replica(), path, 60)


@pytest.fixture
def proxy(shared, monkeypatch):
    with proxy_to(shared.bucket.endpoint) as server:
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
        yield server


async def job_left_unread(replica, pages):
    first = await replica(is_open=False)
    path = (await first.post("/jobs", numbered_pdf(pages))).headers["Location"]
    await first.leave()
    return path


async def test_a_file_that_one_replica_is_refused_holds_up_nothing_else(proxy, replica, shared, monkeypatch):
    path = await job_left_unread(replica, 60)
    proxy.fault = lambda method, key: (403, "InvalidObjectState") if path in key else None
    refused = await replica()

    async def says_why():
        return "refuses this file" in str((await refused.http.get(path)).json()["held"])

    await until(says_why)
    await check_ends_whole(refused, (await refused.post("/jobs", numbered_pdf(20))).headers["Location"], 20)
    assert (await refused.http.get("/readyz")).json() == {"status": "ready"}
    monkeypatch.setenv("AWS_ENDPOINT_URL", shared.bucket.endpoint)
    await check_ends_whole(await replica(), path, 60)


async def test_a_bucket_that_takes_no_writes_is_away_until_it_does(proxy, replica):
    served = await replica()
    proxy.fault = lambda method, key: (403, "AccessDenied") if method == "PUT" else None
    assert code_of(await served.post("/jobs", numbered_pdf(1))) == (503, "store_unavailable")
    calls = len(proxy.headers)
    await until(lambda: len(proxy.headers) >= calls + 2)
    assert (await served.http.get("/readyz")).json()["code"] == "store_unavailable"
    proxy.fault = lambda method, key: None
    await until(lambda: not served.service.hold_reason)


async def test_the_pages_of_a_file_that_the_bucket_has_lost_fail_and_say_so(replica, shared):
    path = await job_left_unread(replica, 10)
    shared.bucket.delete(f"files/{shared.files()[0]}")
    pages = json_lines((await (await replica()).http.get(f"{path}/pages")).text)
    assert ["bucket no longer has" in page["error"]["message"] for page in pages] == [True] * 10


async def test_a_file_that_is_added_to_a_deleted_job_is_swept_later(replica, shared):
    served = await replica()
    path = (await served.post("/jobs", numbered_pdf(1))).headers["Location"]
    await served.http.delete(path)
    shared.bucket.put(f"files{path}/late", b"from a retry")
    shared.sql("UPDATE leftovers SET due = due - 3600")
    await replica()
    await until(lambda: not shared.files() and not shared.sql("SELECT * FROM leftovers"))
