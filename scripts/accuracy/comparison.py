"""Compares scores with stored ones: what moved, and what fell too far."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

Scores = dict[str, dict[str, float]]  # These are a set's, by page and then by measure.

STORED = Path(__file__).with_name("scores")

# Another CPU rounds otherwise, and a hard page is then read a little differently. docs/accuracy.md has the sizes.
SET_FALL, PAGE_FALL, MOVE = 0.003, 0.15, 0.005
_DIGITS = 4


@dataclass
class Comparison:
    means: list[str] = field(default_factory=list)
    moved: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


def compare(stored: Scores, now: Scores) -> Comparison:
    """A set may fall by `SET_FALL`, or if it is small, by as much as one page's `PAGE_FALL` takes it down."""
    comparison = Comparison()
    before, after = _flat(stored), _flat(now)
    for page in sorted({page for page, _ in before.keys() ^ after.keys()}):
        comparison.faults.append(f"{page} has other measures than were stored, or is new or gone")
    shared = sorted(before.keys() & after.keys())
    for key in shared:
        line = f"{' '.join(key)}: {before[key]:.3f} to {after[key]:.3f}"
        if before[key] - after[key] > PAGE_FALL:
            comparison.faults.append(line)
        elif abs(before[key] - after[key]) > MOVE:
            comparison.moved.append(line)
    for measure in dict.fromkeys(measure for _, measure in after):
        keys = [key for key in shared if key[1] == measure]
        mean = fmean(score for (_, own), score in after.items() if own == measure)
        change = fmean(after[key] - before[key] for key in keys) if keys else 0
        comparison.means.append(f"{measure} {mean:.4f} ({change:+.4f})")
        if keys and -change > max(SET_FALL, PAGE_FALL / len(keys)):
            comparison.faults.append(f"the whole set's {measure} fell by {-change:.4f}")
    return comparison


def _flat(scores: Scores) -> dict[tuple[str, str], float]:
    return {(page, name): round(score, _DIGITS) for page, own in scores.items() for name, score in own.items()}


def load(path: Path) -> Scores:
    return json.loads(path.read_bytes()) if path.exists() else {}


def store(scores: Scores, path: Path) -> None:
    """Writes a line for each page, so that a commit shows which pages it moved."""
    lines = (
        f"{json.dumps(page)}: {json.dumps({name: round(score, _DIGITS) for name, score in own.items()})}"
        for page, own in sorted(scores.items())
    )
    path.parent.mkdir(exist_ok=True)
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
