"""Turns the HTML of one of Surya's blocks into text, table cells and formulas. No markup survives."""

import re
from html.parser import HTMLParser

from ocrmill.ocr import BULLET, TICKED, UNTICKED, Block, Cell, Label, table_text
from ocrmill.ocr.families.formulas import FormulaWriter

_BREAKS = frozenset("p div br hr pre ul ol li h1 h2 h3 h4 h5 h6 caption".split())
_MAX_SPAN = 100


def block_from_html(html: str, label: Label, confidence: float | None, wants_math: bool) -> Block:
    reader = _Reader(FormulaWriter(wants_math), label)
    reader.feed(html.replace("<!", "&lt;!"))  # The parser raises on malformed declarations.
    reader.close()
    reader.end_math()
    block = Block(label=label, text=reader.take_text(), confidence=confidence, formulas=reader.formula.written)
    if reader.cells:
        reader.end_cell(block.text)
        block.label, block.cells, block.text = "table", reader.cells, table_text(reader.cells)
    elif label == "heading" and "<h1" in html:
        block.label = "title"
    return block


class _Reader(HTMLParser):
    def __init__(self, formula: FormulaWriter, label: Label) -> None:
        super().__init__()
        self.formula = formula
        self.cells: list[Cell] = []
        self._keeps_spaces = label == "code"
        self._is_display = self._is_formula_block = label == "formula"
        self._parts: list[str] = []
        self._math: list[str] | None = None
        self._cell: Cell | None = None
        self._row, self._column = -1, 0
        self._taken: set[tuple[int, int]] = set()
        self._list_counters: list[int | None] = []
        self._marker = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        if self._math is not None:  # In a formula, `a<b` only looks like a tag.
            self._math.append(self.get_starttag_text() or "")
        elif tag == "math":
            self._math, self._is_display = [], self._is_formula_block or attributes.get("display") == "block"
        elif tag == "tr":
            self.end_cell(self.take_text())
            self._row, self._column = self._row + 1, 0
        elif tag in ("td", "th"):
            self.end_cell(self.take_text())
            self._start_cell(_span(attributes.get("rowspan")), _span(attributes.get("colspan")))
        elif tag == "input":
            is_box = attributes.get("type") in ("checkbox", "radio")
            self._parts.append(
                f"{TICKED if 'checked' in attributes else UNTICKED} " if is_box else attributes.get("value") or ""
            )
        elif tag in _BREAKS:
            self._parts.append("\n")
            self._note_list(tag)

    def handle_endtag(self, tag: str) -> None:
        if tag == "math":
            self.end_math()
        elif tag in ("td", "th"):
            self.end_cell(self.take_text())
        elif tag in _BREAKS:
            self._parts.append("\n")
            if tag in ("ul", "ol") and self._list_counters:
                self._list_counters.pop()

    def handle_data(self, data: str) -> None:
        if self._math is not None:
            self._math.append(data)
            return
        if self._marker and data.strip():
            has_its_own = re.match(rf"\s*({BULLET.pattern}|\(?\w{{1,3}}[.)]\s|\[\d+\])", data)
            data, self._marker = data if has_its_own else self._marker + data.lstrip(), ""
        self._parts.append(data if self._keeps_spaces else re.sub(r"\s+", " ", data))

    def end_math(self) -> None:
        if self._math is not None:
            self._parts.append(self.formula("".join(self._math), self._is_display))
            self._math = None

    def take_text(self) -> str:
        text, self._parts = "".join(self._parts), []
        return text.strip("\n") if self._keeps_spaces else "\n".join(filter(None, map(str.strip, text.split("\n"))))

    def end_cell(self, text: str) -> None:
        if self._cell is not None:
            self._cell.text, self._cell = " ".join(text.split()), None
        elif text:  # A caption or a note beside the cells gets a row of its own.
            self._row += 1
            self.cells.append(Cell(text=" ".join(text.split()), row=self._row, column=0))
            self._column = 1

    def _start_cell(self, rows: int, columns: int) -> None:
        self._row = max(self._row, 0)
        while (self._row, self._column) in self._taken:
            self._column += 1
        self._cell = Cell(text="", row=self._row, column=self._column, row_span=rows, column_span=columns)
        self.cells.append(self._cell)
        self._taken.update((self._row + r, self._column + c) for r in range(rows) for c in range(columns))

    def _note_list(self, tag: str) -> None:
        if tag in ("ul", "ol"):
            self._list_counters.append(0 if tag == "ol" else None)
        elif tag == "li":
            count = self._list_counters[-1] if self._list_counters else None
            if count is not None:
                self._list_counters[-1] = count + 1
            self._marker = "• " if count is None else f"{count + 1}. "


def _span(value: str | None) -> int:
    return min(max(int(value), 1), _MAX_SPAN) if value and re.fullmatch("[0-9]{1,6}", value) else 1
