"""Groups a table's rows of text into its own rows, whose cells may wrap over several lines."""

import re
from bisect import bisect
from itertools import groupby, pairwise
from statistics import median

from ocrmill.ocr import is_number
from ocrmill.ocr.text.lines import TextLine

RowPieces = dict[int, TextLine]  # This is a row of text, by each piece's first column.

_UNFINISHED = re.compile(r"([,/&]|\w-|\b(and|or|of|the|to|for|in|with|by|from))$")
_TIGHTER, _MUCH_TIGHTER = 0.88, 0.6  # The lines of a cell lie closer than rows do, by these factors.
_OVERLAP, _LEADING, _MAX_LEADING = 0.7, 1.4, 1.7  # These are steps from line to line, in line heights.
_MAX_BAND_ROWS = 12


def into_records(rows: list[RowPieces], row_separators: list[float]) -> list[list[int]]:
    """Gives the indexes of each record's rows. `row_separators` has the heights of the rules that cross the table."""
    bands = [
        list(band) for _, band in groupby(range(len(rows)), lambda index: bisect(row_separators, middle(rows[index])))
    ]
    is_ruled = len(bands) > 2 and sum(holds_records([rows[index] for index in band]) for band in bands) < len(bands) / 4
    fullest = median(len(row) for row in rows if len(row) > 1) if any(len(row) > 1 for row in rows) else 1
    full = [middle(row) for row in rows if len(row) >= fullest]
    pitch = min((below - above for above, below in pairwise(full)), default=0)
    records: list[list[int]] = []
    for band in bands:
        if is_ruled and not holds_records([rows[index] for index in band]):
            records.append(band)
            continue
        records.append(band[:1])
        record = dict(rows[band[0]])
        for index in band[1:]:
            if not _continues(record, rows[index - 1], rows[index], fullest, pitch):
                records.append([])
                record = {}
            records[-1].append(index)
            record |= rows[index]
    return records


def holds_records(band: list[RowPieces]) -> bool:
    """Tells whether the text between two rules is several rows of the table."""
    with_values = [row for row in band if any(column and is_number(piece.text) for column, piece in row.items())]
    named = [row for row in band if len(row) > 1 and 0 in row and not row[0].text[0].islower()]
    if sum(0 in row and row[0].text[0] != "(" for row in with_values) > 1 or len(with_values) > 2:
        return True
    return len(named) > 3 or (len(band) > _MAX_BAND_ROWS and len(named) > 1)


def middle(row: RowPieces) -> float:
    return median(piece.middle for piece in row.values())


def _continues(record: RowPieces, above: RowPieces, row: RowPieces, fullest: float, pitch: float) -> bool:
    """Tells whether a row of text carries on the record above it.

    `record` has the last piece of each of its columns so far.
    """
    step, size = middle(row) - middle(above), max(piece.size for piece in row.values())
    shared = [(record[column], piece) for column, piece in row.items() if column in record]
    if any(is_number(one.text) and is_number(other.text) and one.text[-1] not in "-–" for one, other in shared):
        return False
    # Cells of different heights that are set on one middle have their lines in turns.
    takes_turns = (
        shared and not above.keys() & row.keys() and all(b.middle - a.middle < _LEADING * size for a, b in shared)
    )
    if step < _OVERLAP * size or takes_turns:
        return True
    if not shared or step > _MAX_LEADING * size:
        return False
    is_partial = len(row) < fullest
    if min(len(row), len(record)) >= fullest > 1:
        return 0 in record and 0 in row and all(_runs_on(a, b) and not a.text[0].islower() for a, b in shared)
    if is_partial and len(record) >= fullest and step < min(_TIGHTER * pitch, _MUCH_TIGHTER * pitch + size / 2):
        return True
    if 0 not in row:
        return is_partial and not any(is_number(piece.text) for piece in row.values())
    return 0 in record and _runs_on(record[0], row[0])


def _runs_on(before: TextLine, piece: TextLine) -> bool:
    if before.text.endswith(":"):
        return False
    is_lower = piece.text[0].islower() and (" " in before.text or not before.text[0].islower())
    return is_lower or piece.text[0] == "(" or bool(_UNFINISHED.search(before.text))
