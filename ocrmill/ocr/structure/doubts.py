"""Lists what a person should look at on a page, in reading order, and in words that need no knowledge of ocrmill."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from ocrmill.ocr import Block, Box, Line, Notice, Page, Word, holds
from ocrmill.ocr.structure.additions import place_among_blocks, upright_box
from ocrmill.ocr.structure.corrections import owner_of

_ERRORS = {
    "password_required": "This file is locked.",
    "output_truncated": "Only the first part of this page was read. Type what is missing.",
    "unreadable": "This page is damaged, and could not be read.",
    "empty_file": "This file is empty.",
    "unsupported_type": "This kind of file cannot be read.",
    "page_timeout": "This page took too long, and was not read.",
}
_PLAINER = {"The model read": "One reading is", "and the embedded engine": "and another", "The model": "The reading"}
_AT_THE_END = 10**9


class Doubt(BaseModel):
    """Names a place to look at, and the text that stands there. Where that is empty, what is typed is added."""

    id: str = Field(description="It holds until the page's text changes.")
    kind: Literal["word", "place", "page"]
    reason: str
    bbox: Box | None = None
    text: str = ""
    words: list[str] = Field(default=[], description="If `text` is a whole block: the words of it that are doubted.")
    block: int | None = None
    line: int | None = None
    cell: int | None = None
    start: int = Field(default=0, description="Where `text` begins in the text of that cell, line or block.")


class Found(NamedTuple):
    order: tuple[int, int, int]
    doubt: Doubt
    subjects: list[Word | Notice]  # Accepting the doubt accepts these.

    @property
    def is_open(self) -> bool:
        return not self.subjects[0].accepted


def open_doubts(page: Page) -> list[Doubt]:
    return [found.doubt for found in all_doubts(page) if found.is_open]


def all_doubts(page: Page) -> list[Found]:
    """Lists those that were accepted too."""
    found = [_of_notice(page, index, notice) for index, notice in enumerate(page.warnings) if page.is_doubt(notice)]
    for index, block in enumerate(page.blocks):
        found += _of_words(block, index)
    if page.error:
        reason = _ERRORS.get(page.error.code, "This page could not be read.")
        found.append(Found((_AT_THE_END, 1, 0), Doubt(id="error", kind="page", reason=reason), [page.error]))
    return sorted(found, key=lambda each: each.order)


def _of_words(block: Block, index: int) -> Iterator[Found]:
    if block.words:
        for number, line in enumerate(block.lines):
            for position, word in enumerate(line.words):
                if word.has_low_confidence:
                    doubt = Doubt(
                        id=f"word-{index}-{number}-{position}", kind="word", reason="This word may be misread."
                    )
                    _point_at(doubt, block, index, number, position, position)
                    yield Found((index, number, position), doubt, [word])
    elif words := block.model_copy(update={"accepted": False}).doubted_words():
        listed = ", ".join(f"“{word}”" for word in words[:8]) + " and others" * (len(words) > 8)
        reason = f"These words may be misread: {listed}."
        doubt = Doubt(id=f"block-{index}", kind="place", reason=reason, bbox=block.bbox, words=words)
        yield Found((index, 0, 0), _about_block(doubt, block, index), [block])


def _of_notice(page: Page, number: int, notice: Notice) -> Found:
    reason, box = notice.cause, notice.bbox
    for jargon, plain in _PLAINER.items():
        reason = reason.replace(jargon, plain)
    doubt = Doubt(id=f"warning-{number}", kind="place" if box else "page", reason=reason, bbox=box)
    touched = [
        (index, line_number, position)
        for index, block in enumerate(page.blocks)
        for line_number, line in enumerate(block.lines)
        for position, word in enumerate(line.words)
        if holds(box, word.bbox) or holds(word.bbox, box)
    ]
    if touched and touched[0][:2] == touched[-1][:2]:
        (index, line_number, first), last = touched[0], touched[-1][2]
        block = page.blocks[index]
        _point_at(doubt, block, index, line_number, first, last)
        if notice.code == "low_confidence":  # The words that it is about come first, each by itself.
            return Found((index, line_number, _AT_THE_END), doubt, [notice])
        words = block.lines[line_number].words[first : last + 1]
        return Found(touched[0], doubt, [notice, *(word for word in words if word.has_low_confidence)])
    if touched or not box:  # It concerns many lines, so it comes once their own doubts are settled.
        return Found((touched[-1][0] if touched else _AT_THE_END, _AT_THE_END, 0), doubt, [notice])
    for index, block in enumerate(page.blocks):
        if holds(block.bbox, box) and not block.words and notice.code != "unread_text":
            return Found((index, 0, 0), _about_block(doubt, block, index), [notice])
    return Found(_order_of_gap(page, box), doubt, [notice])


def _order_of_gap(page: Page, box: Box) -> tuple[int, int, int]:
    index, top = place_among_blocks(page, box), upright_box(box, page)[1]
    lines = page.blocks[index].lines if index < len(page.blocks) else []
    return index, sum(upright_box(line.bbox, page)[3] <= top for line in lines if line.bbox), -1


def _point_at(doubt: Doubt, block: Block, index: int, number: int, first: int, last: int) -> None:
    """Gives the doubt the text of these words of a line, and its place in the line or its cell."""
    line, spans = block.lines[number], block.lines[number].word_spans()
    start, end = spans[first][0], spans[last][1]
    doubt.block, doubt.text, doubt.bbox = index, line.text[start:end], doubt.bbox or line.words[first].bbox
    if not block.cells:
        doubt.line, doubt.start = number, start
    elif place := _in_a_cell(block, line, start, doubt.text):
        doubt.cell, doubt.start = place


def _in_a_cell(block: Block, line: Line, start: int, text: str) -> tuple[int, int] | None:
    """A model's cells have no places, so there the cell is the one that has the line, or else the words."""
    owner = owner_of(block, line)
    indexes = [index for index, cell in enumerate(block.cells) if cell is owner] or range(len(block.cells))
    for wanted, offset in ((line.text, start), (text, 0)):
        found = [index for index in indexes if wanted in block.cells[index].text]
        exact = [index for index in found if block.cells[index].text == wanted]
        if len(exact or found) == 1:
            return (exact or found)[0], block.cells[(exact or found)[0]].text.find(wanted) + offset
    return None


def _about_block(doubt: Doubt, block: Block, index: int) -> Doubt:
    """A table has no text of its own to correct, but only its cells'."""
    doubt.block, doubt.text = index, "" if block.cells else block.text
    return doubt
