import signal

import pytest

from ocrmill.app.examples import EXAMPLES
from tests.support.browser import choose, opened, shown
from tests.support.documents import numbered_pdf
from tests.support.running import server_process

pytestmark = pytest.mark.real


def tile(page, name):
    return page.locator("#figures div", has_text=name).locator("dd")


def test_figures_a_lasting_tooltip_and_a_slow_request_without_jaeger(page, http):
    http.post(
        "/ocr", files={"file": ("slow.png", (EXAMPLES / "report.png").read_bytes())}, data={"with_bboxes": "false"}
    )
    http.post("/jobs", files={"file": numbered_pdf(500)}, data={"text_layer": "never"})
    page.get_by_role("link", name="Batcher").click()
    shown(page, "whole pages, no math, boxes"), shown(page, "whole pages, no math, no boxes"), shown(page, "Size 1")
    assert 300 < int(tile(page, "Pages left in jobs").inner_text()) < 500
    assert "–" not in (tile(page, "Uploads, p95").inner_text(), tile(page, "Jobs, p95").inner_text())

    bar = page.evaluate("document.querySelector('#timeline rect.good').getBoundingClientRect().toJSON()")
    page.mouse.move(bar["x"] + bar["width"] / 4, bar["y"] + 5)
    about = page.get_by_role("tooltip").inner_text()
    for _ in range(3):
        page.wait_for_event("response", lambda response: "batches=" in response.url)
    assert "of uploads" in about and page.get_by_role("tooltip").inner_text() == about

    page.get_by_role("button", name="slow.png").click()
    shown(page, "Recognising them"), shown(page, "Receiving the upload")
    assert not page.get_by_role("link", name="Open in Jaeger").count()


def test_figures_are_marked_stale_while_the_server_hangs_or_refuses(page, http):
    page.get_by_role("link", name="Batcher").click()
    fresh = page.locator("#live:not(.stale) #figures")
    fresh.wait_for()
    http.process.send_signal(signal.SIGSTOP)
    try:
        shown(page, "Stale: these figures are from"), shown(page, "does not answer")
        assert not fresh.count()
    finally:
        http.process.send_signal(signal.SIGCONT)
    fresh.wait_for()
    page.get_by_label("API key", exact=True).fill("wrong")
    shown(page, "This API key is wrong")
    assert not fresh.count()


def test_requests_link_to_jaeger_where_there_is_one(browser, jaeger, tmp_path):
    with (
        server_process(tmp_path, "--jaeger-url", jaeger.url, env=jaeger.env) as http,
        opened(browser, http.url) as page,
    ):
        choose(page, ("a.pdf", numbered_pdf(1))), shown(page, "1 page read")
        trace = page.get_by_role("link", name="Trace").get_attribute("href")
        page.get_by_role("link", name="Batcher").click()
        page.get_by_role("button", name="a.pdf").click()
        assert page.get_by_role("link", name="Open in Jaeger").get_attribute("href") == trace
        spans = jaeger.spans_of(page.locator("#request small").inner_text().split()[-1], "POST /ocr")
        assert trace == f"{jaeger.url}/trace/{spans['POST /ocr']['traceID']}"
