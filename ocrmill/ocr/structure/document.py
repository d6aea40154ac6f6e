"""A document's pages, with what is known only once all of them are read."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable
from functools import cached_property

from ocrmill.ocr import PAGE_NUMBER, Block, Document, Page

_NUMBER_AT_END = re.compile(r"^(\d{1,4})\s+|(?:^|\s+)(\d{1,4})(?:\s*(?:of|/)\s*\d{1,4})?$")
_CURRENCY = r"[$€£¥₹]|\b(EUR|USD|GBP|CHF|JPY|CNY|INR|CAD|AUD)\b"
# An amount, a value after its label, or a document's own number is worth keeping, even if every page has it.
_FIGURE = re.compile(
    rf"({_CURRENCY})\s?\d|\d\s?({_CURRENCY})|(?<![\d./-])\d[\d,]*[.,]\d\d(?![./-]?\d)|(?<!page):\s+(\S{{1,4}}\s)?\d[\d.,]*$"
    r"|\b(invoice|order|receipt|account|due|total)\W+(no\W+)?\d+$",
    re.I,
)
_LONE_NUMBER = "lone number"
_PAGES_PER_SHEET = (1, 2)  # A scan of an open book holds two.


class Structure:
    """Every format is written from this. `pages` is in order, and may be walked more than once."""

    def __init__(self, pages: Iterable[Page]) -> None:
        self.pages = pages

    def document(self, file: str, request_id: str, page_count: int | None = None) -> Document:
        return Document.of(list(self.pages), file, request_id, page_count)

    def body(self, page: Page) -> list[Block]:
        """Leaves out running headers, footers and page numbers, unless the page has nothing else."""
        return [block for block in page.blocks if not self._is_running(block, page.number)] or page.blocks

    def _is_running(self, block: Block, page_number: int) -> bool:
        """Tells whether a margin's text repeats, with any number in it counting up with the pages.

        Other text there may be an account number, or the amount due.
        """
        if not (patterns := _patterns(block, page_number)):
            return False
        if any(self._margins[pattern] > 1 for pattern in patterns):
            return True
        # A lone number is taken for the page's, unless others like it show that they do not count up.
        is_a_figure = block.text.isdecimal() and self._margins[_LONE_NUMBER] > 1
        return bool(PAGE_NUMBER.fullmatch(block.text)) and not is_a_figure

    @cached_property
    def _margins(self) -> Counter[Hashable]:
        """Counts the pages that have each pattern, and those that have a lone number."""
        counts: Counter[Hashable] = Counter()
        for page in self.pages:
            margins = [block for block in page.blocks if _patterns(block, page.number)]
            counts.update({pattern for block in margins for pattern in _patterns(block, page.number)})
            counts[_LONE_NUMBER] += any(block.text.isdecimal() for block in margins)
        return counts


def _patterns(block: Block, page_number: int) -> list[Hashable]:
    """Gives what a running margin has in common on all its pages: its wording, and its number's lead on the page's."""
    if block.label not in ("page_header", "page_footer") or _FIGURE.search(block.text):
        return []
    patterns: list[Hashable] = [(block.text,)]
    for match in _NUMBER_AT_END.finditer(block.text):
        wording, number = block.text[: match.start()] + block.text[match.end() :], int(match[1] or match[2])
        patterns += [(wording, step, number - step * page_number) for step in _PAGES_PER_SHEET]
    return patterns
