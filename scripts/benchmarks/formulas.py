"""Formula crops through a running vLLM, against their true LaTeX, token by token."""

import argparse
import re
import tempfile
from pathlib import Path
from statistics import mean

from rapidfuzz.distance import Levenshtein

from scripts.benchmarks.measuring import absolute, read_lines, report
from tests.support.running import ocrmill

# What changes spacing, size or grouping only. Braces go too, since x_{i} and x_i are the same formula.
IGNORED = re.compile(r"[{}$~]|\\[,;:! ]|\\(q?quad|left|right|[bB]igg?[lr]?|displaystyle|nonumber)")


def tokens(latex: str) -> list[str]:
    return [token for token in re.findall(r"\\[A-Za-z]+|\\.|\S", latex) if not IGNORED.fullmatch(token)]


def main(folder: Path, vllm_url: str) -> None:
    scores = []
    with tempfile.TemporaryDirectory() as out:
        ocrmill("ocr", folder, "--out", out, "--vllm-url", vllm_url, "--skip-text-detection", "--math")
        for entry in read_lines(folder / "manifest.jsonl"):
            result = Path(out, f"{entry['file']}.txt")
            found = result.read_text("utf-8").strip() if result.exists() else ""
            truth = (folder / entry["file"]).with_suffix(".gt.tex").read_text("utf-8")
            scores.append(Levenshtein.normalized_similarity(tokens(truth), tokens(found)))
            report(f"{entry['file']}: {scores[-1]:.2f} {found[:100]}")
    report(f"mean token similarity {mean(scores):.3f}; {scores.count(1)} of {len(scores)} exact")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=absolute, help="images, NAME.gt.tex and manifest.jsonl")
    parser.add_argument("vllm_url")
    main(**vars(parser.parse_args()))
