"""Gives a listing its indentation back."""

from itertools import pairwise
from statistics import median

from ocrmill.ocr.text.lines import TextLine

_MAX_BREAKS = 3  # This leaves two blank lines.


def listing_text(lines: list[TextLine]) -> str:
    width, left = _letter_width(lines), min(line.left for line in lines)
    left = lines[0].left if lines[0].left - left < 1.5 * width else left  # The box of a lone bracket is inexact.
    steps = [below.middle - above.middle for above, below in pairwise(lines)]
    pitch = max(min(steps, default=0), lines[0].size / 2)
    text = ""
    for line, step in zip(lines, [0, *steps], strict=True):
        breaks = min(_MAX_BREAKS, max(round(step / pitch), 1 if text else 0))
        indent = round((line.left - left) / width)
        text += "\n" * breaks + " " * indent + line.words[0].text
        for before, word in pairwise(line.words):
            text += " " * max(word.space_before, round((word.rect[0] - before.rect[2]) / width - 0.2)) + word.text
    return text


def _letter_width(lines: list[TextLine]) -> float:
    """Measures from the start of one word to the start of the next, which the margin of a box leaves alone."""
    steps = [
        (b.rect[0] - a.rect[0]) / (len(a.text) + b.space_before) for line in lines for a, b in pairwise(line.words)
    ]
    return max(1.0, median(steps if len(steps) > 2 else [line.width / len(line.text) for line in lines]))
