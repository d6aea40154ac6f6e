"""Whether statuses and confidences tell the truth, on real pages and on degraded copies of them."""

import argparse
import itertools
import json
import re
import shutil
import unicodedata
import zlib
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import cv2
import numpy as np

from ocrmill.ocr import Page, PageTask, Source
from ocrmill.ocr.decode.files import load_page
from ocrmill.ocr.image import to_grey
from scripts.benchmarks.measuring import absolute, read_lines, report
from tests.support import wear
from tests.support.running import ocrmill

CJK = "\u3040-\u30ff\u3400-\u9fff"
COPIES = 3
WELL_READ, BADLY_READ = 0.95, 2 / 3


@dataclass
class Outcome:
    name: str
    accuracy: float
    page: Page
    true_words: set[str]


def words(text: str, cased: bool) -> Counter[str]:
    text = re.sub(r"(?<=\w)-[ \t]*\n\s*(?=\w)", "", unicodedata.normalize("NFKC", text))
    return Counter(re.findall(rf"[{CJK}]|[^\W_{CJK}]+", text if cased else text.casefold()))


def accuracy(page: Path, entry: dict, text: str) -> float:
    """The share of the true words that are in the result."""
    cased = entry.get("case_sensitive", True)
    wanted = words(page.with_suffix(".gt.txt").read_text("utf-8"), cased)
    return (wanted & words(text, cased)).total() / wanted.total()


def degrade(page: Path, entry: dict, folder: Path) -> list[dict]:
    chance, grey = (
        np.random.default_rng(zlib.crc32(page.name.encode())),
        to_grey(load_page(PageTask(Source(page), 1)).highres),
    )
    copies = []
    for kind in chance.choice(wear.KINDS, COPIES, replace=False):
        copy = folder / f"{page.stem}~{kind.__name__}.png"
        cv2.imwrite(str(copy), kind(grey, chance.random(), chance))
        shutil.copy(page.with_suffix(".gt.txt"), copy.with_suffix(".gt.txt"))
        copies.append(entry | {"file": copy.name, "category": kind.__name__})
    return copies


def make_copies(pages: Path, folder: Path) -> None:
    entries = [entry for entry in read_lines(pages / "manifest.jsonl") if entry["category"] != "other"]
    folder.mkdir(parents=True)
    with ProcessPoolExecutor() as pool:
        copies = pool.map(degrade, [pages / entry["file"] for entry in entries], entries, itertools.repeat(folder))
        (folder / "manifest.jsonl").write_text("".join(json.dumps(copy) + "\n" for some in copies for copy in some))


def outcome_of(path: Path, entry: dict, page: Page) -> Outcome:
    truth = path.with_suffix(".gt.txt").read_text("utf-8")
    true_words = words(truth, False).keys() | words(truth.replace("\n", " "), False).keys()
    return Outcome(path.name, accuracy(path, entry, page.text), page, true_words)


def outcomes_of(folder: Path, out: Path) -> list[Outcome]:
    ocrmill("ocr", folder, "--out", out, "--format", "json", check=True)
    outcomes = []
    for entry in read_lines(folder / "manifest.jsonl"):
        page = Page.model_validate(json.loads((out / f"{entry['file']}.json").read_bytes())["pages"][0])
        outcomes.append(outcome_of(folder / entry["file"], entry, page))
    return outcomes


def report_statuses(outcomes: list[Outcome]) -> None:
    bad = [outcome for outcome in outcomes if outcome.accuracy <= BADLY_READ]
    good = [outcome for outcome in outcomes if outcome.accuracy >= WELL_READ]
    passed = [outcome.name for outcome in bad if outcome.page.status in ("ok", "blank")]
    flagged = [outcome.name for outcome in good if outcome.page.status != "ok"]
    report(f"{len(passed)} of {len(bad)} pages that lost a third of their words are ok or blank: {passed}")
    report(f"{len(flagged)} of {len(good)} pages with {WELL_READ:.0%} of their words right are flagged: {flagged}")


def report_calibration(outcomes: list[Outcome]) -> None:
    pairs = [(outcome.page.confidence or 0, outcome.accuracy) for outcome in outcomes]
    for low, high in itertools.pairwise((0, 0.2, 0.5, 0.7, 0.8, 0.9, 0.95, 1.01)):
        if within := [pair for pair in pairs if low <= pair[0] < high]:
            said, true = map(mean, zip(*within, strict=True))
            report(f"confidence from {low}: {len(within)} pages, mean {said:.3f}, true accuracy {true:.3f}")
    report(f"mean error of a page: {mean(abs(said - true) for said, true in pairs):.3f}")


def report_words(outcomes: list[Outcome]) -> None:
    """A word is right if the truth has all its runs of letters and digits. Truths leave out stamps and logos."""
    judged = [
        (word.confidence, runs.keys() <= outcome.true_words)
        for outcome in outcomes
        for block in outcome.page.blocks
        for word in block.words
        if outcome.page.engine != "text_layer"
        and block.label != "formula"
        and (runs := words(word.text, False))
        and not word.text.endswith("-")
    ]
    for low, high in itertools.pairwise((0, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99, 1.01)):
        if within := [pair for pair in judged if low <= pair[0] < high]:
            said, true = map(mean, zip(*within, strict=True))
            report(f"word confidence from {low}: {len(within)} words, mean {said:.3f}, right {true:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "corpus", type=absolute, help="holds pages/, photos/, scans/ and scripts/, each with its manifest.jsonl"
    )
    parser.add_argument("work", type=absolute, help="a folder for the copies and the results; a second run reuses them")
    given = parser.parse_args()
    if not (given.work / "degraded").exists():
        make_copies(given.corpus / "pages", given.work / "degraded")
    folders = [*(given.corpus / name for name in ("pages", "photos", "scripts")), given.work / "degraded"]
    everything = [outcome for folder in folders for outcome in outcomes_of(folder, given.work / "out" / folder.name)]
    print(f"All {len(everything)} pages")
    report_statuses(everything)
    report_calibration(everything)
    for name, folder in (("Real pages", "pages"), ("Scans", "scans"), ("Other scripts", "scripts")):
        print(name)
        report_words(outcomes_of(given.corpus / folder, given.work / "out" / folder))
