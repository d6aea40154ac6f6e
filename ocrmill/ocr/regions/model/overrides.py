"""Overrules the network where the page leaves no doubt, and a mistake would cost much."""

from bisect import bisect
from collections import Counter
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr import is_number
from ocrmill.ocr.regions.model.graph import NEAREST
from ocrmill.ocr.regions.model.network import LABELS, Prediction
from ocrmill.ocr.text.lines import Placed, TextLine

SUREST = 6  # As a logit. No one link outvotes several others.

_HEADER, _FOOTER, _TABLE, _TEXT = (LABELS.index(label) for label in ("page_header", "page_footer", "table", "text"))
_IN_LINE, _NEARBY = 0.35, 7  # In line heights.
_MIN_EDGE = 4  # So many lines nearby end at a gutter, and so many go on in mid-sentence after it.

_middle = attrgetter("middle")


def overrule(prediction: Prediction, nodes: list[Placed], links: NDArray[np.intp]) -> None:
    lines = {index: node for index, node in enumerate(nodes) if isinstance(node, TextLine)}
    numbers = {index for index, line in lines.items() if is_number(line.text)}
    cells = {index: tag.cell for index, line in lines.items() if (tag := line.words[0].tag) and tag.cell}
    sizes, labels = Counter(cells.values()), prediction.labels.argmax(axis=1)
    blocks = {index: cell for index, cell in cells.items() if sizes[cell] > 1 and index not in numbers}
    prose = {index for index, line in lines.items() if labels[index] == _TEXT and not line.face.monospaced}
    from_the_top = sorted((lines[index] for index in prose), key=_middle)

    def set_link(one: int, other: int, logit: float) -> None:
        for logits in (prediction.same_region, prediction.same_column):
            logits[one, links[one] == other] = logits[other, links[other] == one] = logit

    for index, line in lines.items():
        above, below, before, after = links[index, NEAREST].tolist()
        if index in numbers and {above, below} & numbers and before >= 0 > after:
            set_link(index, before, SUREST)  # A last column of numbers means nothing by itself.
        elif {index, after} <= prose and _is_a_gutter(line, lines[after], from_the_top):
            set_link(index, after, -SUREST)
        elif line.sideways and below >= 0 and labels[below] == _TABLE:
            set_link(index, below, SUREST)
        elif index in blocks and blocks.get(after, blocks[index]) is not blocks[index] and line.text[-1] != ":":
            set_link(index, after, -SUREST)  # Tags set these side by side, as two addresses.
    # A header lies above the body, and a footer below it. Their lines would else be read out of turn.
    body = [node for node, label in zip(nodes, labels, strict=True) if label not in (_HEADER, _FOOTER)]
    middles = np.array([node.middle for node in nodes])
    prediction.labels[middles > min((node.bottom for node in body), default=np.inf), _HEADER] -= 3 * SUREST
    prediction.labels[middles < max((node.top for node in body), default=-np.inf), _FOOTER] -= 3 * SUREST


def _is_a_gutter(left: TextLine, right: TextLine, prose: list[TextLine]) -> bool:
    """Tells a gutter from the spaces of justified text, which may be as wide."""
    first, last = (bisect(prose, left.middle + sign * _NEARBY * left.size, key=_middle) for sign in (-1, 1))
    near, slack = prose[first:last], _IN_LINE * left.size
    ends = sum(abs(line.right - left.right) < slack and line.text[-1] != ":" for line in near)
    starts = [line.text[0] for line in near if abs(line.left - right.left) < slack]
    crossing = sum(line.left < left.right - slack and right.left + slack < line.right for line in near)
    return min(ends, sum(char.isalpha() and not char.isupper() for char in starts)) >= _MIN_EDGE and crossing < 2
