"""A document's pages, with what is known only once all of them are read."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from ocrmill.ocr import PAGE_NUMBER, Block, Document, Page

_NUMBER_AT_END = re.compile(r"^\d{1,4}\s+|\s+\d{1,4}(\s*(of|/)\s*\d{1,4})?$")


class Structure:
    """Every format is written from this. `pages` is in order, and may be walked more than once."""

    def __init__(self, pages: Iterable[Page]) -> None:
        self.pages = pages

    def document(self, file: str, request_id: str) -> Document:
        return Document.of(list(self.pages), file, request_id)

    def body(self, page: Page) -> list[Block]:
        """Leaves out running headers, footers and page numbers, unless the page has nothing else."""
        return [block for block in page.blocks if not self._is_running(block)] or page.blocks

    def _is_running(self, block: Block) -> bool:
        """Tells whether a block repeats in the margin.

        On one page only, it may be an account number or the amount due.
        """
        wording = _margin_wording(block)
        return wording is not None and (self._margins[wording] > 1 or bool(PAGE_NUMBER.fullmatch(block.text)))

    @cached_property
    def _margins(self) -> Counter[str | None]:
        return Counter(wording for page in self.pages for wording in set(map(_margin_wording, page.blocks)))


def _margin_wording(block: Block) -> str | None:
    """Gives a header's or a footer's text without a page number at either end."""
    return _NUMBER_AT_END.sub("", block.text) if block.label in ("page_header", "page_footer") else None
