"""Finds listings, and gives them their indentation back."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from statistics import median

from ocrmill.ocr.text.lines import Row, TextLine, joined

_SYNTAX = re.compile(r"[{};]$|\):$|^\s*(def|class|import|return|#include)\b| [-+*=!]?= |\w\(\w*[,)\"']|^\$ |</\w+>")
_MIN_SYNTAX = 0.4  # A typewriter is monospaced too, so on such a page this share of the lines must look like a program.
_EVEN = 0.12  # In a scan, the letters of monospaced words differ in width by less than this share.
_MAX_GAP, _MAX_SCANNED_GAP = 3, 0.7  # In line heights.
_MAX_BREAKS = 3  # This leaves two blank lines.
_SHORT_LINE = 8  # In characters. So short a line does not show how wide its letters are.


def split_at_code(rows: list[Row], is_typewritten: bool) -> Iterator[tuple[list[Row], bool]]:
    """Yields all the rows in order, in runs, and whether each is a listing."""
    lines = [joined(row) for row in rows]
    is_code = [False] * len(rows)
    runs = _runs(lines)
    for run in runs:
        own = [lines[index] for index in run]
        has_syntax = len(own) > 1 and sum(bool(_SYNTAX.search(line.text)) for line in own) >= _MIN_SYNTAX * len(own)
        if own[0].face.size is None:
            is_listing = has_syntax and sum(len(line.text) > _SHORT_LINE for line in own) > 2 and _is_evenly_spaced(own)
        elif _is_monospaced(own[0]):
            is_listing = has_syntax or (not is_typewritten and len(own) > 1)
        else:
            is_listing = False
        for index in run:
            is_code[index] = is_listing
    for run in runs + runs[::-1]:  # In a scan, a blank line parts a listing, and a short part alone proves nothing.
        neighbours = [index for index in (run[0] - 1, run[-1] + 1) if 0 <= index < len(lines) and is_code[index]]
        if neighbours and lines[run[0]].face.size is None and all(_SYNTAX.search(lines[index].text) for index in run):
            is_code[run[0] : run[-1] + 1] = [True] * len(run)
    for is_listing, group in groupby(zip(rows, is_code, strict=True), lambda pair: pair[1]):
        yield [row for row, _ in group], is_listing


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


def _is_monospaced(line: TextLine) -> bool:
    return line.face.monospaced or line.face.tag == "Code"


def _runs(lines: list[TextLine]) -> list[list[int]]:
    """Groups lines of one kind of font. A scan does not say its fonts, so there any wide gap ends a run."""
    runs = [[0]]
    for index, (above, line) in enumerate(pairwise(lines), start=1):
        gap = (line.top - above.bottom) / line.size
        if _is_monospaced(above) != _is_monospaced(line) or gap > (_MAX_GAP if line.face.size else _MAX_SCANNED_GAP):
            runs.append([])
        runs[-1].append(index)
    return runs


def _letter_width(lines: list[TextLine]) -> float:
    """Measures from the start of one word to the start of the next, which the margin of a box leaves alone."""
    steps = [
        (b.rect[0] - a.rect[0]) / (len(a.text) + b.space_before) for line in lines for a, b in pairwise(line.words)
    ]
    return max(1.0, median(steps if len(steps) > 2 else [line.width / len(line.text) for line in lines]))


def _is_evenly_spaced(lines: list[TextLine]) -> bool:
    width = _letter_width(lines)
    return all(
        abs(line.width / len(line.text) - width) < _EVEN * width
        for line in lines
        if len(line.text) > _SHORT_LINE and len(line.words) < 12
    )
