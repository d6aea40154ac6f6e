"""A server on the embedded engine under a backlog, long use, long files and huge files."""

import argparse
import asyncio
import random
import time
from collections import Counter
from pathlib import Path

import pikepdf
from PIL import Image

from ocrmill.app.examples import EXAMPLES, LEFT_COLUMN
from ocrmill.ocr.workers.kept_open import UNUSED_SECONDS
from scripts.benchmarks.callers import at_a_rate, in_turns, submit_job
from scripts.benchmarks.measuring import PeakMemory, megabytes, report, run_trials, tree
from tests.support import documents
from tests.support.documents import encoded, line_image, numbered_pdf, page_image, pdf_bytes
from tests.support.running import STREAM, json_lines, server_process


def backlog(scratch: Path, _: argparse.Namespace) -> None:
    """how long 20 uploads wait behind a job of full pages"""
    with server_process(scratch, "--drain-seconds", 0) as http:
        job = submit_job(http, [(EXAMPLES / "report.png").read_bytes()] * 500)
        answers = asyncio.run(at_a_rate(http.url, [(EXAMPLES / "receipt.jpg").read_bytes()] * 20, 0.9))
        batches = http.get("/stats?batches=1000").json()["batches"]
        assert http.get(job).json()["status"] == "running"
    waits = [answer.body["pages"][0]["timing"]["queue_ms"] for answer in answers]
    pages = [batch["duration_ms"] for batch in batches if batch["class"] == "bulk"]
    report(f"longest wait {max(waits):.0f} ms; the job's pages take {min(pages):.0f} to {max(pages):.0f} ms")


def requests(scratch: Path, given: argparse.Namespace) -> None:
    """memory by quarters of --uploads of varied sizes and kinds, after a warm-up of one quarter more"""
    chance = random.Random(1)

    def any_file() -> bytes:
        text, kind = LEFT_COLUMN[: chance.randint(4, 30)], chance.random()
        if kind < 0.05:
            return chance.randbytes(chance.randint(1, 2_000_000))
        if kind < 0.15:
            return numbered_pdf(chance.randint(1, 6))
        if kind < 0.2:
            return encoded(page_image(text, (chance.randint(600, 1700), chance.randint(300, 2200))), "JPEG")
        return encoded(line_image(text, chance.randint(14, 60)))

    # ONNX Runtime keeps what a worker's largest page took, which is most for a lone page, on several threads. And a
    # second exporter starts when two exports first meet. Left to chance, these come at any time, and look like a leak.
    largest = encoded(page_image(LEFT_COLUMN[:30], (1700, 2200)), "JPEG")
    extremes = [[numbered_pdf(2)] * 8, *[[largest] * 2, [largest]] * 4]
    statuses: Counter[int] = Counter()
    with server_process(scratch, "--workers", 2) as http:
        for files in extremes:
            asyncio.run(in_turns(http.url, files, 8))
        before = 0.0
        for name in ("warm-up", "quarter 1", "quarter 2", "quarter 3", "quarter 4"):
            with PeakMemory(http.process.pid) as peak:
                answers = asyncio.run(in_turns(http.url, (any_file() for _ in range(given.uploads // 4)), 8))
            statuses.update(answer.status for answer in answers)
            time.sleep(UNUSED_SECONDS + 1)  # Then the workers rest.
            at_rest, processes = megabytes(http.process.pid), tree(http.process.pid)
            descriptors = sum(process.num_fds() for process in processes)
            spooled = len(list((scratch / "spool").iterdir()))
            growth = f" ({at_rest / before - 1:+.1%})" if before else ""
            report(
                f"{name}: {peak.total:.0f} MB at the peak, {at_rest:.0f} MB at rest{growth}, "
                f"{len(processes)} processes, {descriptors} descriptors, {spooled} spooled"
            )
            before = at_rest
    report(f"statuses: {dict(statuses)}")


def long_pdf(scratch: Path, _: argparse.Namespace) -> None:
    """peak memory for a born-digital PDF of 200 and of 2,000 pages"""
    content = "".join(documents.show_text(LEFT_COLUMN[row : row + 70], y=720 - 16 * row, size=11) for row in range(20))
    for count in (200, 2000):
        pdf = pikepdf.new()
        for _ in range(count):
            documents.add_page(pdf, content)
        with server_process(scratch) as http, PeakMemory(http.process.pid) as peak:
            started = time.perf_counter()
            *pages, last = json_lines(http.post("/ocr", files={"file": pdf_bytes(pdf)}, headers=STREAM).text)
            seconds = time.perf_counter() - started
        assert (len(pages), last["status"]) == (count, "ok")
        report(
            f"{count} pages: {peak.total:.0f} MB in all, {peak.parent:.0f} MB the server, {count / seconds:.0f} pages/s"
        )


def huge_files(scratch: Path, _: argparse.Namespace) -> None:
    """a worker's peak memory, with a new server for each file"""

    def scan(side: int, mode: str, format: str, **options: object) -> bytes:
        image = page_image(size=(side, side), type_size=120, at=(600, 900)).convert(mode)
        image.paste(Image.new("RGB", (300, 300), "teal").convert(mode))  # so that it stays in colour
        return encoded(image, format, **options)

    files = {
        "81 MP JPEG": lambda: scan(9000, "RGB", "JPEG"),
        "81 MP TIFF, 1 bit": lambda: scan(9000, "1", "TIFF", compression="group4"),
        "81 MP PNG with alpha": lambda: scan(9000, "RGBA", "PNG", compress_level=1),
        "81 MP WebP": lambda: scan(9000, "RGB", "WEBP", method=0),
        "81 MP AVIF": lambda: scan(9000, "RGB", "AVIF", speed=10),
        "119 MP PNG": lambda: scan(10_900, "RGB", "PNG", compress_level=1),
        "900 MP PNG bomb": lambda: encoded(Image.new("1", (30_000, 30_000))),
        "3000 x 2 sliver": lambda: encoded(Image.effect_noise((3000, 2), 80)),
        "200-inch PDF page": lambda: pdf_bytes(documents.text_pdf([LEFT_COLUMN], (14_400, 14_400))),
    }
    for name, make in files.items():
        file = make()
        with server_process(scratch, "--workers", 1) as http, PeakMemory(http.process.pid) as peak:
            reply = http.post("/ocr", files={"file": file}, data={"text_layer": "never"})
            time.sleep(0.5)  # for one more look at the high-water marks
        body = reply.json()
        notices = [notice["code"] for notice in body.get("warnings") or filter(None, [body.get("error")])]
        outcome = " ".join([page["status"] for page in body.get("pages", [])] + notices)
        report(f"{name}: {reply.status_code} {outcome} in {reply.elapsed.total_seconds():.2f} s, {peak.child:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--uploads", type=int, default=2000, help="for the trial `requests`")
    run_trials(parser, backlog, requests, long_pdf, huge_files)
