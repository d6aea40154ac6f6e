"""Asks the model again, a crop at a time, where its answer does not account for the page's writing."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

import cv2
import numpy as np

from ocrmill.ocr import Block
from ocrmill.ocr.analyse.components import TextComponents
from ocrmill.ocr.engines.vllm.traced import drop_blocks
from ocrmill.ocr.families.answers import placed_blocks
from ocrmill.ocr.families.family import Answer, Ask, Family, Reply, View
from ocrmill.ocr.image import (
    Frame,
    PageImage,
    Pixels,
    Rect,
    as_pixels,
    bounds,
    corners,
    enclosing,
    overlap,
    paper_colour,
)
from ocrmill.ocr.verify.answer_check import Misfit, excess_of, has_own_box, outline_of

_MAX_CROPS = 6  # A page that needs more is not worth mending, and is flagged.
_MARGIN = 0.5  # In letter heights. More would take in the neighbouring lines.
_PAPER = 16  # In pixels. Models expect some paper around the text.
_MAX_ELONGATION = 20  # Some models refuse a longer strip.
_TOKENS_PER_MARK, _SPARE_TOKENS = 6, 200  # This is ample even for a table, and bounds a model that runs on.
_MIN_REPEAT, _MIN_NEAR_REPEAT = 24, 5  # In letters. A number or a few words may well stand twice on a page.
_SAME_TEXT = 0.8
_NEAR = 0.03  # Of the page's height.


class Crop(NamedTuple):
    rect: Rect  # This is on the upright page.
    ask: Ask
    components: TextComponents
    replaces: list[int]  # These are the indices of the blocks that did not fit it.


def ask_for_crops(
    family: Family, view: View, frame: Frame, blocks: list[Block], patches: list[TextComponents], misfits: list[Misfit]
) -> list[Crop]:
    places = [(_around_patch(patch, frame), patch, list[int]()) for patch in patches]
    for misfit in misfits:
        if has_own_box(misfit.blocks[0], frame) and len(misfit.components):
            indices = [index for index, block in enumerate(blocks) if any(block is own for own in misfit.blocks)]
            rect = enclosing([_upright(misfit.blocks[0], frame), _around_patch(misfit.components, frame)])
            places.append((rect, misfit.components, indices))
    crops = []
    pixels = view.image().highres if places else np.zeros((1, 1), np.uint8)
    for rect, components, replaces in sorted(places, key=lambda place: -len(place[1]))[:_MAX_CROPS]:
        left, top, right, bottom = np.clip(rect, 0, frame.upright_size * 2).astype(int).tolist()
        if right > left and bottom > top:
            ask = family.begin(_view_of(_on_paper(pixels[top:bottom, left:right], pixels.shape[1] // 2), view))
            ask.prompts[0].max_tokens = _TOKENS_PER_MARK * len(components) + _SPARE_TOKENS
            crops.append(Crop((left, top, right, bottom), ask, components, replaces))
    return crops


def with_crops(
    family: Family,
    view: View,
    frame: Frame,
    components: TextComponents,
    blocks: list[Block],
    crops: list[Crop],
    replies: list[Reply],
) -> tuple[list[Block], list[Block]]:
    """Gives the blocks with the crops' text among them, and all the crops' blocks that fit their ink.

    Some of the second are not in the first, for the answer had their text already, in a wrong box.
    """
    read = [(crop, _block_of(family, view, frame, crop, reply)) for crop, reply in zip(crops, replies, strict=True)]
    fitting = [(crop, new) for crop, new in read if new and not excess_of([new], crop.components, crop.components)]
    unfit = (new for _, new in read if new and all(new is not own for _, own in fitting))
    replaced = (blocks[index] for crop, _ in fitting for index in crop.replaces)
    drop_blocks("A crop's answer did not fit its ink", unfit)
    drop_blocks("It did not fit its ink, and was read again", replaced)
    kept: list[Block | None] = list(blocks)
    for crop, new in fitting:
        for index in crop.replaces:
            kept[index] = new if index == crop.replaces[0] else None
            if new.label == "text" and not blocks[index].cells:
                new.label = blocks[index].label
    blocks = list(filter(None, kept))
    read_again = [new for crop, new in fitting if crop.replaces]
    for crop, new in (pair for pair in fitting if not pair[0].replaces):
        lines = [] if new.cells else new.text.split("\n")
        if had := [
            line for line in lines if any(_already_has(old, line, crop.rect, components, frame) for old in blocks)
        ]:
            read_again.append(new.model_copy(update={"text": "\n".join(had)}))
            new.text = "\n".join(line for line in lines if line not in had)
        if new.text:
            below = (index for index, block in enumerate(blocks) if _lies_below(block, crop.rect, frame))
            blocks.insert(next(below, len(blocks)), new)
            read_again.append(new)
    return blocks, read_again


def _block_of(family: Family, view: View, frame: Frame, crop: Crop, reply: Reply) -> Block | None:
    answer = family.resume(_view_of(np.zeros((8, 8), np.uint8), view), crop.ask, [reply])
    if not (isinstance(answer, Answer) and answer.is_whole and any(block.text.strip() for block, _ in answer.blocks)):
        return None
    (new,) = placed_blocks(answer.blocks, frame, is_one_region=True)
    if not (new.cells or new.label in ("formula", "code")):  # Alone, any line looks like a heading.
        new.label, new.level = "text", None
    frame.place([(new, corners(crop.rect))])
    return new


def _around_patch(patch: TextComponents, frame: Frame) -> Rect:
    """Gives a patch's box with a margin, wider along the lines, where a short word or a sign may make no mark."""
    upright = bounds(frame.to_upright(corners(patch.rect)))
    left, top, right, bottom = np.add(upright, np.multiply(_MARGIN * patch.size, [-3, -1, 3, 1])).tolist()
    return left, top, right, bottom


