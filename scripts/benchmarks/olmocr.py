"""The text, order and table checks of olmOCR-bench, on our Markdown. Our own reading of its rules; no math."""

import argparse
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rapidfuzz import fuzz

import ocrmill
from ocrmill.ocr import cell_grid
from scripts.benchmarks.measuring import absolute, read_lines, report

Check = dict[str, Any]
TYPOGRAPHY = str.maketrans("‘’‚“”„–—‑−", "'''\"\"\"----")


def plain(text: str) -> str:
    unescaped = re.sub(r"\\(\W|_)", r"\1", text).replace("&lt;", "<").replace("&amp;", "&")
    return " ".join(unicodedata.normalize("NFC", unescaped).translate(TYPOGRAPHY).split())


def place_of(phrase: str, text: str, check: Check) -> int | None:
    """Where the phrase is, give or take `max_diffs` edits."""
    phrase = plain(phrase)
    if not check.get("case_sensitive", True):
        phrase, text = phrase.lower(), text.lower()
    cutoff = 100 * (1 - check.get("max_diffs", 0) / len(phrase))
    match = fuzz.partial_ratio_alignment(phrase, text, score_cutoff=cutoff) if len(text) >= len(phrase) else None
    return match.dest_start if match else None


def table_holds(grid: list[list[str]], check: Check) -> bool:
    def is_like(wanted: str, found: str) -> bool:
        return fuzz.ratio(plain(wanted), plain(found)) >= 100 * (1 - check.get("max_diffs", 0) / len(wanted))

    for row, texts in enumerate(grid):
        for column, text in enumerate(texts):
            above = [earlier[column] for earlier in grid[:row]]
            around = {
                "left": texts[:column][-1:], "right": texts[column + 1 :][:1],
                "up": above[-1:], "down": [later[column] for later in grid[row + 1 :][:1]],
                "top_heading": [*filter(None, above)][:1], "left_heading": [*filter(None, texts[:column])][:1],
            }  # fmt: skip
            asked = [(check[side], found) for side, found in around.items() if check.get(side)]
            if is_like(check["cell"], text) and all(found and is_like(wanted, found[0]) for wanted, found in asked):
                return True
    return False


def passes(check: Check, page: ocrmill.Page, markdown: str) -> bool:
    text = plain(markdown)
    if check["type"] == "table":
        return any(table_holds(cell_grid(block.cells), check) for block in page.blocks if block.cells)
    if check["type"] == "baseline":
        return bool(sum(map(str.isalnum, text)) <= check["max_length"])
    if check["type"] == "order":
        before, after = (place_of(check[part], text, check) for part in ("before", "after"))
        return before is not None and after is not None and before < after
    first, last = check.get("first_n"), check.get("last_n")
    if first or last:
        text = text[: first or 0] + (text[-last:] if last else "")
    return (place_of(check["text"], text, check) is not None) == (check["type"] == "present")


def outcomes(folder: Path, text_layer: str) -> Iterator[tuple[Check, bool]]:
    checks = [check for check in read_lines(folder / "dataset.jsonl") if check["type"] != "math"]
    with ocrmill.Mill(text_layer=text_layer) as mill:
        for pdf, number in sorted({(check["pdf"], check["page"]) for check in checks}):
            document = mill.ocr(folder / "pdfs" / pdf, pages=str(number))
            markdown = mill.export(document, "md").decode()
            for check in checks:
                if (check["pdf"], check["page"]) == (pdf, number):
                    yield check, passes(check, document.pages[0], markdown)


def main(folder: Path) -> None:
    for text_layer in ("auto", "never"):
        passed, totals = Counter[str](), Counter[str]()
        for check, holds in outcomes(folder, text_layer):
            passed[check["type"]] += holds
            totals[check["type"]] += 1
            if not holds:
                report(f"  fails {check['id']}")
        report(f"--text-layer {text_layer}: " + ", ".join(f"{kind} {passed[kind]}/{n}" for kind, n in totals.items()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=absolute, help="dataset.jsonl and pdfs/")
    main(parser.parse_args().folder)
