"""Holds a model's blocks beside the embedded engine's reading of the same page, token by token."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property
from itertools import groupby, pairwise

import numpy as np

from ocrmill.ocr import CJK_RANGES, Block, Cell, Line, Notice, Page, Word, is_cjk
from ocrmill.ocr.image import Frame, Points, set_outline
from ocrmill.ocr.languages import folded
from ocrmill.ocr.verify.alignment import align
from ocrmill.ocr.verify.answer_check import has_own_box

_MARKS = "".join(char for char in map(chr, range(0x300, 0x1800)) if unicodedata.category(char)[0] == "M")
_LETTER = rf"(?:[^\W_{CJK_RANGES}]|[{_MARKS}])"  # In the scripts of India, most vowels are marks.
_IN_A_NUMBER = r"(?<=\d)(?:[.,:]|[/-] ?| \. )\d"  # Models that learnt from PDFs write "0 . 5".
TOKEN = re.compile(rf"\\[A-Za-z]+|(?=\w)[{CJK_RANGES}]|{_LETTER}+(?:{_IN_A_NUMBER}{_LETTER}*)*")

_ONLY_NUMBERS = re.compile(r"(?:[^A-Za-z^_]|\\(?:pm|times|approx|sim|leq?|geq?)(?![A-Za-z]))*")
_NEAR = 0.005  # Of the page's side.
_ALIKE = 0.6
_ANCHOR_WORDS, _ANCHOR_LETTERS = 3, 10  # So much in a row does not stand in two unrelated texts.
_TELLING_LETTERS = 4
_SAME_TEXT = 0.4  # Two readings of one text share more of their letters than this.
MIN_PASSAGE = 4  # In words. Fewer are a misreading.
_NO_LINE = Line(text="")


@dataclass(eq=False)
class Token:
    """A word or a number without its punctuation. `span` is its place in its block's text, or in its word's."""

    text: str
    span: tuple[int, int]
    block: Block
    partners: list["Token"] = field(default_factory=list)
    group: list["Token"] = field(default_factory=list)  # These have the same partners, and it is among them.
    is_math: bool = False
    word: Word = field(default_factory=lambda: _NO_LINE)  # This and `line` are the embedded engine's.
    line: Line = field(default_factory=lambda: _NO_LINE)
    index: int = 0  # This is its place in its reading.
    confidence: float = 1  # Of a model's token, this is the probability that it is right.

    @cached_property
    def key(self) -> str:
        return folded(self.text)

    @property
    def probability(self) -> float:
        """Gives the chance, by the embedded engine, that its word is right."""
        return 1.0 if self.word.confidence is None else self.word.confidence

    @property
    def is_borne_out(self) -> bool:
        """Tells whether the other reading has this or something like it."""
        own, other = ("".join(token.key for token in tokens) for tokens in (self.group, self.partners))
        return bool(other) and (own == other or SequenceMatcher(None, own, other).ratio() >= _ALIKE)


class TwoReadings:
    """Pairs the model's tokens with the embedded engine's. Each list keeps its own order."""

    def __init__(self, blocks: list[Block], second: Page, frame: Frame) -> None:
        self.vlm_tokens = [token for block in blocks for token in _vlm_tokens_in(block)]
        self.ocr_tokens = [token for block in second.blocks for token in _ocr_tokens_in(block)]
        for tokens in (self.vlm_tokens, self.ocr_tokens):
            for index, token in enumerate(tokens):
                token.index = index
        self._frame, self._slack = frame, _NEAR * max(frame.shown)
        for link in align([t.key for t in self.vlm_tokens], [t.key for t in self.ocr_tokens], self._is_near):
            vlm_tokens = self.vlm_tokens[link.vlm.start : link.vlm.stop]
            ocr_tokens = self.ocr_tokens[link.ocr.start : link.ocr.stop]
            for own, others in ((vlm_tokens, ocr_tokens), (ocr_tokens, vlm_tokens)):
                for token in own:
                    token.group, token.partners = own, others
        lengths = Counter(id(token.block) for token in self.ocr_tokens for _ in token.text)
        for _, members in groupby(self.vlm_tokens, lambda token: id(token.block)):
            tokens = [token for token in members if not token.is_math]
            _part_chance_pairs(tokens)
            _part_other_texts(tokens, lengths)

    def beside(self, run: list[Token]) -> tuple[Token | None, Token | None]:
        """Gives the embedded engine's tokens for the nearest paired ones before and after a run of the model's."""
        earlier = (self.vlm_tokens[index] for index in range(run[0].index - 1, -1, -1))
        later = (self.vlm_tokens[index] for index in range(run[-1].index + 1, len(self.vlm_tokens)))
        return (
            next((token.partners[-1] for token in earlier if token.partners), None),
            next((token.partners[0] for token in later if token.partners), None),
        )

    def lies_in(self, ocr_token: Token, block: Block, slack: float = 0) -> bool:
        if not (block.bbox and ocr_token.word.bbox and has_own_box(block, self._frame)):
            return False
        (left, top, right, bottom), (x0, y0, x1, y1) = block.bbox, ocr_token.word.bbox
        return left - slack < (x0 + x1) / 2 < right + slack and top - slack < (y0 + y1) / 2 < bottom + slack

    def outlines(self, tokens: list[Token]) -> list[Points]:
        """Gives the corners of these tokens' words in the picture's pixels."""
        return [self._frame.from_shown(np.array(token.word.polygon)).astype(np.float32) for token in tokens]

    def _is_near(self, vlm_index: int, ocr_index: int) -> bool:
        return self.lies_in(self.ocr_tokens[ocr_index], self.vlm_tokens[vlm_index].block, self._slack)


def _part_chance_pairs(tokens: list[Token]) -> None:
    """Unpairs all of a passage that is mostly not on the page.

    Any two texts share some short words. Left paired, these would let the true text be woven into the invented one.
    """
    runs: list[list[Token]] = []
    in_sequence = {one for pair in pairwise(tokens) if _follow_each_other(*pair) for one in pair}
    is_borne_out = {token: token.is_borne_out if token in in_sequence else _is_telling(token) for token in tokens}
    for token in tokens:
        if runs and is_borne_out[token] and is_borne_out[last := runs[-1][-1]] and _follow_each_other(last, token):
            runs[-1].append(token)
        else:
            runs.append([token])
    for is_anchor, members in groupby(runs, _is_an_anchor):
        stretch = [token for run in members for token in run]
        foreign = [token for token in stretch if not is_borne_out[token]]
        if not is_anchor and len(foreign) >= MIN_PASSAGE and 2 * letters(foreign) > letters(stretch):
            _part(stretch)


def _follow_each_other(one: Token, other: Token) -> bool:
    own, next_ones = one.partners, other.partners
    return bool(own and next_ones) and 0 <= next_ones[0].index - own[0].index <= len(own)


def _is_telling(lone: Token) -> bool:
    """Out of sequence, a short word or a similar one is no evidence."""
    is_rare = len(lone.key) >= _TELLING_LETTERS or not lone.text.isalpha()
    return is_rare and [lone.key] == [partner.key for partner in lone.partners]


def _is_an_anchor(run: list[Token]) -> bool:
    """A Chinese character tells about as much as three letters."""
    length = sum(3 if is_cjk(token.text) else len(token.text) for token in run)
    return len(run) >= _ANCHOR_WORDS and length >= _ANCHOR_LETTERS


def _part_other_texts(tokens: list[Token], lengths: Counter[int]) -> None:
    """Unpairs a block from those of the embedded engine's with which it shares only some phrases."""
    paired = [token for token in tokens if token.partners]
    if letters(paired) < _SAME_TEXT * letters(tokens):
        for source in {id(token.partners[0].block) for token in paired}:
            shared = [token for token in paired if token.partners and id(token.partners[0].block) == source]
            if letters(shared) < _SAME_TEXT * lengths[source]:
                _part(shared)


