"""Turns a model's HTML into blocks: prose, headings, lists, code and tables. No markup survives."""

import re
from html.parser import HTMLParser

from ocrmill.ocr import TICKED, UNTICKED, Block, Cell, Label, as_script, table_text
from ocrmill.ocr.families.grammars.formulas import FormulaWriter
from ocrmill.ocr.families.grammars.markings import ListCounter, is_only_a_marker, with_marker
from ocrmill.ocr.families.grammars.regions import as_figure

_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BREAKS = frozenset("p div br hr ul ol li dl dt dd center blockquote section article figure figcaption".split())
_MARKINGS = {"sup": "^", "sub": "_", "del": "~", "s": "~", "strike": "~"}
_LABELS_OF_TAGS: dict[str, Label] = {"pre": "code", "caption": "caption", "ul": "list_item", "ol": "list_item"}
_TABLE_PARTS = frozenset("table caption tr td th".split())
_OTHERS = "math pre input img a b i u em strong span small big code chem mark font label form html body"
_OTHERS += " thead tbody tfoot colgroup col"
_FLAGS = "checked|selected|disabled|readonly|reversed|nowrap|border"
_ATTRIBUTE = rf"""\s+(?:[\w:-]+\s*=\s*(?:"[^"]*"|'[^']*'|[^\s"'<>]+)|{_FLAGS})"""
_NAMES = "|".join([*_HEADINGS, *sorted(_BREAKS), *_MARKINGS, *sorted(_TABLE_PARTS), *_OTHERS.split()])
# Only these are markup. Any other <word> was printed on the page, as is the < of a formula.
TAG = re.compile(rf"</?(?:{_NAMES})(?:{_ATTRIBUTE})*\s*/?>", re.I)
_MATH = re.compile(r"(<math(?:\s[^<>]*)?>)(.*?)(?:</math>|(?=</(?:p|td|th|li|div)>)|$)", re.S)
_STARTS = "|".join(sorted({name[:end] for name in _NAMES.split("|") for end in range(len(name) + 1)}))
_HALF_AN_ATTRIBUTE = r"""\s+(?:[a-z-]+(?:=(?:"[^"\n]*|'[^'\n]*)?)?)?"""
_HALF_A_TAG = re.compile(rf"</?(?:{_STARTS}|(?:{_NAMES})(?:{_ATTRIBUTE})*(?:{_HALF_AN_ATTRIBUTE}|\s*/)?)$")
_MAX_SPAN = 100
_MAX_NESTING = 8  # Only a model that loops goes deeper, and each level spells its content anew.


def without_half_a_tag(text: str) -> str:
    return _HALF_A_TAG.sub("", text)


def html_blocks(markup: str, label: Label, wants_math: bool, by_paragraph: bool = False) -> list[Block]:
    """Parses HTML into blocks.

    `label` is the model's own for all of it. Paragraphs share a block, unless `by_paragraph`.
    """
    markup = _MATH.sub(lambda math: f"{math[1]}{math[2].replace('<', '&lt;')}</math>", markup)
    reader = _Reader(label, FormulaWriter(wants_math), by_paragraph)
    reader.feed(re.sub(f"({TAG.pattern})|<", lambda match: match[1] or "&lt;", markup, flags=re.I))
    reader.close()
    return [as_figure(reader.blocks)] if label == "figure" else reader.blocks


