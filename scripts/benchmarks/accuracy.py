"""Scores the synthetic check pages and the corpus, lists what moved, and fails if a set falls or a page falls far."""

import argparse
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from ocrmill.ocr.networks.tesseract.installed import installed_models
from scripts.accuracy.comparison import STORED, Scores, compare, load, store
from scripts.accuracy.sets import corpus_sets, dense, documents, slips, small, synthetic
from scripts.benchmarks.measuring import absolute, report
from scripts.synthetic.dense_pages import DENSE_KINDS
from scripts.synthetic.documents.browser import DOCUMENT_KINDS
from scripts.synthetic.kinds import KINDS
from scripts.synthetic.pages import CHECK_SEEDS
from scripts.synthetic.slip_kinds import SLIPS
from tests.support.running import ROOT

_LANGUAGES = "ara ell fas heb hin kor rus tha ukr vie"  # The stored scores are with these.
_WORK_SEEDS = 12


def has_vnni() -> bool:
    """Without it, the 8-bit model is computed otherwise, and some hard pages come out differently."""
    info = Path("/proc/cpuinfo")
    return not info.exists() or "vnni" in info.read_text()


def holds(name: str, scores: Scores, given: argparse.Namespace) -> bool:
    """Prints how a set compares with its stored scores, and tells whether it held."""
    path = given.scores / f"{name.replace('/', '-')}.json"
    if (for_this_cpu := given.scores / "avx2" / path.name).exists() and not has_vnni():
        path = for_this_cpu
    comparison = compare(load(path), scores)
    print(f"{name}, {len(scores)} files: {', '.join(comparison.means)}", flush=True)
    if path.exists():
        for line in comparison.moved:
            report(f"moved: {line}")
        for line in comparison.faults:
            report(f"FAULT: {line}")
    elif not (given.store or given.work_on):
        report("FAULT: it has no stored scores")
    if given.store:
        store(scores, path)
    return given.store or not comparison.faults or bool(given.work_on and not path.exists())


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=absolute, default=ROOT.parent / "shared/corpus", help="left out if absent")
    parser.add_argument("--only", nargs="+", metavar="SET", help="such as synthetic or check/pages")
    parser.add_argument(
        "--work-on",
        nargs="+",
        choices=[*KINDS, *DOCUMENT_KINDS, *SLIPS, *DENSE_KINDS],
        metavar="KIND",
        help="score only pages to work on",
    )
    parser.add_argument("--store", action="store_true", help="take these scores as the new stored ones")
    parser.add_argument("--scores", type=absolute, default=STORED, help="where those lie")
    parser.add_argument("--keep", type=absolute, help="a new folder in which to leave the pages and their results")
    given = parser.parse_args()

    sets = {"small": small, "synthetic": synthetic, "documents": documents, "slips": slips, "dense": dense}
    sets |= corpus_sets(given.corpus)
    if unknown := set(given.only or ()) - sets.keys():
        parser.error(f"there is no set {unknown.pop()}. Choose from {', '.join(sets)}")
    if given.keep and given.keep.exists():
        parser.error("--keep must be new, since a run would take the results there for its own")
    if installed_models().keys() - {"eng", "osd"} != set(_LANGUAGES.split()):
        print(f"Other scripts may move, since the scores are stored with just: scripts/install-languages {_LANGUAGES}")
    if not given.corpus.is_dir():
        print(f"There is no corpus at {given.corpus}, so only the synthetic pages are scored.")
    if given.work_on:
        seeds = range(CHECK_SEEDS.stop, CHECK_SEEDS.stop + _WORK_SEEDS)
        sets = {f"work/{kind}": partial(synthetic, kinds=[kind], seeds=seeds) for kind in given.work_on}
    started, fallen = time.monotonic(), []
    with tempfile.TemporaryDirectory() as scratch:
        for name in given.only or sets:
            if not holds(name, sets[name]((given.keep or Path(scratch)) / name), given):
                fallen.append(name)
    print(f"{len(given.only or sets) - len(fallen)} sets held, in {(time.monotonic() - started) / 60:.1f} minutes.")
    if fallen:
        print(f"These did not: {', '.join(fallen)}. Mend them, or if the change is worth it, add --store and say why.")
    return not fallen


if __name__ == "__main__":
    sys.exit(not main())
