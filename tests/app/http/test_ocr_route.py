"""A real `ocrmill serve`, with the real embedded engine."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.documents import SENTENCE, encoded, line_image, numbered_pdf, page_image
from tests.support.engines import HeldEngine
from tests.support.running import STREAM, json_lines, serving

PAGE = encoded(page_image())


def post(http, content, name="scan.png", headers=None, highres=None, **fields):
    files = {"file": (name, content)} | ({"highres_file": ("large", highres)} if highres else {})
    return http.post("/ocr", files=files, data=fields, headers=headers)


def test_a_pair_gives_the_contracts_result_in_the_large_images_pixels(http):
    reply = post(http, encoded(page_image().reduce(2)), highres=PAGE, headers={"X-Request-ID": "mine-1"})
    result = reply.json()
    (page,) = result.pop("pages")
    assert result == {
        "schema_version": 1,
        "request_id": "mine-1",
        "file": "scan.png",
        "status": "ok",
        "unsure_words": 0,
        "page_count": 1,
        "text": SENTENCE,
        "warnings": [],
    }
    assert (page["number"], page["engine"], page["width"], page["height"], page["error"]) == (
        1,
        "embedded",
        800,
        400,
        None,
    )
    assert page["blocks"][0]["lines"][0]["bbox"] == pytest.approx([60, 84, 590, 120], abs=14)
    assert page["timing"].keys() == {"queue_ms", "process_ms", "batch_id", "batch_size", "in_flight"}
    assert reply.headers["X-Request-ID"] == "mine-1" and "process;dur=" in reply.headers["Server-Timing"]


def test_sixteen_crops_under_two_option_sets_travel_in_unmixed_batches(http):
    def send(index):
        return post(
            http, encoded(line_image(f"Line number {index}")), skip_text_detection=True, with_bboxes=index % 2
        ).json()

    with ThreadPoolExecutor(16) as callers:
        results = list(callers.map(send, range(16)))
    assert [result["text"] for result in results] == [f"Line number {index}" for index in range(16)]
    batches = [{result["pages"][0]["timing"]["batch_id"] for result in results[parity::2]} for parity in (0, 1)]
    assert not batches[0] & batches[1] and all(len(ids) < 8 for ids in batches)
    assert "bbox" not in json.dumps(results[0]) and "polygon" not in json.dumps(results[0])
    logged = {line["batch_id"]: line for line in json_lines((http.folder / "batches").read_text())}
    assert sorted(id for batch in batches[1] for id in logged[batch]["request_ids"]) == sorted(
        r["request_id"] for r in results[1::2]
    )


@pytest.mark.parametrize(
    "content, fields, status, code",
    [
        (b"", {}, 422, "empty_file"),
        (PAGE[:900], {}, 422, "unreadable"),
        (PAGE[:900], {"headers": STREAM}, 422, "unreadable"),
        (b"plain words", {}, 415, "unsupported_type"),
        (PAGE, {"highres": encoded(page_image(size=(800, 800)))}, 422, "pair_mismatch"),
        (PAGE, {"pages": "2"}, 422, "bad_field"),
        (PAGE, {"with_boxes": "false"}, 422, "bad_field"),
        (PAGE, {"format": "hocr", "with_bboxes": "false"}, 422, "boxes_required"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_upload_gets_a_clear_4xx_and_the_next_succeeds(http, content, fields, status, code):
    reply = post(http, content, **fields)
    assert (reply.status_code, reply.json()["error"]["code"]) == (status, code)
    assert reply.json()["request_id"] == reply.headers["X-Request-ID"]
    assert post(http, numbered_pdf(1)).json()["text"] == "This is page 1"


def test_a_mangled_body_is_never_a_500(http):
    chance = random.Random(4)
    request = http.build_request(
        "POST",
        "/ocr",
        files={"file": ("a.pdf", numbered_pdf(1))},
        data={"pages": "1"},
        headers={"Content-Type": "multipart/form-data; boundary=edge"},
    )
    original, statuses = request.read(), set()
    for _ in range(150):
        body = bytearray(original[: chance.choice([None, chance.randrange(len(original))])])
        for _ in range(chance.randrange(1, 4) if body else 0):
            body[chance.randrange(min(len(body), 190))] = chance.randrange(256)
        statuses.add(
            http.post(
                "/ocr", content=bytes(body), headers={"Content-Type": request.headers["Content-Type"]}
            ).status_code
        )
    assert {400, 422} <= statuses <= {200, 400, 415, 422}


def test_math_from_an_engine_without_it_is_a_warning(http):
    result = post(http, numbered_pdf(1), recognize_math=True).json()
    assert (result["status"], [warning["code"] for warning in result["warnings"]]) == ("ok", ["math_unavailable"])


@pytest.mark.parametrize(
    "format, kind, sign",
    [
        ("txt", "text/plain", b"2\n\fThis"),
        ("md", "text/markdown", b"page 3"),
        ("hocr", "text/vnd.hocr", b"ocrx_word"),
        ("pdf", "application/pdf", b"%PDF"),
    ],
)
def test_each_format_comes_under_its_own_type_with_a_safe_name(http, format, kind, sign):
    reply = post(http, numbered_pdf(3), 'é"; x.pdf', format=format, pages="2-3")
    assert reply.headers["Content-Type"].startswith(kind) and sign in reply.content
    assert (
        reply.headers["Content-Disposition"]
        == f"attachment; filename=\"___ x.pdf.{format}\"; filename*=UTF-8''%C3%A9%22%3B%20x.pdf.{format}"
    )


def test_a_stream_has_a_line_per_page_in_order_and_then_done(http):
    *pages, last = json_lines(post(http, numbered_pdf(12), headers=STREAM).text)
    assert [page["text"] for page in pages] == [f"This is page {number}" for number in range(1, 13)]
    assert (last["done"], last["status"], last["pages_total"]) == (True, "ok", 12)


def test_stats_metrics_and_openapi(http):
    post(http, numbered_pdf(1))
    stats, metrics = http.get("/stats").json(), http.get("/metrics").text
    assert stats["avg_batch_size"] == round(stats["total_pages"] / stats["total_batches"], 2)
    assert f"ocrmill_requests_total {stats['total_requests']}.0" in metrics and "ocrmill_in_flight 0.0" in metrics
    spec = http.get("/openapi.json").json()
    form = spec["paths"]["/ocr"]["post"]["requestBody"]["content"]["multipart/form-data"]["schema"]
    assert (
        form["properties"]["highres_file"]["format"] == "binary"
        and "blocks" in spec["components"]["schemas"]["Page"]["properties"]
    )


def test_an_option_in_the_url_is_refused_and_health_answers_head(http):
    assert "form field" in http.post("/ocr?format=txt", files={"file": PAGE}).json()["error"]["message"]
    assert http.head("/healthz").status_code == http.head("/readyz").status_code == 200


async def test_a_doubtful_page_is_counted_as_that(tmp_path):
    class Doubting(HeldEngine):
        async def _read(self, task):
            return (await super()._read(task)).model_copy(update={"status": ("ok", "low_confidence")[task.number > 1]})

    async with serving(tmp_path, Doubting(is_open=True)) as served:
        await served.post("/ocr", numbered_pdf(3))
        text = (await served.http.get("/metrics")).text
    assert 'outcome="ok",team=""} 1.0' in text and 'outcome="low_confidence",team=""} 2.0' in text
