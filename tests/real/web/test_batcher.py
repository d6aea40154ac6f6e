import signal
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from ocrmill.app.examples import EXAMPLES
from tests.support.browser import choose, opened, shown
from tests.support.documents import numbered_pdf
from tests.support.running import server_process, simulated_vllm_process, wait_for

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
    assert "–" not in (tile(page, "Uploads, p95").inner_text(), tile(page, "A job's page, p95").inner_text())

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


def levels(page, name):
    """Gives the heights of a line of the depth chart, in pages."""
    return page.evaluate(
        """(name) => {
            const top = Number([...document.querySelectorAll('#depth text')].at(-1).textContent);
            const { points } = document.querySelector(`#depth .${name}`);
            return [...points].map(({ x, y }) => [x, Math.round((168 - y) / 158 * top)]) }""",
        name,
    )


def test_the_view_of_vllm_tells_the_truth_about_a_backlog_refusals_and_failures(browser, tmp_path):
    with (
        simulated_vllm_process("--seats", 1, "--mean-seconds", 0.5, "--answer", "A line") as (url, _),
        server_process(
            tmp_path, "--vllm-url", url, "--verify", "off", "--max-documents", 1, "--max-in-flight", 1
        ) as http,
        opened(browser, http.url) as page,
        ThreadPoolExecutor() as threads,
    ):

        def upload(name, content):
            started = time.monotonic()
            reply = http.post("/ocr", files={"file": (name, content)}, data={"text_layer": "never"})
            return reply.status_code, time.monotonic() - started

        long = threads.submit(upload, "long.pdf", numbered_pdf(20, (200, 100)))
        wait_for(lambda: http.get("/stats").json()["in_flight"])
        assert [upload("more.pdf", numbered_pdf(2))[0], upload("bad.pdf", b"%PDF-1.4 cut off")[0]] == [429, 422]
        page.get_by_role("link", name="Batcher").click(), shown(page, "being refused at --max-documents")
        assert int(tile(page, "Pages left in uploads").inner_text()) > 5
        assert [tile(page, name).inner_text() for name in ("Refused", "In flight")] == ["1", "1"]
        shown(page, "Running in vLLM"), shown(page, "25%"), shown(page, "failed: unreadable")

        seconds = long.result()[1]
        page.get_by_role("button", name="long.pdf").click(), shown(page, "Generating in vLLM")
        assert float(tile(page, "Uploads, p95").inner_text().removesuffix(" s")) == pytest.approx(seconds, abs=1)
        flying, waiting = levels(page, "good"), levels(page, "waiting")
        assert [max(level for _, level in line) for line in (flying, waiting)] == [1, 8] and flying[-1][1] == 0
        assert all(x == next_x or level == next_level for (x, level), (next_x, next_level) in pairwise(waiting))


def test_what_is_older_than_the_batches_shown_is_not_drawn_as_idle(browser, tmp_path):
    with server_process(tmp_path, "--max-batch-size", 1, "--workers", 2) as http, opened(browser, http.url) as page:
        job = http.post("/jobs", files={"file": numbered_pdf(700, (200, 100))}).headers["Location"]
        http.get(f"{job}/pages?blocks=false")
        page.get_by_role("link", name="Batcher").click()
        shown(page, "Size 1")
        assert page.locator("#timeline .unknown").count() == 1
        unknown = page.evaluate("(({ x, width }) => x + width)(document.querySelector('#latency .unknown').getBBox())")
        assert any(level and x < unknown for x, level in levels(page, "good"))
