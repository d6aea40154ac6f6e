"""Compares a model's answer, which has blocks but no words, with the writing on its page. It recognises nothing."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr import Block, Box
from ocrmill.ocr.analyse.components import TextComponents
from ocrmill.ocr.analyse.short_words import table_numbers
from ocrmill.ocr.image import Frame, Pixels, Points, bounds, quad_size
from ocrmill.ocr.verify.judge import Findings

_SLACK = 0.012, 0.004  # Of the page's width and height. Models place boxes on a coarse grid, but a line lies close.
_MIN_TEXT_SHARE = 0.6  # A block has fewer characters than components where letters break up, but never so few.
_MIN_SHORTFALL = 20
_MAX_TEXT_SHARE, _MIN_EXCESS = 2.5, 40  # Components are missed in faint print, but never as many as this.
_COMPONENTS_IF_WIDE = 1.5  # A Chinese or Korean character often falls into several components.
_MAX_FIGURE_SHARE = 1 / 3  # Of the page's writing.
_MAX_LABELS_AREA = 0.5  # Of the figure's box.
_MAX_TABLE_SHARE = 0.6  # Of the figure's writing. The scales of a few charts also stand in rows and columns.
_MARGIN = 0.1  # Headers and footers lie within this share of the page's height.
_AREA_OF_LETTER = 2.5  # In squares of its height, with the space between the lines.
_WHOLE_PAGE = 0.97


class Misfit(NamedTuple):
    """Holds the blocks of one box that have far too little or too much text for its ink."""

    blocks: list[Block]
    box: Box
    components: TextComponents
    excess: int  # In letters. It is below 0 where text is missing.


class InkAccount(NamedTuple):
    """Holds the writing that no block accounts for, apart from its tables, and the blocks that do not fit theirs."""

    unread: TextComponents
    tables: list[TextComponents]
    misfits: list[Misfit]

    def findings(self, frame: Frame) -> Findings:
        findings = Findings.of(self.unread, frame)
        for table in self.tables:
            findings += Findings([(frame.box_of(table.rect), len(table))], len(table))
        for misfit in self.misfits:
            if misfit.excess < 0:
                findings += Findings([(misfit.box, -misfit.excess)], -misfit.excess)
            else:
                findings.doubt("invented_text", "The model gave far more text here than the page has.", misfit.box)
                findings.wrong_letters += misfit.excess
        return findings


def compare_with_ink(
    components: TextComponents,
    blocks: list[Block],
    frame: Frame,
    is_excused: NDArray[np.bool_],
    ink: Pixels | None = None,
) -> InkAccount:
    """Finds what an answer leaves unexplained.

    `is_excused` marks the writing that is accounted for in another way. `ink` is a small map of the upright page,
    which also shows the print that is too faint to make components.
    """
    by_box: dict[Box, list[Block]] = defaultdict(list)
    for block in blocks:
        if block.bbox and has_own_box(block, frame):
            by_box[block.bbox].append(block)
    is_covered, misfits = is_excused.copy(), []
    for box, group in sorted(by_box.items(), key=lambda pair: _area(pair[0])):  # A caption may lie in its table's box.
        is_near = components.within([outline_of(group[0], frame, _SLACK)])
        if any(block.label == "figure" for block in group):
            is_covered |= is_near & is_a_picture(group[0], components, frame)
            continue
        own = components[components.within([outline_of(group[0], frame)]) & ~is_covered]
        if excess := excess_of(group, own, components[is_near], _room_on(ink, group[0], frame, components)):
            misfits.append(Misfit(group, box, own, excess))
        is_covered |= is_near
    tables = np.zeros(len(components), np.intp)
    tables[~is_covered] = table_numbers(components[~is_covered], frame)
    unread = components.left_over(is_covered | (tables > 0))
    if loose := [block for block in blocks if block.text and not has_own_box(block, frame)]:
        own = components[(tables > 0) | (np.isin(components.runs, unread.runs) & ~is_covered)]
        excess = excess_of(loose, own, components)
        if excess > 0 or (excess and not by_box):
            misfits.append(Misfit(loose, (0, 0, *frame.shown), own, excess))
        if excess >= 0 or not by_box:
            return InkAccount(unread[np.zeros(len(unread), bool)], [], misfits)
    return InkAccount(unread, [components[tables == number] for number in np.unique(tables[tables > 0])], misfits)


def excess_of(blocks: Sequence[Block], least: TextComponents, most: TextComponents, room: int = 0) -> int:
    """Counts the letters that the text has too many, or below 0 too few.

    Gives 0 if the text is about enough for the `least` writing that is surely its own, and fits the `most`.
    """
    text = " ".join(block.text for block in blocks)
    given = round(sum(count * _components_of(character) for character, count in Counter(text).items()))
    if given < min(_MIN_TEXT_SHARE * len(least), len(least) - _MIN_SHORTFALL):
        return given - len(least)
    for formula in (formula for block in blocks for formula in block.formulas):
        text = text.replace(formula, "")
    # Short words that stand alone, as in a table, may make no components.
    has_formula = any(block.label == "formula" for block in blocks)
    letters = 0 if has_formula else sum(map(len, re.findall(r"[^\W_]{4,}", text)))
    room = max(room, letters_in(most))
    return letters - room if letters > _MAX_TEXT_SHARE * room + _MIN_EXCESS else 0


def letters_in(components: TextComponents) -> int:
    """Counts the letters that this writing could hold. In handwriting and joined scripts, a component may be a word."""
    lengths = (components.rects[:, 2:] - components.rects[:, :2]).max(axis=1)
    return max(len(components), round(float((lengths / components.sizes).sum())))


def _components_of(character: str) -> float:
    return _COMPONENTS_IF_WIDE if unicodedata.east_asian_width(character) == "W" else not character.isspace()


def is_a_picture(figure: Block, components: TextComponents, frame: Frame) -> bool:
    """Tells whether a figure may keep its writing unread.

    A picture's labels are left out by design. But a model may call mere text or a table a picture, or most of a page.
    """
    outline = outline_of(figure, frame)
    own = components[components.within([outline])]
    is_filled = _AREA_OF_LETTER * float((own.sizes**2).sum()) > _MAX_LABELS_AREA * math.prod(quad_size(outline))
    if np.count_nonzero(table_numbers(own, frame)) > _MAX_TABLE_SHARE * len(own):
        return False
    return len(own) <= _MAX_FIGURE_SHARE * len(components) and not (is_filled and len(own) >= _MIN_SHORTFALL)


def has_own_box(block: Block, frame: Frame) -> bool:
    """Tells whether the model gave the block a box. If not, it has the whole page's."""
    return block.bbox is not None and _area(block.bbox) < _WHOLE_PAGE * frame.shown[0] * frame.shown[1]


