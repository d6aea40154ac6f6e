"""Prints for each kind of slip how many of its marked words are read right, and how many are right or doubted."""

import argparse
import tempfile
from itertools import product
from pathlib import Path
from statistics import fmean

from ocrmill.ocr import PageTask, Source
from ocrmill.ocr.pipeline import read_page
from scripts.accuracy.marks import Verdict, verdicts
from scripts.benchmarks.measuring import absolute, report
from scripts.synthetic.pages import CHECK_SEEDS, PICTURES, truth_of, write_pages
from scripts.synthetic.slip_kinds import SLIPS


def judged(path: Path, lists_errors: bool) -> list[Verdict]:
    page = verdicts(truth_of(path), read_page(None, PageTask(Source(path), 1)))
    for word in page:
        if lists_errors and not word.is_right:
            report(f"{path.name}: {word.text!r} gave {word.read!r}{', doubted' * word.is_doubted}")
    return page


def shares(pages: list[list[Verdict]]) -> list[float]:
    words = [word for page in pages for word in page]
    return [
        fmean(all(word.is_right for word in page) for page in pages),
        fmean(word.is_right for word in words),
        fmean(word.is_right or word.is_doubted for word in words),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", nargs="+", choices=SLIPS, default=list(SLIPS), metavar="KIND")
    parser.add_argument("--count", type=int, default=50, help="seeds for each kind")
    parser.add_argument("--work", action="store_true", help="take seeds to work on, and list each wrong word")
    parser.add_argument("--pictures", nargs="+", choices=PICTURES, default=PICTURES, help="these are taken in turn")
    parser.add_argument("--keep", type=absolute, help="a folder in which to leave the pages")
    given = parser.parse_args()

    first = CHECK_SEEDS.stop if given.work else CHECK_SEEDS.start
    print("| Kind | As | Pages right | Words right | Right or doubted |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for kind in given.kinds:
            wanted, pages = product([kind], range(first, first + given.count)), {}
            for path in write_pages(given.keep or Path(scratch), wanted, pictures=given.pictures):
                pages.setdefault("PDF" if path.suffix == ".pdf" else "picture", []).append(judged(path, given.work))
            for capture, own in pages.items():
                print(f"| `{kind}` | {capture} | {' | '.join(f'{share:.2f}' for share in shares(own))} |", flush=True)


if __name__ == "__main__":
    main()
