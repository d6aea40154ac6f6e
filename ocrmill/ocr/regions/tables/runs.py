"""Finds the runs of rows that may be tables without a grid."""

import math
import re
from collections.abc import Iterator

from ocrmill.ocr import CAPTION, LIST_MARKER
from ocrmill.ocr.image import Rect
from ocrmill.ocr.regions.graphics import Rule, Rules
from ocrmill.ocr.regions.tables.pieces import into_pieces
from ocrmill.ocr.regions.tables.spaced import spaced_table
from ocrmill.ocr.regions.tables.table import Table
from ocrmill.ocr.text.lines import Row, TextLine, into_rows, is_wordy

# More single lines in a row, or wider ones, are prose after the table.
_MAX_SINGLE_ROWS, _MAX_SINGLE_WIDTH = 4, 0.65
_MAX_ROW_GAP, _MAX_WRAP_GAP = 2.4, 0.8  # In line heights.
_MIN_RULE, _MIN_UPRIGHT = 8, 3  # In line heights. Shorter rules are underlines, or the stems of letters.
_RULE_REACH = 1.5  # In line heights. A rule this near to a row belongs to it.
_SAME_ENDS = 3  # In line heights. The rules of one table differ by less, at both ends together.
_EQUATION_NUMBER = re.compile(r"\(\d{1,2}(\.\d+)?[a-z]?\)")
_NOTE = re.compile(r"(source|note)s?\b", re.I)
_MAX_STACKS = 20
_MAX_SLACK = 0.35  # So much of the rules' width may be bare at the two ends.


def between_rules(lines: list[TextLine], rules: Rules, size: float) -> Iterator[Table]:
    """Finds the tables that have rules of their own width, which part them from any prose beside them."""
    unused = sorted((rule for rule in rules.level if rule.length > _MIN_RULE * size), key=lambda rule: -rule.length)
    for _ in range(_MAX_STACKS):
        if not unused:
            return
        _, left, right = unused[0]
        alike = {rule for rule in unused if abs(rule.start - left) + abs(rule.end - right) < _SAME_ENDS * size}
        stack = sorted(rule.at for rule in unused if rule in alike)
        unused = [rule for rule in unused if rule not in alike]
        if len(stack) < 2:
            continue
        # The header may stand above the first rule, and the total below the last. Failing that, they are its limits.
        for top, bottom in ((-math.inf, math.inf), (stack[0], stack[-1])):
            within = [line for line in lines if line.right > left and line.left < right and top < line.middle < bottom]
            for table, _ in split_at_tables(into_rows(within), rules):
                if table and _is_held_by(table.rect, stack, left, right, size):
                    lines = table.others(lines)
                    yield table


def _is_held_by(rect: Rect, stack: list[float], left: float, right: float, size: float) -> bool:
    start, top, end, bottom = rect
    is_flush = (
        abs(start - left) + abs(end - right) < _MAX_SLACK * (right - left)
        and left - size < start
        and end < right + size
    )
    rules_near = sum(top - _RULE_REACH * size < at < bottom + _RULE_REACH * size for at in stack)
    return is_flush and rules_near > 1 and any(top < at < bottom for at in stack)


def split_at_tables(given: list[Row], rules: Rules) -> Iterator[tuple[Table | None, list[Row]]]:
    """Yields all the rows in order, in runs. A run that is a table comes with that."""
    column_separators = (
        [rule for rule in rules.upright if rule.length > _MIN_UPRIGHT * given[0][0].size] if given else []
    )
    rows = [into_pieces(row, column_separators) for row in given]
    done = start = 0
    while start < len(rows):
        end = _end_of_run(rows, start)
        if end - start > 1:
            run = rows[start:end]
            left, right = min(row[0].left for row in run), max(row[-1].right for row in run)
            level = [rule for rule in rules.level if rule.start < right and rule.end > left]
            while start > done and _heads(rows[start - 1], rows[start], run, level):
                start -= 1
            while end < len(rows) and _trails(rows[end], rows[end - 1], level):
                end += 1
            if table := spaced_table(rows[start:end], level):
                yield from ((None, given[done:start]), (table, given[start:end]))
                done = end
        start = max(end, start + 1)
    yield None, given[done:]


