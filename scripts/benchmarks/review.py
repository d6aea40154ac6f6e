"""Reviews a batch to its end in Chromium, by the keyboard alone. The clerk is a script that looks up the true text."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from scripts.benchmarks.measuring import absolute, read_lines, report
from tests.support.browser import chromium, opened
from tests.support.containers import unzipped
from tests.support.running import server_process

_MIN_LIKENESS = 65
_ON_SCREEN = """() => {
    const checker = document.querySelector('.checker');
    if (checker.hidden) return document.querySelector('.tools strong').innerText.startsWith('No doubts') && {};
    const [before, , after] = [...checker.querySelector('.context').childNodes].map((node) => node.textContent);
    const file = document.querySelector('.facts small').innerText.split(' · ')[0];
    return checker.ariaBusy === 'false' && { file, before, after, text: checker.querySelector('textarea').value };
}"""


def true_text(truth: str, before: str, text: str, after: str) -> tuple[str, bool]:
    """Finds the line in the truth, and gives what should stand at the doubt, and whether that joins a neighbour."""
    line = (before + text + after).upper()
    match = fuzz.partial_ratio_alignment(line, truth)
    if not (text and match) or match.score < _MIN_LIKENESS:
        return text, False
    first = truth.rfind(" ", 0, match.dest_start + 1) + 1
    true_line = truth[first : truth.index(" ", match.dest_end - 1)]
    if all(word in true_line.split() for word in text.upper().split()):
        return text, False
    steps = Levenshtein.opcodes(line, true_line)

    def place(at: int) -> int:
        step = next((step for step in steps if step.src_start <= at < step.src_end), None)
        return min(step.dest_start + at - step.src_start, step.dest_end) if step else len(true_line)

    start, end = place(len(before)) if before else 0, place(len(before + text))
    joins = (before.endswith(" ") and true_line[start - 1 : start].strip()) or (
        after[:1] == " " and true_line[end : end + 1].strip()
    )
    return (true_line, True) if joins and max(len(before), len(after)) < 40 else (true_line[start:end].strip(), False)


def review(page: Any, truths: dict[str, str]) -> Counter[str]:
    counts = Counter(keystrokes=1)
    page.keyboard.press("n")
    while doubt := page.wait_for_function(_ON_SCREEN).json_value():
        text, is_whole_line = true_text(
            truths[doubt["file"]], doubt["before"] or "", doubt["text"], doubt["after"] or ""
        )
        keys = ["F2", "Control+a"] * is_whole_line
        if text.upper() != doubt["text"].upper():
            keys += list(text) or ["Delete"]
        for key in (*keys, "Enter"):
            page.keyboard.type(key) if len(key) == 1 else page.keyboard.press(key)
        counts.update({"steps": 1, "corrected" if keys else "accepted": 1, "keystrokes": len(keys) + 1})
    return counts


def word_f1(http: Any, job: str, given: argparse.Namespace, results: Path) -> str:
    results.mkdir()
    for name, text in unzipped(http.get(f"{job}/result?format=txt").content).items():
        (results / name).write_bytes(text)
    scores = subprocess.check_output([sys.executable, given.scorer, given.corpus, results], text=True)
    return next(line for line in scores.splitlines() if line.startswith(given.category))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=absolute)
    parser.add_argument("--scorer", type=absolute, required=True, help="the corpus's scorer of word F1")
    parser.add_argument("--category", default="receipt")
    given = parser.parse_args()
    entries = read_lines(given.corpus / "manifest.jsonl")
    paths = [given.corpus / entry["file"] for entry in entries if entry["category"] == given.category]
    truths = {
        path.name: " ".join(path.with_suffix(".gt.txt").read_text("utf-8").upper().split()) + " " for path in paths
    }
    with tempfile.TemporaryDirectory() as scratch, server_process(Path(scratch, "data")) as http, chromium() as browser:
        job = http.post("/jobs", files=[("file", (path.name, path.read_bytes())) for path in paths]).headers["Location"]
        http.get(f"{job}/pages?blocks=false")
        report(f"{http.get(job).json()['doubts_left']} doubts")
        report(f"before: {word_f1(http, job, given, Path(scratch, 'before'))}")
        with opened(browser, http.url) as page:
            page.get_by_label("API key", exact=True).blur()
            page.goto(f"{http.url}/#{job[1:]}")
            page.get_by_text(f"of {len(paths)} pages").wait_for()
            report(json.dumps(review(page, truths)))
        state = http.get(job).json()
        report(f"{state['doubts_left']} doubts left, and {state['pages_checked']} of {len(paths)} pages checked")
        report(f"after: {word_f1(http, job, given, Path(scratch, 'after'))}")


if __name__ == "__main__":
    main()
