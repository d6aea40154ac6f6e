"""Turns any family's answer into blocks on the page as shown."""

import re

import numpy as np

from ocrmill.ocr import Block, OcrmillError, mean_confidence
from ocrmill.ocr.families.family import WHOLE_PAGE, Answer, Family, Placed, Reply
from ocrmill.ocr.image import Frame, corners

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_QUOTED = 120


def check_answer(family: Family, answer: Answer, replies: list[Reply]) -> None:
    """Raises if there is nothing in a whole answer, for its page has ink."""
    text = " ".join(_CONTROLS.sub("", replies[-1].text).split()) if replies else ""
    if text.startswith("!!!!") and not text.strip("! "):
        cause = 'The model answers only "!!!!", as some do in float16.'
        raise OcrmillError("bad_model_output", f"{cause} {family.float16_remedy}")
    if answer.is_whole and not (answer.says_blank or any(_has_content(block) for block, _ in answer.blocks)):
        raise OcrmillError(
            "bad_model_output",
            f"The page has ink, but the model's answer was empty or could not be parsed ({text[:_QUOTED]!r}). "
            "Check --model-family, and that the server keeps special tokens; or try --engine embedded.",
        )


def placed_blocks(blocks: list[Placed], frame: Frame, is_one_region: bool = False) -> list[Block]:
    """Gives the blocks that have content their places.

    A block for which the model gave no box gets the whole page's.
    """
    placed = [(block, rect) for block, rect in blocks if _has_content(block)]
    if is_one_region and placed:
        placed = [(_merged([block for block, _ in placed]), None)]
    size = np.array(frame.upright_size, np.float32)
    frame.place([(block, corners(rect or WHOLE_PAGE) * size) for block, rect in placed])
    for block, _ in placed:
        block.text, block.description = _CONTROLS.sub("", block.text), _CONTROLS.sub("", block.description)
        for parts in (block.formulas, block.struck):
            parts[:] = [_CONTROLS.sub("", part) for part in parts]
        for cell in block.cells:
            cell.text = _CONTROLS.sub("", cell.text)
    return [block for block, _ in placed]


def _has_content(block: Block) -> bool:
    """Tells whether a block is a figure or has text, which a table of empty cells has not."""
    return bool(block.text.strip()) or block.label == "figure"


def _merged(blocks: list[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    return Block(
        text="\n".join(block.text for block in blocks if block.text),
        confidence=mean_confidence(blocks),
        formulas=[formula for block in blocks for formula in block.formulas],
        struck=[words for block in blocks for words in block.struck],
        description="\n".join(block.description for block in blocks if block.description),
    )
