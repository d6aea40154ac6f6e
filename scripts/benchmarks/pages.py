"""The embedded engine beside Tesseract, stock RapidOCR or another checkout, on a folder of pages."""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

from scripts.benchmarks.measuring import absolute, read_lines, report, run_trials
from scripts.benchmarks.rivals import rapidocr
from tests.support.running import OCRMILL, ROOT, server_process

_RIVALS = "tesseract", "rapidocr"


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # This is the peak of the largest process.


def pages_of(corpus: Path) -> list[Path]:
    if not (manifest := corpus / "manifest.jsonl").exists():
        return sorted(corpus.glob("*.pdf"))
    return [corpus / entry["file"] for entry in read_lines(manifest)]


def cost_of(program: str, corpus: Path, out: Path, env: dict[str, str] | None = None) -> Cost:
    """Reads the pages with one worker, start-up included. `program` is a rival's name, or a checkout of ocrmill."""
    if program in _RIVALS:
        folder, command = str(ROOT), [sys.executable, "-m", "scripts.benchmarks.rivals", program, out, corpus]
    else:
        folder, command = program, [*OCRMILL, "ocr", *pages_of(corpus), "--out", out, "--workers", "1"]
    environment = os.environ | {"PYTHONPATH": folder} | (env or {})
    child = subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, f"{program} failed"
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def side_by_side(programs: list[str], corpus: Path, scratch: Path, env: dict[str, str] | None = None) -> list[Cost]:
    """Runs the programs at once, since a shared machine's speed drifts. Each leaves its results in `scratch/INDEX-0`.

    The quicker one runs again until the other is done, for a core is faster while its neighbour is idle.
    """
    costs: list[list[Cost]] = [[] for _ in programs]

    def repeat(index: int) -> None:
        for run in count():
            cost = cost_of(programs[index], corpus, scratch / f"{index}-{run}", env)
            if all(costs):
                return
            costs[index].append(cost)
            if all(costs):
                return

    with ThreadPoolExecutor() as pool:
        list(pool.map(repeat, range(len(programs))))
    return [Cost(*map(fmean, zip(*own, strict=True))) for own in costs]


def throughput(scratch: Path, given: argparse.Namespace) -> None:
    """CPU seconds of whole commands, and their accuracy where the pages have NAME.gt.txt"""
    env = {"LD_PRELOAD": str(_avx2_only(scratch))} if given.avx2 else {}
    for number, rival in enumerate(given.against):
        programs, work = [str(ROOT), rival if rival in _RIVALS else str(absolute(rival))], scratch / str(number)
        costs = side_by_side(programs, given.corpus, work, env)
        for index, (name, cost) in enumerate(zip(("ocrmill", rival), costs, strict=True)):
            report(f"{name}: {cost.seconds / len(pages_of(given.corpus)):.3f} CPU s a page, {cost.megabytes:.0f} MB")
            if any(given.corpus.glob("*.gt.txt")):
                report(f"  {score_of(given.scorer, given.corpus, work / f'{index}-0')}")
        report(f"ocrmill has {costs[1].seconds / costs[0].seconds:.2f}x the speed of {rival}")


def score_of(scorer: Path, corpus: Path, out: Path) -> str:
    return subprocess.check_output([sys.executable, scorer, corpus, out], text=True).splitlines()[-1]


def _avx2_only(scratch: Path) -> Path:
    source, library = Path(__file__).with_name("avx2_only.c"), scratch / "avx2_only.so"
    # It has to start first, since Tesseract asks for the CPU's features as its library loads.
    subprocess.run(["cc", "-shared", "-fPIC", "-Wl,-z,initfirst", "-o", library, source], check=True)
    return library


def latency(scratch: Path, given: argparse.Namespace) -> None:
    """one page at a time: an idle server over HTTP, and RapidOCR in process with its default threads"""
    pages, ours, theirs = pages_of(given.corpus), [], []
    with server_process(scratch) as http:
        for page in [pages[0], *pages]:  # the first only warms up
            started = time.perf_counter()
            http.post("/ocr", files={"file": page.read_bytes()}).raise_for_status()
            ours.append((middle := time.perf_counter()) - started)
            rapidocr()(str(page))
            theirs.append(time.perf_counter() - middle)
            time.sleep(0.2)  # its threads spin for a while after a page
    ours, theirs = ours[1:], theirs[1:]
    report(f"median: ocrmill {median(ours):.2f} s, RapidOCR {median(theirs):.2f} s")
    ratios = [their / our for our, their in zip(ours, theirs, strict=True)]
    report(f"{median(ratios):.2f}x sooner on the median page, {sum(theirs) / sum(ours):.2f}x over all")


def corpus_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("corpus", type=absolute, help="pages, NAME.gt.txt and manifest.jsonl")
    parser.add_argument("--scorer", type=absolute, default=ROOT.parent / "shared/tools/score.py")
    return parser


if __name__ == "__main__":
    parser = corpus_parser(__doc__)
    parser.add_argument("--against", nargs="+", default=_RIVALS, help="tesseract, rapidocr or a checkout's folder")
    parser.add_argument("--avx2", action="store_true", help="hide AVX-512 and VNNI from every program of `throughput`")
    run_trials(parser, throughput, latency)