class _Reader(HTMLParser):
    def __init__(self, label: Label, formula: FormulaWriter, by_paragraph: bool) -> None:
        super().__init__()
        self.blocks: list[Block] = []
        self._region, self._formula, self._by_paragraph = label, formula, by_paragraph
        self._text = ""
        self._kind = ""  # This is the open tag that gives the text its label, if there is one.
        self._opened: list[tuple[str, int]] = []  # Each marking or formula has its start in the text.
        self._struck: list[str] = []
        self._lists: list[ListCounter] = []
        self._marker: tuple[str, int] | None = None
        self._depths: dict[int, int] = {}  # This has the depth of each item, by the line of the text that it begins.
        self._line_count = 0
        self._table, self._table_depth = _Table(), 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: value or "" for name, value in attrs}
        if len(self._opened) >= _MAX_NESTING:
            self._end_marking()
        if tag == "math":
            self._opened.append(("$$" if attributes.get("display") == "block" else "$", len(self._text)))
        elif tag in _MARKINGS:
            self._opened.append((_MARKINGS[tag], len(self._text)))
        elif tag == "input":
            is_box = attributes.get("type") in ("checkbox", "radio")
            tick = TICKED if "checked" in attributes else UNTICKED
            self.handle_data(f" {tick if is_box else attributes.get('value', '')} ")
        elif tag == "img" and attributes.get("alt"):
            if self._by_paragraph and not self._table_depth:
                self._end_block()
            self.blocks.append(Block(label="figure", text="", description=attributes["alt"]))
        elif tag in _TABLE_PARTS:
            self._start_in_table(tag, attributes)
        elif tag in _BREAKS or tag in _HEADINGS or tag == "pre":
            self._break_at(tag)
            if tag in ("ul", "ol"):
                self._lists.append(ListCounter(tag, attributes))
            elif tag == "li":
                counter = self._lists[-1] if self._lists else ListCounter("ul", {})
                self._marker = counter.next_marker(attributes), len(self._text)
                self._depths[self._line_count] = max(1, len(self._lists))
            if not (self._kind or self._table.cell) and (tag in _HEADINGS or tag in ("pre", "ul", "ol")):
                self._kind = tag

    def handle_endtag(self, tag: str) -> None:
        if tag == "math" or tag in _MARKINGS:
            self._end_marking()
        elif tag in _TABLE_PARTS:
            self._end_block()
            if tag == "table":
                self._end_table()
                self._table_depth = max(0, self._table_depth - 1)
        elif tag in _BREAKS or tag in _HEADINGS or tag == "pre":
            if tag in ("ul", "ol") and self._lists:
                self._lists.pop()
            if tag == self._kind and not self._lists:
                self._end_block()
            else:
                self._break_at(tag)

    def handle_data(self, data: str) -> None:
        if self._kind == "pre" or self._region == "code":
            self._text += data
        else:
            self._text += re.sub(r"\s+", " ", data).removeprefix(" " * self._text.endswith(" "))

    def close(self) -> None:
        super().close()
        self._end_block()
        self._end_table()

    def _start_in_table(self, tag: str, attributes: dict[str, str]) -> None:
        """Opens a part of a table. A table in a cell becomes one of its own, between the outer one's rows."""
        self._end_block()
        if tag == "table":
            self._end_table()
            self._table_depth += 1
        elif tag == "caption":
            self._kind = tag
        elif tag == "tr":
            self._table.start_row()
        else:
            self._table.start_cell(_span(attributes.get("rowspan")), _span(attributes.get("colspan")))

    def _break_at(self, tag: str) -> None:
        is_own_block = tag in _HEADINGS or tag in ("pre", "ul", "ol") or (self._by_paragraph and tag != "br")
        if is_own_block and not (self._kind or self._table.cell):
            self._end_block()
        elif not (tag == "p" and self._marker and is_only_a_marker(self._text[self._marker[1] :])):
            self._end_line()
            self._text += "\n"
            self._line_count += 1

    def _end_marking(self) -> None:
        if not self._opened:
            return
        sign, start = self._opened.pop()
        before, inside = self._text[:start], self._text[start:]
        if sign.startswith("$"):
            inside = self._formula(inside, display=sign == "$$" or self._region == "formula")
        elif sign == "~" and inside.strip():
            self._struck.append(f"~~{inside.strip()}~~")
            inside = inside.replace(inside.strip(), self._struck[-1])
        elif sign != "~":
            inside = as_script(inside, before, is_raised=sign == "^")
        self._text = before + inside

    def _end_line(self) -> None:
        """Ends a line. A marking that runs on is closed here, and opened again on the next line."""
        signs = [sign for sign, _ in self._opened]
        while self._opened:
            self._end_marking()
        if self._marker:
            (marker, start), self._marker = self._marker, None
            self._text = self._text[:start] + with_marker(marker, self._text[start:])
        self._opened = [(sign, len(self._text) + 1) for sign in signs]

    def _end_block(self) -> None:
        self._end_line()
        text, kind, self._text, self._kind, self._opened = self._text, self._kind, "", "", []
        levels, self._depths, self._line_count = _line_levels(text, self._depths), {}, 0
        if cell := self._table.cell:
            cell.text, self._table.cell = " ".join(text.split()), None
        elif text.strip():
            self._end_table()
            is_code = kind == "pre" or self._region == "code"
            text = text.strip("\n") if is_code else "\n".join(filter(None, map(str.strip, text.split("\n"))))
            self._add(Block(label=self._label_of(kind, text), text=text, level=_HEADINGS.get(kind), line_levels=levels))

    def _label_of(self, kind: str, text: str) -> Label:
        if self._region in ("page_header", "page_footer", "footnote", "caption"):
            return self._region
        if kind in _HEADINGS:
            return "title" if kind == "h1" else "heading"
        if kind in ("ul", "ol") and self._region in ("title", "heading"):  # Its number looks like a list's.
            return self._region
        if kind:
            return _LABELS_OF_TAGS[kind]
        if text.startswith("$$") and text in self._formula.written:
            return "formula"
        return "text" if self._region == "table" else self._region

    def _end_table(self) -> None:
        if cells := self._table.cells:
            self._add(Block(label="table", text=table_text(cells), cells=cells))
        self._table = _Table()

    def _add(self, block: Block) -> None:
        block.formulas = [formula for formula in self._formula.written if formula in block.text]
        block.struck = [words for words in self._struck if words in block.text]
        self.blocks.append(block)


def _line_levels(text: str, depths: dict[int, int]) -> list[int]:
    """Gives the depth of each line that is not empty, or nothing for a list that is flat."""
    levels, depth = [], 1
    for index, line in enumerate(text.split("\n")):
        depth = depths.get(index, depth)
        if line.strip():
            levels.append(depth)
    return levels if max(levels, default=1) > 1 else []


class _Table:
    def __init__(self) -> None:
        self.cells: list[Cell] = []
        self.cell: Cell | None = None
        self._row, self._column = -1, 0
        self._free_from: dict[int, int] = {}  # A column is taken until this row, by a cell that spans down.

    def start_row(self) -> None:
        self._row, self._column = self._row + 1, 0

    def start_cell(self, rows: int, columns: int) -> None:
        self._row = max(self._row, 0)
        while self._free_from.get(self._column, 0) > self._row:
            self._column += 1
        self.cell = Cell(text="", row=self._row, column=self._column, row_span=rows, column_span=columns)
        self.cells.append(self.cell)
        self._free_from |= dict.fromkeys(range(self._column, self._column + columns), self._row + rows)


def _span(value: str | None) -> int:
    return min(max(int(value), 1), _MAX_SPAN) if value and re.fullmatch("[0-9]{1,6}", value) else 1
