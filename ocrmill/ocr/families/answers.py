"""Turns any family's answer into blocks on the page as shown."""

import re

import numpy as np

from ocrmill.ocr import Block, OcrmillError, mean_confidence
from ocrmill.ocr.families.family import WHOLE_PAGE, Answer
from ocrmill.ocr.image import Frame, corners

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def placed_blocks(answer: Answer, frame: Frame, is_one_region: bool) -> list[Block]:
    if not answer.blocks:
        raise OcrmillError(
            "bad_model_output",
            "The page has ink, but the model's answer was empty or could not be parsed. "
            "Check --model-family, or try --engine embedded.",
        )
    placed = [(_merged([block for block, _ in answer.blocks]), None)] if is_one_region else answer.blocks
    frame.place(
        [(block, corners(rect or WHOLE_PAGE) * np.array(frame.upright_size, np.float32)) for block, rect in placed]
    )
    for block, _ in placed:
        block.text = _CONTROLS.sub("", block.text)
        block.formulas = [_CONTROLS.sub("", formula) for formula in block.formulas]
        for cell in block.cells:
            cell.text = _CONTROLS.sub("", cell.text)
    return [block for block, _ in placed]


def _merged(blocks: list[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    text = "\n".join(block.text for block in blocks if block.text)
    formulas = [formula for block in blocks for formula in block.formulas]
    return Block(text=text, confidence=mean_confidence(blocks), formulas=formulas)
