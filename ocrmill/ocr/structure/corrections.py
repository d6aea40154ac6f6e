"""Puts a person's correction into a page, at every level from which a format is written."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import partial

import numpy as np

from ocrmill.ocr import WORD, Block, Cell, Line, OcrmillError, Page, Word, holds, table_text
from ocrmill.ocr.direction import is_right_to_left
from ocrmill.ocr.image import Points, part_of, set_outline

_FORMULA = re.compile(r"\$\$.+?\$\$|\$[^$\n]+\$", re.DOTALL)
_SLIVER = 0.2  # An added word takes this share of its neighbour's place.


@dataclass(frozen=True)
class Correction:
    """Names a block, or a line or a cell of it, by its index. `was` is the text that the person saw there."""

    block: int
    line: int | None
    cell: int | None
    was: str
    text: str


def apply_correction(page: Page, correction: Correction) -> Page:
    page = page.model_copy(deep=True)
    block, part = _find(page, correction)
    if part.text.split() != correction.was.split():
        raise text_changed()
    text = "\n".join(correction.text.splitlines()).strip("\n") if part is block else " ".join(correction.text.split())
    replaced = Counter(WORD.findall(part.text)) - Counter(WORD.findall(text))
    still_unsure = Counter(block.model_copy(update={"accepted": False}).doubted_words()) - replaced
    if isinstance(part, Line):
        block.text = _with_line_replaced(block, part, text)
        _rewrite([part], text)
    else:
        lines = lines_in(block, part) if isinstance(part, Cell) else block.lines
        for some, their_text in _shares(lines, part, text):
            _rewrite(some, their_text)
        _set_text(part, text)
    if block.cells:
        block.text = table_text(block.cells)
    if block.formulas:
        block.formulas = [*filter(block.text.__contains__, block.formulas), *_new_formulas(block, correction, text)]
    block.struck = [struck for struck in block.struck if struck in block.text]
    block.unsure = [] if block.words else [word for word in still_unsure.elements() if word in block.text]
    if len(block.line_levels) != block.text.count("\n") + 1:
        block.line_levels = []
    page.text = "\n\n".join(each.text for each in page.blocks if each.text)
    page.count_unsure_words()
    return page


def text_changed() -> OcrmillError:
    return OcrmillError("text_changed", "Someone has changed this text meanwhile. Look at it again, and correct that.")


def owner_of(block: Block, line: Line) -> Cell | None:
    cell = max(block.cells, key=partial(_claim, line))
    return cell if holds(cell.bbox, line.bbox) else None


def reword(block: Block, line: Line, text: str) -> bool:
    """Gives a line a better reading, which is no person's correction. Tells whether its place was found."""
    if block.cells:
        cell = owner_of(block, line)
        if not cell or cell.text.count(line.text) != 1:
            return False
        cell.text = cell.text.replace(line.text, text)
        block.text = table_text(block.cells)
    else:
        block.text = _with_line_replaced(block, line, text)
    _rewrite([line], text)
    line.read_as = None
    return True


def _find(page: Page, correction: Correction) -> tuple[Block, Block | Line | Cell]:
    """Gives the block, and the part of it to correct.

    A table's text is its cells', so nothing else of it can be corrected.
    """
    try:
        block = page.blocks[correction.block]
        if bool(block.cells) == (correction.cell is not None):
            if correction.cell is not None:
                return block, block.cells[correction.cell]
            return block, block if correction.line is None else block.lines[correction.line]
    except IndexError:
        pass
    raise OcrmillError("bad_field", "block: the page has no such block, line or cell. In a table, name a `cell`.")


def _set_text(part: Block | Line | Cell, text: str) -> None:
    """Sets the text, and keeps what was read in `read_as` until that is put back."""
    read = _as_read(part)
    part.text, part.read_as = text, None if text == read else read


def _new_formulas(block: Block, correction: Correction, text: str) -> list[str]:
    """Lists the formulas that the person typed.

    What stood between dollar signs before and was no formula, such as two prices, is none now.
    """
    return [found for found in _FORMULA.findall(text) if found not in block.formulas and found not in correction.was]


def _with_line_replaced(block: Block, line: Line, text: str) -> str:
    """Gives the block's text with one line changed.

    A block's text may be indented, or broken otherwise than its lines, so each line is looked for in turn.
    """
    end = 0
    for each in block.lines:
        pattern = re.compile(r"\s*".join(map(re.escape, each.text.split())))
        if not (match := pattern.search(block.text, end)):
            break
        if each is line and text and line.text:
            return block.text[: match.start()] + text + block.text[match.end() :]
        end = match.end()
    return "\n".join(filter(None, (text if each is line else each.text for each in block.lines)))


