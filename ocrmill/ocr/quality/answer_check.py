"""Compares an answer that has blocks but no words with the writing on its page."""

import unicodedata

import numpy as np

from ocrmill.ocr import Block
from ocrmill.ocr.image import Frame
from ocrmill.ocr.quality.judge import Findings
from ocrmill.ocr.quality.writing import Writing

_SLACK = 0.012  # Of the page's side. The models place their boxes on a coarse grid, and tightly.
_MIN_TEXT_SHARE = 0.5  # A block has fewer characters than marks where letters break up, but never as few as this.
_MIN_SHORTFALL = 20
_MARKS_OF_WIDE_CHARACTER = 3  # A Chinese or Korean character falls into several marks.
_MAX_FIGURE_SHARE = 1 / 3  # A figure's labels are left out by design, but not most of a page's writing.


def left_out(writing: Writing, blocks: list[Block], frame: Frame) -> tuple[Writing, Findings]:
    """Gives the writing outside all blocks, and findings on the blocks that have far too little text for their ink."""
    is_covered, findings = np.zeros(len(writing), bool), Findings()
    to_pixels = np.divide(frame.size, frame.shown)
    for block in blocks:
        quad = np.array(block.polygon) * to_pixels
        grown = quad + np.sign(quad - quad.mean(axis=0)) * _SLACK * np.array(frame.size)
        marks = int(writing.within([quad.astype(np.float32)]).sum())
        if block.label == "figure" and marks > _MAX_FIGURE_SHARE * len(writing):
            continue
        is_covered |= writing.within([grown.astype(np.float32)])
        given = sum(
            _MARKS_OF_WIDE_CHARACTER if unicodedata.east_asian_width(c) == "W" else not c.isspace() for c in block.text
        )
        if block.label != "figure" and block.bbox and given < min(_MIN_TEXT_SHARE * marks, marks - _MIN_SHORTFALL):
            findings += Findings([(block.bbox, marks - given)], marks - given)
    return writing.left_over(is_covered), findings
