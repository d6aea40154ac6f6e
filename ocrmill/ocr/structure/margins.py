"""Tells running headers and footers from the margins that carry a page's own facts."""

import re
from collections import Counter
from collections.abc import Hashable

from ocrmill.ocr import DIVISION, PAGE_NUMBER, Block, Page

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
_ANY_DIVISION = "names a division"
_LINE_NUMBERS = re.compile(r"\d{1,4}(\n\d{1,4}){3,}")
_EDGE, _LOGO_EDGE = 0.1, 0.15  # As shares of the page's height.
_MIN_UNLABELLED_PAGES, _MAX_UNLABELLED_LENGTH = 3, 120
_MIN_UNLABELLED_SHARE = 0.3  # A header that alternates is on nearly half of the pages.


class Margins:
    """Knows the running margins, once it has surveyed every page."""

    def __init__(self) -> None:
        self._counts: Counter[Hashable] = Counter()
        self._labelled: Counter[Hashable] = Counter()
        self._headings: set[str] = set()
        self._page_count = 0

    def survey(self, page: Page) -> None:
        margins = [block for block in page.blocks if _is_labelled(block) or _is_at_edge(block, page)]
        self._labelled.update({p for block in margins if _is_labelled(block) for p in _patterns(block, page.number)})
        patterns = {pattern for block in margins for pattern in _patterns(block, page.number)}
        labelled = [block.text for block in margins if _is_labelled(block)]
        self._counts.update(patterns | {_LONE_NUMBER for text in labelled if text.isdecimal()})
        self._page_count += 1
        self._counts[_ANY_DIVISION] += any(map(DIVISION.match, labelled))
        self._headings.update(_letters(block.text) for block in page.blocks if block.label in ("title", "heading"))

    def is_running(self, block: Block, page: Page) -> bool:
        """Tells whether a margin repeats, with any number in it counting up with the pages, or names a section.

        Other text there may be an account number, or the amount due.
        """
        if self._is_a_margin_elsewhere(block, page):
            return True
        if not (_is_labelled(block) or _is_at_edge(block, page)) or not (patterns := _patterns(block, page.number)):
            return False
        repeats = max(self._counts[pattern] for pattern in patterns)
        if not _is_labelled(block):
            return repeats >= max(_MIN_UNLABELLED_PAGES, _MIN_UNLABELLED_SHARE * self._page_count)
        if repeats > 1 or _LINE_NUMBERS.fullmatch(block.text) or self._names_a_section(block.text):
            return True
        # A lone number is taken for the page's, unless others like it show that they do not count up.
        is_a_figure = block.text.isdecimal() and self._counts[_LONE_NUMBER] > 1
        return bool(PAGE_NUMBER.fullmatch(block.text)) and not is_a_figure

    def _is_a_margin_elsewhere(self, block: Block, page: Page) -> bool:
        """Finds a running margin on a page where it stands too close to the text to be labelled."""
        may_be = block.label in ("text", "footnote") and _lies_within(block, page, _EDGE) and _letters(block.text)
        return bool(may_be) and any(self._labelled[pattern] > 1 for pattern in _patterns(block, page.number))

    def _names_a_section(self, text: str) -> bool:
        if DIVISION.match(text) and self._counts[_ANY_DIVISION] > 1 and not re.search(r"\d{4}|:\s*\d", text):
            return True
        return len(letters := _letters(text)) > 3 and letters in self._headings and not re.search(r"\d{4}", text)


def _is_labelled(block: Block) -> bool:
    return block.label in ("page_header", "page_footer")


def is_a_logo(block: Block, page: Page) -> bool:
    return block.label == "figure" and _lies_within(block, page, _LOGO_EDGE)


def _is_at_edge(block: Block, page: Page) -> bool:
    """Tells whether an unlabelled block may be a margin.

    One page alone cannot tell a header that stands close to the text from a first line.
    """
    if not block.text or len(block.text) > _MAX_UNLABELLED_LENGTH or len(page.blocks) < 2:
        return False
    is_outermost = len(page.blocks) > 2 and (block is page.blocks[0] or block is page.blocks[-1])
    return is_a_logo(block, page) or (block.label == "text" and is_outermost and _lies_within(block, page, _EDGE))


def _lies_within(block: Block, page: Page, edge: float) -> bool:
    return block.bbox is not None and (block.bbox[3] < edge * page.height or block.bbox[1] > (1 - edge) * page.height)


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text.casefold()))


def _patterns(block: Block, page_number: int) -> list[Hashable]:
    """Gives what a running margin has in common on all its pages: its wording, and its number's lead on the page's."""
    if _FIGURE.search(block.text):
        return []
    patterns: list[Hashable] = [(block.text,)]
    for match in _NUMBER_AT_END.finditer(block.text):
        wording, number = block.text[: match.start()] + block.text[match.end() :], int(match[1] or match[2])
        patterns += [(wording, step, number - step * page_number) for step in _PAGES_PER_SHEET]
    return patterns