def _has_cells(row: Row) -> bool:
    """Tells whether a row's gaps may part cells.

    A caption, a numbered paragraph or a note has a gap after its number, and no other.
    """
    if len(row) < 2 or (CAPTION.match(row[0].text) and len(row) < 4):
        return False
    if _EQUATION_NUMBER.fullmatch(row[-1].text) and any("=" in piece.text for piece in row):
        return False
    is_numbered = LIST_MARKER.fullmatch(f"{row[0].text} ") or (len(row[0].text) < 3 and not row[0].text.isdecimal())
    return len(row) > 2 or not (is_numbered and is_wordy(row[1].text))


def _gap(above: Row, row: Row) -> float:
    return (min(piece.top for piece in row) - max(piece.bottom for piece in above)) / min(row[0].size, above[0].size)


def _end_of_run(rows: list[Row], start: int) -> int:
    """Gives the index after the last row of the run.

    A run holds rows of several cells, and single lines between them, such as subheadings.
    """
    if not _has_cells(rows[start]):
        return start
    end = start + 1
    left, right = rows[start][0].left, rows[start][-1].right
    for index in range(start + 1, len(rows)):
        row = rows[index]
        if _gap(rows[index - 1], row) > _MAX_ROW_GAP or (CAPTION.match(row[0].text) and not _has_cells(row)):
            break
        is_wide = max(piece.width for piece in row) > _MAX_SINGLE_WIDTH * (
            max(right, row[-1].right) - min(left, row[0].left)
        )
        is_a_note = (
            len(row) == 2
            and row[1].is_long
            and sum(row[1].left + row[1].size < piece.left < row[1].right for piece in rows[end - 1]) > 1
        )
        if _has_cells(row) and not is_a_note:
            end = index + 1
            left, right = min(left, row[0].left), max(right, row[-1].right)
            continue
        starts_at_the_left = row[0].left < left + (right - left) / 8
        is_prose = starts_at_the_left and (is_wide or index - end >= _MAX_SINGLE_ROWS)
        if is_prose or index - end >= 3 * _MAX_SINGLE_ROWS:
            break
    return end


def _is_ruled_off(above: Row, row: Row, rules: list[Rule], left: float, right: float) -> bool:
    return any(above[0].middle < rule.at < row[0].middle and rule.covers(left) and rule.covers(right) for rule in rules)


def _heads(row: Row, below: Row, run: list[Row], rules: list[Rule]) -> bool:
    """Tells whether a single line is the top of the header: it is close, and clear of the first column."""
    left, right = min(row[0].left for row in run), max(row[-1].right for row in run)
    stub = min(row[0].right for row in run)
    return (
        len(row) == 1
        and _gap(row, below) < 1.2
        and max(stub, left + (right - left) / 6) < row[0].left
        and row[0].right < right + row[0].size
        and row[0].size < 1.2 * below[0].size
        and not CAPTION.match(row[0].text)
        and not _is_ruled_off(row, below, rules, left + row[0].size, right - row[0].size)
        and not (abs(row[0].left + row[0].right - left - right) < 2 * row[0].size and not _has_rule_above(row, rules))
    )


def _has_rule_above(row: Row, rules: list[Rule]) -> bool:
    return any(0 < row[0].middle - rule.at < _RULE_REACH * row[0].size for rule in rules)


def _trails(row: Row, above: Row, rules: list[Rule]) -> bool:
    """Tells whether a single line is the end of a cell in the last row."""
    line = row[0]
    for index, piece in enumerate(above):
        limit = above[index + 1].left if above[index + 1 :] else piece.right + 3 * piece.size
        if len(row) == 1 and abs(line.left - piece.left) < 1.5 * line.size and line.right < limit:
            is_close = _gap(above, row) < _MAX_WRAP_GAP and not _is_ruled_off(above, row, rules, line.left, line.right)
            is_closed_below = any(
                0 < rule.at - line.middle < _RULE_REACH * line.size and rule.covers(line.left) for rule in rules
            )
            return (
                is_close
                and is_wordy(piece.text)
                and not _NOTE.match(line.text)
                and (line.text[0].islower() or is_closed_below)
            )
    return False
