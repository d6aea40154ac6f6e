import json
import logging
from concurrent.futures import ThreadPoolExecutor

import grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc

from ocrmill.app.examples import EXAMPLES
from ocrmill.timing.logs import _Formatter
from ocrmill.timing.spans import new_trace
from tests.support import running
from tests.support.documents import encoded, tagged_image
from tests.support.forked import ocrmill
from tests.support.running import free_port, serving, until

SECOND_READING = {"bars", "reread", "turn", "words", "marks", "layout", "assemble"}
TRACE = "0af7651916cd43dd8448eb211c80319c"


async def test_each_request_has_its_own_three_spans_and_batch_mates_share_one_batch_span(tmp_path, vllm, spans):
    async with serving(tmp_path, vllm_url=[vllm.url], max_batch_size=2, batch_wait_ms=10**6) as served:
        ours = served.begin(
            "/ocr",
            encoded(tagged_image(1)),
            headers={"X-Request-ID": "ours", "traceparent": f"00-{TRACE}-b7ad6b7169203331-01"},
        )
        cut_short = served.begin("/ocr", encoded(tagged_image(2))[:200], headers={"X-Request-ID": "cut"})
        assert [(await reply).status_code for reply in (ours, cut_short)] == [200, 422]
        await until(lambda: sum(span.name == "POST /ocr" for span in spans.get_finished_spans()) == 2)
    finished = spans.get_finished_spans()
    by_id = {span.context.span_id: span.name for span in finished}
    own = {span.name: span for span in finished if f"{span.context.trace_id:032x}" == TRACE}
    assert {name: by_id.get(span.parent.span_id) for name, span in own.items()} == {
        "POST /ocr": None,
        **dict.fromkeys(["upload", "inspect", "batcher_queue_put", "batcher_wait_result"], "POST /ocr"),
        "batcher_process_jobs": "batcher_wait_result",
        **dict.fromkeys(["render", "orient", "encode", "vllm_request", "parse", "check"], "batcher_process_jobs"),
        **dict.fromkeys(own.keys() & SECOND_READING | {"barcodes", "detect", "recognise"}, "batcher_process_jobs"),
    }
    assert {span.attributes["request_id"] for span in own.values()} == {"ours"}
    assert dict(own["batcher_process_jobs"].attributes) == {
        "request_id": "ours",
        "page": 1,
        "batch_id": 1,
        "batch_size": 2,
    }
    assert TRACE in vllm.requests[0]["headers"]["traceparent"]
    (batch,) = [span for span in finished if span.name == "batch"]
    members = [span for span in finished if span.name == "batcher_process_jobs"]
    assert {link.context.span_id for link in batch.links} == {span.context.span_id for span in members}
    assert {span.attributes["request_id"]: span.status.is_ok for span in members} == {"ours": True, "cut": False}


def test_a_run_is_exported_over_grpc_a_trace_per_file_before_it_exits():
    received = []

    class Collector(trace_service_pb2_grpc.TraceServiceServicer):
        def Export(self, request, context):
            received.extend(
                span for group in request.resource_spans for scope in group.scope_spans for span in scope.spans
            )
            return trace_service_pb2.ExportTraceServiceResponse()

    server = grpc.server(ThreadPoolExecutor(1))
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(Collector(), server)
    env = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}",
        "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc",
    }
    server.start()
    running.ocrmill("ocr", EXAMPLES / "letter.pdf", EXAMPLES / "line.png", "--workers", 1, env=env, check=True)
    server.stop(0)
    files = [span.trace_id for span in received if span.name == "ocr_file"]
    assert sorted(
        sum(span.trace_id == file for span in received if span.name == "batcher_process_jobs") for file in files
    ) == [1, 2]


def test_a_collector_that_is_down_fails_nothing():
    result = ocrmill(
        "ocr",
        EXAMPLES / "letter.pdf",
        "--workers",
        1,
        env={"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{free_port()}"},
    )
    assert result.returncode == 0 and "born digital" in result.stdout


def test_logs_carry_the_ids_and_keep_to_one_line(spans):
    record = logging.makeLogRecord({"msg": "two\nlines\x1b", "levelname": "INFO"})
    with new_trace("test", "the-id"):
        entry, text = json.loads(_Formatter(as_json=True).format(record)), _Formatter(as_json=False).format(record)
    assert (entry["request_id"], len(entry["trace_id"])) == ("the-id", 32)
    assert "two\\nlines\\x1b request_id=the-id trace_id=" in text


async def test_spans_have_the_attributes_of_the_http_conventions(tmp_path, vllm, spans):
    async with serving(tmp_path, vllm_url=[vllm.url], verify="off") as served:
        await served.post("/ocr", encoded(tagged_image(1)))
        await served.http.delete("/jobs/absent?secret=1")
    found = {span.name: dict(span.attributes) for span in spans.get_finished_spans()}
    wanted = {
        "http.request.method": "DELETE",
        "http.route": "/jobs/{id}",
        "url.path": "/jobs/absent",
        "url.scheme": "http",
    }
    assert found["DELETE /jobs/{id}"].items() >= wanted.items()
    assert found["vllm_request"].items() >= {"server.address": "127.0.0.1", "server.port": vllm.port}.items()
