"""Records a model's reading of a page in its trace. Blocks are in the coordinates of the page as shown."""

from collections.abc import Iterable, Iterator

import numpy as np

from ocrmill.ocr import WORD, Block, Page, Word, trace
from ocrmill.ocr.analyse.components import TextComponents
from ocrmill.ocr.image import Frame, overlap
from ocrmill.ocr.verify.answer_check import outline_of


def drop_blocks(rule: str, blocks: Iterable[Block]) -> None:
    trace.drop(rule, ((block.text, np.array(block.polygon)) for block in blocks if block.polygon))


def trace_result(page: Page, components: TextComponents, frame: Frame) -> None:
    blocks = [block for block in page.blocks if block.polygon]
    lines = [line for block in blocks for line in block.lines if line.polygon]
    trace.record("regions", (_item(block, block.label) for block in blocks))
    trace.record("lines", (_item(line, "placed by the embedded engine") for line in lines))
    trace.record("words", (_item(word, _source(word, page)) for block in blocks for word in _words(block)))
    trace.use_frame(frame)
    trace.record("components", components.traced(components.within([outline_of(block, frame) for block in blocks])))
    if not lines:
        runs = (components[components.runs == number] for number in np.unique(components.runs))
        trace.record("lines", (trace.Item(run.rect, "a run of components") for run in runs))


def _item(part: Word, kind: str) -> trace.Item:
    return trace.Item(np.array(part.polygon), kind, part.text, part.confidence)


def _words(block: Block) -> Iterator[Word]:
    """Gives a word that no second reading has placed the outline and the confidence of its block."""
    placed = [word for word in block.words if word.polygon]
    yield from placed or (block.model_copy(update={"text": word[0]}) for word in WORD.finditer(block.text))


def _source(word: Word, page: Page) -> str:
    filled = (notice.bbox for notice in page.warnings if notice.code == "filled_in" and notice.bbox)
    return "filled in" if word.bbox and any(overlap(word.bbox, box) > 0.5 for box in filled) else "vllm"
