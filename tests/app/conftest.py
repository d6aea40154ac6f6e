import pytest

from tests.support.forked import server_process


@pytest.fixture(scope="module")
def http(tmp_path_factory, fork_server):
    """A real `ocrmill serve`, with the real embedded engine."""
    folder = tmp_path_factory.mktemp("server")
    with server_process(
        folder / "data", "--workers", 2, "--batch-log", folder / "batches", "--batch-wait-ms", 100
    ) as client:
        client.folder = folder
        yield client
