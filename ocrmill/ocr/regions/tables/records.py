"""Groups a table's rows of text into its own rows, whose cells may wrap over several lines."""

import math
import re
from bisect import bisect
from collections import Counter
from itertools import groupby, pairwise
from statistics import median

from ocrmill.ocr import BULLET, is_number
from ocrmill.ocr.regions.tables.table import is_amount
from ocrmill.ocr.text.lines import TextLine

RowPieces = dict[int, TextLine]  # This is a row of text, by each piece's first column.

_UNFINISHED = re.compile(r"([,/&]|\w-|\b(and|or|of|the|to|for|in|with|by|from))$")
# These are in line heights. Steps from line to line that differ by less than the last are alike.
OVERLAP, _LEADING, _INDENT, SAME_STEP = 0.7, 1.5, 0.4, 0.15
_SMALLER, _OFF_CENTRE = 0.93, 0.25
_RULED_WEIGHT = 3  # Where rules part most records, this counts against a break without one.
_MAX_BAND_ROWS, _MAX_MARK = 12, 3  # A cell of so few letters, such as "x" or "Yes", does not wrap.


def into_records(rows: list[RowPieces], row_separators: list[float]) -> tuple[list[int], int]:
    """Gives the index of each record's first row, and how many rows could go either way.

    `row_separators` has the heights of the rules that cross the table.
    """
    bands = [list(band) for _, band in groupby(range(len(rows)), lambda i: bisect(row_separators, middle(rows[i])))]
    are_several = [holds_records(rows[band[0] : band[-1] + 1]) for band in bands]
    is_ruled = len(bands) > 2 and sum(are_several) < len(bands) / 2
    figures = _figures(rows)
    scores = _break_scores(rows, figures)
    for band, is_several in zip(bands, are_several, strict=True):
        scores[band[0]] = math.inf
        if is_ruled and not is_several:
            for index in band:
                scores[index] -= _RULED_WEIGHT
            continue
        for start, end in pairwise(_centred_borders(rows, band, figures)):
            scores[start:end] = [math.inf] + [-math.inf] * (end - start - 1)
        # A cell holds one figure, so the likeliest break between two in a column is a sure one.
        latest: dict[int, int] = {}
        for index in band:
            if above := [latest[column] for column in figures[index] if column in latest]:
                scores[max(range(index, max(above), -1), key=scores.__getitem__)] = math.inf
            latest |= dict.fromkeys(figures[index], index)
    return [index for index, score in enumerate(scores) if score > 0], sum(abs(score) <= 1 for score in scores)


def holds_records(band: list[RowPieces]) -> bool:
    """Tells whether the text between two rules is several rows of the table."""
    with_values = [row for row in band if any(column and is_amount(piece.text) for column, piece in row.items())]
    labels = [row[min(row)].text for row in with_values if 0 in row or not is_amount(row[min(row)].text)]
    named = [row for row in band if len(row) > 1 and 0 in row and not row[0].text[0].islower()]
    if sum(label[0] != "(" for label in labels) > 1 or len(with_values) > 2:
        return True
    return len(named) > 3 or (len(band) > _MAX_BAND_ROWS and len(named) > 1)


def _centred_borders(rows: list[RowPieces], band: list[int], figures: list[set[int]]) -> list[int]:
    """Gives the rows at which records begin and end, if each one's figures stand halfway down its text."""
    starts, anchors, is_shown = [band[0]], [index for index in band if figures[index]], False
    for anchor, limit in pairwise([*anchors, band[-1] + 1]):
        figure, top = rows[anchor][max(figures[anchor])], min(piece.top for piece in rows[starts[-1]].values())
        bottoms = {index: max(piece.bottom for piece in rows[index].values()) for index in range(anchor, limit)}
        miss, last = min((abs((top + bottom) / 2 - figure.middle), index) for index, bottom in bottoms.items())
        if miss > _OFF_CENTRE * figure.size:
            return []
        starts.append(last + 1)
        is_shown |= last > anchor > starts[-2] and not _is_on_a_line(figure, rows[anchor])
    return starts if is_shown else []  # Notes under their items may lie so by chance, but not between two lines.


def _is_on_a_line(figure: TextLine, row: RowPieces) -> bool:
    widest = max(row.values(), key=lambda piece: piece.width)
    return not is_amount(widest.text) and abs(widest.middle - figure.middle) < SAME_STEP * figure.size


def middle(row: RowPieces) -> float:
    return median(piece.middle for piece in row.values())


