"""An Excel workbook with a sheet for each table. What was read is a number or text, and never a formula or a link."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from ocrmill.ocr import Notice
from ocrmill.ocr.formats.xml_text import xml_characters
from ocrmill.ocr.structure.document import Structure
from ocrmill.ocr.structure.numbers import Number
from ocrmill.ocr.structure.tables import Entry, TablePart, Tables

DOUBT_COLOUR = "#FFEB9C"

# These are Excel's limits. It counts characters in UTF-16.
_MAX_ROWS, _MAX_COLUMNS, _MAX_CHARACTERS, _MAX_NAME = 1_048_576, 16_384, 32_767, 31
_MIN_WIDTH, _MAX_HEADER_WIDTH, _MAX_WIDTH = 6, 24, 60  # In characters.
_LINE_HEIGHT, _MAX_HEIGHT = 15, 409  # In points.
_MAX_FROZEN_ROWS = 3  # A taller header would fill the window.


def write_xlsx(structures: Iterable[Structure], out: BinaryIO, scratch: Path | None) -> list[Notice]:
    """Writes row by row through files in `scratch`. Returns a warning if something did not fit into a sheet."""
    count, notes = 0, list[str]()
    with TemporaryDirectory(dir=scratch) as folder:
        book = _Book(Workbook(out, {"constant_memory": True, "tmpdir": folder, "use_zip64": True}))
        with closing(book):
            for structure in structures:
                tables = Tables(structure, count)
                for part in tables:
                    book.add(part)
                count += len(tables)
                notes += tables.notes
            if count:
                book.add_notes([*notes, *book.losses], "Notes")
            else:
                book.add_notes(["No table was found in this document.", *notes], "No tables")
        try:
            book.workbook.close()
        except FileCreateError as error:  # It hides the OSError, which tells of a full disk.
            raise error.args[0] from None
    return [Notice(code="table_cut", message=message) for message in book.losses]


class _Book:
    """Fills a workbook's sheets, one after the other."""

    def __init__(self, workbook: Workbook) -> None:
        self.workbook = workbook
        self.losses: list[str] = []
        self._styles: dict[tuple[Any, ...], Any] = {}
        self._sheet: Any = None
        self._table = self._next_row = 0
        self._widths: Counter[int] = Counter()

    def add(self, part: TablePart) -> None:
        entries = [entry for entry in part.entries if entry.row < _MAX_ROWS and 0 <= entry.cell.column < _MAX_COLUMNS]
        height = max((entry.row + 1 for entry in entries), default=0)
        if part.table != self._table or self._next_row + height > _MAX_ROWS:
            self._begin_table(part)
        if len(entries) < len(part.entries) or any(_cut(entry.cell.text) != entry.cell.text for entry in entries):
            self.losses.append(
                f"Table {part.table} was cut to Excel's limits on page {part.page}. The JSON has all of it."
            )
        taken = {(entry.row, entry.cell.column) for entry in entries}
        for row in (list(row) for _, row in groupby(entries, lambda entry: entry.row)):
            self._make_room(row)
            for entry in row:
                self._merge(entry, height, taken)
                self._write(entry)
        self._next_row += height

    def add_notes(self, notes: list[str], name: str) -> None:
        if notes:
            self._begin_sheet(name)
            for row, note in enumerate(notes):
                self._sheet.write_string(row, 0, _cut(xml_characters(note)))

    def close(self) -> None:
        """Ends the open sheet."""
        if self._sheet is not None:
            for column, width in self._widths.items():
                self._sheet.set_column(column, column, max(_MIN_WIDTH, width + 2))
            # XlsxWriter would keep a file open for each sheet, and a long document has more tables than that allows.
            self._sheet._opt_close()
        self._sheet, self._next_row, self._widths = None, 0, Counter()

    def _begin_sheet(self, name: str) -> None:
        self.close()
        self._sheet = self.workbook.add_worksheet(name)

    def _begin_table(self, part: TablePart) -> None:
        pages = f"page {part.page}" if part.page == part.last_page else f"pages {part.page}-{part.last_page}"
        self._begin_sheet(f"Table {part.table} ({pages})"[:_MAX_NAME])
        self._table = part.table
        if part.is_right_to_left:
            self._sheet.right_to_left()
        header = max((entry.row + entry.cell.row_span for entry in part.entries if entry.cell.header), default=0)
        if 0 < header <= _MAX_FROZEN_ROWS:
            self._sheet.freeze_panes(header, 0)

    def _merge(self, entry: Entry, height: int, taken: set[tuple[int, int]]) -> None:
        """Merges a cell's span, unless that would hide another cell, as it may in a model's table."""
        cell = entry.cell
        rows = range(entry.row, min(entry.row + cell.row_span, height))
        columns = range(cell.column, min(cell.column + cell.column_span, _MAX_COLUMNS))
        covered = {(row, column) for row in rows for column in columns} - {(entry.row, cell.column)}
        if covered and taken.isdisjoint(covered):
            taken |= covered
            # With a style, XlsxWriter would fill the rows below at once, and could not return to this one.
            self._sheet.merge_range(self._next_row + rows[0], columns[0], self._next_row + rows[-1], columns[-1], "")

    def _write(self, entry: Entry) -> None:
        cell, number = entry.cell, entry.number
        place, text = (self._next_row + entry.row, cell.column), _cut(xml_characters(cell.text))
        style: dict[str, Any] = {"valign": "top", "bold": cell.header}
        if entry.is_doubted:
            style["bg_color"] = DOUBT_COLOUR
        if cell.header and cell.column_span > 1:
            style["align"] = "center"
        if number:
            self._sheet.write_number(*place, number.amount, self._style(num_format=_number_format(number), **style))
        elif text:
            # The prefix keeps it text when someone edits the cell, too.
            is_quoted = not text[0].isalpha()
            self._sheet.write_string(*place, text, self._style(text_wrap=True, quote_prefix=is_quoted, **style))

    def _make_room(self, entries: list[Entry]) -> None:
        """Widens the columns for a row's cells, and makes the row as tall as what must wrap. Not every viewer would."""
        lines = 1
        for entry in entries:
            cell, lengths = entry.cell, [_length(line) for line in entry.cell.text.split("\n")]
            columns = range(cell.column, min(cell.column + max(1, cell.column_span), _MAX_COLUMNS))
            width = min(math.ceil(max(lengths) / len(columns)), _MAX_HEADER_WIDTH if cell.header else _MAX_WIDTH) or 1
            for column in columns:
                self._widths[column] = max(self._widths[column], width)
            own = sum(math.ceil(length / (width * len(columns))) or 1 for length in lengths)
            lines = max(lines, math.ceil(own / max(1, cell.row_span)))
        if lines > 1:  # One more line is for the words that move down whole.
            self._sheet.set_row(self._next_row + entries[0].row, min(_MAX_HEIGHT, _LINE_HEIGHT * (lines + 1)))

    def _style(self, **properties: Any) -> Any:
        key = tuple(properties.items())
        if key not in self._styles:
            self._styles[key] = self.workbook.add_format({name: value for name, value in key if value})
        return self._styles[key]


def _number_format(number: Number) -> str:
    """Shows a number as it was printed, but with the separators of the reader's own region."""
    digits = ("#,##0" if number.is_grouped else "0") + ("." + "0" * number.decimals if number.decimals else "")
    prefix = number.prefix and f'"{number.prefix}"'
    suffix = number.suffix if "%" in number.suffix else number.suffix and f'"{number.suffix}"'
    shown = prefix + digits + suffix
    return f"{shown};({shown})" if number.in_brackets else shown


def _length(text: str) -> int:
    """Measures in widths of a digit."""
    return len(text) + (0 if text.isascii() else sum(unicodedata.east_asian_width(char) in "WF" for char in text))


def _cut(text: str) -> str:
    if len(text) <= _MAX_CHARACTERS // 2:
        return text
    return text.encode("utf-16-le", "replace")[: 2 * _MAX_CHARACTERS].decode("utf-16-le", "ignore")
