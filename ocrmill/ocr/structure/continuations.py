"""Tells whether a paragraph or a table carries on one from an earlier column or page."""

from itertools import pairwise

from ocrmill.ocr import Block, Cell, cell_grid, is_cjk, is_number
from ocrmill.ocr.direction import with_marks_joined

_FULL_LINE = 0.9  # A last line that fills this share of its paragraph's width did not end on purpose.
_MIN_WORDS = 8
_NOTE_MARKS = "⁰¹²³⁴⁵⁶⁷⁸⁹*∗†‡"
_WIDTH_TOLERANCE = 0.15


def paragraph_continues(last: Block, block: Block, is_past_a_foot: bool) -> bool:
    """`is_past_a_foot` says that the end of a page lies between the two, or a footnote."""
    if block.label != "text" or last.label not in ("text", "list_item") or not last.text or not block.text:
        return False
    text = last.text.rstrip(_NOTE_MARKS) or last.text
    end, start = with_marks_joined(text[-4:])[-1][0].replace("،", ","), block.text[0]
    is_paragraph = len(last.lines) > 1 or (is_past_a_foot and len(last.text.split()) >= _MIN_WORDS)
    if not is_paragraph or not (end.isalnum() or end in ",-–—;)"):
        return False
    if start.islower():
        return end.isalpha() or end in ",-" or is_past_a_foot
    # In German, in scripts without capitals and at a name, only the lines show it: the last is full, and the next has
    # no indent.
    if not (last.bbox and block.bbox and last.lines and len(block.lines) > 1 and (end.isalpha() or end in ",-")):
        return False
    boxes = [last.bbox, last.lines[-1].bbox or last.bbox, block.bbox, block.lines[0].bbox or block.bbox]
    before, final, after, first = [(-x1, y0, -x0, y1) for x0, y0, x1, y1 in boxes] if last.direction else boxes
    is_after_a_break = is_past_a_foot or (after[1] < before[1] and after[0] > before[2])
    is_full = final[2] - before[0] > _FULL_LINE * (before[2] - before[0])
    is_prose = len(last.lines[-1].text.split()) > 4 or is_cjk(end)
    return is_after_a_break and is_full and is_prose and first[0] - after[0] < (first[3] - first[1]) / 2


def header_rows(cells: list[Cell]) -> int:
    """Counts the rows of the header. A table that marks none has its first row for one."""
    return max((cell.row + cell.row_span for cell in cells if cell.header), default=1)


def repeated_rows(sequel: Block) -> int:
    """Counts the rows at the top of a table's later part that only repeat its header."""
    return header_rows(sequel.cells) if any(cell.header for cell in sequel.cells) else 0


def repeats_header(first: Block, block: Block) -> bool:
    rows = header_rows(first.cells)
    marks_a_header = any(cell.header for cell in first.cells)
    if not marks_a_header and any(is_number(cell.text) for cell in first.cells if cell.row == 0):
        return False
    one, other = (
        [(cell.column, cell.text.casefold().split()) for cell in table.cells if cell.row < rows]
        for table in (first, block)
    )
    return one == other


def table_continues(first: Block, last: Block, block: Block) -> bool:
    """Tells whether a table carries on from the page before.

    `first` began the table, and `last` is the part that ends the page before.
    """
    before, after = cell_grid(last.cells), cell_grid(block.cells)
    if len(before[0]) != len(after[0]):
        return False
    if block.continues or repeats_header(first, block):
        return True
    if not _columns_agree(last, block):
        return False
    above, top, bottom = ([is_number(text) for text in row] for row in (before[-1], after[0], after[-1]))
    if any(above) or any(bottom):  # A header would have words where the rows around it have numbers.
        filled = [column for column in range(len(top)) if before[-1][column] and after[0][column]]
        return any(top) and all(above[column] == top[column] for column in filled)
    return not (block.font and block.font.bold) and bool(first.font and first.font.bold)


def _columns_agree(one: Block, other: Block) -> bool:
    """Compares the steps from column to column, since facing pages have different margins."""
    middles = [_column_middles(table) for table in (one, other)]
    shared = sorted(middles[0].keys() & middles[1].keys())
    width = max((table.bbox[2] - table.bbox[0] for table in (one, other) if table.bbox), default=0)
    return all(
        abs((middles[0][b] - middles[0][a]) - (middles[1][b] - middles[1][a])) < _WIDTH_TOLERANCE * width
        for a, b in pairwise(shared)
    )


def _column_middles(table: Block) -> dict[int, float]:
    return {
        cell.column: (cell.bbox[0] + cell.bbox[2]) / 2 for cell in table.cells if cell.bbox and cell.column_span == 1
    }
