"""The three engines on the same pages, with a real vLLM: word F1, formulas as LaTeX, and generated tokens."""

import argparse
import tempfile
from collections import Counter
from pathlib import Path
from statistics import mean

from ocrmill.ocr import Document, Page
from ocrmill.ocr.engines.vllm.formula_check import EQUATION_NUMBER
from ocrmill.ocr.families.grammars.formulas import plain_text
from scripts.benchmarks.measuring import absolute, read_lines, report
from scripts.benchmarks.quality import outcome_of, report_words, words
from tests.support.running import ocrmill

RUNS = {
    "embedded": ("--engine", "embedded"),
    "auto": ("--engine", "auto"),
    "vllm": ("--engine", "vllm"),
    "vllm, unchecked": ("--engine", "vllm", "--verify", "off"),
}
PATIENCE = "--page-timeout-seconds", 7200, "--vllm-stall-seconds", 3600  # A vLLM on a CPU needs that.


def prose_of(page: Page) -> str:
    """The truths leave out display formulas, and have the others as plain text."""
    texts = []
    for block in (block for block in page.blocks if block.label != "formula"):
        texts.append(block.text)
        for formula in block.formulas:
            texts[-1] = texts[-1].replace(formula, plain_text(formula.strip("$")))
    return "\n".join(texts)


def word_f1(path: Path, entry: dict, page: Page) -> float:
    cased = entry.get("case_sensitive", True)
    wanted, found = words(path.with_suffix(".gt.txt").read_text("utf-8"), cased), words(prose_of(page), cased)
    return 2 * (wanted & found).total() / (wanted.total() + found.total())


def main(corpus: Path, vllm_url: str, kinds: list[str], each: int, runs: list[str], out: Path) -> None:
    listed = read_lines(corpus / "manifest.jsonl")
    entries = [entry for kind in kinds for entry in [one for one in listed if one["category"] == kind][:each]]
    paths = [corpus / entry["file"] for entry in entries]
    for index, name in ((index, name) for index, name in enumerate(RUNS) if name in runs):
        folder, remote = out / str(index), ("--vllm-url", vllm_url) * (name != "embedded")
        ocrmill("ocr", *paths, "--out", folder, "--format", "json", *RUNS[name], *remote, *PATIENCE)
        pages = [Document.model_validate_json((folder / f"{path.name}.json").read_bytes()).pages[0] for path in paths]
        scores = list(map(word_f1, paths, entries, pages))
        formulas = [block for page in pages for block in page.blocks if block.label == "formula"]
        formulas = [block for block in formulas if not EQUATION_NUMBER.fullmatch(block.text)]
        print(
            f"{name}: word F1 {mean(scores):.3f}, {sum(page.tokens for page in pages)} tokens, "
            f"{sum(bool(block.formulas) for block in formulas)} of {len(formulas)} display formulas as LaTeX, "
            f"{dict(Counter(page.status for page in pages))}"
        )
        for path, page, score in zip(paths, pages, scores, strict=True):
            report(f"{path.name}: {score:.3f}, {page.tokens} tokens, {page.status}")
        report_words(list(map(outcome_of, paths, entries, pages)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=absolute, help="pages, NAME.gt.txt and manifest.jsonl")
    parser.add_argument("vllm_url")
    parser.add_argument("--kinds", nargs="+", default=["paper", "receipt", "form"], help="the manifest's categories")
    parser.add_argument("--each", type=int, default=4, help="how many of the first pages of each kind are read")
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=list(RUNS))
    with tempfile.TemporaryDirectory() as scratch:
        parser.add_argument("--out", type=absolute, default=scratch, help="keeps the results, and resumes from them")
        main(**vars(parser.parse_args()))
