"""Finds the margins that add nothing to a document's text: page and line numbers, and repeats of a running margin."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import pairwise
from typing import Literal

from ocrmill.ocr import PAGE_NUMBER, Block, Page

# A margin that is "left out" counts the pages or repeats another. A "running" one stands here for the first time.
# Any other block is the page's "own", and so is a header that takes the place of another.
Role = Literal["left out", "running", "own"]

_CURRENCY = r"[$€£¥₹]|\b(EUR|USD|GBP|CHF|JPY|CNY|INR|CAD|AUD)\b"
# An amount, a value after its label, or a document's own number is worth keeping, even if every page has it.
_FIGURE = re.compile(
    rf"({_CURRENCY})\s?\d|\d\s?({_CURRENCY})|(?<![\d./-])\d[\d,]*[.,]\d\d(?![./-]?\d)|(?<!page):\s+(\S{{1,4}}\s)?\d[\d.,]*$"
    r"|\b(invoice|order|receipt|account|due|total)\W+(no\W+)?\d+$",
    re.I,
)
# A number within a margin's words is the page's only if it is called so, or set off. "Day 3" and "3 May" count up too.
_PAGE = re.compile(r"\b(?:page|seite|p[aá]gina|strona|sida|side)\b", re.I)
_NAMED_NUMBER = re.compile(rf"{_PAGE.pattern}[:.]?\s*(\d{{1,4}})\b|^(\d{{1,4}})\s*[|•·]|[|•·]\s*(\d{{1,4}})$", re.I)
_MAX_LEAD = 1000  # A number that is further ahead of the pages is more likely a year, or a document's own.
_SET_OFF = 0.8  # In line heights. No space between words is as wide.
_YEARS = range(1900, 2100)
_ROMAN = {"i": 1, "v": 5, "x": 10, "l": 50, "c": 100}
_PAGES_PER_SHEET = (1, 2)  # A scan of an open book holds two.
_MIN_LINE_NUMBERS = 4
_EDGE, _LOGO_EDGE = 0.1, 0.15  # As shares of the page's height.
_MIN_UNLABELLED_PAGES, _MAX_UNLABELLED_LENGTH = 3, 120
_MIN_UNLABELLED_SHARE = 0.3  # A header that alternates is on nearly half of the pages.
_MIN_ALTERNATIONS = 2  # One return of a header may as well be that of a patient or an account.
_MIN_OFF_CENTRE = 0.05  # As a share of the page's width.


class Margins:
    """Knows the running margins, once it has surveyed every page."""

    def __init__(self) -> None:
        self._counts: Counter[Hashable] = Counter()
        self._labelled: Counter[Hashable] = Counter()
        self._alternations: Counter[Hashable] = Counter()
        self._facing: Counter[Hashable] = Counter()  # It counts the changes of a margin that look like a book's.
        self._last_two: tuple[set[Hashable], set[Hashable]] = set(), set()
        self._last_side, self._is_mid_sentence = 0, False
        self._page_count = 0

    def survey(self, page: Page) -> None:
        margins = [block for block in page.blocks if _is_labelled(block) or _is_at_edge(block, page)]
        patterns = {pattern for block in margins for pattern in _patterns(block, page)}
        self._counts.update(patterns)
        self._labelled.update({p for block in margins if _is_labelled(block) for p in _patterns(block, page)})
        self._page_count += 1
        if page.text:
            earlier, last = self._last_two
            self._alternations.update(patterns & earlier - last)
            self._last_two = last, patterns
            side = _side_of(margins, page)
            body = [
                block.text for block in page.blocks if block.label == "text" and block.text and block not in margins
            ]
            runs_on = self._is_mid_sentence and bool(body) and body[0].partition(" ")[0].islower()
            if runs_on or side * self._last_side < 0:
                self._facing.update(patterns ^ last)
            self._last_side, self._is_mid_sentence = side, bool(body) and body[-1][-1] not in ".!?:"

    def running_pattern(self, block: Block, page: Page) -> Hashable | None:
        """Gives what a margin has in common with those of other pages, if it has anything."""
        is_labelled, is_at_edge = _is_labelled(block), _is_at_edge(block, page)
        # A margin may stand too close to the text on this page to be labelled, as it is on others.
        is_near_edge = block.label in ("text", "footnote") and _lies_within(block, page, _EDGE)
        least_unlabelled = max(_MIN_UNLABELLED_PAGES, _MIN_UNLABELLED_SHARE * self._page_count)
        shared = [
            pattern
            for pattern in (_patterns(block, page) if is_labelled or is_at_edge or is_near_edge else ())
            if (is_labelled and self._counts[pattern] > 1)
            or (is_near_edge and self._labelled[pattern] > 1)
            or (is_at_edge and self._counts[pattern] >= least_unlabelled)
        ]
        return max(shared, key=self._counts.__getitem__, default=None)

    def alternates(self, pattern: Hashable) -> bool:
        """Tells whether a margin is that of a book's left or right pages.

        Two patients' pages may take turns too. But their margins are not mirrored, and no sentence runs across them.
        """
        return _MIN_ALTERNATIONS <= self._alternations[pattern] <= 2 * self._facing[pattern]


class MarginWalk:
    """Follows the margins through the pages, so that each is kept where it first stands, and wherever it returns."""

    def __init__(self, margins: Margins) -> None:
        self._margins = margins
        self._last_two: tuple[set[Hashable], set[Hashable]] = set(), set()
        self._had_its_own = False  # The last page had a margin that no other has.

    def roles(self, page: Page) -> list[Role]:
        """Gives the role of each block of the next page."""
        patterns = [self._margins.running_pattern(block, page) for block in page.blocks]
        earlier, last = self._last_two
        worded = {
            pattern
            for block, pattern in zip(page.blocks, patterns, strict=True)
            if pattern and not _counts_pages(block, page, pattern)
        }
        has_changed = not all(map(self._margins.alternates, last - worded))
        # Left and right pages have their own headers. But after any other, a header must be told again.
        standing = last if has_changed or self._had_its_own else last | set(filter(self._margins.alternates, earlier))
        if page.text:
            self._last_two = last, worded
            self._had_its_own = any(
                _is_labelled(block) and not pattern and not PAGE_NUMBER.fullmatch(block.text)
                for block, pattern in zip(page.blocks, patterns, strict=True)
            )

        def role(block: Block, pattern: Hashable | None) -> Role:
            if pattern in standing or _counts_pages(block, page, pattern) or _counts_lines(block):
                return "left out"
            return "running" if pattern and not has_changed else "own"

        return list(map(role, page.blocks, patterns))


def _side_of(margins: list[Block], page: Page) -> int:
    """Gives -1 if the page's number, or else its margins, lie to the left, 1 if to the right, and otherwise 0."""
    boxes = [(block, block.bbox) for block in margins if block.bbox]
    numbers = [box[2] if start else box[0] for block, box in boxes for start, _ in _page_numbers_in(block)]
    for places in (numbers, [(box[0] + box[2]) / 2 for _, box in boxes]):
        if places and abs(offset := sum(places) / len(places) / page.width - 0.5) > _MIN_OFF_CENTRE:
            return 1 if offset > 0 else -1
    return 0


