"""Finds the passages of a model's answer that are not on the page, and takes out those that stand for true ones."""

import re
from collections.abc import Iterator
from itertools import groupby, takewhile
from statistics import fmean
from typing import NamedTuple

from ocrmill.ocr import Block, Box, Page, is_cjk, trace
from ocrmill.ocr.analyse.components import ANY_LINE, TextComponents
from ocrmill.ocr.image import Frame, corners, enclosing
from ocrmill.ocr.verify.answer_check import has_own_box, letters_in
from ocrmill.ocr.verify.two_readings import MIN_PASSAGE, Token, TwoReadings, letters

_LEGIBLE_WORD, _SURE_PASSAGE = 0.6, 0.9
_ONLY_A_MARKER = re.compile(r"^[^\w\n]*\Z", re.MULTILINE)
_MIN_DIGITS = 3  # A shorter number may be one that the embedded engine missed, or that the model gave a list's item.


class Passage(NamedTuple):
    """Holds a run of a model's tokens that the embedded engine lacks, though it could read the page there."""

    tokens: list[Token]
    box: Box
    rivals: list[Token]  # The embedded engine read these in its place, and the model lacks them.
    is_whole_block: bool

    @property
    def text(self) -> str:
        return " ".join(self.tokens[0].block.text[self.tokens[0].span[0] : self.tokens[-1].span[1]].split())

    @property
    def is_telling(self) -> bool:
        """Tells whether it is more than a misreading."""
        words = sum(0.5 if is_cjk(token.text) else 1 for token in self.tokens if not token.is_math)
        return words >= MIN_PASSAGE or (not self.rivals and sum(map(str.isdigit, self.text)) >= _MIN_DIGITS)

    @property
    def can_be_replaced(self) -> bool:
        is_sure = bool(self.rivals) and fmean(token.probability for token in self.rivals) >= _SURE_PASSAGE
        is_free = self.is_whole_block or (self.is_telling and not self.tokens[0].block.cells)
        return is_sure and is_free and not any(token.is_math for token in self.tokens)


def unseen_passages(
    readings: TwoReadings, components: TextComponents, frame: Frame, alphabet: frozenset[str] | None
) -> Iterator[Passage]:
    """Yields the runs that the embedded engine lacks, unless there is writing in their place that it could not read.

    With an `alphabet`, words that have other letters are beyond that engine.
    """
    read = [token for token in readings.ocr_tokens if token.partners or token.probability >= _LEGIBLE_WORD]
    unread = components[~components.within(readings.outlines(read), ANY_LINE)]
    tokens = readings.vlm_tokens
    for (_, is_alone), members in groupby(tokens, lambda token: (id(token.block), not token.partners)):
        run = list(members)
        known = [token for token in run if not token.is_math and (not alphabet or set(token.text) <= alphabet)]
        if not is_alone or 2 * letters(known) <= letters(run):
            continue
        block, (before, after) = run[0].block, readings.beside(run)
        has_start, has_end = (
            index not in range(len(tokens)) or tokens[index].block is not block
            for index in (run[0].index - 1, run[-1].index + 1)
        )
        in_block = [token for token, is_edge in ((before, has_start), (after, has_end)) if token and not is_edge]
        if has_own_box(block, frame) and not in_block:
            rivals = [token for token in readings.ocr_tokens if not token.partners and readings.lies_in(token, block)]
        else:
            rivals = _between(before, after, readings)
        place = _place_of(block, [before, after], len(in_block) == 2, rivals, frame)
        near = unread[unread.within([frame.from_shown(corners(place))])]
        illegible = letters([token for token in rivals if token.probability < _LEGIBLE_WORD])
        if max(letters_in(near), illegible) < letters(known) / 2:
            boxes = [token.word.bbox for token in in_block + rivals if token.word.bbox]
            yield Passage(run, enclosing(boxes) if boxes else place, rivals, not in_block)


def take_out(passages: list[Passage], page: Page) -> None:
    """Removes each passage whole, so that the true one can be filled in."""
    gone = set()
    for passage in sorted(passages, key=lambda passage: -passage.tokens[0].index):
        block, start, end = passage.tokens[0].block, passage.tokens[0].span[0], passage.tokens[-1].span[1]
        message = f'The model gave text that is not on the page, and that is left out: "{passage.text[:200]}"'
        page.warn("dropped_text", message, passage.box)
        trace.drop("The page has other text there", [(passage.text, passage.box)])
        if passage.is_whole_block:
            gone.add(id(block))
        else:
            tail = block.text[end:].lstrip(".,;:!?)\"'”’").lstrip(" ")
            head = block.text[:start]
            if tail[:1] in ("", "\n") and (marker := _ONLY_A_MARKER.search(head)):  # It was a whole item of a list.
                del block.line_levels[(line := head.count("\n")) : line + 1]
                head, tail = head[: marker.start()], tail[1:]
            block.text = (head + tail).strip()
    page.set_blocks([block for block in page.blocks if id(block) not in gone])


def _between(before: Token | None, after: Token | None, readings: TwoReadings) -> list[Token]:
    """Lists the unpaired tokens that follow one token of the embedded engine's, or else that lead up to the other."""
    tokens, start, end = readings.ocr_tokens, before.index + 1 if before else 0, after.index if after else None
    for side, step in ((tokens[start:], 1), (tokens[:end][::-1], -1)):
        if lone := list(takewhile(lambda token: not token.partners, side)):
            return lone[::step]
    return []


def _place_of(block: Block, beside: list[Token | None], is_inside: bool, rivals: list[Token], frame: Frame) -> Box:
    """Gives where a run's writing would be: in its block's box, or else between the lines on both its sides."""
    if block.bbox and has_own_box(block, frame) and not is_inside:
        return block.bbox
    (before, after), (width, height) = beside, frame.shown
    boxes = [token.line.bbox for token in (*beside, *rivals) if token and token.line.bbox]
    return enclosing(boxes + [(0, 0, width, 0)] * (not before) + [(0, height, width, height)] * (not after))