def _figures(rows: list[RowPieces]) -> list[set[int]]:
    """Gives each row's columns that hold a figure. A number in a column of text, such as a postcode, is none."""
    found = [{column for column, piece in row.items() if is_amount(piece.text)} for row in rows]
    counts = Counter(column for columns in found for column in columns)
    filled = Counter(column for row in rows for column in row if row[column].text not in "-–—")
    return [
        {column for column in columns if 2 * counts[column] >= filled[column] and row[column].text[-1] not in "-–"}
        for row, columns in zip(rows, found, strict=True)
    ]


def _break_scores(rows: list[RowPieces], figures: list[set[int]]) -> list[float]:
    """Weighs the signs that each row of text begins a record, against those that it carries on the one above."""
    size = median(piece.size for row in rows for piece in row.values())
    steps = [0.0, *((middle(row) - middle(above)) / size for above, row in pairwise(rows))]
    stub, fullest = min(map(min, rows)), median([len(row) for row in rows if len(row) > 1] or [1])
    firsts = {column: piece for row in reversed(rows) for column, piece in row.items()}
    run_on = [_carries_on(above, row, firsts) for above, row in pairwise([{}, *rows])]
    are_filled = [stub in row and len(row) >= fullest for row in rows]
    full = {index for index in range(len(rows)) if figures[index] or (are_filled[index] and not run_on[index])}
    # The widest step between two full rows parts records. If some steps are tighter, the cells have padding.
    pitch = median([max(steps[above + 1 : index + 1]) for above, index in pairwise(sorted(full))] or [0])
    leading = median([step for step in steps if OVERLAP < step < pitch - SAME_STEP] or [_LEADING])
    scores, latest = [math.inf], dict(rows[0])
    for index, (above, row) in enumerate(pairwise(rows), 1):
        step, is_full, column = steps[index], index in full, min(row)
        before, piece = latest.get(column, row[column]), row[column]
        indent = _indent(before, piece) if column in above and not is_full else 0
        is_loose = step >= pitch - SAME_STEP and step > leading + SAME_STEP
        is_lone = len(row) == 1 and column == stub
        heads_rows = is_lone and index + 1 in full and _indent(piece, rows[index + 1].get(stub, piece)) > _INDENT
        signs = (
            (-1, True),  # With no sign at all, a line is a note on the one above.
            (2.5, is_full),
            (1.5, not is_full and column == stub and len(row) > 1),
            (-2, not is_full and column != stub and (len(row) == 1 or not is_loose)),
            (-8, step < OVERLAP),
            (-4, step < pitch - SAME_STEP),
            (2, is_loose),
            (-3.5, run_on[index] and not (is_loose and step > leading + 3 * SAME_STEP)),
            (-3, not is_full and piece.type_size < _SMALLER * firsts[column].type_size),  # Notes are smaller.
            (-2, indent > _INDENT),
            (3, indent < -_INDENT),
            (3, piece.face.bold and not before.face.bold),
            (4, heads_rows),  # This and the rest tell a subheading.
            (2, is_lone and piece.text.endswith(":")),
            (2, is_lone and len(piece.words) == len(before.words) == 1),
        )
        scores.append(sum(weight for weight, holds in signs if holds))
        latest |= row
    return scores


def _indent(before: TextLine, piece: TextLine) -> float:
    """Gives how far a piece is set in, in line heights. Centred and right-aligned ones are not."""
    left, right = (piece.left - before.left) / piece.size, (piece.right - before.right) / piece.size
    return left if min(abs(right), abs(left + right)) > _INDENT / 2 else 0


def _carries_on(above: RowPieces, row: RowPieces, firsts: RowPieces) -> bool:
    """Tells whether the first of a row's pieces runs on from the row above, or at least half of them do."""
    run_on = [column in above and _runs_on(above[column], row[column], firsts[column]) for column in sorted(row)]
    return run_on[0] or 2 * sum(run_on) >= len(row) or bool(BULLET.match(row[min(row)].text))


def _runs_on(before: TextLine, piece: TextLine, first: TextLine) -> bool:
    """Tells whether a piece reads as more of the cell above it. `first` shows how its column's cells begin."""
    if is_number(piece.text) and is_number(before.text):
        return before.text[-1] in "-–"
    may_wrap = len(before.text) > _MAX_MARK and not before.text.endswith(":")
    is_lower = may_wrap and piece.text[0].islower() and not first.text[0].islower()
    is_aside = piece.text[0] == "(" and first.text[0] != "("
    return is_lower or is_aside or bool(_UNFINISHED.search(before.text))
