"""Real parts. TEST_* variables say where they are; a test whose part is missing skips, or fails in CI."""

import os
import shlex
import signal
import subprocess
from contextlib import suppress
from importlib.util import find_spec

import httpx
import pytest

from tests.support.postgres import Shared, postgres
from tests.support.running import wait_for
from tests.support.s3 import Bucket, seaweedfs


@pytest.fixture(scope="session")
def needs(request):
    def check(found, what):
        if not found:
            (pytest.fail if request.config.getoption("--require-real") else pytest.skip)(f"needs {what}")
        return found

    check.variable = lambda name: check(os.environ.get(name), f"${name}")
    check.package = lambda name: check(find_spec(name), f"the package {name}")
    return check


class RealVllm:
    """Serves granite-docling. Started here if there is a command for it, and otherwise already running."""

    def __init__(self, url, log):
        self.url, self.command, self._log, self._child = url, os.environ.get("TEST_VLLM_COMMAND"), log, None

    def start(self):
        if self.command:
            flags = ["--scheduling-policy", "priority"]
            if otlp := os.environ.get("TEST_OTLP_URL"):
                flags += ["--otlp-traces-endpoint", f"{otlp}/v1/traces"]
            env = os.environ | {"OTEL_EXPORTER_OTLP_TRACES_PROTOCOL": "http/protobuf", "OTEL_SERVICE_NAME": "vllm"}
            with self._log.open("a") as log:
                self._child = subprocess.Popen(
                    [*shlex.split(self.command), *flags], env=env, stdout=log, stderr=log, start_new_session=True
                )
        wait_for(lambda: (self._child and self._child.poll() is not None) or httpx.get(f"{self.url}/v1/models"), 600)
        assert not self._child or self._child.poll() is None, self._log.read_text()[-3000:]

    def stop(self):
        if self._child:
            with suppress(ProcessLookupError):
                os.killpg(self._child.pid, signal.SIGKILL)
            self._child.wait()

    def running(self):
        lines = httpx.get(f"{self.url}/metrics", timeout=60).text.splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith("vllm:num_requests_running"))


@pytest.fixture(scope="module")
def real_vllm(needs, tmp_path_factory):
    server = RealVllm(needs.variable("TEST_VLLM_URL"), tmp_path_factory.mktemp("vllm") / "log")
    try:
        server.start()
        yield server
    finally:
        server.stop()


class Jaeger:
    def __init__(self, url, otlp_url):
        self.url, self.env = url, {"OTEL_EXPORTER_OTLP_ENDPOINT": otlp_url}
        wait_for(lambda: httpx.get(f"{url}/api/services"))

    def spans_of(self, request_id, *expected):
        """By name, once all that are expected have arrived."""

        def search():
            query = {"service": "ocrmill", "tags": f'{{"request_id":"{request_id}"}}'}
            traces = httpx.get(f"{self.url}/api/traces", params=query).json()["data"] or []
            assert len(traces) <= 1
            spans = {span["operationName"]: span for trace in traces for span in trace["spans"]}
            return spans.keys() >= set(expected) and spans

        return wait_for(search)


@pytest.fixture(scope="session")
def jaeger(needs):
    return Jaeger(needs.variable("TEST_JAEGER_URL"), needs.variable("TEST_OTLP_URL"))


@pytest.fixture(scope="session")
def s3_server(needs, tmp_path_factory):
    needs.variable("TEST_WEED"), needs.package("aiobotocore")
    with seaweedfs(tmp_path_factory.mktemp("s3")) as url:
        yield url


@pytest.fixture
def bucket(s3_server):
    return Bucket(s3_server)


@pytest.fixture(scope="session")
def database_server(needs):
    needs.variable("TEST_POSTGRES"), needs.package("psycopg")
    with postgres() as server:
        yield server


@pytest.fixture
def shared(database_server, bucket, monkeypatch):
    """A new database and bucket, which replicas in this process can use too."""
    for name, value in bucket.env().items():
        monkeypatch.setenv(name, value)
    return Shared(database_server.new_database(), bucket)