def _on_paper(piece: Pixels, min_width: int) -> Pixels:
    """Pads a crop with paper.

    Some servers enlarge every image to one size, which would blow a few words up beyond what a model knows.
    """
    beside = max(_PAPER, (min_width - piece.shape[1]) // 2)
    above = max(_PAPER, ((piece.shape[1] + 2 * beside) // _MAX_ELONGATION - len(piece)) // 2)
    paper = paper_colour(piece)
    return as_pixels(cv2.copyMakeBorder(piece, above, above, beside, beside, cv2.BORDER_CONSTANT, value=paper))


def _already_has(block: Block, line: str, rect: Rect, components: TextComponents, frame: Frame) -> bool:
    """Tells whether a block has a crop's line already, in a box that is too small for it or a little off.

    The rows of a bill are much alike, so the numbers must agree, and the block's own ink must not explain its text.
    """
    wanted, had = ("".join(text.casefold().split()) for text in (line, block.text))
    reach = tuple(np.add(rect, np.multiply(_NEAR * frame.upright_size[1], [-1, -1, 1, 1])))
    min_letters = _MIN_NEAR_REPEAT if overlap(_upright(block, frame), reach) else _MIN_REPEAT
    if sum(map(str.isalpha, line)) < min_letters:
        return False
    if not all(number in had for number in re.findall(r"\d+", line)):
        return False
    matches = SequenceMatcher(None, had, wanted, autojunk=False).get_matching_blocks()
    if sum(match.size for match in matches if match.size >= max(3, len(wanted) / 10)) < _SAME_TEXT * len(wanted):
        return False
    marks = int(components.within([outline_of(block, frame)]).sum()) if has_own_box(block, frame) else 0
    return len(had) - marks >= len(wanted) / 2


def _upright(block: Block, frame: Frame) -> Rect:
    return bounds(frame.to_upright(outline_of(block, frame)))


def _lies_below(block: Block, rect: Rect, frame: Frame) -> bool:
    left, top, right, _ = _upright(block, frame)
    return top > rect[1] and left < rect[2] and right > rect[0]


def _view_of(pixels: Pixels, page: View) -> View:
    image = PageImage(pixels, *pixels.shape[1::-1])
    return View(lambda: image, lambda _: True, is_one_region=True, wants_math=page.wants_math)
