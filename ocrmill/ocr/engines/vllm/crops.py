"""Asks the model again, a crop at a time, where its answer does not account for the page's writing."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np

from ocrmill.ocr import Block
from ocrmill.ocr.analyse.components import TextComponents
from ocrmill.ocr.engines.vllm.pieces import ask_for_piece, block_of_piece, budget_for, kind_of
from ocrmill.ocr.engines.vllm.traced import drop_blocks
from ocrmill.ocr.families.family import Ask, Family, Kind, Reply, View
from ocrmill.ocr.image import Frame, Rect, bounds, corners, enclosing, overlap
from ocrmill.ocr.verify.answer_check import InkAccount, excess_of, has_own_box, outline_of

_MAX_CROPS = 6  # A page that needs more is not worth mending, and is flagged.
_MARGIN = 0.5  # In letter heights. More would take in the neighbouring lines.
_MIN_REPEAT, _MIN_NEAR_REPEAT = 24, 5  # In letters. A number or a few words may well stand twice on a page.
_MIN_COPY = 48  # In letters. A row may stand twice on a page, but a passage that is so long hardly does.
_SAME_TEXT = 0.8
_NEAR = 0.03  # Of the page's height.


class Crop(NamedTuple):
    rect: Rect  # This is on the upright page.
    ask: Ask
    components: TextComponents
    replaces: list[int]  # These are the indices of the blocks that did not fit it.
    kind: Kind


def ask_for_crops(
    family: Family, view: View, frame: Frame, blocks: list[Block], components: TextComponents, ink: InkAccount
) -> list[Crop]:
    # A crop takes in the whole of each run, for half a word would be misread.
    patches = [components[np.isin(components.runs, patch.runs)] for patch in ink.unread.patches()]
    places: list[tuple[Rect, TextComponents, list[int], Kind]] = []
    for table in ink.tables:  # Its heads and its long cells stand in no column of short ones.
        rect = _around_patch(table, frame)
        heads = [patch for patch in patches if overlap(_around_patch(patch, frame), rect)]
        rect = enclosing([rect, *(_around_patch(patch, frame) for patch in heads)])
        patches = [patch for patch in patches if all(patch is not head for head in heads)]
        places.append((rect, components[components.within([frame.from_upright(corners(rect))])], [], "table"))
    places += [(_around_patch(patch, frame), patch, [], "text") for patch in patches]
    for misfit in ink.misfits:
        if has_own_box(misfit.blocks[0], frame) and len(misfit.components):
            indices = [index for index, block in enumerate(blocks) if any(block is own for own in misfit.blocks)]
            rect = enclosing([_upright(misfit.blocks[0], frame), _around_patch(misfit.components, frame)])
            places.append((rect, misfit.components, indices, kind_of(misfit.blocks[0])))
    crops = []
    pixels = view.image().highres if places else np.zeros((1, 1), np.uint8)
    for rect, own, replaces, kind in sorted(places, key=lambda place: -len(place[1]))[:_MAX_CROPS]:
        left, top, right, bottom = np.clip(rect, 0, frame.upright_size * 2).astype(int).tolist()
        if right > left and bottom > top:
            ask = ask_for_piece(family, pixels[top:bottom, left:right], kind, budget_for(len(own)), pixels.shape[1])
            crops.append(Crop((left, top, right, bottom), ask, own, replaces, kind))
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
    fitting = [(crop, new) for crop, new in read if new and _fits(new, crop, blocks, components, frame)]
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
        had = [line for line in lines if any(_already_has(old, line, crop.rect, components, frame) for old in blocks)]
        if had:
            read_again.append(new.model_copy(update={"text": "\n".join(had)}))
            new.text = "\n".join(line for line in lines if line not in had)
        if new.text:
            below = (index for index, block in enumerate(blocks) if _lies_below(block, crop.rect, frame))
            blocks.insert(next(below, len(blocks)), new)
            read_again.append(new)
    return blocks, read_again


def _block_of(family: Family, view: View, frame: Frame, crop: Crop, reply: Reply) -> Block | None:
    if new := block_of_piece(family, crop.ask, reply, crop.kind, view.wants_math):
        frame.place([(new, corners(crop.rect))])
    return new


def _fits(new: Block, crop: Crop, blocks: list[Block], components: TextComponents, frame: Frame) -> bool:
    """Tells whether a crop's answer is about as long as its ink, and is not a passage from elsewhere on the page."""
    if excess_of([new], crop.components, crop.components):
        return False
    others = [
        block
        for index, block in enumerate(blocks)
        if index not in crop.replaces and not _has_spare_text(block, _MIN_COPY, components, frame)
    ]
    wanted, had = ("".join(text.casefold().split()) for text in (new.text, " ".join(block.text for block in others)))
    copied = sum(wanted[start : start + _MIN_COPY] in had for start in range(len(wanted) - _MIN_COPY + 1))
    return 2 * copied <= max(0, len(wanted) - _MIN_COPY)


def _around_patch(patch: TextComponents, frame: Frame) -> Rect:
    """Gives a patch's box with a margin, wider along the lines, where a short word or a sign has no component."""
    upright = bounds(frame.to_upright(corners(patch.rect)))
    left, top, right, bottom = np.add(upright, np.multiply(_MARGIN * patch.size, [-3, -1, 3, 1])).tolist()
    return left, top, right, bottom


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
    return _has_spare_text(block, len(wanted), components, frame)


def _has_spare_text(block: Block, letters: int, components: TextComponents, frame: Frame) -> bool:
    """Tells whether a block has about so many letters more than its own ink explains."""
    own = int(components.within([outline_of(block, frame)]).sum()) if has_own_box(block, frame) else 0
    return len("".join(block.text.split())) - own >= max(letters / 2, own / 10)


def _upright(block: Block, frame: Frame) -> Rect:
    return bounds(frame.to_upright(outline_of(block, frame)))


def _lies_below(block: Block, rect: Rect, frame: Frame) -> bool:
    left, top, right, _ = _upright(block, frame)
    return top > rect[1] and left < rect[2] and right > rect[0]
