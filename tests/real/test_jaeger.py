import uuid
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from ocrmill.app.examples import EXAMPLES
from tests.support.documents import encoded, line_image
from tests.support.running import server_process, wait_for

pytestmark = pytest.mark.real

SPANS = ("POST /ocr", "batcher_queue_put", "batcher_wait_result", "batcher_process_jobs")


@pytest.fixture(scope="module")
def send(jaeger, tmp_path_factory):
    with server_process(
        tmp_path_factory.mktemp("data"), "--max-batch-size", 2, "--batch-wait-ms", 60_000, env=jaeger.env
    ) as http:
        yield lambda content: http.post(
            "/ocr", files={"file": content}, headers={"X-Request-ID": uuid.uuid4().hex}
        ).json()["request_id"]


def test_a_request_is_found_by_its_id_and_its_stages_account_for_its_time(send, jaeger):
    stages = ("upload", "inspect", "batcher_queue_put", "render", "detect", "bars", "recognise", "reread", "turn")
    stages += ("words", "marks", "layout")
    spans = jaeger.spans_of(send((EXAMPLES / "report.png").read_bytes()), *SPANS, *stages)
    queued = spans["batcher_process_jobs"]["startTime"] - spans["batcher_wait_result"]["startTime"]
    assert queued + sum(spans[name]["duration"] for name in stages) == pytest.approx(
        spans["POST /ocr"]["duration"], rel=0.1
    )


def test_batch_mates_link_to_one_batch_span(send, jaeger):
    with ThreadPoolExecutor(2) as callers:
        members = [
            jaeger.spans_of(id, *SPANS)["batcher_process_jobs"] for id in callers.map(send, [encoded(line_image())] * 2)
        ]
    (batch_trace,) = {
        link["traceID"] for member in members for link in member["references"] if link["refType"] == "FOLLOWS_FROM"
    }
    (batch,) = wait_for(lambda: httpx.get(f"{jaeger.url}/api/traces/{batch_trace}").json()["data"])[0]["spans"]
    assert batch["operationName"] == "batch"
    assert {link["spanID"] for link in batch["references"]} == {member["spanID"] for member in members}
