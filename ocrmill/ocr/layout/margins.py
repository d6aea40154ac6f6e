"""Tells a page's header and footer from its body."""

from itertools import pairwise
from statistics import median

from ocrmill.ocr import PAGE_NUMBER
from ocrmill.ocr.layout.lines import TextLine, into_rows, usual_size

_MAX_ROWS, _MAX_CHARACTERS = 3, 250  # A margin that held more would be a paragraph, or a footnote.
_MAX_SIZE, _SMALL_SIZE = 1.3, 0.92  # Times the body's size. Larger type is a heading.
_GAP, _NUMBERED_GAP = 0.7, 0.25  # In line heights, beyond the body's own spacing. A page number needs less.

# These are shares of the page's height, from its edge. The surer the sign, the further in it may lie.
_NUMBERED_DEPTH, _DEPTH, _SMALL_PRINT_DEPTH, _PLAIN_DEPTH = 0.18, 0.12, 0.09, 0.07


def split_margins(lines: list[TextLine], page_height: float) -> tuple[list[TextLine], list[TextLine], list[TextLine]]:
    """Splits lines into the header, the body and the footer."""
    rows = into_rows(lines)
    size = usual_size(lines)
    header: list[TextLine] = []
    footer: list[TextLine] = []
    for found, ordered in ((header, rows), (footer, rows[::-1])):
        for count in range(1, min(_MAX_ROWS + 1, len(rows) - _MAX_ROWS)):
            outer, inner = ordered[count - 1], ordered[count]
            edge = min(outer[0].middle, page_height - outer[0].middle) / page_height
            numbered = any(PAGE_NUMBER.fullmatch(line.text) for line in outer)
            if edge > (_NUMBERED_DEPTH if numbered else _DEPTH) or any(line.size > _MAX_SIZE * size for line in outer):
                break
            gap = abs(outer[0].middle - inner[0].middle) - (outer[0].size + inner[0].size) / 2
            pitch = median(abs(a[0].middle - b[0].middle) for a, b in pairwise(ordered[count : count + 8]))
            if gap > max(0, pitch - size) + (_NUMBERED_GAP if numbered else _GAP) * size:
                candidates = [line for row in ordered[:count] for line in row]
                if numbered or _looks_like_margin(candidates, size, edge):
                    found[:] = candidates
                    if numbered:
                        break
    margins = {*header, *footer}
    return header, [line for line in lines if line not in margins], [line for line in footer if line not in header]


def _looks_like_margin(lines: list[TextLine], body_size: float, edge: float) -> bool:
    """Tells whether unnumbered lines are a margin. Text that could be the body's is kept as the body's."""
    is_small = all(line.size < _SMALL_SIZE * body_size for line in lines)
    return (
        edge < (_SMALL_PRINT_DEPTH if is_small else _PLAIN_DEPTH)
        and sum(len(line.text) for line in lines) < _MAX_CHARACTERS
    )