def _part(tokens: list[Token]) -> None:
    for member in [member for token in tokens for member in (*token.group, *token.partners)]:
        member.group, member.partners = [], []


def letters(tokens: list[Token]) -> int:
    return sum(len(token.text) for token in tokens)


def at_size(page: Page, size: tuple[int, int]) -> Page:
    """Gives a copy in another drawing's pixels, for a PDF is drawn more finely for the embedded engine."""
    page, scale = Page.model_validate(page.model_dump()), np.divide(size, (page.width or 1, page.height or 1))
    if (page.width, page.height) == size:
        return page
    lines = [line for block in page.blocks for line in block.lines]
    for part in (*page.blocks, *lines, *(word for line in lines for word in line.words)):
        set_outline(part, np.array(part.polygon) * scale)
    for line in lines:
        line.baseline = line.baseline and [(round(x * scale[0]), round(y * scale[1])) for x, y in line.baseline]
    others: list[Notice | Cell] = [*page.warnings, *(cell for block in page.blocks for cell in block.cells)]
    for boxed in others:
        boxed.bbox = boxed.bbox and tuple(np.multiply(boxed.bbox, np.tile(scale, 2)).round().astype(int).tolist())
    for font in (block.font for block in page.blocks if block.font):
        font.size = round(font.size * scale[1], 1)
    return page


def _vlm_tokens_in(block: Block) -> Iterator[Token]:
    """Yields the tokens of a model's block. Models write a mere percentage as math too, and that can be compared."""
    is_latex = [block.label == "formula"] * len(block.text)
    is_math = is_latex.copy()
    for formula in set(block.formulas):
        for found in re.finditer(re.escape(formula), block.text):
            is_latex[found.start() : found.end()] = [True] * len(formula)
            is_math[found.start() : found.end()] = [not _ONLY_NUMBERS.fullmatch(formula)] * len(formula)
    for found in TOKEN.finditer(block.text):
        token = Token(found[0], found.span(), block, is_math=is_math[found.start()])
        if token.key and not (is_latex[found.start()] and found[0].startswith("\\")):
            yield token


def _ocr_tokens_in(block: Block) -> Iterator[Token]:
    for line in block.lines:
        for word in line.words:
            tokens = (Token(found[0], found.span(), block, word=word, line=line) for found in TOKEN.finditer(word.text))
            yield from (token for token in tokens if token.key)
