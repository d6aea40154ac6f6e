"""Makes the regions of one group of lines that the layout model found."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from ocrmill.ocr import BULLET, LIST_MARKER, Label, is_number
from ocrmill.ocr.image import enclosing
from ocrmill.ocr.regions.graphics import Rules
from ocrmill.ocr.regions.model.groups import Group
from ocrmill.ocr.regions.region import Region, Slot
from ocrmill.ocr.regions.tables.spaced import table_of
from ocrmill.ocr.regions.tables.table import Table
from ocrmill.ocr.text.lines import TextLine, into_rows, joined, joined_rows, only_text, without

_TAB, _MAX_GAP = 4, 2  # In line heights. A paragraph never has so much between two words, or two lines.
_PLAIN = ("text", "table", "figure", "list_item")
_SYNTAX = re.compile(r"[={}\\]|\w[(\[_]|</|^[$>#]")
_STATEMENT = re.compile(r"[{}]$|\w\([\w)\"']| [-+*=!]?= ")
_MIN_LABELS, _MIN_CELLS = 2, 4  # Fewer lines make no figure without a drawing, and no table.


def regions_of(group: Group, origins: dict[TextLine, TextLine], rules: Rules) -> Iterator[Region]:
    pieces = defaultdict(list)
    for piece in only_text(group.nodes):
        pieces[origins[piece]].append(piece)
    lines, label = [joined(sorted(own, key=lambda piece: piece.left)) for own in pieces.values()], group.label
    floats = [node.region for node in group.nodes if isinstance(node, Slot)]
    if floats and floats[0].table:
        yield floats[0]
    elif floats or (label == "figure" and len(lines) >= _MIN_LABELS):
        lines += [line for figure in floats for line in figure.lines]
        sideways, rect = [line for line in lines if line.sideways], enclosing([node.rect for node in group.nodes])
        yield Region("figure", joined_rows(without(lines, sideways)) + sideways, rect=rect)
    elif label == "table" and (table := table_of(_without_ends(lines, rules), rules)) and _is_a_grid(table, rules):
        yield Region.of_table(table)
        yield from _text_regions(joined_rows(table.others(lines)), label)
    else:
        yield from _text_regions(joined_rows([line for line in lines if not line.sideways]), label)


def _without_ends(lines: list[TextLine], rules: Rules) -> list[TextLine]:
    """Leaves out a title or a note: a short line at the left, alone outside the rules that part a table's rows."""
    rect, rows = enclosing([line.rect for line in lines]), into_rows(lines)
    heights = [rule.at for rule in rules.within(rect, lines[0].size).level if rule.covers(rect[2] - 1)]
    ends = [row[0] for row in (rows[0], rows[-1]) if len(row) == 1 and len(heights) > 2 and len(rows) > 2]
    outside = (line for line in ends if not min(heights) < line.middle < max(heights))
    return without(lines, (line for line in outside if 2 * line.right < rect[0] + rect[2]))


def _text_regions(rows: list[TextLine], label: Label) -> Iterator[Region]:
    """Cuts at wide gaps what is no listing or formula. A label and its value keep a row to themselves."""
    if len(rows) > 1 and 2 * sum(row.face.monospaced and bool(_STATEMENT.search(row.text)) for row in rows) > len(rows):
        label = "code"  # On a page of nothing else, it passes for typewritten prose.
    elif label == "code" and not any(row.face.monospaced or _SYNTAX.search(row.text) for row in rows):
        label = "table"  # Rows of figures pass for a listing, most of all on a scan, which does not show its font.
    is_by_row, parts = label == "table" or any(map(_has_a_tab, rows)), [rows[:1]] * bool(rows)
    for above, row in pairwise(rows):
        is_next_item = label in _PLAIN and row.text[0] == rows[0].text[0] == "•"
        is_apart = is_by_row or is_next_item or row.top - above.bottom > _MAX_GAP * row.size
        if label not in ("formula", "code") and is_apart:
            parts.append([])
        parts[-1].append(row)
    for own in parts:
        is_an_item = LIST_MARKER.match(own[0].text)  # One without a marker began in another column.
        yield Region(("list_item" if is_an_item else "text") if label in _PLAIN else label, own)


def _is_a_grid(table: Table, rules: Rules) -> bool:
    """One column is a table only if it has short entries between rules. Two lists side by side are none."""
    is_ruled = len(rules.within(table.rect, table.cells[0].pieces[0].size).level) > 1
    is_a_list = is_ruled and all(len(into_rows(cell.pieces)) == 1 for cell in table.cells)
    are_items = all(BULLET.match(cell.text) and not is_number(cell.text) for cell in table.cells)
    return len(table.cells) >= _MIN_CELLS and (table.column_count > 1 or is_a_list) and not are_items


def _has_a_tab(row: TextLine) -> bool:
    return any(word.rect[0] - before.rect[2] > _TAB * row.size for before, word in pairwise(row.words[1:]))
