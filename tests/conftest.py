import gc
import os

import pytest
from hypothesis import settings
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from ocrmill.ocr.workers import worker
from ocrmill.ocr.workers.worker import start_process
from tests.support import forked
from tests.support.simulated_vllm import SimulatedVllm

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")

for name in list(os.environ):  # a developer's own settings must not reach the code under test
    if name.startswith(("OCRMILL_", "SUYA_", "OTEL_")) and name != "OCRMILL_VENV":
        del os.environ[name]
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # for the tests that load the models in this process


def pytest_addoption(parser):
    parser.addoption("--require-real", action="store_true", help="fail, rather than skip, where a real part is missing")


def pytest_collection_finish():
    gc.freeze()  # What the tests have imported stays, so no collection need go through it.


@pytest.fixture(scope="session")
def fork_server():
    with forked.running_fork_server(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(worker, "start_process", forked.start_worker)
        yield


@pytest.fixture(autouse=True)
def forked_workers(request):
    """Forks the workers of a service in this process, unless the test is about how they start or is a real one."""
    with pytest.MonkeyPatch.context() as patch:  # A test may undo its own `monkeypatch`.
        if any(map(request.node.get_closest_marker, ("fresh_workers", "real"))):
            patch.setattr(worker, "start_process", start_process)
        else:
            request.getfixturevalue("fork_server")
        yield


@pytest.fixture(scope="session")
def tracer_provider():
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    trace.set_tracer_provider(provider)
    return exporter


@pytest.fixture
def spans(tracer_provider):
    tracer_provider.clear()
    return tracer_provider


@pytest.fixture
async def vllm():
    server = await SimulatedVllm().start()
    yield server
    await server.stop()


@pytest.fixture
def no_tesseract(tmp_path, monkeypatch):
    """Hides its languages, on a machine that has it."""
    (tmp_path / "no-languages").mkdir()
    monkeypatch.setenv("TESSDATA_PREFIX", str(tmp_path / "no-languages"))


@pytest.fixture
def saved(tmp_path):
    def save(content, name="file.bin"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return path

    return save
