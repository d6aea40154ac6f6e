"""CPU time and memory at ten times the size. Each size has a new server, which is warmed up first."""

import argparse
import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import httpx
import pikepdf
from PIL import Image

from ocrmill.app.examples import EXAMPLES
from ocrmill.ocr.formats.names import MEDIA_TYPES
from scripts.benchmarks.callers import submit_job
from scripts.benchmarks.measuring import PeakMemory, cpu_seconds, report, run_trials
from tests.support.documents import add_page, encoded, line_image, numbered_pdf, pdf_bytes, show_text, tiff_of
from tests.support.running import server_process

Work = Callable[[httpx.Client], httpx.Response]


def _compare(scratch: Path, name: str, size: int, work_of: Callable[[int], Work]) -> None:
    figures = []
    for work in (small := work_of(size), work_of(10 * size)):
        with server_process(scratch, "--workers", 1) as http, PeakMemory(http.process.pid) as peak:
            small(http).raise_for_status()
            before = cpu_seconds(http.process.pid)
            assert work(http).raise_for_status().headers["X-OCR-Status"] == "ok"
            seconds = cpu_seconds(http.process.pid) - before
            time.sleep(0.5)  # for one more look at the high-water marks
        figures.append((seconds, peak.total))
    (seconds, memory), (more_seconds, more_memory) = figures
    report(
        f"{name}, {size} to {10 * size}: CPU {more_seconds / seconds:.1f} times {seconds:.2f} s, "
        f"memory {more_memory / memory:.2f} times {memory:.0f} MB"
    )


def _post(path: str, files: dict[str, bytes], **fields: str) -> Work:
    return lambda http: http.post(path, files=files, data=fields)


def pages_in_a_file(scratch: Path, _: argparse.Namespace) -> None:
    """the same number of pages, from the middle of a longer file"""
    for name, size, read, make in (
        ("30 pages of a TIFF", 600, 30, lambda count: tiff_of([line_image().convert("1")] * count)),
        ("200 pages of a PDF", 1000, 200, numbered_pdf),
    ):

        def work_of(count: int, read: int = read, make: Callable[[int], bytes] = make) -> Work:
            return _post("/ocr", {"file": make(count)}, pages=f"{count // 2 + 1}-{count // 2 + read}")

        _compare(scratch, name, size, work_of)


def files_in_a_job(scratch: Path, _: argparse.Namespace) -> None:
    """from the upload to the zip"""

    def run(count: int, http: httpx.Client) -> httpx.Response:
        job = submit_job(http, [encoded(Image.new("L", (60, 60), 255))] * count)
        http.get(f"{job}/pages")
        return http.get(f"{job}/result")

    _compare(scratch, "files in a job", 200, lambda count: partial(run, count))


def cells_on_a_page(scratch: Path, _: argparse.Namespace) -> None:
    """a born-digital table of figures, to Markdown"""

    def work_of(count: int) -> Work:
        columns = round(count**0.5 / 2)
        rows = -(-count // columns)
        cells = (
            show_text(str(1000 + n % 9000), 40 + n % columns * 40, 40 + n // columns * 12, 8) for n in range(count)
        )
        add_page(pdf := pikepdf.new(), "".join(cells), (80 + columns * 40, 80 + rows * 12))
        return _post("/ocr", {"file": pdf_bytes(pdf)}, format="md")

    _compare(scratch, "cells on a page", 900, work_of)


def formats(scratch: Path, _: argparse.Namespace) -> None:
    """/export of a result of full pages, which for the PDF are colour scans"""
    scan = Image.open(EXAMPLES / "report.png").convert("RGB")
    grain = Image.merge("RGB", [Image.effect_noise(scan.size, 40) for _ in range(3)])
    scan = Image.blend(scan, grain, 0.15)
    with server_process(scratch) as http:
        result = http.post("/ocr", files={"file": encoded(scan)}).json()

    def work_of(format: str, count: int) -> Work:
        pages = [result["pages"][0] | {"number": number + 1} for number in range(count)]
        files = {"result": json.dumps(result | {"pages": pages, "page_count": count}).encode()}
        original = {"file": tiff_of([scan] * count, compression="jpeg")} if format == "pdf" else {}
        return _post("/export", files | original, format=format)

    for format in MEDIA_TYPES:
        _compare(scratch, f"pages to {format}", 15 if format == "pdf" else 200, partial(work_of, format))


if __name__ == "__main__":
    run_trials(argparse.ArgumentParser(description=__doc__), pages_in_a_file, files_in_a_job, cells_on_a_page, formats)
