"""The embedded engine beside stock RapidOCR and Tesseract, on a folder of pages with their true text."""

import argparse
import itertools
import os
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from scripts.benchmarks.measuring import PeakMemory, absolute, read_lines, report, run_trials
from scripts.benchmarks.rivals import rapidocr
from tests.support.running import OCRMILL, process, server_process

CORES = len(os.sched_getaffinity(0))


def pages_of(corpus: Path) -> list[Path]:
    return [corpus / entry["file"] for entry in read_lines(corpus / "manifest.jsonl")]


def throughput(scratch: Path, given: argparse.Namespace) -> None:
    """whole commands, start-up included, in turn for several rounds since a shared machine's speed drifts"""
    count, out = len(pages_of(given.corpus)), scratch / "out"
    ours = [*OCRMILL, "ocr", given.corpus, "--out", out]
    rival = [sys.executable, "-m", "scripts.benchmarks.rivals"]
    commands = {
        "Tesseract": [*rival, "tesseract", CORES, out, given.corpus],
        "baseline": [given.baseline, "ocr", given.corpus, "--out", out],
        "ocrmill": ours,
        "ocrmill --workers 1": [*ours, "--workers", 1],
        "RapidOCR": [*rival, "rapidocr", CORES, out, given.corpus],
    }
    if not shutil.which("tesseract"):
        report("Tesseract is not installed, and is left out")
        del commands["Tesseract"]
    if not given.baseline:
        del commands["baseline"]
    if given.quick:
        del commands["ocrmill --workers 1"], commands["RapidOCR"]
    env = os.environ | ({"LD_PRELOAD": str(_avx2_only(scratch))} if given.avx2 else {})
    env.pop("PYTHONPATH", None)  # It would make the baseline import this checkout.
    times: dict[str, list[float]] = {name: [] for name in commands}
    for round_number, (name, command) in itertools.product(range(given.rounds), commands.items()):
        if name == "RapidOCR" and round_number:  # it takes longer than all the others together
            continue
        cpu_before, started = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
        with process(command, env=env, stderr=subprocess.DEVNULL) as child, PeakMemory(child.pid) as peak:
            assert child.wait() == 0, f"{name} failed"
            times[name].append(time.perf_counter() - started)
        cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu_before
        score = subprocess.check_output([sys.executable, given.scorer, given.corpus, out], text=True).splitlines()[-1]
        speed = f"{count / times[name][-1]:.2f} pages/s, {cpu / count:.2f} CPU s a page"
        report(f"{name}: {speed}, {peak.child:.0f} MB a worker, {score}")
        shutil.rmtree(out)
    for name, seconds in times.items():
        report(f"median: {name} takes {median(seconds) / median(times['ocrmill']):.2f}x ocrmill's time")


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
    parser.add_argument("--scorer", type=absolute, help="by default tools/score.py, two folders above the corpus")
    parser.add_argument("--rounds", type=int, default=3)
    known, _ = parser.parse_known_args()
    parser.set_defaults(scorer=known.corpus.parent.parent / "tools" / "score.py")
    return parser


if __name__ == "__main__":
    parser = corpus_parser(__doc__)
    parser.add_argument("--baseline", type=absolute, help="the `ocrmill` command of another version, to run in turn")
    parser.add_argument("--avx2", action="store_true", help="hide AVX-512 and VNNI from every program of `throughput`")
    parser.add_argument("--quick", action="store_true", help="leave RapidOCR and the single worker out of `throughput`")
    run_trials(parser, throughput, latency)
