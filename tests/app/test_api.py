import asyncio
import inspect
import subprocess
import sys

import psutil
import pytest

import ocrmill
from ocrmill.app.examples import EXAMPLES
from tests.support.documents import SENTENCE, encoded, numbered_pdf, page_image


def test_the_public_names_are_pinned():
    assert (
        ocrmill.__all__
        == (
            "Block Cell Client Document EngineUnavailable Job JobOptions JobPage Line Mill Notice "
            "OcrmillError OcrmillWarning Page ReadOptions ResultOptions Timing WebhookStatus Word read"
        ).split()
    )
    assert all(getattr(ocrmill, name) for name in ocrmill.__all__)
    for reader in (ocrmill.Mill, ocrmill.Client):
        assert [
            name for name in dir(reader) if name[0] != "_"
        ] == "close export ocr ocr_async pages pages_async".split()
    assert list(inspect.signature(ocrmill.Client).parameters) == ["url", "api_key", "retry_seconds"]
    options = "skip_text_detection recognize_math with_bboxes verify lang separator pages text_layer password highres"
    assert list(ocrmill.ReadOptions.__annotations__) == options.split()


def test_importing_starts_and_loads_nothing():
    check = "import sys, threading, ocrmill; assert threading.active_count() == 1; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", check], text=True).split()
    assert not {"numpy", "pydantic", "onnxruntime", "opentelemetry"} & set(loaded)


def test_a_run_starts_its_workers_without_loading_what_only_they_need():
    check = "import sys, ocrmill.app.cli.ocr; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", check], text=True).split()
    assert not {"numpy", "pypdfium2", "onnxruntime"} & set(loaded)


@pytest.mark.fresh_workers
async def test_a_mill_serves_blocking_and_async_callers_inside_a_running_loop():
    before = psutil.Process().children()
    with ocrmill.Mill(workers=1) as mill:
        pair = mill.ocr(page_image().reduce(2), highres=encoded(page_image()))
        assert (pair.text, pair.pages[0].width) == (SENTENCE, 800)
        assert mill.export(pair, "md") == f"{SENTENCE}\n".encode()
        assert mill.export(pair, "pdf", original=page_image()).startswith(b"%PDF")
        assert next(mill.pages(numbered_pdf(500))).text == "This is page 1"
        letters = await asyncio.gather(*(mill.ocr_async(EXAMPLES / "letter.pdf", pages=page) for page in "12"))
        assert [(letter.file, letter.pages[0].number) for letter in letters] == [("letter.pdf", 1), ("letter.pdf", 2)]
        assert [page.number async for page in mill.pages_async(numbered_pdf(3))] == [1, 2, 3]
        with pytest.raises(ocrmill.OcrmillError, match="cut short"):
            mill.ocr(encoded(page_image())[:900])
        assert len(psutil.Process().children()) > len(before)
    assert psutil.Process().children() == before
