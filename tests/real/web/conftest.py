"""The web page in a real Chromium, against a real server."""

import shutil

import pytest

from tests.support.browser import chromium, opened
from tests.support.running import server_process


@pytest.fixture(scope="module")
def browser(needs):
    needs(shutil.which("chromium"), "chromium"), needs.package("playwright")
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def http(tmp_path_factory):
    with server_process(tmp_path_factory.mktemp("data"), "--api-key", "k") as client:
        client.headers["Authorization"] = "Bearer k"
        yield client


@pytest.fixture
def page(browser, http):
    with opened(browser, http.url, permissions=["clipboard-read", "clipboard-write"]) as page:
        yield page
    for job in http.get("/jobs").json()["jobs"]:
        http.delete(f"/jobs/{job['id']}")