def lines_in(block: Block, cell: Cell) -> list[Line]:
    """Lists a cell's own lines. A model's cells have no places, so its table's lines are given up."""
    if not cell.bbox:
        block.lines = []
        return []
    inside = [line for line in block.lines if holds(cell.bbox, line.bbox)]
    return [line for line in inside if owner_of(block, line) is cell]


def _claim(line: Line, cell: Cell) -> tuple[bool, bool, float]:
    """Ranks the cells that may own a line, since their boxes overlap on a skewed page or beside a long text.

    The owner was read with the line's text in it, and of several such cells has the box most like the line's.
    """
    if not (cell.bbox and line.bbox and holds(cell.bbox, line.bbox)):
        return False, False, 0
    in_line, in_cell = ("".join(_as_read(part).split()) for part in (line, cell))
    return True, in_line.rstrip("-") in in_cell, -math.dist(cell.bbox, line.bbox)


def _as_read(part: Block | Line | Cell) -> str:
    return part.text if part.read_as is None else part.read_as


def _shares(lines: list[Line], part: Block | Cell, text: str) -> list[tuple[list[Line], str]]:
    """Gives each line its own text where that is known, and else leaves all of it to be shared out."""
    if text == part.read_as:
        return [([line], _as_read(line)) for line in lines]
    rows = [row for row in text.split("\n") if row.strip()]
    old_rows = [row.split() for row in part.text.split("\n") if row.strip()]
    if len(rows) == len(lines) and old_rows == [line.text.split() for line in lines]:
        return [([line], row) for line, row in zip(lines, rows, strict=True)]
    return [(lines, text)]


def _rewrite(lines: list[Line], text: str) -> None:
    """Shares the text out among these lines. Words that stay keep their places, and new ones take the old ones'."""
    if not lines:
        return
    old = [(line, word) for line in lines for word in _words_of(line)]
    spans = list(WORD.finditer(text))
    placed: list[tuple[Line, Word, re.Match[str]]] = []
    matcher = SequenceMatcher(None, [word.text for _, word in old], [span[0] for span in spans], autojunk=False)
    for change, old_start, old_end, start, end in matcher.get_opcodes():
        if change == "equal":
            placed += [(*pair, span) for pair, span in zip(old[old_start:old_end], spans[start:end], strict=True)]
        elif end > start:
            line, quad = _room(old, old_start, old_end) if old else (lines[0], _outline(lines[0]))
            placed += [(line, word, span) for word, span in _spread(spans[start:end], quad, is_right_to_left(text))]
    for line in lines:
        own = [(word, span) for owner, word, span in placed if owner is line]
        _set_text(line, " ".join(text[own[0][1].start() : own[-1][1].end()].split()) if own else "")
        line.words = [word for word, _ in own if word.polygon]


def _words_of(line: Line) -> list[Word]:
    return line.words or [Word(text=text) for text in WORD.findall(line.text)]


def _room(old: list[tuple[Line, Word]], start: int, end: int) -> tuple[Line, Points | None]:
    """Gives the place of the old words that go, as far as they are on one line, or the edge of their neighbour."""
    line, neighbour = old[start if end > start else max(0, start - 1)]
    quads = [_outline(word) for owner, word in old[start:end] if owner is line] or [_outline(neighbour)]
    known = [quad for quad in quads if quad is not None]
    if not known:
        return line, None
    if end == start:
        is_on_its_right = bool(start) != is_right_to_left(line.text)
        return line, part_of(known[0], 1 - _SLIVER, 1) if is_on_its_right else part_of(known[0], 0, _SLIVER)
    along = known[0][1] - known[0][0]
    left, right = (extreme(known, key=lambda quad: float(quad[0] @ along)) for extreme in (min, max))
    return line, np.array([left[0], right[1], right[2], left[3]])


def _spread(spans: list[re.Match[str]], quad: Points | None, runs_left: bool) -> list[tuple[Word, re.Match[str]]]:
    first, length = spans[0].start(), spans[-1].end() - spans[0].start()
    words = [Word(text=span[0]) for span in spans]
    if quad is not None:
        for word, span in zip(words, spans, strict=True):
            start, end = (span.start() - first) / length, (span.end() - first) / length
            set_outline(word, part_of(quad, *((1 - end, 1 - start) if runs_left else (start, end))))
    return list(zip(words, spans, strict=True))


def _outline(part: Word) -> Points | None:
    return np.array(part.polygon, np.float32) if part.polygon and len(part.polygon) == 4 else None