def outline_of(block: Block, frame: Frame, slack: tuple[float, float] = (0, 0)) -> Points:
    """Gives the block's corners in the picture's pixels, grown along and across its lines."""
    quad = frame.to_upright(frame.from_shown(np.array(block.polygon)))
    return frame.from_upright(quad + np.sign(quad - quad.mean(axis=0)) * np.multiply(slack, frame.upright_size))


def _room_on(ink: Pixels | None, block: Block, frame: Frame, components: TextComponents) -> int:
    """Counts the letters of the page's usual size that would make as much ink as there is in the block's box."""
    if ink is None or not len(components):
        return 0
    scale = ink.shape[1] / frame.upright_size[0]
    left, top, right, bottom = (
        max(0, int(edge * scale)) for edge in bounds(frame.to_upright(outline_of(block, frame)))
    )
    inked = np.count_nonzero(ink[top : bottom + 1, left : right + 1]) / scale**2
    return round(float(inked) / (_AREA_OF_LETTER * components.size**2))


def _area(box: Box) -> int:
    return (box[2] - box[0]) * (box[3] - box[1])


def is_in_margin(components: TextComponents, frame: Frame) -> NDArray[np.bool_]:
    heights = frame.to_upright(components.rects[:, :2].astype(np.float32))[:, 1] / frame.upright_size[1]
    return np.asarray((heights < _MARGIN) | (heights > 1 - _MARGIN))
