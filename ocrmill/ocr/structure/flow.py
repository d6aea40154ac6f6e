"""A document's text in the order in which it is read: what a break cut is whole, and what came between follows it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ocrmill.ocr import Block, Box, Notice, Page

ASIDES = ("caption", "footnote", "figure", "table", "page_header", "page_footer")

_MAX_HELD = 200  # This bounds the memory. A paragraph that runs on for longer is written in several.


class Part(NamedTuple):
    page: int
    block: Block


class PageStart(NamedTuple):
    page: int


class Note(NamedTuple):
    """A page's error, or a doubt about it."""

    page: int
    status: str
    notice: Notice


@dataclass(eq=False)
class Passage:
    """A paragraph with all its parts, or any other block.

    A table comes a page at a time, so that a long one is never in memory. Each later part names the `first`.
    """

    parts: list[Part]
    first: Block | None = None
    page_starts: set[int] = field(default_factory=set)  # These pages begin within it.

    @property
    def block(self) -> Block:
        return self.parts[0].block


Item = Passage | PageStart | Note


def items_of(page: Page, body: list[Block]) -> Iterator[Part | PageStart | Note]:
    """Yields a page's start, its blocks with each doubt before the block that it concerns, and its error."""
    yield PageStart(page.number)
    places = [(place_among([block.bbox for block in body], doubt.bbox), doubt) for doubt in page.doubts]
    for index, block in enumerate([*body, None]):
        yield from (Note(page.number, page.status, doubt) for place, doubt in places if place == index)
        if block:
            yield Part(page.number, block)
    if page.error and not (page.checked and page.text):  # Without any text, the note is all that tells of the page.
        yield Note(page.number, page.status, page.error)


def flow(items: Iterable[Part | PageStart | Note]) -> Iterator[Item]:
    """Joins the parts that continue each other, and holds back what lies between them until they are whole."""
    held: list[Item] = []
    paragraph = table = None
    for item in items:
        if len(held) > _MAX_HELD or (paragraph and len(paragraph.parts) > _MAX_HELD):
            yield from held
            held, paragraph, table = [], None, None
        if not isinstance(item, Part):
            held.append(item)
            paragraph = None if isinstance(item, Note) else paragraph  # Text may be missing just there.
        elif item.block.continues and item.block.cells and table:
            place, sequel = held.index(table) + 1, Passage([item], table.first or table.block)
            yield from held[:place]
            held, paragraph, table = [sequel, *_without_page_starts(held[place:], sequel)], None, sequel
        elif item.block.continues and item.block.label == "text" and paragraph:
            paragraph.parts.append(item)
            held = _without_page_starts(held, paragraph)
        elif item.block.label in ASIDES:
            held.append(passage := Passage([item]))
            table = passage if item.block.cells else table
        else:
            yield from held
            held, table = [passage := Passage([item])], None
            paragraph = passage if item.block.label in ("text", "list_item") else None
    yield from held


def _without_page_starts(held: list[Item], passage: Passage) -> list[Item]:
    """Moves the start of the page of the passage's last part out of `held`, and into the passage."""
    start = PageStart(passage.parts[-1].page)
    rest = [item for item in held if not (isinstance(item, PageStart) and item == start)]
    if len(rest) < len(held):
        passage.page_starts.add(start.page)
    return rest


def without_found_lines(page: Page, blocks: list[Block]) -> list[Block]:
    """Takes the lines out of a model's blocks.

    A model breaks its text only where the break matters, whatever lines its words were later found in.
    """
    if page.engine != "vllm":
        return blocks
    return [block if block.engine else block.model_copy(update={"lines": []}) for block in blocks]


def place_among(block_boxes: list[Box | None], box: Box | None) -> int:
    """Gives the index of the block that a place on the page lies in, or else comes before in reading order."""
    if box is None:
        return 0
    placed = [(index, other) for index, other in enumerate(block_boxes) if other]
    in_column = [(index, other) for index, other in placed if other[0] < box[2] and box[0] < other[2]] or placed
    after = [index for index, other in in_column if other[3] > box[1] + min(box[3] - box[1], other[3] - other[1]) / 3]
    if after:
        return after[0]
    return in_column[-1][0] + 1 if in_column else 0
