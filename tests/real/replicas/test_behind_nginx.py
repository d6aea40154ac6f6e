"""Three replicas with the real engine, behind a real nginx. `scripts/benchmark replicas` does the same at length."""

import pytest
from mistralai.client import Mistral

from ocrmill.app.examples import EXAMPLES
from tests.support.documents import numbered_pdf
from tests.support.replicas import calling, fleet
from tests.support.running import ocrmill, wait_for

pytestmark = [pytest.mark.real, pytest.mark.timeout(400)]


@pytest.fixture
def replicas(needs, shared, tmp_path):
    needs.variable("TEST_NGINX")
    with fleet(tmp_path, shared, [("--workers", 1)] * 3) as running:
        yield running


def test_no_page_is_lost_doubled_or_wrong_whatever_befalls_the_replicas(replicas, shared, database_server):
    with calling(replicas.url) as callers:
        for index in range(3):
            wait_for(lambda: shared.sql("SELECT 1 FROM tasks WHERE owner IS NOT NULL"))
            replicas.kill(index)
            replicas.start(index)
        with replicas.frozen(1):
            replicas.wait_until_counted(2)
        replicas.wait_until_counted(3)
        for index in range(3):
            replicas.restart(index)
        database_server.stop(is_a_crash=True)
        database_server.start()
        callers.wait_for_a_job()
    assert shared.sql("SELECT count(*) FROM jobs") == [(len(callers.jobs_done()),)]
    assert not shared.sql("SELECT * FROM tasks")


def test_mistrals_sdk_and_a_run_work_through_the_balancer(replicas, shared, tmp_path):
    with Mistral(api_key="unused", server_url=replicas.url) as sdk:
        for _ in range(3):
            file = sdk.files.upload(file={"file_name": "a.pdf", "content": numbered_pdf(2)}, purpose="ocr")
            document = {"type": "document_url", "document_url": sdk.files.get_signed_url(file_id=file.id).url}
            pages = sdk.ocr.process(model="any", document=document).pages
            assert ["This is page 2" in page.markdown for page in pages] == [False, True]
            assert sdk.files.delete(file_id=file.id).deleted
    inputs = [EXAMPLES / name for name in ("letter.pdf", "fax.tiff", "report.png")]
    for out, flags in (("local", ("--workers", 1)), ("remote", ("--server", replicas.url))):
        ocrmill("ocr", *inputs, "--out", tmp_path / out, "--format", "txt", *flags, check=True)
    local, remote = (
        {path.name: path.read_text() for path in tmp_path.glob(f"{out}/*.txt")} for out in ("local", "remote")
    )
    assert remote == local and len(local) == 3
    accepted = 'ocrmill_http_requests_total{method="POST",route="/jobs",status="202",team=""} '
    lines = [line for http in replicas.replicas.values() for line in http.get("/metrics").text.splitlines()]
    assert sum(float(line.removeprefix(accepted)) for line in lines if line.startswith(accepted)) == 3
    assert not shared.sql("SELECT * FROM jobs") and not shared.files()
