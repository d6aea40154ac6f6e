"""The sets of pages. Each is read by `ocrmill ocr`, and those of the corpus are scored by the corpus's own scorers."""

import ast
import re
import subprocess
import sys
from collections.abc import Callable, Iterable
from functools import partial
from itertools import cycle, product
from pathlib import Path

import ocrmill
from scripts.accuracy.comparison import Scores
from scripts.accuracy.truth import page_scores
from scripts.benchmarks import files, olmocr
from scripts.benchmarks.measuring import read_lines
from scripts.synthetic.dense_pages import DENSE_KINDS
from scripts.synthetic.documents.browser import DOCUMENT_KINDS
from scripts.synthetic.fonts import BUILT_IN_FONTS
from scripts.synthetic.kinds import KINDS
from scripts.synthetic.pages import CHECK_SEEDS, TYPESETTERS, truth_of, write_pages
from scripts.synthetic.slip_kinds import SLIPS
from tests.support import running

Measure = Callable[[Path], Scores]  # It is given a folder for its work.

_SEEDS_PER_KIND = 6


def read(inputs: Iterable[Path], out: Path, *flags: str, env: dict[str, str] | None = None) -> None:
    result = running.ocrmill("ocr", *inputs, "--out", out, "--format", "txt,md,json", *flags, env=env)
    if result.returncode not in (0, 1):  # A file that fails scores nothing, which is for the comparison to judge.
        raise SystemExit(result.stderr)


def synthetic(work: Path, kinds: Iterable[str] = KINDS, seeds: range = CHECK_SEEDS[:_SEEDS_PER_KIND]) -> Scores:
    return _against_truth(list(write_pages(work / "pages", product(kinds, seeds))), work / "results")


def documents(work: Path) -> Scores:
    return synthetic(work, DOCUMENT_KINDS, CHECK_SEEDS[:3])


def slips(work: Path) -> Scores:
    return synthetic(work, SLIPS, CHECK_SEEDS[:_SEEDS_PER_KIND])


def dense(work: Path) -> Scores:
    return synthetic(work, DENSE_KINDS, CHECK_SEEDS[:2])


def small(work: Path) -> Scores:
    """Scores a page of each kind with Typst's own fonts, and without Tesseract. So it needs nothing but PyPI."""
    seeds = cycle(CHECK_SEEDS[: _SEEDS_PER_KIND : len(TYPESETTERS)])
    paths = list(write_pages(work / "pages", zip(KINDS, seeds, strict=False), BUILT_IN_FONTS, ["en"]))
    return _against_truth(paths, work / "results", {"TESSDATA_PREFIX": str(work / "pages")})


def _against_truth(paths: list[Path], out: Path, env: dict[str, str] | None = None) -> Scores:
    read(paths, out, env=env)
    pages = (ocrmill.Document.model_validate_json((out / f"{path.name}.json").read_bytes()).pages[0] for path in paths)
    return {path.name: page_scores(truth_of(path), page) for path, page in zip(paths, pages, strict=True)}


def corpus_sets(corpus: Path) -> dict[str, Measure]:
    """Gives the sets that the corpus and its check/ half have."""
    ways = {
        **dict.fromkeys(("pages", "scans", "books", "photos", "scripts"), _texts),
        **dict.fromkeys(("reported", "details", "invoices"), _cases),
        "layout": _layout,
        "tables": _tables,
        "tables-as-scans": partial(_tables, flags=("--text-layer", "never")),
        "headings": _headings,
        "files": _files,
        "olmocr": _olmocr,
    }
    sets = {}
    for half, (name, measure) in product(("", "check/"), ways.items()):
        if (folder := corpus / half / name.removesuffix("-as-scans")).is_dir():
            sets[half + name] = partial(measure, folder, corpus.parent / "tools")
    return sets


def _printed(scorer: Path, folder: Path, work: Path, *flags: str) -> list[tuple[str, str]]:
    """Runs a scorer, and splits each line but its summary into a page's name and the rest."""
    lines = subprocess.check_output([sys.executable, scorer, folder, work, *flags], text=True).splitlines()
    return [(line.partition(" ")[0], line.partition(" ")[2].strip()) for line in lines[:-1]]


def _named_numbers(text: str) -> dict[str, float]:
    return {name: float(number) for name, number in re.findall(r"([a-z]+) (\d\.\d+)", text)}


def _listed(folder: Path) -> list[Path]:
    return [folder / entry["file"] for entry in read_lines(folder / "manifest.jsonl")]


def _texts(folder: Path, tools: Path, work: Path) -> Scores:
    read(paths := _listed(folder), work)
    printed, scores = dict(_printed(tools / "score.py", folder, work, "--pages")), {}
    for path in paths:
        own = ast.literal_eval(printed[path.name])
        scores[path.name] = {"words": own["word_f1"]} | ({} if own["cer"] is None else {"order": 1 - own["cer"]})
    return scores


def _cases(folder: Path, tools: Path, work: Path) -> Scores:
    read(paths := _listed(folder), work)
    printed = subprocess.check_output([sys.executable, tools / "check_cases.py", folder, work], text=True)
    holding = re.findall(r"^(\S+?) *(?:\(stretch\) )?holds$", printed, re.M)
    return {path.name: {"holds": float(path.name in holding)} for path in paths}


def _layout(folder: Path, tools: Path, work: Path) -> Scores:
    read(folder.glob("*.pdf"), work)
    return {name: _named_numbers(rest) for name, rest in _printed(tools / "score_documents.py", folder, work)}


def _tables(folder: Path, tools: Path, work: Path, flags: tuple[str, ...] = ()) -> Scores:
    read(folder.glob("*.pdf"), work, *flags)
    return {
        name: _named_numbers(rest) for name, rest in _printed(tools / "score_tables.py", folder, work, "--documents")
    }


def _headings(folder: Path, tools: Path, work: Path) -> Scores:
    read(folder.glob("*.pdf"), work)
    printed = _printed(tools / "score_headings.py", folder, work, "--documents")
    return {name: _named_numbers(rest) for name, rest in printed}


def _files(folder: Path, tools: Path, work: Path) -> Scores:
    with ocrmill.Mill() as mill:
        entries = read_lines(folder / "manifest.jsonl")
        return {each["file"]: {"holds": float(not files.faults(mill, folder / each["file"], each))} for each in entries}


def _olmocr(folder: Path, tools: Path, work: Path) -> Scores:
    return {check["id"]: {"holds": float(holds)} for check, holds in olmocr.outcomes(folder, "auto")}
