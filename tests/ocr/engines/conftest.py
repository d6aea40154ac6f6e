from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial

import pytest

from ocrmill.app.service import Service, engines
from ocrmill.app.settings import Settings
from ocrmill.ocr.engines.embedded import engine as embedded_engine
from ocrmill.ocr.engines.vllm import engine as vllm_engine
from tests.support.documents import encoded, tagged_image
from tests.support.running import read_file
from tests.support.worker_calls import read_once


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    make = vllm_engine.Fleet
    monkeypatch.setattr(
        vllm_engine,
        "Fleet",
        lambda config, *rest: make(replace(config, probe_seconds=0.02, backoff_seconds=0.005), *rest),
    )


@pytest.fixture(scope="module")
def each_picture_is_read_once(tmp_path_factory):
    """Many answers are checked against the same picture, which takes the embedded engine a second to read."""
    with pytest.MonkeyPatch.context() as patch:
        once = partial(read_once, tmp_path_factory.mktemp("read"), engines.read_page)
        patch.setattr(engines, "read_page", once), patch.setattr(embedded_engine, "read_page", once)
        yield


@pytest.fixture
def reading(vllm, saved):
    @asynccontextmanager
    async def start(**settings):
        async with Service(
            Settings(**{"vllm_url": [vllm.url + "/v1"], "workers": 1, "batch_wait_ms": 0} | settings)
        ) as service:

            async def read(image=None, **request):
                return (await read_file(service, saved(encoded(image or tagged_image(7))), **request))[0]

            read.service = service
            yield read

    return start
