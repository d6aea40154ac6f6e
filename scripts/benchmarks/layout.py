"""Prints how often made-up invoices come out right, and how many of made-up papers' formulas are found."""

import argparse
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np

from ocrmill.ocr import Page, PageTask, Source
from ocrmill.ocr.image import bounds, overlap
from ocrmill.ocr.pipeline import read_page
from scripts.accuracy.marks import lies_in, place_of
from scripts.benchmarks.measuring import absolute, report
from scripts.synthetic.pages import CHECK_SEEDS, Truth, truth_of, write_pages

Place = tuple[int, int, int]  # These count the block, its row and its column.

_COVERED = 0.7  # A formula's block and its true box share so much of the smaller one, and are about as large.


def places_of(words: list[Truth], page: Page) -> Iterator[tuple[Truth, Place]]:
    """Finds where each true word went, whatever it was read as. One that was not read is left out."""
    found = []
    for number, block in enumerate(page.blocks):
        places = [(cell.row, cell.column) for cell in block.cells]
        middles = np.reshape([cell.bbox for cell in block.cells], (-1, 2, 2))
        for row, line in enumerate(block.lines):
            middle = np.mean(line.polygon, axis=0)
            distances = np.maximum(middles[:, 0] - middle, middle - middles[:, 1]).max(axis=1)
            place = places[distances.argmin()] if places else (row, 0)
            found += [(word.polygon, (number, *place)) for word in line.words]
    for word in words:
        own = place_of(word, page)
        yield from [(word, place) for polygon, place in found if lies_in(polygon, own) or lies_in(own, polygon)][:1]


def invoice_counts(truth: Truth, page: Page) -> dict[str, list[bool]]:
    """The items are right if each has a row of one table, each column is one, and the table holds no other text."""
    tables = [region for region in truth["regions"] if region["label"] == "table"]
    items = next(table for table in tables if table["words"][-1]["column"] and _names_items(table))
    placed = list(places_of(items["words"], page))
    widths = Counter(row for row, _ in {(word["row"], word["column"]) for word in items["words"]})
    is_an_item = {row for row, count in widths.items() if count > 2 or widths[0] == 2}
    rows = {(word["row"], place[:2]) for word, place in placed if word["row"] in is_an_item}
    columns = {(word["column"], place[::2]) for word, place in placed if word["row"] in is_an_item and widths[0] > 2}
    blocks = {place[0] for _, place in rows}
    before = [word for region in truth["regions"][: truth["regions"].index(items)] for word in region["words"]]
    is_apart = not blocks & {place[0] for _, place in places_of(before, page)}
    is_one_table = len(blocks) == 1 and page.blocks[min(blocks)].label == "table" and is_apart
    pairs = [region["words"] for region in truth["regions"] if region["label"] == "text" and _is_one_row(region)]
    for table in tables:
        by_row = defaultdict(list)
        for word in table["words"]:
            by_row[word["row"]].append(word)
        pairs += [own for row, own in by_row.items() if len({word["column"] for word in own}) == 2 and row]
    are_items_right = is_one_table and _is_one_to_one(rows) and _is_one_to_one(columns)
    are_pairs_right = all(len({place[:2] for _, place in places_of(words, page)}) < 2 for words in pairs)
    return {
        "the table of items is right": [are_items_right],
        "each total and label is in the row of its value": [are_pairs_right],
        "both": [are_items_right and are_pairs_right],
    }


def _names_items(table: Truth) -> bool:
    head = {word["text"].lower() for word in table["words"] if not word["row"]}
    return bool(head & {"description", "item", "product", "services", "details"})


def _is_one_row(region: Truth) -> bool:
    tops, bottoms = zip(*((word["polygon"][0][1], word["polygon"][3][1]) for word in region["words"]), strict=True)
    return max(tops) < min(bottoms)


def _is_one_to_one(pairs: set[tuple[int, tuple[int, ...]]]) -> bool:
    return len(pairs) == len({one for one, _ in pairs}) == len({other for _, other in pairs})


def formula_counts(truth: Truth, page: Page) -> dict[str, list[bool]]:
    found = [block.bbox for block in page.blocks if block.label == "formula" and block.bbox]
    true = [bounds(place_of(each["words"][0], page)) for each in truth["regions"] if each["label"] == "formula"]
    prose = [
        word for region in truth["regions"] if region["label"] in ("text", "list_item") for word in region["words"]
    ]
    lines = {place[:2] for _, place in places_of(prose, page)}
    return {
        "display formulas that are found": [
            any(overlap(box, own) > _COVERED and (box[3] - box[1]) / (own[3] - own[1]) > 0.5 for box in found)
            for own in true
        ],
        "lines of prose that are taken for one": [page.blocks[block].label == "formula" for block, _ in lines],
    }


def main() -> None:
    counters = {"bill": invoice_counts, "paper": formula_counts}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", nargs="+", choices=counters, default=list(counters))
    parser.add_argument("--count", type=int, default=100, help="seeds for each kind")
    parser.add_argument("--work", action="store_true", help="take seeds to work on, and list each wrong invoice")
    parser.add_argument("--keep", type=absolute, help="a folder in which to leave the pages")
    given = parser.parse_args()

    first = 100 * CHECK_SEEDS.stop if given.work else CHECK_SEEDS.start  # The model was fitted on none of these.
    outcomes: dict[tuple[str, str, str], list[bool]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        for path in write_pages(given.keep or Path(scratch), product(given.kinds, range(first, first + given.count))):
            truth = truth_of(path)
            for name, own in counters[truth["kind"]](truth, read_page(None, PageTask(Source(path), 1))).items():
                outcomes[truth["kind"], name, "PDF" if path.suffix == ".pdf" else "picture"] += own
                if given.work and name == "both" and not all(own):
                    report(path.name)
    print("| Kind | Measure | As | Count | Share |\n|---|---|---|---|---|")
    for (kind, name, capture), own in sorted(outcomes.items()):
        print(f"| `{kind}` | {name} | {capture} | {sum(own)} of {len(own)} | {np.mean(own):.3f} |")


if __name__ == "__main__":
    main()
