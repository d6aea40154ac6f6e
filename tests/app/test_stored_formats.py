"""What each released version stored must open in every later one. The files under stored/ never change."""

import io
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

import ocrmill
from ocrmill.app.jobs.store import MIGRATIONS
from ocrmill.ocr.results import SCHEMA_VERSION
from tests.support.engines import HeldEngine
from tests.support.running import json_lines, serving

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
async def test_a_stored_job_is_finished_and_a_stored_file_is_served(version, tmp_path):
    """The job has read page 1 of its first file, and all of its second."""
    shutil.copytree(STORED / f"store-{version}", tmp_path, dirs_exist_ok=True)
    with closing(sqlite3.connect(tmp_path / "store.sqlite")) as db:
        db.executescript((tmp_path / "store.sql").read_text())
    async with serving(tmp_path, HeldEngine(is_open=True), retention_hours=1e9) as served:
        (job,) = (await served.http.get("/jobs")).json()["jobs"]
        assert len(json_lines((await served.http.get(f"/jobs/{job['id']}/pages")).text)) == 3
        archive = zipfile.ZipFile(io.BytesIO((await served.http.get(f"/jobs/{job['id']}/result")).content))
        assert [archive.read(name) for name in ("a.pdf.txt", "b.pdf.txt")] == [
            b"This is page 1\n\fpage 2\n",
            b"This is page 1\n",
        ]
        (file,) = (await served.http.get("/v1/files")).json()["data"]
        assert (await served.http.get(f"/v1/files/{file['id']}/content")).content.startswith(b"%PDF")


@pytest.mark.parametrize("version", range(1, SCHEMA_VERSION + 1))
def test_a_stored_result_loads_whole(version):
    document = ocrmill.Document.model_validate_json((STORED / f"result-{version}.json").read_bytes())
    (table,) = (block for block in document.pages[0].blocks if block.label == "table")
    assert [cell.text for cell in table.cells] == ["Grain", "Tons", "Wheat", "12", "Rye", "4"]
    assert table.lines[1].words[0].text == "Wheat" and table.lines[1].words[0].bbox