def _counts_pages(block: Block, page: Page, pattern: Hashable | None) -> bool:
    """Tells whether a block is only a number that counts up with those of other pages, or is this page's own."""
    if not (match := PAGE_NUMBER.fullmatch(block.text)):
        return False
    return (pattern is not None and pattern != block.text) or (
        _is_labelled(block) and _value_of(match["number"]) == page.number
    )


def _counts_lines(block: Block) -> bool:
    numbers = block.text.split("\n") if _is_labelled(block) else []
    if len(numbers) < _MIN_LINE_NUMBERS or not all(number.isdecimal() and len(number) < 5 for number in numbers):
        return False
    steps = Counter(int(below) - int(above) for above, below in pairwise(numbers))
    return max(steps[1], steps[5]) > steps.total() / 2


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


def _patterns(block: Block, page: Page) -> list[Hashable]:
    """Gives what a running margin has in common on all its pages: its wording, and its number's lead on the page's."""
    if not block.text or _FIGURE.search(block.text):
        return []
    patterns: list[Hashable] = [block.text]
    for start, end in _page_numbers_in(block):
        wording, number = (block.text[:start], block.text[end:]), _value_of(block.text[start:end])
        if abs(number - page.number) < _MAX_LEAD and not _has_a_rival(number, block, page):
            patterns += [(wording, step, number - step * page.number) for step in _PAGES_PER_SHEET]
    return patterns


def _has_a_rival(number: int, block: Block, page: Page) -> bool:
    """Tells whether another margin may as well hold the page's number. Then this one may be a voucher's or a room's."""
    if number == page.number or _PAGE.search(block.text):
        return False
    others = (other for other in page.blocks if other is not block and _is_labelled(other))
    numbers = (_value_of(other.text[start:end]) for other in others for start, end in _page_numbers_in(other))
    return any(abs(other - number) > 1 and other not in _YEARS for other in numbers)  # An open book has two.


def _page_numbers_in(block: Block) -> Iterator[tuple[int, int]]:
    """Yields where each number that may be the page's starts and ends in the block's text."""
    if match := PAGE_NUMBER.fullmatch(block.text):
        yield match.span("number")
        return
    yield from (match.span(match.lastindex or 0) for match in _NAMED_NUMBER.finditer(block.text))
    words = block.lines[0].words if len(block.lines) == 1 else []
    for number, neighbour in ((words[0], words[1]), (words[-1], words[-2])) if len(words) > 1 else ():
        if number.bbox and neighbour.bbox and (match := PAGE_NUMBER.fullmatch(number.text)):
            gap = max(number.bbox[0] - neighbour.bbox[2], neighbour.bbox[0] - number.bbox[2])
            start = 0 if number is words[0] else len(block.text) - len(number.text)
            if gap > _SET_OFF * (number.bbox[3] - number.bbox[1]) and block.text.startswith(number.text, start):
                yield start + match.start("number"), start + match.end("number")


def _value_of(numeral: str) -> int:
    if numeral.isdecimal():
        return int(numeral)
    values = [_ROMAN[letter] for letter in numeral.lower()]
    return sum(-value if value < following else value for value, following in pairwise([*values, 0]))
