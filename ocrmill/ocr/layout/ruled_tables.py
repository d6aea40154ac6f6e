"""Finds tables whose cells wrap over several lines. Only the rules between their rows tell them from columns."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

import cv2
import numpy as np

from ocrmill.ocr import Cell
from ocrmill.ocr.image import Frame, Pixels, paper_colour
from ocrmill.ocr.layout.lines import Row, TextLine, into_rows, is_wordy, joined, usual_size
from ocrmill.ocr.layout.tables import MIN_ROWS, column_borders, columns_of

MIN_CONTRAST = 30  # In grey levels from the paper's. Noise and show-through stay below it.

_PIXELS = 900_000  # A hairline still shows at this size.
# As a share of the page's width, and in pixels. Underlines are shorter, bars thicker.
_MIN_LENGTH, _MAX_THICKNESS = 0.2, 8
_WRAP_WIDTH, _MAX_CELL_LINES = 9, 12  # A first line of so many heights was probably wrapped. More lines are a column.


class Rule(NamedTuple):
    y: float
    left: float
    right: float


class RuledTable(NamedTuple):
    lines: list[TextLine]  # They come cell by cell.
    cells: list[Cell]

    def others(self, lines: list[TextLine]) -> list[TextLine]:
        words = {word for line in self.lines for word in line.words}
        return [line for line in lines if line.words[0] not in words]


def find_rules(pixels: Pixels, frame: Frame) -> list[Rule]:
    """Finds long level strokes, from the top down, in upright coordinates."""
    small, scale = frame.thumbnail(pixels, _PIXELS)
    dark = cv2.dilate((small < paper_colour(small)[0] - MIN_CONTRAST).astype(np.uint8), np.ones((2, 1), np.uint8))
    strokes = cv2.morphologyEx(dark, cv2.MORPH_OPEN, np.ones((1, int(_MIN_LENGTH * small.shape[1]) | 1), np.uint8))
    boxes = map(cv2.boundingRect, cv2.findContours(strokes, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])
    return sorted(Rule((y + h / 2) / scale, x / scale, (x + w) / scale) for x, y, w, h in boxes if h <= _MAX_THICKNESS)


def ruled_tables(lines: list[TextLine], rules: list[Rule]) -> Iterator[RuledTable]:
    size, unused = usual_size(lines), list(rules)
    while len(unused) > MIN_ROWS:
        first = unused[0]
        alike = [rule for rule in unused if abs(rule.left - first.left) + abs(rule.right - first.right) < 2 * size]
        unused = [rule for rule in unused if rule not in alike]
        within = [line for line in lines if first.left - size < line.left and line.right < first.right + size]
        bands = (into_rows([line for line in within if a.y < line.middle < b.y]) for a, b in pairwise(alike))
        for has_columns, run in groupby(filter(None, bands), lambda band: len(max(band, key=len)) > 1):
            if has_columns and (table := _table(list(run))):
                lines = table.others(lines)
                yield table


def _table(bands: list[list[Row]]) -> RuledTable | None:
    """Makes a table if some cell wraps, and all that have several lines do. Otherwise a band holds several rows."""
    borders = column_borders([row for band in bands for row in band]) if len(bands) >= MIN_ROWS else []
    pieces: dict[tuple[int, int], list[TextLine]] = defaultdict(list)
    for index, band in enumerate(bands):
        for line in (line for row in band for line in row):
            first, last = columns_of(line, borders)
            if first != last:
                return None
            pieces[index, first].append(line)
    cells = {place: [joined(row) for row in into_rows(pieces[place])] for place in sorted(pieces)}
    wrapped = [lines for lines in cells.values() if len(lines) > 1]
    if not borders or not wrapped or not all(map(_wraps, wrapped)):
        return None
    return RuledTable(
        [line for lines in cells.values() for line in lines],
        [
            Cell(text=" ".join(line.text for line in cells[row, column]), row=row, column=column)
            for row, column in cells
        ],
    )


def _wraps(lines: list[TextLine]) -> bool:
    runs_on = any(line.text[0].islower() for line in lines[1:]) or lines[0].width > _WRAP_WIDTH * lines[0].size
    return len(lines) <= _MAX_CELL_LINES and runs_on and is_wordy("".join(line.text for line in lines))
