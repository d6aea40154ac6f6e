"""Asks the model again, a crop at a time, for the writing that its answer left out."""

from typing import NamedTuple

import numpy as np

from ocrmill.ocr import Block
from ocrmill.ocr.families.answers import placed_blocks
from ocrmill.ocr.families.family import Answer, Ask, Family, Reply, View
from ocrmill.ocr.image import Frame, PageImage, Rect, bounds, corners
from ocrmill.ocr.quality.writing import Writing

_MAX_CROPS = 6  # A page that needs more is not worth mending, and is flagged.
_MIN_LETTERS = 6
_MIN_REPEAT = 12
_MARGIN = 1.5  # In letter heights.


class Crop(NamedTuple):
    rect: Rect  # This is on the upright page.
    ask: Ask


def ask_for_crops(family: Family, view: View, frame: Frame, unread: Writing) -> list[Crop]:
    image, crops = view.image(), []
    for patch in unread.patches()[:_MAX_CROPS]:
        if len(patch) >= _MIN_LETTERS:
            rect = np.add(
                bounds(frame.to_upright(corners(patch.rect))), np.multiply(_MARGIN * patch.size, [-1, -1, 1, 1])
            )
            left, top, right, bottom = rect.clip(0, frame.upright_size * 2).astype(int).tolist()
            piece = PageImage(np.ascontiguousarray(image.highres[top:bottom, left:right]), right - left, bottom - top)
            crops.append(Crop((left, top, right, bottom), family.begin(_view_of(piece, view))))
    return crops


def with_crops(
    family: Family, view: View, frame: Frame, blocks: list[Block], crops: list[Crop], replies: list[Reply]
) -> tuple[list[Block], list[Block]]:
    """Sets each crop's text before the first block below it. Gives apart what the answer had, in a wrong box."""
    blocks, misplaced = list(blocks), []
    for crop, reply in zip(crops, replies, strict=True):
        answer = family.resume(_view_of(PageImage(np.zeros((8, 8), np.uint8), 8, 8), view), crop.ask, [reply])
        if isinstance(answer, Answer) and answer.is_whole and any(block.text for block, _ in answer.blocks):
            (new,) = placed_blocks(answer, frame, is_one_region=True)
            frame.place([(new, corners(crop.rect))])
            index = next((i for i, block in enumerate(blocks) if _lies_below(block, crop.rect, frame)), len(blocks))
            if _is_new(new.text, blocks):
                blocks.insert(index, new)
            else:
                misplaced.append(new)
    return blocks, misplaced


def _is_new(text: str, blocks: list[Block]) -> bool:
    """A few words may well stand twice on a page."""
    words = " ".join(text.split())
    return len(words) < _MIN_REPEAT or not any(words in " ".join(block.text.split()) for block in blocks)


def _lies_below(block: Block, rect: Rect, frame: Frame) -> bool:
    left, top, right, _ = bounds(frame.to_upright(np.array(block.polygon) * np.divide(frame.size, frame.shown)))
    return top > rect[1] and left < rect[2] and right > rect[0]


def _view_of(piece: PageImage, page: View) -> View:
    return View(lambda: piece, lambda _: True, is_one_region=True, wants_math=page.wants_math)
