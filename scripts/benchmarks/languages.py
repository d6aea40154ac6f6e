"""Pages in other scripts, with no `lang` given, beside Tesseract that is told each page's language."""

import argparse
import json
import resource
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import median

from PIL import Image

from ocrmill.ocr.languages import HAN, LATIN, parse_lang
from scripts.benchmarks.measuring import read_lines, report, run_trials
from scripts.benchmarks.pages import CORES, corpus_parser
from tests.support.running import OCRMILL


def kind_of(entry: dict[str, str]) -> str:
    if entry["file"].endswith(".pdf"):
        return "text layers"
    if parse_lang(entry["language"])[0].script in (LATIN, HAN):
        return "scans in Latin"
    return "real pages" if entry["file"].startswith("real") else "scans"


def cpu_of(command: list[object]) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(list(map(str, command)), check=True, stderr=subprocess.DEVNULL)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def folder_of(entries: list[dict[str, str]], corpus: Path, folder: Path) -> Path:
    folder.mkdir()
    for entry in entries:
        for path in corpus.glob(f"{Path(entry['file']).stem}.*"):
            shutil.copy(path, folder)
    (folder / "manifest.jsonl").write_text("".join(f"{json.dumps(entry)}\n" for entry in entries))
    return folder


def tesseract(folder: Path, out: Path) -> list[object]:
    return [sys.executable, "-m", "scripts.benchmarks.rivals", "tesseract", CORES, out, folder]


def accuracy(scratch: Path, given: argparse.Namespace) -> None:
    """word F1 and the character error rate, for each kind of page"""
    entries = read_lines(given.corpus / "manifest.jsonl")
    for kind in dict.fromkeys(map(kind_of, entries)):
        folder = folder_of([entry for entry in entries if kind_of(entry) == kind], given.corpus, scratch / kind)
        commands = {"ocrmill": [*OCRMILL, "ocr", folder, "--out", scratch / "out"]}
        if kind in ("scans", "real pages"):
            commands["Tesseract"] = tesseract(folder, scratch / "out")
        for name, command in commands.items():
            cpu_of(command)
            score = subprocess.check_output([sys.executable, given.scorer, folder, scratch / "out"], text=True)
            report(f"{kind}, {name}: {score.splitlines()[-1]}")
            shutil.rmtree(scratch / "out")


def cpu(scratch: Path, given: argparse.Namespace) -> None:
    """CPU time of whole commands on the pages that need Tesseract, and of ocrmill's on one blank picture"""
    entries = [e for e in read_lines(given.corpus / "manifest.jsonl") if kind_of(e) in ("scans", "real pages")]
    folder, out, ratios = folder_of(entries, given.corpus, scratch / "pages"), scratch / "out", []
    Image.new("L", (200, 200), 255).save(blank := scratch / "blank.png")
    for _ in range(given.rounds):
        times = []
        for command in (tesseract(folder, out), *([*OCRMILL, "ocr", path, "--out", out] for path in (folder, blank))):
            times.append(cpu_of(command))
            shutil.rmtree(out)
        theirs, ours, start_up = times
        ratios.append((ours / theirs, (ours - start_up) / theirs))
        report(f"Tesseract {theirs:.1f} s, ocrmill {ours:.1f} s, of which {start_up:.1f} s are start-up")
    whole, reading = map(median, zip(*ratios, strict=True))
    report(f"median: {whole:.2f}x Tesseract's CPU, and {reading:.2f}x without the start-up")


if __name__ == "__main__":
    run_trials(corpus_parser(__doc__), accuracy, cpu)
