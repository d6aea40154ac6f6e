"""Callers submit, follow, export and delete jobs while the server is killed, or its disk fills."""

import argparse
import io
import random
import tempfile
import threading
import time
import zipfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import pypdfium2 as pdfium

from scripts.benchmarks.measuring import absolute, report, run_trials
from tests.support.documents import pdf_bytes, text_pdf
from tests.support.running import descendants, free_port, json_lines, server_process, wait_for

_FLAGS = "--drain-seconds", 0, "--log-level", "error"


class Caller:
    """Takes one job after another to its end. An error is tried again; a success that is wrong raises."""

    def __init__(self, port: int, seed: int) -> None:
        self.http = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120)
        self.chance, self.counts, self.doing = random.Random(seed), Counter[str](), ""

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            lot = self.chance.randint(1000, 9999)
            sizes = [self.chance.randint(1, 6) for _ in range(self.chance.randint(2, 4))]
            texts = [
                [f"Lot {lot} part {part + 1} page {n + 1}" for n in range(size)] for part, size in enumerate(sizes)
            ]
            files = [("file", (str(part), _padded_pdf(pages))) for part, pages in enumerate(texts)]
            form = {"data": {"text_layer": "never"}, "headers": {"Idempotency-Key": str(self.chance.random())}}
            job = self._call("upload", "POST", "/jobs", files=files, **form).headers["Location"]
            self._check_pages(job, texts)
            self._check_result(job, texts, self.chance.choice(["txt", "pdf"]))
            self._call("deletion", "DELETE", job)
            self.counts.update(jobs=1, pages=sum(sizes))

    def _check_pages(self, job: str, texts: list[list[str]]) -> None:
        while True:
            lines = json_lines(self._call("reading", "GET", f"{job}/pages").text)
            if "number" not in lines[-1]:
                continue  # The server said that it was stopping.
            crashed = [line for line in lines if line["error"] and line["error"]["code"] == "worker_crashed"]
            if not crashed:
                break
            # A page that meets two kills is failed, and a retry must then bring it back.
            self.counts["pages failed and retried"] += len(crashed)
            self._call("reading", "POST", f"{job}/retry")
        found = sorted((line["file_index"], line["number"], line["text"]) for line in lines)
        wanted = [(part, n + 1, text) for part, pages in enumerate(texts) for n, text in enumerate(pages)]
        assert found == wanted, (found, [line["error"] for line in lines])

    def _check_result(self, job: str, texts: list[list[str]], format: str) -> None:
        archive = zipfile.ZipFile(io.BytesIO(self._call("export", "GET", f"{job}/result?format={format}").content))
        for part, pages in enumerate(texts):
            member = archive.read(f"{part}.{format}")
            if format == "txt":
                assert member.decode().strip().split("\n\f") == pages
            else:
                with _PDFIUM, pdfium.PdfDocument(member) as pdf:
                    assert [page.get_textpage().get_text_range() for page in pdf] == pages

    def _call(self, doing: str, method: str, path: str, **request: object) -> httpx.Response:
        self.doing = doing
        while True:
            with suppress(httpx.TransportError):
                reply = self.http.request(method, path, **request)
                if reply.is_success or (method == "DELETE" and reply.status_code == 404):
                    return reply
                assert reply.status_code in (503, 507) or "worker_crashed" in reply.text, reply.text
                self.counts[f"{reply.status_code} on {doing}"] += 1
            time.sleep(0.2)


_PDFIUM = threading.Lock()


def _padded_pdf(texts: list[str]) -> bytes:
    """It is large enough for a kill to fall into its upload."""
    pdf = text_pdf(texts, (300, 100))
    pdf.Root.Padding = pdf.make_stream(random.randbytes(2**20))
    return pdf_bytes(pdf, compress_streams=False)


@contextmanager
def _callers(data: Path, port: int) -> Iterator[list[Caller]]:
    callers, stop = [Caller(port, seed) for seed in range(4)], threading.Event()
    with ThreadPoolExecutor() as threads:
        runs = [threads.submit(caller.run, stop) for caller in callers]
        try:
            yield callers
        finally:
            stop.set()
            with server_process(data, *_FLAGS, port=port) as http:
                for run in runs:
                    run.result()
                left = http.get("/jobs").json()["jobs"], list(data.glob("*/*"))
    report(f"all right: {dict(sum((caller.counts for caller in callers), Counter()))}; left behind: {left}")


def kills(scratch: Path, _: argparse.Namespace) -> None:
    """50 kills of the server and 150 of a worker, at random moments"""
    chance, port, met = random.Random(1), free_port(), Counter[str]()
    with _callers(scratch, port) as callers:
        for _ in range(50):
            with server_process(scratch, *_FLAGS, port=port) as http:
                for is_last in (False, False, False, True):
                    time.sleep(chance.uniform(0, 2.5))
                    met.update({caller.doing for caller in callers})
                    orphans = wait_for(lambda: descendants(http.process))
                    with suppress(psutil.NoSuchProcess):
                        (http.process if is_last else chance.choice(orphans)).kill()
            assert not psutil.wait_procs(orphans, 10)[1], "workers outlived the server"
    report(f"kills that met a caller's step: {dict(met)}")


def full_disk(_: Path, arguments: argparse.Namespace) -> None:
    """a disk that is filled to its last byte 40 times, at random moments, with a restart on every fourth"""
    assert arguments.volume, "give --volume, which is filled: mount -t tmpfs -o size=200m tmpfs FOLDER"
    chance, port = random.Random(1), free_port()
    with tempfile.TemporaryDirectory(dir=arguments.volume) as folder:
        data, filler = Path(folder, "data"), Path(folder, "filler")

        def fill() -> None:
            with suppress(OSError), filler.open("ab", buffering=0) as file:
                while file.write(bytes(2**20)):
                    pass

        with _callers(data, port):
            for _ in range(10):
                with server_process(data, *_FLAGS, port=port) as http:
                    for _ in range(4):
                        filler.unlink(missing_ok=True)
                        time.sleep(chance.uniform(0.5, 3))
                        fill()
                        time.sleep(chance.uniform(0, 2))
                        fill()
                        assert http.get("/jobs").is_success
                fill()
            filler.unlink()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--volume", type=absolute, help="a small file system of its own, for full_disk")
    run_trials(parser, kills, full_disk)
