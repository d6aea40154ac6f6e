"""The headings, paragraphs, lists and tables of a message in HTML. Nothing is fetched, and hidden text is left out."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import css_inline
from lxml import etree, html

from ocrmill.ocr import ORDINAL_ENDINGS, Block, Cell, Label, as_script, list_numeral
from ocrmill.ocr.decode.typeset import Grid

_UNSEEN = frozenset(("head", "script", "style", "template", "title", "xml"))
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BREAKS = frozenset(
    "address article aside blockquote br caption center dd div dl dt figcaption figure footer form header hr li main "
    "nav ol p pre section table td th tr ul".split()
) | set(_HEADINGS)
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden|opacity\s*:\s*0\s*(;|!|}|$)", re.I)
_STYLE_SHEET = re.compile(r"<style[^>]*>([^<]*(?:<!--[^<]*)?)", re.I)
_CONTROLS = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\u00ad\u034f\u200b\ufeff\ud800-\udfff\ufffe\uffff]")
_MAX_SPAN = 1000


def without_controls(text: str) -> str:
    return _CONTROLS.sub("", text)


def html_blocks(text: str) -> list[Block | Grid]:
    # Each reply nests the earlier ones deeper, and the parser would drop what lies below 255 levels.
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    whole = re.sub(r"(?i)</(body|html)\s*>", "", without_controls(text))  # Servers add their notices after the end.
    root = etree.fromstring(_with_styles_inline(whole).encode() or b" ", parser)
    if root is None:
        return []
    for element in root.iter("sup", "sub"):
        _shift(element)
    return _Walk().blocks_in(root)


def _with_styles_inline(text: str) -> str:
    """Applies a style sheet that hides or strikes something."""
    if any(_HIDDEN.search(sheet) or "line-through" in sheet for sheet in _STYLE_SHEET.findall(text)):
        with suppress(css_inline.InlineError):
            return css_inline.inline(text, link_tags="remove")  # Nothing is fetched.
    return text


def _shift(element: Any) -> None:
    """Raises or lowers the characters themselves, or ten to the sixth would read 106."""
    if element.text_content().strip() not in ORDINAL_ENDINGS:
        shift = partial(as_script, before="", is_raised=element.tag == "sup")
        element.text = shift(element.text or "")
        for inner in element.iterdescendants():
            inner.text, inner.tail = shift(inner.text or ""), shift(inner.tail or "")


class _Walk:
    """Gathers text until an element breaks the line."""

    def __init__(self) -> None:
        self._blocks: list[Block | Grid] = []
        self._text = self._marker = ""
        self._lists: list[int | None] = []  # Each open list has its next number, if it counts.
        self._heading: int | None = None
        self._open_listings = self._open_quotes = 0

    def blocks_in(self, root: Any) -> list[Block | Grid]:
        walk = etree.iterwalk(root, events=("start", "end"))
        for event, element in walk:
            is_hidden = _is_hidden(element)
            if event == "end" and not is_hidden:
                self._text += "~~" * _is_struck(element)
            if element.tag in _BREAKS and not is_hidden:
                self._end_line()
            if event == "end":
                if not is_hidden:
                    self._leave(element)
                self._text += (element.tail or "") if element is not root else ""
            elif is_hidden:
                walk.skip_subtree()
            elif element.tag == "table" and (cells := _cells_of(element)):
                for caption in element.findall("caption"):
                    self._blocks += _Walk().blocks_in(caption)
                self._blocks.append(Grid(cells))
                walk.skip_subtree()
            else:
                self._enter(element)
                self._text += element.text or ""
        self._end_line()
        return self._blocks

    def _enter(self, element: Any) -> None:
        if element.tag in ("ul", "ol"):
            self._lists.append(_number(element, "start") if element.tag == "ol" else None)
        elif element.tag == "li":
            number = self._lists[-1] if self._lists else None
            self._marker = "• "
            if number is not None:
                number = _number(element, "value") if element.get("value") else number
                self._marker = list_numeral(number, element.getparent().get("type", "")) + ". "
                self._lists[-1] = number + 1
        self._heading = _HEADINGS.get(element.tag, self._heading)
        self._open_listings += element.tag == "pre"
        self._open_quotes += element.tag == "blockquote"
        self._text += "~~" * _is_struck(element)

    def _leave(self, element: Any) -> None:
        if element.tag in ("ul", "ol"):
            self._lists.pop()
        elif element.tag == "li":
            self._marker = ""
        elif element.tag in _HEADINGS:
            self._heading = None
        self._open_listings -= element.tag == "pre"
        self._open_quotes -= element.tag == "blockquote"

    def _end_line(self) -> None:
        text, self._text = self._text, ""
        for line in text.splitlines() if self._open_listings else [text]:
            if (line := " ".join(line.split())).strip("~\u200c "):
                label: Label = "heading" if self._heading else "list_item" if self._marker else "text"
                # The subject is the title, so the body's headings stand one lower.
                level = min(6, self._heading + 1) if self._heading else len(self._lists) if self._marker else None
                struck = re.findall("~~.+?~~", line)
                prefix = "> " if self._open_quotes and label == "text" else self._marker  # Plain mail quotes so too.
                self._blocks.append(Block(label=label, text=prefix + line, level=level or None, struck=struck))
                self._marker = ""


def _is_struck(element: Any) -> bool:
    """Tells whether a strike begins here. One within another would undo its marks."""

    def strikes(each: Any) -> bool:
        return each.tag in ("s", "strike", "del") or "line-through" in each.get("style", "")

    return strikes(element) and not any(map(strikes, element.iterancestors()))


def _is_hidden(element: Any) -> bool:
    return element.tag in _UNSEEN or element.get("hidden") is not None or bool(_HIDDEN.search(element.get("style", "")))


def _cells_of(table: Any) -> list[Cell]:
    """Gives no cells for a table that only lays the message out."""
    if table.get("role") == "presentation" or any(True for _ in table.iterdescendants("table", *_HEADINGS)):
        return []
    cells = list(_counted_cells(table))
    filled = [cell for cell in cells if cell.text]
    is_a_grid = len({cell.row for cell in filled}) > 1 and len({cell.column for cell in filled}) > 1
    placed = sum(_letters(part) for part in table.xpath(".//tr//td | .//tr//th | caption"))
    return cells if is_a_grid and placed == _letters(table) else []  # Text outside the cells would be lost.


def _letters(element: Any) -> int:
    return len("".join(element.text_content().split()))


def _counted_cells(table: Any) -> Iterator[Cell]:
    free_from: dict[int, int] = {}
    for row, element in enumerate(each for each in table.iter("tr") if not _is_hidden(each)):
        column = 0
        for child in (each for each in element.iter("td", "th") if not _is_hidden(each)):
            while free_from.get(column, 0) > row:
                column += 1
            rows, columns = (min(max(1, _number(child, name)), _MAX_SPAN) for name in ("rowspan", "colspan"))
            text = " ".join(block.text for block in _Walk().blocks_in(child) if isinstance(block, Block))
            is_header = child.tag == "th" and not row
            yield Cell(text=text, row=row, column=column, row_span=rows, column_span=columns, header=is_header)
            free_from |= dict.fromkeys(range(column, column + columns), row + rows)
            column += columns


def _number(element: Any, attribute: str) -> int:
    text = element.get(attribute, "").strip()
    return int(text) if text.isdecimal() and len(text) < 10 else 1
