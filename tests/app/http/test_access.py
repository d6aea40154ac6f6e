import logging

import pytest

from ocrmill.app.http.server import bind
from ocrmill.app.settings import Settings
from ocrmill.ocr import OcrmillError
from tests.support.documents import numbered_pdf
from tests.support.engines import HeldEngine
from tests.support.running import code_of, serving

ONE = numbered_pdf(1)


async def test_keys_guard_all_but_health_and_the_page_and_keep_tenants_apart(tmp_path, spans, caplog):
    caplog.set_level(logging.DEBUG, "ocrmill")
    ours, theirs = ({"Authorization": f"Bearer {key}"} for key in ("key-ours", "key-theirs"))
    async with serving(tmp_path, HeldEngine(is_open=True), api_key=["key-ours", "key-theirs"]) as served:
        get = served.http.get
        assert {(await get(path)).status_code for path in ("/healthz", "/readyz", "/", "/static/main.js")} == {200}
        assert {(await get(path)).status_code for path in ("/stats", "/metrics", "/jobs", "/docs", "/v1/files")} == {
            401
        }
        assert code_of(await served.post("/ocr", ONE, headers={"Authorization": "Bearer key-our"})) == (
            401,
            "unauthorized",
        )
        job = (await served.post("/jobs", ONE, headers=ours, password="sesame")).json()["id"]
        file = (await served.post("/v1/files", ONE, headers=ours)).json()["id"]
        for path in (f"/jobs/{job}", f"/jobs/{job}/pages", f"/v1/files/{file}/content"):
            assert [(await get(path, headers=key)).status_code for key in (ours, theirs)] == [200, 404]
        assert (await get("/jobs", headers=theirs)).json() == {"jobs": []}
        seen = (
            (await get("/stats", headers=ours)).text
            + caplog.text
            + "".join(span.to_json() for span in spans.get_finished_spans())
        )
        assert "batcher_process_jobs" in seen and not any(secret in seen for secret in ("key-ours", "sesame", "page 1"))


async def test_another_site_cannot_drive_a_local_server(tmp_path):
    async with serving(tmp_path, HeldEngine(is_open=True), allowed_host=["ocr.example.org"]) as served:
        for headers in (
            {"Origin": "https://example.com"},
            {"Origin": "null"},
            {"Origin": "http://127.0.0.1:1"},
            {"Host": "example.com"},
        ):
            assert code_of(await served.post("/ocr", ONE, headers=headers)) == (403, "forbidden_origin")
        for headers in ({"Origin": served.url}, {"Host": "ocr.example.org", "Origin": "https://ocr.example.org"}):
            assert (await served.post("/ocr", ONE, headers=headers)).status_code == 200


def test_listening_beyond_loopback_needs_a_key_or_a_flag():
    with pytest.raises(OcrmillError, match="--allow-unauthenticated"):
        bind(Settings(host="0.0.0.0"))
