"""A document's pages, with what is known only once all of them are read."""

from collections.abc import Iterable, Iterator

from ocrmill.ocr import Block, Document, Page
from ocrmill.ocr.structure.continuations import header_rows, paragraph_continues, repeats_header, table_continues
from ocrmill.ocr.structure.flow import ASIDES, Item, flow, items_of, without_found_lines
from ocrmill.ocr.structure.headings import HeadingLevels
from ocrmill.ocr.structure.hyphens import Spelling
from ocrmill.ocr.structure.lists import Lists, negative_numbers_among
from ocrmill.ocr.structure.margins import Margins, MarginWalk, is_a_logo
from ocrmill.ocr.structure.parts import by_part


class Structure:
    """Every format is written from one of these for each part. It walks the pages to survey them, and for each use.

    Walking it gives the pages with their blocks' `level` and `continues`. The pages that it was given stay as they are.
    """

    def __init__(self, pages: Iterable[Page], part: str | None = None) -> None:
        self._pages, self.part = pages, part
        # A part's printed page numbers count from its own start.
        self._offset = next(iter(pages)).number - 1 if part else 0
        self._margins, self._headings, self.spelling = Margins(), HeadingLevels(), Spelling()
        for page in pages:  # One walk serves all three, since each walk may parse the pages from a file again.
            self._margins.survey(self._as_printed(page))
            self._headings.survey(page)
            self.spelling.learn(page.text)

    def __iter__(self) -> Iterator[Page]:
        return (page for page, _ in self._with_bodies())

    def flow(self) -> Iterator[Item]:
        """Gives the text without its page numbers, and with each running margin only where it changes."""
        return flow(
            item for page, body in self._with_bodies() for item in items_of(page, without_found_lines(page, body))
        )

    def _as_printed(self, page: Page) -> Page:
        return page.model_copy(update={"number": page.number - self._offset}) if self._offset else page

    def _with_bodies(self) -> Iterator[tuple[Page, list[Block]]]:
        """Yields a copy of each page, and its blocks without the needless margins, unless it has nothing else."""
        open_blocks, margins = _OpenBlocks(), MarginWalk(self._margins)
        for page in self._pages:
            levels, blocks, body, own = self._headings.levels(page), [], [], []
            negative_numbers = negative_numbers_among(page.blocks)
            for given, role in zip(page.blocks, margins.roles(self._as_printed(page)), strict=True):
                block = given.model_copy()
                blocks.append(block)
                if block.label in ("title", "heading"):
                    block.level = levels.get(id(given))
                    if not block.level:  # It names the authors.
                        block.label, block.font = "text", None
                elif id(given) in negative_numbers:
                    block.label, block.level = "text", None
                if role == "own":
                    own.append(block)
                    body.append(block)
                elif role == "running":  # It interrupts no paragraph and no table.
                    body.append(block.model_copy(update={"label": "page_header"}) if block.label == "text" else block)
            open_blocks.follow(page, own)
            yield page.model_copy(update={"blocks": blocks}), body or blocks


def structures(pages: Iterable[Page]) -> Iterator[Structure]:
    """Starts afresh at each part."""
    return (Structure(own, part) for part, own in by_part(pages))


def document_of(pages: Iterable[Page], file: str, request_id: str, page_count: int | None = None) -> Document:
    return Document.of([page for part in structures(pages) for page in part], file, request_id, page_count)


class _OpenBlocks:
    """Remembers, from page to page, the paragraph, the table and the lists that are still open."""

    def __init__(self) -> None:
        self._lists = Lists()
        self._paragraph: tuple[int, Block] | None = None
        self._table: tuple[int, Block, Block] | None = None
        self._is_past_a_note = False

    def follow(self, page: Page, body: list[Block]) -> None:
        """Sets the blocks' `continues`, and the depth of the items of lists."""
        for block in body:
            if block.cells:
                self._on_table(block, page.number)
            elif block.label not in ASIDES:
                self._on_text(block, page)
            elif block.label == "footnote":
                self._is_past_a_note = self._table is None  # A table's notes end no column.
            elif block.label in ("figure", "caption", "page_header") and "continued" not in block.text.lower():
                # A header that is not running has its page's own facts, such as another account's number.
                self._table = self._table if is_a_logo(block, page) else None

    def _on_text(self, block: Block, page: Page) -> None:
        number, last = self._paragraph or (0, None)
        if last and page.number - number <= 1:
            # A model breaks no lines, so on its own page it has said what continues.
            may_guess = page.engine != "vllm" or page.number > number
            is_past_a_foot = page.number > number or self._is_past_a_note
            block.continues |= may_guess and paragraph_continues(last, block, is_past_a_foot)
        if block.label == "list_item":
            block.level = self._lists.depth(block, page.number, page.width)
        elif not block.continues:
            self._lists.interrupt(block, page.width)
        self._paragraph, self._table, self._is_past_a_note = (page.number, block), None, False

    def _on_table(self, block: Block, page_number: int) -> None:
        number, first, last = self._table or (0, block, block)
        block.continues = self._table is not None and page_number == number + 1 and table_continues(first, last, block)
        if block.continues:
            rows = header_rows(first.cells) if repeats_header(first, block) else 0
            block.cells = [cell.model_copy(update={"header": cell.row < rows}) for cell in block.cells]
        self._table = page_number, first if block.continues else block, block
