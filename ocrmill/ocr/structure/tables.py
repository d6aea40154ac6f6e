"""A document's tables, each joined over its pages, with its numbers and its doubts."""

from collections.abc import Iterator
from typing import NamedTuple

from ocrmill.ocr import Block, Cell, Page
from ocrmill.ocr.structure.continuations import repeated_rows
from ocrmill.ocr.structure.document import Structure
from ocrmill.ocr.structure.doubted_cells import doubted_cells
from ocrmill.ocr.structure.numbers import Number, NumberReader


class Entry(NamedTuple):
    """A cell with what it means. `row` counts from the first row of its part."""

    cell: Cell
    row: int
    number: Number | None
    is_doubted: bool


class TablePart(NamedTuple):
    """What one page has of a table, without a header that it only repeats. Tables count from 1."""

    table: int
    page: int
    last_page: int
    is_right_to_left: bool
    entries: list[Entry]


class Tables:
    """Walks the document once to learn its decimal marks, and again to yield its tables a page at a time.

    `notes` says where a table may be missing or wrong.
    """

    def __init__(self, structure: Structure, tables_before: int = 0) -> None:
        self._structure, self._numbers, self._tables_before = structure, NumberReader(), tables_before
        self._last_pages: dict[int, int] = {}
        self.notes: list[str] = []
        for page, blocks in self._pages():
            self.notes += _notes(page)
            for block in page.blocks:
                if not block.cells:
                    self._numbers.learn_text(block.text)
            for table, block in blocks:
                doubted = doubted_cells(block, page)  # Their marks may be misread.
                self._numbers.learn_cells(
                    table, (cell for index, cell in enumerate(block.cells) if index not in doubted)
                )
                self._last_pages[table] = page.number
        if structure.part:
            self.notes += [f"Table {table} is of {structure.part}" for table in self._last_pages]

    def __len__(self) -> int:
        return len(self._last_pages)

    def __iter__(self) -> Iterator[TablePart]:
        for page, blocks in self._pages():
            for table, block in blocks:
                skipped = repeated_rows(block) if block.continues else 0
                numbers, doubted = self._numbers.numbers_in(table, block, page), doubted_cells(block, page)
                entries = [
                    Entry(cell, cell.row - skipped, numbers[index], index in doubted)
                    for index, cell in enumerate(block.cells)
                    if cell.row >= skipped
                ]
                entries.sort(key=lambda entry: (entry.row, entry.cell.column))
                yield TablePart(table, page.number, self._last_pages[table], bool(block.direction), entries)

    def _pages(self) -> Iterator[tuple[Page, list[tuple[int, Block]]]]:
        """Yields each page, and its blocks of cells with the numbers of their tables."""
        count = 0
        for page in self._structure:
            blocks = []
            for block in page.blocks:
                if block.cells:
                    count += not (block.continues and count)
                    blocks.append((self._tables_before + count, block))
            yield page, blocks


def _notes(page: Page) -> list[str]:
    """Gives each of a page's doubts once, its error, and whether a grid is a guess."""
    causes = dict.fromkeys(notice.cause for notice in (*page.doubts, not page.checked and page.error) if notice)
    notes = [f"Page {page.number} {page.status}: {cause}" for cause in causes]
    if any(warning.code == "table_guessed" for warning in page.warnings):
        notes.append(f"Page {page.number}: The rows and columns of a table are a guess.")
    return notes
