"""Overrules the network where the page leaves no doubt, and a mistake would cost much."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr import is_number
from ocrmill.ocr.regions.model.graph import NEAREST
from ocrmill.ocr.regions.model.network import LABELS, Prediction
from ocrmill.ocr.text.lines import Placed, TextLine

SUREST = 6  # As a logit. No one link outvotes several others.

_HEADER, _FOOTER, _TABLE = (LABELS.index(label) for label in ("page_header", "page_footer", "table"))


def overrule(prediction: Prediction, nodes: list[Placed], links: NDArray[np.intp]) -> None:
    lines = {index: node for index, node in enumerate(nodes) if isinstance(node, TextLine)}
    numbers = {index for index, line in lines.items() if is_number(line.text)}
    cells = {index: tag.cell for index, line in lines.items() if (tag := line.words[0].tag) and tag.cell}
    sizes, labels = Counter(cells.values()), prediction.labels.argmax(axis=1)
    blocks = {index: cell for index, cell in cells.items() if sizes[cell] > 1 and index not in numbers}

    def set_link(one: int, other: int, logit: float) -> None:
        for logits in (prediction.same_region, prediction.same_column):
            logits[one, links[one] == other] = logits[other, links[other] == one] = logit

    for index, line in lines.items():
        above, below, before, after = links[index, NEAREST].tolist()
        if index in numbers and {above, below} & numbers and before >= 0 > after:
            set_link(index, before, SUREST)  # A last column of numbers means nothing by itself.
        elif line.sideways and below >= 0 and labels[below] == _TABLE:
            set_link(index, below, SUREST)
        elif index in blocks and blocks.get(after, blocks[index]) is not blocks[index] and line.text[-1] != ":":
            set_link(index, after, -SUREST)  # Tags set these side by side, as two addresses.
    # A header lies above the body, and a footer below it. Their lines would else be read out of turn.
    body = [node for node, label in zip(nodes, labels, strict=True) if label not in (_HEADER, _FOOTER)]
    middles = np.array([node.middle for node in nodes])
    prediction.labels[middles > min((node.bottom for node in body), default=np.inf), _HEADER] -= 3 * SUREST
    prediction.labels[middles < max((node.top for node in body), default=-np.inf), _FOOTER] -= 3 * SUREST
