"""Asks a model for one piece of a page, with its family's prompt for the piece's kind."""

import re

import cv2
import numpy as np

from ocrmill.ocr import Block
from ocrmill.ocr.families.answers import placed_blocks
from ocrmill.ocr.families.family import Answer, Ask, Family, Kind, Reply, View
from ocrmill.ocr.image import Frame, PageImage, Pixels, as_pixels, paper_colour

_PAPER = 16  # In pixels. Models expect some paper around the text.
_MAX_ELONGATION = 20  # Some models refuse a longer strip.
_TOKENS_PER_LETTER, _SPARE_TOKENS = 6, 200  # This is ample even for a table, and bounds a model that runs on.


def kind_of(block: Block) -> Kind:
    return "table" if block.cells else "formula" if block.label == "formula" else "text"


def budget_for(letters: int) -> int:
    return _TOKENS_PER_LETTER * letters + _SPARE_TOKENS


def ask_for_piece(family: Family, piece: Pixels, kind: Kind, max_tokens: int, page_width: int) -> Ask:
    """Some servers enlarge every image to one size, which would blow a few words up beyond what a model knows."""
    ask = family.begin(_view_of(_on_paper(piece, 0 if family.reads_only_regions else page_width // 2), kind, True))
    (prompt,) = ask.prompts
    prompt.piece = kind
    prompt.limit_to(max_tokens)
    return ask


def block_of_piece(
    family: Family, ask: Ask, reply: Reply, kind: Kind, wants_math: bool, may_be_cut: bool = False
) -> Block | None:
    """Gives the answer as one block, which is yet to be placed, or None if it is empty or cut off.

    With `may_be_cut`, such an answer loses only its last word. A model that runs on has mostly read the piece first.
    """
    answer = family.resume(_view_of(np.zeros((8, 8), np.uint8), kind, wants_math), ask, [reply])
    if not isinstance(answer, Answer) or not (answer.is_whole or may_be_cut):
        return None
    written = [(block, rect) for block, rect in answer.blocks if block.text.strip()]
    if not written:
        return None
    (new,) = placed_blocks(written, Frame((1, 1), (1, 1)), is_one_region=True)
    if not (new.cells or new.label in ("formula", "code")):  # Alone, any line looks like a heading.
        new.label, new.level = "text", None
    new.text = new.text if answer.is_whole else re.sub(r"\S+$", "", new.text)
    return new


def _on_paper(piece: Pixels, min_width: int) -> Pixels:
    beside = max(_PAPER, (min_width - piece.shape[1]) // 2)
    above = max(_PAPER, ((piece.shape[1] + 2 * beside) // _MAX_ELONGATION - len(piece)) // 2)
    paper = paper_colour(piece)
    return as_pixels(cv2.copyMakeBorder(piece, above, above, beside, beside, cv2.BORDER_CONSTANT, value=paper))


def _view_of(pixels: Pixels, kind: Kind, wants_math: bool) -> View:
    image = PageImage(pixels, *pixels.shape[1::-1])
    return View(lambda: image, lambda _: True, is_one_region=True, wants_math=wants_math, kind=kind)
