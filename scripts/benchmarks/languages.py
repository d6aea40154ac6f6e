"""Pages in other scripts, with no `lang` given, beside Tesseract that is told each page's language."""

import argparse
import json
import shutil
from pathlib import Path

from ocrmill.ocr.languages import HAN, LATIN, parse_lang
from scripts.benchmarks.measuring import read_lines, report, run_trials
from scripts.benchmarks.pages import corpus_parser, score_of, side_by_side
from tests.support.running import ROOT


def kind_of(entry: dict[str, str]) -> str:
    if entry["file"].endswith(".pdf"):
        return "text layers"
    if parse_lang(entry["language"])[0].script in (LATIN, HAN):
        return "scans in Latin"
    return "real pages" if entry["file"].startswith("real") else "scans"


def folder_of(entries: list[dict[str, str]], corpus: Path, folder: Path) -> Path:
    folder.mkdir()
    for entry in entries:
        for path in corpus.glob(f"{Path(entry['file']).stem}.*"):
            shutil.copy(path, folder)
    (folder / "manifest.jsonl").write_text("".join(f"{json.dumps(entry)}\n" for entry in entries))
    return folder


def accuracy(scratch: Path, given: argparse.Namespace) -> None:
    """word F1, the character error rate and CPU time, for each kind of page"""
    entries = read_lines(given.corpus / "manifest.jsonl")
    for kind in dict.fromkeys(map(kind_of, entries)):
        folder = folder_of([entry for entry in entries if kind_of(entry) == kind], given.corpus, scratch / kind)
        programs = {"ocrmill": str(ROOT)} | ({"Tesseract": "tesseract"} if kind in ("scans", "real pages") else {})
        costs = side_by_side(list(programs.values()), folder, work := scratch / f"{kind} results")
        for index, (name, cost) in enumerate(zip(programs, costs, strict=True)):
            report(f"{kind}, {name}: {cost.seconds:.1f} CPU s, {score_of(given.scorer, folder, work / f'{index}-0')}")


if __name__ == "__main__":
    run_trials(corpus_parser(__doc__), accuracy)
