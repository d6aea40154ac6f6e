"""Replicas on a real PostgreSQL and a real S3 server act as one."""

import asyncio
import io
import zipfile

import httpx
import pikepdf
import pytest

from ocrmill.app.store import copies
from ocrmill.app.store.postgres import MIGRATIONS
from ocrmill.ocr import OcrmillError
from tests.support.documents import numbered_pdf, pdf_bytes, text_pdf
from tests.support.engines import HeldEngine
from tests.support.job_callers import call_in_any_order
from tests.support.postgres import Shared
from tests.support.running import code_of, json_lines, serving, until
from tests.support.s3 import Bucket
from tests.support.webhooks import SECRET, receiving

pytestmark = pytest.mark.real


async def submit(served, content, **fields):
    return (await served.post("/jobs", content, **fields)).headers["Location"]


async def pages_of(served, path):
    return json_lines((await served.http.get(f"{path}/pages")).text)


def locked_pdf(*texts):
    return pdf_bytes(text_pdf(list(texts)), encryption=pikepdf.Encryption(user="sesame", owner="o"))


@pytest.mark.parametrize(("seed", "count"), [(0, 1), (1, 3), (2, 3)])
async def test_whatever_the_order_a_success_is_whole_and_nothing_is_left(
    shared, tmp_path, monkeypatch, caplog, seed, count
):
    folders = [tmp_path / str(number) for number in range(count)]
    await call_in_any_order(folders, shared.settings, seed, shared.sql, monkeypatch, caplog)
    assert not shared.files()


async def test_replicas_that_start_together_migrate_once(shared, replica, caplog):
    caplog.set_level("INFO", "ocrmill")
    replicas = await asyncio.gather(*(replica() for _ in range(4)))
    assert caplog.text.count("The shared store is now at version") == len(MIGRATIONS)

    async def count():
        return (await replicas[0].http.get("/stats")).json()["replicas"] == 4

    await until(count)


async def test_all_work_on_one_file_and_a_new_one_joins_in(replica):
    first, second = await replica(is_open=False), await replica(is_open=False)
    path = await submit(first, numbered_pdf(200))
    await until(lambda: first.engine.held and second.engine.held)
    third = await replica(is_open=False)
    await until(lambda: third.engine.held)
    stream = asyncio.ensure_future(pages_of(second, path))
    for each in (first, second, third):
        each.engine.open()
    pages = await stream
    assert sorted(page["number"] for page in pages) == list(range(1, 201))
    assert [page["cursor"] for page in pages] == sorted(page["cursor"] for page in pages)
    assert sum(len(each.engine.started) for each in (first, second, third)) == 200


@pytest.mark.parametrize("trouble", ["it stops", "its engine is down"])
async def test_the_pages_of_a_replica_in_trouble_go_to_another(replica, trouble):
    first = await replica(is_open=False)
    path = await submit(first, numbered_pdf(20))
    await until(lambda: first.engine.held)
    second = await replica()
    if trouble == "it stops":
        await first.leave()
    else:
        first.engine.down = "It is down."
        first.engine.open()
    assert [page["status"] for page in await pages_of(second, path)] == ["ok"] * 20


async def test_a_deletion_stops_the_reading_on_every_replica(shared, replica, monkeypatch):
    monkeypatch.setattr(copies, "_KEPT_SECONDS", 0)
    first, second = await replica(is_open=False), await replica(is_open=False)
    path = await submit(first, numbered_pdf(100))
    await until(lambda: first.engine.held and second.engine.held)
    assert (await second.http.delete(path)).status_code == 204 and not shared.files()
    await until(lambda: first.engine.cancelled and not first.service.batcher.waiting)
    assert code_of(await first.http.get(path)) == (404, "not_found")
    await until(lambda: not any(first.service.settings.data_dir.glob("*/jobs/*")))


async def test_any_replica_answers_any_route_once_the_first_is_gone(replica):
    first = await replica()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("a.pdf", numbered_pdf(2))
        archive.writestr("locked.pdf", locked_pdf("Hidden"))
    path = await submit(first, packed.getvalue(), headers={"Idempotency-Key": "k"})
    await pages_of(first, path)
    file = (await first.post("/v1/files", numbered_pdf(2), purpose="ocr")).json()["id"]
    link = httpx.URL((await first.http.get(f"/v1/files/{file}/url")).json()["url"])
    await first.leave()

    second, third = await replica(), await replica()
    assert await submit(second, packed.getvalue(), headers={"Idempotency-Key": "k"}) == path
    assert (await second.http.get(link.raw_path.decode())).content.startswith(b"%PDF")
    asked = {"model": "any", "document": {"type": "document_url", "document_url": str(link)}}
    assert len((await third.http.post("/v1/ocr", json=asked)).json()["pages"]) == 2
    assert (await second.http.get(f"{path}/files/0")).content == packed.getvalue()
    assert (await third.http.get(f"{path}/files/0/pages/2/picture")).content.startswith(b"\xff\xd8")
    form = {"block": (None, "0"), "was": (None, "page 1"), "text": (None, "mended")}
    replies = await asyncio.gather(
        *(each.http.patch(f"{path}/files/0/pages/1", files=form) for each in (second, third))
    )
    assert sorted(reply.status_code for reply in replies) == [200, 409]
    assert (await second.http.post(f"{path}/retry", headers={"X-PDF-Password": "sesame"})).status_code == 202
    await pages_of(second, path)
    await second.leave()
    assert (await third.http.get(f"{path}/result?format=txt")).text == "mended\n\fpage 2\n\fpage 1\n"
    pdf = await third.http.get(f"{path}/result?format=pdf", headers={"X-PDF-Password": "sesame"})
    assert len(pikepdf.open(io.BytesIO(pdf.content), password="sesame").pages) == 3


