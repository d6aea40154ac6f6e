import asyncio
import shutil

import pytest

from ocrmill.app.readers.reader import LocalReader
from ocrmill.app.service import ReadRequest, Service
from ocrmill.app.settings import Settings
from ocrmill.ocr import OcrmillError, Source
from tests.support.documents import line_image, numbered_pdf, tiff_of
from tests.support.engines import HeldEngine
from tests.support.forked import ocrmill, process
from tests.support.running import OCRMILL, until, wait_for


async def test_no_page_is_given_once_its_file_has_changed(saved):
    path = saved(numbered_pdf(2))
    async with Service(Settings(workers=1), engine := HeldEngine()) as service:
        first = asyncio.ensure_future(anext(LocalReader(service).read(ReadRequest(Source(path).stamped()))))
        await until(lambda: engine.held)
        saved(numbered_pdf(3))
        engine.open()
        with pytest.raises(OcrmillError, match="changed while"):
            await first


def test_a_file_replaced_during_a_run_is_read_again_and_spoils_no_copy_of_the_old_one(saved, tmp_path):
    def texts(word):
        return [f"{word} harvest {number}" for number in range(100, 130)]

    old, new = (saved(tiff_of(list(map(line_image, texts(word)))), word) for word in ("Early", "Later"))
    saved(old.read_bytes(), "in/a.tif")
    arguments, log = ["ocr", tmp_path / "in", "--out", tmp_path / "out", "--workers", 1], tmp_path / "batches"
    with process([*OCRMILL, *arguments, "--batch-log", log]) as run:
        wait_for(lambda: log.exists() and log.read_text())
        new.replace(tmp_path / "in/a.tif")
        assert run.wait() == 0
    assert (tmp_path / "out/a.tif.txt").read_text().strip().split("\n\f") == texts("Later")
    shutil.copy(old, tmp_path / "in/b.tif")
    ocrmill(*arguments, check=True)
    assert (tmp_path / "out/b.tif.txt").read_text().strip().split("\n\f") == texts("Early")


def test_an_output_that_cannot_be_written_costs_no_other(saved, tmp_path):
    arguments = ["ocr", saved(numbered_pdf(1), "a.pdf"), "--out", tmp_path / "out", "--workers", 1, "--format"]
    ocrmill(*arguments, "txt", check=True)
    (tmp_path / "out/a.pdf.md").mkdir()
    assert "cannot be written" in ocrmill(*arguments, "md").stderr and (tmp_path / "out/a.pdf.txt").exists()
