"""Takes the pictures in docs/images, given a running Jaeger: python -m scripts.make_screenshots UI_URL OTLP_URL"""

import asyncio
import re
import sys
import tempfile
import threading
from pathlib import Path

from PIL import Image

from ocrmill.app.examples import EXAMPLES
from scripts.benchmarks.callers import at_a_rate
from tests.support.browser import chromium, press, shown
from tests.support.documents import encoded
from tests.support.running import ROOT, server_process, wait_for

IMAGES = ROOT / "docs" / "images"


def main(jaeger_url: str, otlp_url: str) -> None:
    report, line = ((EXAMPLES / name).read_bytes() for name in ("report.png", "line.png"))
    flags, env = ("--jaeger-url", jaeger_url), {"OTEL_EXPORTER_OTLP_ENDPOINT": otlp_url}
    with tempfile.TemporaryDirectory() as data, server_process(Path(data), *flags, env=env) as http, chromium() as app:
        page = app.new_page(viewport={"width": 1280, "height": 860})
        page.goto(http.url)
        page.set_input_files("#files", EXAMPLES / "report.png")
        page.get_by_text("1 page read").wait_for()
        page.get_by_label("Search the text").fill("barley")
        shown(page, "1 of 2")
        page.screenshot(path=IMAGES / "read.png", full_page=True)

        scans = [("file", (f"box-17/{name}", (EXAMPLES / name).read_bytes())) for name in ("letter.pdf", "fax.tiff")]
        receipt = Image.open(EXAMPLES / "receipt.jpg")
        scans.append(("file", ("box-17/faint.jpg", encoded(receipt.reduce(4).resize(receipt.size), "JPEG"))))
        page.goto(f"{http.url}/#jobs/{http.post('/jobs', files=scans).json()['id']}")
        shown(page, "pages, done"), shown(page, re.compile(r"doubts? on")), press(page, "Next doubt")
        page.locator(".checker[aria-busy=false]").wait_for()
        page.screenshot(path=IMAGES / "review.png")

        http.post("/jobs", files=[("file", (f"box-18/{number}.png", report)) for number in range(1, 61)])
        page.get_by_role("link", name="Jobs").click()
        shown(page, re.compile(r"[2-9] of 60 pages, about"))
        page.screenshot(path=IMAGES / "jobs.png", clip={"x": 0, "y": 0, "width": 1280, "height": 460})

        page.get_by_role("link", name="Batcher").click()
        uploads = threading.Thread(target=asyncio.run, args=[at_a_rate(http.url, [line] * 50, 4)])
        uploads.start()
        page.wait_for_timeout(11_000)
        page.locator(".request").first.click()
        page.screenshot(path=IMAGES / "batcher.png", full_page=True)
        trace_id = http.post("/ocr", files={"file": report}).headers["X-Trace-ID"]
        uploads.join()

        wait_for(lambda: "POST /ocr" in http.get(f"{jaeger_url}/api/traces/{trace_id}").text)
        page.set_viewport_size({"width": 1280, "height": 560})
        page.goto(f"{jaeger_url}/trace/{trace_id}")
        page.get_by_text("recognise").wait_for()
        page.screenshot(path=IMAGES / "jaeger.png")
    for name in ("read.png", "review.png", "jobs.png", "batcher.png", "jaeger.png"):
        Image.open(IMAGES / name).convert("RGB").quantize(dither=Image.Dither.NONE).save(IMAGES / name, optimize=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
