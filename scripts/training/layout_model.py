"""Fits the layout model on made-up documents, and writes it into the package.

    pip install torch
    scripts/install-fonts
    python -m scripts.training.layout_model WORK

It needs Chromium. WORK keeps the pages and the examples: delete its `examples` after a change to the features, and all
of it after a change to the documents.
"""

import argparse
import pickle
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from random import Random
from typing import TypeVar

import numpy as np
import torch

from ocrmill.ocr.regions.model.network import MEMBERS, WEIGHTS
from scripts.synthetic.documents.browser import Measured, measuring
from scripts.synthetic.fonts import WORK_FONTS
from scripts.synthetic.pages import CHECK_SEEDS
from scripts.training.layout_examples import Example, Reading, Shown, example_of, really_read
from scripts.training.layout_network import Network, fit

Kept = TypeVar("Kept")

# A lot has so many pages of each kind.
_LOT = {"article": 52, "paper": 20, "manual": 13, "cover": 3, "spread": 3, "tables": 21, "side_headings": 8}
_LOT |= {"contents": 7, "notebook": 3, "news": 14, "cards": 16, "bill": 16, "receipts": 8, "questionnaire": 11}
_LOT |= {"letter": 5}
_KINDS = [kind for kind, count in _LOT.items() for _ in range(count)]
_READINGS = 2  # Each page is misread in so many ways.
_REALLY_READ, _REAL_WEIGHT = 40, 4  # One page in so many is also read by ocrmill itself, and counts for more.


def _kept(path: Path, make: Callable[[], Kept]) -> Kept:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(make()))
    return pickle.loads(path.read_bytes())


def _pages(lot: int) -> tuple[list[Measured], list[Shown]]:
    pages, read = [], []
    with measuring(WORK_FONTS) as measure:
        for index, kind in enumerate(_KINDS):
            seed = CHECK_SEEDS.stop + lot * len(_KINDS) + index
            page = measure(kind, seed)
            pages.append(page._replace(pdf=None))
            if (lot + index) % _REALLY_READ == 0 or (kind == "paper" and index % 10 == 0):
                read += really_read(page, seed)
    return pages, read


def _examples(work: Path, lot: int) -> list[Example]:
    pages, read = _kept(work / "pages" / str(lot), partial(_pages, lot))
    readings = (Reading(page, f"{lot} {index} {way}") for index, page in enumerate(pages) for way in range(_READINGS))
    made_up = [example_of(shown) for reading in readings if (shown := reading.shown())]
    return made_up + list(map(example_of, read)) * _REAL_WEIGHT


def examples_of_lot(work: Path, lot: int) -> list[Example]:
    return _kept(work / "examples" / str(lot), partial(_examples, work, lot))


def fitted(work: Path, lots: int, steps: int, member: int) -> dict[str, np.ndarray]:
    examples = [each for lot in range(lots) for each in examples_of_lot(work, lot)]
    torch.manual_seed(member)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    network = Network(examples[0])
    fit(network, examples, steps, Random(steps + member))
    return {f"{member}.{name}": each.numpy().astype(np.float16) for name, each in network.state_dict().items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("--lots", type=int, default=50, help=f"of {len(_KINDS)} pages each")
    parser.add_argument("--steps", type=int, default=18_000)
    parser.add_argument("--workers", type=int, default=2)
    given = parser.parse_args()
    with ProcessPoolExecutor(given.workers) as pool:
        for _ in pool.map(partial(examples_of_lot, given.work), range(given.lots)):
            pass
        members = pool.map(partial(fitted, given.work, given.lots, given.steps), range(MEMBERS))
        np.savez_compressed(WEIGHTS, **{name: each for member in members for name, each in member.items()})


if __name__ == "__main__":
    main()
