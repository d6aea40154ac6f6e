"""Tells how deep each item of a list lies, and which dashes are no bullets."""

import re
from typing import NamedTuple

from ocrmill.ocr import LIST_MARKER, SIGNED_AMOUNT, Block

_INDENT = 0.008  # As a share of the page's width. Right-aligned numbers differ by about as much.
_OTHER_COLUMN = 0.2
_DASHED = re.compile(r"([-–])\s+(\d)?")


class _Open(NamedTuple):
    kind: str
    indent: float | None


class Lists:
    """Follows the open lists. On one page and in one column the indent decides, and else the kind of marker."""

    def __init__(self) -> None:
        self._open: list[_Open] = []
        self._page = self._top = 0

    def depth(self, block: Block, page_number: int, page_width: int) -> int:
        item = _Open(_kind(block.text), _indent(block, page_width))
        top = block.bbox[1] if block.bbox else 0
        is_comparable = page_number == self._page and top >= self._top and self._is_in_line(item)
        self._page, self._top = page_number, top
        if not is_comparable:
            kinds = [other.kind for other in self._open]
            self._open = self._open[: kinds.index(item.kind) if item.kind in kinds else 0]
            self._open = [other._replace(indent=None) for other in self._open]
        else:
            while self._open and not self._is_within(item, self._open[-1]):
                self._open.pop()
        self._open.append(item)
        return len(self._open)

    def interrupt(self, block: Block, page_width: int) -> None:
        """Ends the lists at a paragraph, unless it is indented as part of an item."""
        indent = _indent(block, page_width) if block.label == "text" else None
        self._open = [
            item
            for item in self._open
            if indent and item.indent and item.indent + _INDENT < indent < item.indent + _OTHER_COLUMN
        ]

    def _is_in_line(self, item: _Open) -> bool:
        last = self._open[-1].indent if self._open else None
        return item.indent is not None and last is not None and abs(item.indent - last) < _OTHER_COLUMN

    def _is_within(self, item: _Open, other: _Open) -> bool:
        if item.indent is None or other.indent is None:
            return item.kind != other.kind
        return item.indent - other.indent > _INDENT * (2 if item.kind == other.kind and "1" in item.kind else 1)


def negative_numbers_among(blocks: list[Block]) -> set[int]:
    """Gives the `id` of each supposed item whose dash is a minus, which Markdown would turn into a bullet.

    Before a number that is no amount, a dash is a bullet only if the page has the same one before a word.
    """
    dashed = [(block, match) for block in blocks if block.label == "list_item" and (match := _DASHED.match(block.text))]
    bullets = {match[1] for block, match in dashed if not (match[2] or SIGNED_AMOUNT.match(block.text))}
    return {id(block) for block, match in dashed if SIGNED_AMOUNT.match(block.text) or match[1] not in bullets}


def _indent(block: Block, page_width: int) -> float | None:
    box = block.lines[0].bbox if block.lines else block.bbox
    if not (box and page_width):
        return None
    return (page_width - box[2] if block.direction else box[0]) / page_width


def _kind(text: str) -> str:
    """Gives the first marker of its kind, such as "1." for "12." and "(a)" for "(c)"."""
    marker = match[0].strip() if (match := LIST_MARKER.match(text)) else ""
    return re.sub(r"[a-hj-z]", "a", re.sub(r"[ivx]{2,}|i", "i", re.sub(r"\d+", "1", marker)))
