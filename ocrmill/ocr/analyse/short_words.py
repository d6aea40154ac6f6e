"""Finds the writing that makes no run of letters, such as a table's short numbers, and the tables that it forms."""

import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr.analyse.binary_image import BinaryImage
from ocrmill.ocr.analyse.components import TextComponents
from ocrmill.ocr.analyse.runs import touching_groups
from ocrmill.ocr.image import Frame

_SIDES = 0.7, 2.2  # A short word's letters are about as large as those of the page's runs.
_MAX_UNEVENNESS = 0.1
_MIN_MARKS = 12
_CELL_GAP, _ROW_GAP = 1.4, 5  # In letter heights. A wider gap parts two cells, and a taller one ends a column.
_MIN_ROWS, _MIN_CELLS = 3, 8
_MAX_CELL = 16  # In marks. The usual line of a column of prose has more.


def with_short_words(components: TextComponents, binary: BinaryImage) -> TextComponents:
    """Adds the letters that are in no run. Each is a run by itself, and so is never `left_over`."""
    candidates = binary.letter_candidates
    rects = candidates[candidates[:, 4] < _MAX_UNEVENNESS, :4] / binary.scale
    in_runs = set(map(tuple, components.rects.round().tolist()))
    rects = rects[np.array([tuple(rect) not in in_runs for rect in rects.round().tolist()], bool)]
    sides = (rects[:, 2:] - rects[:, :2]).max(axis=1)
    if max(len(components), len(rects)) < _MIN_MARKS or not len(rects):
        return components
    size = components.size if len(components) >= _MIN_MARKS else float(np.median(sides))
    is_letter = (_SIDES[0] * size < sides) & (sides < _SIDES[1] * size)
    count = int(is_letter.sum())
    return TextComponents(
        np.concatenate([components.rects, rects[is_letter]]),
        np.concatenate([components.sizes, sides[is_letter]]),
        np.concatenate([components.runs, components.runs.max(initial=0) + 1 + np.arange(count)]),
        np.concatenate([components.is_smear, np.zeros(count, bool)]),
    )


def table_numbers(components: TextComponents, frame: Frame) -> NDArray[np.intp]:
    """Numbers each component by its table from 1, or gives it 0. A table is columns of short cells, side by side."""
    if len(components) < _MIN_MARKS:
        return np.zeros(len(components), np.intp)
    middles = frame.to_upright(components.rects.reshape(-1, 2, 2).mean(axis=1).astype(np.float32)) / components.size
    cells = _groups(middles, (1 + _CELL_GAP) / 2, 0.35)
    columns = _groups(middles, (1 + _CELL_GAP) / 2, (1 + _ROW_GAP) / 2)
    cell_counts = _counts(columns, cells)
    is_in_column = (cell_counts >= _MIN_ROWS) & (np.bincount(columns)[columns] <= _MAX_CELL * cell_counts)
    numbers = np.zeros(len(components), np.intp)
    if is_in_column.any():
        bands = _groups(middles[is_in_column] * [0, 1], 1, (1 + _ROW_GAP) / 2)
        is_table = _counts(bands, columns[is_in_column]) > 1
        is_table &= _counts(bands, cells[is_in_column]) >= _MIN_CELLS
        rows = _groups(middles[is_in_column] * [0, 1], 1, 0.35)
        has_row_mates = _counts(rows, cells[is_in_column]) > 1
        is_table &= (np.bincount(bands, has_row_mates) > 0.7 * np.bincount(bands))[bands]
        numbers[is_in_column] = bands * is_table
    return numbers


def _groups(middles: NDArray[np.floating], across: float, down: float) -> NDArray[np.intp]:
    """Gives the same number to the points whose reaches touch. All is in letter heights."""
    edges = np.hstack([middles - [across, down], middles + np.array([across, down])])
    left, top, right, bottom = (8 * (edges - edges.min())).astype(np.intp).T
    return touching_groups(left, top, right, bottom).astype(np.intp)


def _counts(groups: NDArray[np.intp], parts: NDArray[np.intp]) -> NDArray[np.intp]:
    """Counts, for each member, the different parts in its group."""
    count = parts.max() + 1
    return np.bincount(np.unique(groups * count + parts) // count)[groups]
