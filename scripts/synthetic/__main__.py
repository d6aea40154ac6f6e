"""Writes synthetic pages to work on, each with its truth."""

import argparse
from itertools import product
from pathlib import Path

from scripts.synthetic.dense_pages import DENSE_KINDS
from scripts.synthetic.documents.browser import DOCUMENT_KINDS
from scripts.synthetic.kinds import KINDS
from scripts.synthetic.pages import CHECK_SEEDS, write_pages
from scripts.synthetic.slip_kinds import SLIPS

parser = argparse.ArgumentParser(prog="scripts/synthesise", description=__doc__)
parser.add_argument("folder", type=Path)
kinds = [*KINDS, *DOCUMENT_KINDS, *SLIPS, *DENSE_KINDS]
parser.add_argument("--kinds", nargs="+", choices=kinds, default=kinds, metavar="KIND")
parser.add_argument("--count", type=int, default=6, help="seeds for each kind")
parser.add_argument("--first-seed", type=int, default=CHECK_SEEDS.stop, help="those below the default are to check on")
given = parser.parse_args()
seeds = range(given.first_seed, given.first_seed + given.count)
print(f"{len(list(write_pages(given.folder, product(given.kinds, seeds))))} files in {given.folder}")
