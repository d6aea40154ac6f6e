"""`ocrmill ocr --out` through kills, and over very many files."""

import argparse
import random
import subprocess
import time
from pathlib import Path

import psutil
from PIL import Image

from scripts.benchmarks.measuring import PeakMemory, report, run_trials
from tests.support.documents import encoded, pdf_bytes, text_pdf
from tests.support.running import OCRMILL, ocrmill, process, wait_for


def line_count(path: Path) -> int:
    return path.read_bytes().count(b"\n") if path.exists() else 0


def kills(scratch: Path, _: argparse.Namespace) -> None:
    """500 pages in 10 files by OCR, killed five times at random, beside an unbroken run"""
    chance, log = random.Random(1), scratch / "batches.jsonl"
    (scratch / "in").mkdir()
    for file in range(10):
        pdf = text_pdf([f"File {file}, page {page}" for page in range(50)], (300, 100))
        (scratch / "in" / f"{file}.pdf").write_bytes(pdf_bytes(pdf))
    command = ["ocr", scratch / "in", "--text-layer", "never", "--out"]
    ocrmill(*command, scratch / "unbroken", check=True)
    for batches in sorted(chance.sample(range(1, 480), 5)):
        with process([*OCRMILL, *command, scratch / "broken", "--batch-log", log], stderr=subprocess.DEVNULL) as run:
            wait_for(lambda: line_count(log) >= batches)  # noqa: B023
            time.sleep(chance.uniform(0, 0.1))
            run.kill()
    ocrmill(*command, scratch / "broken", "--batch-log", log, check=True)
    same = sum(
        path.read_bytes() == (scratch / "broken" / path.name).read_bytes() for path in scratch.glob("unb*/*.txt")
    )
    report(f"{same} of 10 texts are the same; {line_count(log)} pages were read to the end")


def many_files(scratch: Path, given: argparse.Namespace) -> None:
    """distinct, tiny, blank images, a thousand to a folder"""
    blank = encoded(Image.new("L", (32, 32), 255))
    for count in given.files:
        folder, out = scratch / f"in{count}", scratch / f"out{count}"
        for index in range(count):
            (subfolder := folder / f"{index // 1000:03}").mkdir(parents=True, exist_ok=True)
            (subfolder / f"{index:06}.png").write_bytes(blank + index.to_bytes(4))  # or it is read only once
        for name in ("run", "rerun"):
            started = time.perf_counter()
            with (
                process([*OCRMILL, "ocr", folder, "--out", out], stderr=subprocess.DEVNULL) as run,
                PeakMemory(run.pid) as peak,
            ):
                wait_for((out / "000").exists)
                first = f", first result after {time.perf_counter() - started:.1f} s" if name == "run" else ""
                assert run.wait() == 0 and line_count(out / ".ocrmill" / "report.jsonl") == count
                seconds = time.perf_counter() - started
            report(f"{count:,} files, {name}: {seconds:.1f} s{first}, parent {peak.parent:.0f} MB")


def watched(scratch: Path, given: argparse.Namespace) -> None:
    """distinct files that come to a watched folder in waves, under the same thousand names"""
    (folder := scratch / "in").mkdir()
    blank, log = encoded(Image.new("L", (32, 32), 255)), scratch / "out/.ocrmill/report.jsonl"
    command = [*OCRMILL, "ocr", folder, "--out", scratch / "out", "--watch", "--settle-seconds", 1]
    with process(command, stderr=subprocess.DEVNULL) as run:
        for done in range(1000, given.files[0] + 1, 1000):
            for index in range(1000):
                (folder / f"{index}.png").write_bytes(blank + (done + index).to_bytes(4))
            wait_for(lambda: line_count(log) == done, 300)  # noqa: B023
            parent = psutil.Process(run.pid)
            report(f"{done:,} files: parent {parent.memory_info().rss / 2**20:.0f} MB, {parent.num_fds()} descriptors")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="+", default=[10_000, 100_000])
    run_trials(parser, kills, many_files, watched)
