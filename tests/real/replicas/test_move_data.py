import io
import shutil
import sqlite3
import zipfile
from contextlib import closing

import httpx
import pikepdf
import pytest

from tests.support.documents import numbered_pdf, pdf_bytes, text_pdf
from tests.support.engines import HeldEngine
from tests.support.running import ROOT, free_port, json_lines, ocrmill, serving, until
from tests.support.webhooks import SECRET, receiving

pytestmark = pytest.mark.real


def move(folder, shared):
    return ocrmill("move-data", "--data-dir", folder, *shared.flags, env=shared.env)


async def test_all_that_a_folder_holds_goes_on_in_the_shared_store(shared, replica, tmp_path):
    folder, port = tmp_path / "old", free_port()
    allowed = {"allow_webhook": [url := f"http://127.0.0.1:{port}"], "webhook_secret": SECRET}
    locked = pdf_bytes(text_pdf(list("abcde")), encryption=pikepdf.Encryption(user="sesame", owner="o"))
    finished = {"content": numbered_pdf(3), "headers": {"Idempotency-Key": "k"}, "webhook_url": f"{url}/hook"}
    async with serving(folder, engine := HeldEngine(), **allowed) as old:
        done = (await old.post("/jobs", **finished)).headers["Location"]
        await engine.end_pages(3)
        pages = (await old.http.get(f"{done}/pages")).text
        half = (await old.post("/jobs", locked, password="sesame")).headers["Location"]
        await engine.end_pages(2)

        async def is_half_read():
            return (await old.http.get(half)).json()["pages_done"] == 2

        await until(is_half_read)
        file = (await old.post("/v1/files", b"content", purpose="ocr")).json()["id"]
        link = httpx.URL((await old.http.get(f"/v1/files/{file}/url")).json()["url"]).raw_path.decode()
        assert "Another ocrmill" in move(folder, shared).stderr
    assert "Moved 2 job(s) with 5 page(s), and 1 stored file(s)" in move(folder, shared).stdout

    async with receiving(port=port) as receiver:
        new = await replica(**allowed)
        await until(lambda: receiver.heard)
    assert (await new.http.get(f"{done}/pages")).text == pages and (await new.http.get(link)).content == b"content"
    assert (await new.post("/jobs", **finished)).headers["Location"] == done
    assert [page["number"] for page in json_lines((await new.http.get(f"{half}/pages")).text)] == [1, 2, 3, 4, 5]
    assert [(task.number, task.source.password) for task in new.engine.started] == [(n, "sesame") for n in (3, 4, 5)]
    await new.http.delete(half)
    assert "3 had been moved before" in move(folder, shared).stdout and (await new.http.get(half)).status_code == 404


async def test_the_data_folder_of_3c471f5_moves_whole(shared, replica, tmp_path):
    shutil.copytree(ROOT / "tests/app/store/stored/3c471f5/data", folder := tmp_path / "old")
    with closing(sqlite3.connect(folder / "store.sqlite")) as db:
        db.executescript((folder / "store.sql").read_text())
    assert move(folder, shared).returncode == 0
    new = await replica(retention_hours=1e9)
    (job,) = (await new.http.get("/jobs")).json()["jobs"]
    archive = zipfile.ZipFile(io.BytesIO((await new.http.get(f"/jobs/{job['id']}/result")).content))
    assert b"Mended page" in archive.read("a.pdf.md") and (job["pages_done"], job["pages_corrected"]) == (3, 1)
    assert (await new.http.get(f"/jobs/{job['id']}/result?format=pdf")).status_code == 200


def test_a_folder_without_a_store_is_refused(shared, tmp_path):
    result = move(tmp_path, shared)
    assert result.returncode == 2 and "no server's data folder" in result.stderr