async def test_a_password_is_never_stored_in_the_clear_and_still_reaches_another_replica(shared, replica):
    first = await replica(is_open=False)
    path = await submit(first, locked_pdf(*"abcdefghijkl"), password="sesame", format="pdf")
    tables = [name for (name,) in shared.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")]
    stored = repr([shared.sql(f"SELECT * FROM {table}") for table in tables])
    stored += repr([shared.bucket.get(f"files/{key}") for key in shared.files()])
    assert shared.sql("SELECT * FROM passwords") and "sesame" not in stored
    await first.leave()
    second = await replica()
    await pages_of(second, path)
    assert {task.source.password for task in second.engine.started} == {"sesame"}
    assert not shared.sql("SELECT * FROM passwords") and not [key for key in shared.files() if "password" in key]
    await second.leave()
    result = await (await replica()).http.get(f"{path}/result")
    assert len(pikepdf.open(io.BytesIO(result.content), password="sesame").pages) == 12


async def test_uploads_to_several_replicas_share_a_key_and_a_quota(shared, replica):
    replicas = [await replica(is_open=False, disk_quota_mb=10) for _ in range(3)]
    content, key = numbered_pdf(1) + bytes(3 * 2**20), {"Idempotency-Key": "k"}
    assert len(set(await asyncio.gather(*(submit(each, content, headers=key) for each in replicas)))) == 1
    replies = await asyncio.gather(*(each.post("/jobs", content) for each in replicas * 3))
    assert sorted(reply.status_code for reply in replies) == [202] * 2 + [507] * 7
    assert len(shared.files()) == 3


async def test_each_webhook_is_sent_by_one_replica_and_outlives_it(replica):
    async with receiving(500) as receiver:
        allowed = {"allow_webhook": [receiver.url], "webhook_secret": SECRET}
        first = await replica(**allowed)
        paths = [await submit(first, numbered_pdf(1), webhook_url=f"{receiver.url}/hook")]

        async def have_state(served, **wanted):
            states = [(await served.http.get(path)).json()["webhook"] for path in paths]
            return all(state.items() >= wanted.items() for state in states)

        await until(lambda: have_state(first, attempts=1))
        await first.leave()
        others = [await replica(**allowed) for _ in range(3)]
        paths += [await submit(each, numbered_pdf(20), webhook_url=f"{receiver.url}/hook") for each in others * 4]
        await until(lambda: have_state(others[0], status="delivered"))
        heard = [f"/jobs/{each.message['data']['id']}" for each in receiver.heard]
        assert sorted(heard) == sorted([paths[0], *paths])


async def test_a_mistral_call_that_is_repeated_on_another_replica_finds_its_pages(shared, replica):
    first, second = await replica(is_open=False), await replica()
    file = (await first.post("/v1/files", numbered_pdf(9), purpose="ocr")).json()["id"]
    asked = {"model": "any", "document": {"type": "file", "file_id": file}}
    call = asyncio.ensure_future(first.http.post("/v1/ocr", json=asked))
    await first.engine.end_pages(4)
    await until(lambda: len(shared.sql("SELECT 1 FROM pages")) == 4)
    call.cancel()
    pages = (await second.http.post("/v1/ocr", json=asked)).json()["pages"]
    assert [page["markdown"].strip() for page in pages] == [f"page {number}" for number in range(1, 10)]
    assert len(second.engine.started) == 5


async def test_text_that_postgresql_cannot_hold_is_no_fault(replica):
    served = await replica()
    assert code_of(await served.http.get("/jobs/a%00b")) == (404, "not_found")
    assert code_of(await served.http.get("/v1/files/%25s%3F%00")) == (404, "not_found")
    asked = b'{"model": "any", "document": {"type": "file", "file_id": "\\ud800"}}'
    assert (await served.http.post("/v1/ocr", content=asked)).status_code in (404, 422)


async def test_a_wrong_bucket_or_database_is_refused_at_the_start(shared, s3_server, replica, tmp_path):
    async def refusal(**changes):
        with pytest.raises(OcrmillError) as raised:
            async with serving(tmp_path / "other", HeldEngine(), **shared.settings | changes):
                pass
        assert "not-a-real-secret" not in raised.value.message
        return raised.value.message

    await replica()
    assert "does not hold the files" in await refusal(**Shared(shared.database_url, Bucket(s3_server)).settings)
    assert "no such bucket" in await refusal(files_url="s3://absent/files")
    assert "does not exist" in await refusal(database_url=shared.database_url + "x")
    assert "percent-encoded" in await refusal(database_url=shared.database_url.replace("secret", "secret%zz"))
    assert "Give --database-url and --files-url" in await refusal(files_url=None)
    shared.sql("CREATE DATABASE ascii ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0")
    assert "in SQL_ASCII" in await refusal(database_url=shared.database_url.rpartition("/")[0] + "/ascii")
    shared.sql("INSERT INTO versions VALUES (99)")
    assert "newer ocrmill" in await refusal()
