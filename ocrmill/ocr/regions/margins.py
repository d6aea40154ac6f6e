"""Tells a page's header and footer from its body."""

import re
from itertools import pairwise
from statistics import median

import numpy as np

from ocrmill.ocr import PAGE_NUMBER
from ocrmill.ocr.regions.region import Region, Slot
from ocrmill.ocr.text.lines import (
    Placed,
    TextLine,
    into_rows,
    is_wordy,
    joined,
    only_text,
    usual_size,
    usual_type_size,
    without,
)

_YEAR = re.compile(r"(19|20)\d\d")  # This is more often a heading than a page's number.
_MAX_ROWS, _MAX_CHARACTERS = 3, 250  # A margin that held more would be a paragraph, or a footnote.
_MAX_SIZE, _SMALL_SIZE = 1.3, 0.92  # Times the body's size. Larger type is a heading.
_GAP, _NUMBERED_GAP = 0.7, 0.25  # In line heights, beyond the body's own spacing. A page number needs less.
_SLIDE_SHAPE, _SLIDE_TYPE = (1.25, 1.85), 0.03  # Its width, and the least size of its type, for its height.

# These are shares of the page's height, from its edge. The surer the sign, the further in it may lie.
_NUMBERED_DEPTH, _DEPTH, _SMALL_PRINT_DEPTH, _PLAIN_DEPTH = 0.18, 0.12, 0.09, 0.07


def split_margins(
    lines: list[TextLine], page_height: float, floats: list[Region]
) -> tuple[list[TextLine], list[TextLine], list[TextLine]]:
    """Splits lines into the header, the body and the footer. `floats` are the page's tables and figures."""
    size = usual_size(lines)
    # Each stands for the rows that it would fill, so that the margins of a page of tables are found too.
    slots = [Slot(region, size, top) for region in floats for top in np.arange(*region.bounds[1::2], 1.2 * size)]
    rows: list[list[Placed]] = into_rows([*lines, *slots])
    header: list[TextLine] = []
    footer: list[TextLine] = []
    for found, ordered in ((header, rows), (footer, rows[::-1])):
        for count in range(1, min(_MAX_ROWS + 1, len(rows) - _MAX_ROWS)):
            outer, inner = ordered[count - 1], ordered[count]
            edge = min(outer[0].middle, page_height - outer[0].middle) / page_height
            numbered = any(
                PAGE_NUMBER.fullmatch(line.text) and not _YEAR.fullmatch(line.text) for line in only_text(outer)
            )
            if edge > (_NUMBERED_DEPTH if numbered else _DEPTH) or any(line.size > _MAX_SIZE * size for line in outer):
                break
            gap = abs(outer[0].middle - inner[0].middle) - (outer[0].size + inner[0].size) / 2
            pitch = median(abs(a[0].middle - b[0].middle) for a, b in pairwise(ordered[count : count + 8]))
            if gap > max(0, pitch - size) + (_NUMBERED_GAP if numbered else _GAP) * size:
                candidates = [line for row in ordered[:count] for line in row]
                if numbered or _looks_like_margin(candidates, size, edge):
                    found[:] = only_text(candidates)
                    if numbered:
                        break
    if not footer and len(rows) > 1 and _is_a_lone_page_number(rows[-1], rows[-2], size, page_height):
        footer = only_text(rows[-1])
    return header, without(lines, header + footer), without(footer, header)


def _is_a_lone_page_number(row: list[Placed], above: list[Placed], size: float, page_height: float) -> bool:
    """Finds the number of a page with too few rows to show its own spacing, such as a slide."""
    line = row[0]
    is_apart = line.top > (1 - _PLAIN_DEPTH) * page_height and line.top - above[0].bottom > 3 * size
    is_a_number = isinstance(line, TextLine) and bool(PAGE_NUMBER.fullmatch(line.text))
    return len(row) == 1 and is_apart and line.size < _SMALL_SIZE * size and is_a_number


def slide_title(lines: list[TextLine], page_size: tuple[int, int]) -> list[TextLine]:
    """Gives the lines of the title, if the page is a slide.

    A slide's title stands where another page has its header, and need not be larger than its text.
    """
    width, height = page_size
    rows = into_rows([line for line in lines if line.type_size > _SLIDE_TYPE * height])
    if not _SLIDE_SHAPE[0] < width / height < _SLIDE_SHAPE[1] or not rows or len(rows[0]) > 1:
        return []
    first, *rest = map(joined, rows)
    has_second_line = (
        rest and len(rows[1]) == 1 and rest[0].face == first.face and rest[0].top - first.bottom < first.size / 2
    )
    title = [first, rest[0]] if has_second_line else [first]
    below = rest[len(title) - 1 :]
    is_apart = not below or below[0].top - title[-1].bottom > first.size or first.type_size > 1.2 * below[0].type_size
    is_largest = usual_type_size(below) < 1.15 * first.type_size
    is_a_name = is_wordy(first.text) and title[-1].text[-1] not in ".,;"
    # A picture of a line or two is no slide. Lone figures do not count, for their size is only a guess.
    has_content = first.face.size is not None or sum(is_wordy(line.text) for line in below) > 1
    is_at_top = first.middle < _NUMBERED_DEPTH * height
    return title if is_at_top and is_apart and is_largest and is_a_name and has_content else []


def _looks_like_margin(lines: list[Placed], body_size: float, edge: float) -> bool:
    """Tells whether unnumbered lines are a margin. Text that could be the body's is kept as the body's."""
    is_small = all(line.size < _SMALL_SIZE * body_size for line in lines)
    return (
        edge < (_SMALL_PRINT_DEPTH if is_small else _PLAIN_DEPTH)
        and not any(isinstance(line, Slot) for line in lines)
        and sum(len(line.text) for line in only_text(lines)) < _MAX_CHARACTERS
    )
