"""Chooses the regions of the embedded engine's reading that a model is to read."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from ocrmill.ocr import Block, Box, Line, Notice, Page, Word
from ocrmill.ocr.engines.vllm.formula_check import EQUATION_NUMBER
from ocrmill.ocr.engines.vllm.pieces import kind_of
from ocrmill.ocr.families.family import Kind
from ocrmill.ocr.image import Points, axes_of, corners, enclosing, overlap, quad_angle, quad_size

_IN_BLOCK = 0.3  # A doubt is about a block if they share this much of the smaller one.
_MIN_UNSURE_WORDS = 4  # With so many, a block that is mostly in doubt is read anew, and not word by word.
_MIN_LETTERS = 3  # A model needs some context. Of a lone mark it makes up a page.
_MOST = 0.5
_MARGIN = 0.12  # In line heights. More would take in the neighbouring lines.
_UNREAD_MARGIN = 0.5  # The box of unread writing is tight around its letters.
_USUAL_LINE = 0.015  # Of the page's longer side.


@dataclass(eq=False)
class Region:
    """Holds a block, a doubt's place, or both. With `lines`, only their doubted words are in question."""

    block: Block | None
    doubts: list[Notice] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    beyond: list[Box] = field(default_factory=list)  # Unread writing lies here, in or beside the block.

    @property
    def kind(self) -> Kind:
        return kind_of(self.block) if self.block and not self.lines else "text"

    def outline(self, page: Page) -> Points:
        """Gives the corners on the page as shown, in the direction of the page's text."""
        parts: list[Word] = [*self.lines] or ([self.block] if self.block else [])
        polygons = [np.array(part.polygon, np.float32) for part in parts or page.blocks if part.polygon]
        turn = math.radians(page.rotation)  # Vertical writing runs down, and is still to be sent as it stands.
        skews = [math.remainder(quad_angle(polygon) - turn, math.pi / 2) for polygon in polygons]
        axes, height = axes_of(turn + float(np.median(skews or [0]))), self.line_height(page)
        around = [corners(box) + _UNREAD_MARGIN * height * corners((-1, -1, 1, 1)) for box in self.beyond]
        along = np.concatenate([*polygons[: len(parts)], *around]) @ axes.T
        low, high = along.min(axis=0) - _MARGIN * height, along.max(axis=0) + _MARGIN * height
        return np.asarray(corners((*low, *high)) @ axes, np.float32)

    def line_height(self, page: Page) -> float:
        lines = self.block.lines if self.block else [line for block in page.blocks for line in block.lines]
        heights = [min(quad_size(np.array(line.polygon, np.float32))) for line in lines if line.polygon]
        return max(4.0, float(np.median(heights))) if heights else _USUAL_LINE * max(page.width, page.height)


def all_regions(page: Page) -> list[Region]:
    """Gives each block but the figures, and each place of unread writing that is in none."""
    regions = [Region(block) for block in page.blocks if block.label != "figure" and block.text]
    figures = [block.bbox for block in page.blocks if block.label == "figure" and block.bbox]
    apart = []
    for doubt, box in ((doubt, doubt.bbox) for doubt in page.doubts if doubt.bbox):
        own = [one for one in regions if one.block and one.block.bbox and overlap(one.block.bbox, box) > _IN_BLOCK]
        if doubt.code == "unread_text" and not own and not any(overlap(box, one) > _MOST for one in figures):
            apart += (own := [Region(None)])
        for region in own:
            region.doubts.append(doubt)
            region.beyond += [box] * (doubt.code == "unread_text" and len(own) == 1)
    return regions + apart


def regions_in_doubt(page: Page, min_confidence: float, wants_math: bool) -> list[Region]:
    """Gives the formulas, the guessed tables, the blocks with unread writing, and the lines with doubted words."""
    guesses = [warning.bbox for warning in page.warnings if warning.code == "table_guessed"]
    chosen = []
    for region in all_regions(page):
        block = region.block
        if region.kind == "formula":
            chosen += [region] * (wants_math and not (block and EQUATION_NUMBER.fullmatch(block.text)))
        elif not block or region.doubts or (block.cells and block.bbox in guesses) or _is_mostly_unsure(block):
            chosen.append(region)
        else:
            chosen += [Region(block, lines=lines) for lines in _unsure_lines(block, min_confidence)]
    return chosen


def is_mostly_in_doubt(page: Page, regions: list[Region]) -> bool:
    """Tells whether the page is better sent whole. Formulas and guessed tables are no doubt of its words."""
    anew = (one.block for one in regions if one.block and one.kind != "formula" and not one.lines)
    doubted = [one.block for one in regions if one.doubts]
    length = sum(len(block.text) for block in anew if _is_mostly_unsure(block) or any(block is b for b in doubted))
    return (page.confidence or 0) < _MOST or length > _MOST * len(page.text)


def _is_mostly_unsure(block: Block) -> bool:
    return len(block.doubted_words()) >= max(_MIN_UNSURE_WORDS, _MOST * len(block.words))


def _unsure_lines(block: Block, min_confidence: float) -> Iterator[list[Line]]:
    """Yields each run of lines in doubt. In a table, the other cells' lines between them go along."""
    unsure = [line for line in block.lines if any(word.is_unsure and _is_a_word(word.text) for word in line.words)]
    if not unsure and (block.confidence or 0) < min_confidence:
        unsure = [line for line in block.lines if (line.confidence or 0) < min_confidence]
    runs = [list(run) for is_in, run in groupby(block.lines, lambda line: id(line) in map(id, unsure)) if is_in]
    for run in (run for run in runs if sum(char.isalnum() for line in run for char in line.text) >= _MIN_LETTERS):
        box = enclosing([line.bbox for line in run if line.bbox])
        yield [line for line in block.lines if line.bbox and overlap(line.bbox, box) > _MOST] if block.cells else run


def _is_a_word(text: str) -> bool:
    return any(character.isalnum() or character == "\ufffd" for character in text)
