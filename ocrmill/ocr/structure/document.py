"""A document's pages, with what is known only once all of them are read."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from ocrmill.ocr import Block, Document, Page
from ocrmill.ocr.structure.continuations import header_rows, paragraph_continues, repeats_header, table_continues
from ocrmill.ocr.structure.flow import ASIDES, Item, flow, items_of, without_found_lines
from ocrmill.ocr.structure.headings import Outline
from ocrmill.ocr.structure.hyphens import Spelling
from ocrmill.ocr.structure.lists import Lists
from ocrmill.ocr.structure.margins import Margins, is_a_logo


class Structure:
    """Every format is written from this. It walks the pages once to survey them, and again for each use.

    Walking it gives the pages with their blocks' `level` and `continues`. The pages that it was given stay as they are.
    """

    def __init__(self, pages: Iterable[Page]) -> None:
        self._pages = pages

    def __iter__(self) -> Iterator[Page]:
        return (page for page, _ in self._with_bodies())

    def document(self, file: str, request_id: str, page_count: int | None = None) -> Document:
        return Document.of(list(self), file, request_id, page_count)

    def flow(self) -> Iterator[Item]:
        """Gives the text without its running headers, footers and page numbers."""
        return flow(
            item for page, body in self._with_bodies() for item in items_of(page, without_found_lines(page, body))
        )

    @property
    def spelling(self) -> Spelling:
        return self._survey[2]

    @cached_property
    def _survey(self) -> tuple[Margins, Outline, Spelling]:
        margins, outline, spelling = Margins(), Outline(), Spelling()
        for page in self._pages:
            margins.survey(page)
            outline.survey(page)
            spelling.learn(page.text)
        return margins, outline, spelling

    def _with_bodies(self) -> Iterator[tuple[Page, list[Block]]]:
        """A page that has nothing but margins keeps them in its body."""
        (margins, outline, _), walk = self._survey, _Walk()
        for page in self._pages:
            levels, blocks, body = outline.levels(page), [], []
            for given in page.blocks:
                blocks.append(block := given.model_copy())
                if block.label in ("title", "heading"):
                    block.level = levels.get(id(given))
                    block.label, block.font = (block.label, block.font) if block.level else ("text", None)
                if not margins.is_running(given, page):
                    body.append(block)
            walk.through(page, body)
            yield page.model_copy(update={"blocks": blocks}), body or blocks


class _Walk:
    """Remembers, from page to page, the paragraph, the table and the lists that are still open."""

    def __init__(self) -> None:
        self._lists = Lists()
        self._paragraph: tuple[int, Block] | None = None
        self._table: tuple[int, Block, Block] | None = None

    def through(self, page: Page, body: list[Block]) -> None:
        for block in body:
            if block.cells:
                self._on_table(block, page.number)
            elif block.label not in ASIDES:
                self._on_text(block, page)
            elif block.label in ("figure", "caption", "page_header") and "continued" not in block.text.lower():
                # A header that is not running has its page's own facts, such as another account's number.
                self._table = self._table if is_a_logo(block, page) else None

    def _on_text(self, block: Block, page: Page) -> None:
        number, last = self._paragraph or (0, None)
        if last and page.number - number <= 1:
            # A model breaks no lines, so on its own page it has said what continues.
            may_guess = page.engine != "vllm" or page.number > number
            block.continues |= may_guess and paragraph_continues(last, block, page.number > number)
        if block.label == "list_item":
            block.level = self._lists.depth(block, page.number, page.width)
        elif not block.continues:
            self._lists.interrupt(block, page.width)
        self._paragraph, self._table = (page.number, block), None

    def _on_table(self, block: Block, page_number: int) -> None:
        number, first, last = self._table or (0, block, block)
        block.continues = self._table is not None and page_number == number + 1 and table_continues(first, last, block)
        if block.continues:
            rows = header_rows(first.cells) if repeats_header(first, block) else 0
            block.cells = [cell.model_copy(update={"header": cell.row < rows}) for cell in block.cells]
        self._table = page_number, first if block.continues else block, block
