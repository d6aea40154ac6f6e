"""Finds the numbers that count the lines of a manuscript or a pleading in its margin."""

import re
from bisect import bisect
from collections import Counter
from itertools import pairwise

from ocrmill.ocr.text.lines import TextLine, into_rows

_MIN_NUMBERS = 4
_MIN_SHARE = 0.75
_MIN_RUNNING_ON = 0.3  # The lines of prose often begin in lower case, and those of a list or a table seldom do.
_CLAUSE_END = re.compile(r"([.:;?!]|[;,] (and|or))[\"”’)]?$", re.I)
_SYNTAX = re.compile(r"[={}]|\w[(\[_]|^\W*$")


def line_numbers(lines: list[TextLine], size: float) -> list[TextLine]:
    numbers = sorted(
        (line for line in lines if line.text.isdecimal() and len(line.text) < 5), key=lambda line: line.middle
    )
    text = [line for line in lines if line.is_long]
    if len(numbers) < _MIN_NUMBERS or len(text) < _MIN_NUMBERS:
        return []
    left = sorted(line.left for line in text)[len(text) // 10]
    right = sorted(line.right for line in text)[-1 - len(text) // 10]
    for margin in ([n for n in numbers if n.right < left], [n for n in numbers if n.left > right]):
        steps = Counter(int(below.text) - int(above.text) for above, below in pairwise(margin))
        counts_up = max(steps[1], steps[5]) >= _MIN_SHARE * steps.total()  # Each line has a number, or each fifth.
        if len(margin) >= _MIN_NUMBERS and counts_up and _stands_beside_prose(margin, lines, size, steps[1] > steps[5]):
            return margin
    return []


def _stands_beside_prose(margin: list[TextLine], lines: list[TextLine], size: float, is_each_line: bool) -> bool:
    """Tells line numbers, which fall anywhere in a sentence, from the numbers that open clauses, items or rows."""
    numbers, heights = set(margin), [number.middle - size / 2 for number in margin]
    rows = into_rows(
        [
            line
            for line in lines
            if line not in numbers and line.middle < margin[-1].bottom and bisect(heights, line.middle)
        ]
    )
    numbered = [
        (row[0], above[-1].text if above else ":")
        for above, row in pairwise([[], *rows])
        if not is_each_line or row[0].middle - heights[bisect(heights, row[0].middle) - 1] < size
    ]
    runs_on = sum(not _opens_a_clause(line, above) for line, above in numbered)
    return runs_on > _MIN_RUNNING_ON * len(numbered) and sum(len(row) == 1 for row in rows) > _MIN_SHARE * len(rows)


def _opens_a_clause(line: TextLine, above: str) -> bool:
    if line.face.monospaced and _SYNTAX.search(line.text):  # It is a line of a listing.
        return False
    # Text that is typed in capitals shows the start of a sentence only by the stop before it.
    needs_a_stop = line.text[0].islower() or (line.face.monospaced and line.text.isupper())
    return not needs_a_stop or bool(_CLAUSE_END.search(above))
