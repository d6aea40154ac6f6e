"""Groups a page's nodes as the network says: into regions, and those into columns."""

from collections import Counter, defaultdict
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr import Label
from ocrmill.ocr.regions.graphics import Rules
from ocrmill.ocr.regions.model.features import graph_of
from ocrmill.ocr.regions.model.network import LABELS, predict
from ocrmill.ocr.regions.region import Slot
from ocrmill.ocr.text.lines import Placed

_SUREST = 6  # As a logit. No one link outvotes several others.


class Group(NamedTuple):
    nodes: list[Placed]
    label: Label
    column: int


def find_groups(nodes: list[Placed], rules: Rules, page_size: tuple[float, float]) -> list[Group]:
    graph = graph_of(nodes, rules, page_size)
    prediction = predict(graph)
    starts, slots = np.nonzero(graph.links >= 0)
    pairs = np.stack([starts, graph.links[starts, slots]], axis=1)
    # A figure takes in only its own labels, and a table that its rules drew is whole already.
    floats = np.array([node.region.label if isinstance(node, Slot) else "" for node in nodes])
    is_a_label = (prediction.labels.argmax(axis=1) == LABELS.index("figure")) & (floats == "")
    is_text, is_figure = (floats == "")[pairs], (floats == "figure")[pairs]
    may_join = is_text.all(axis=1) | (is_figure & is_a_label[pairs[:, ::-1]]).any(axis=1)
    regions = _merged(np.arange(len(nodes)), pairs[may_join], prediction.same_region[starts, slots][may_join])
    columns = _merged(regions, pairs, prediction.same_column[starts, slots])
    members = defaultdict(list)
    for index, region in enumerate(regions.tolist()):
        members[region].append(index)
    votes = prediction.labels * np.sqrt([[node.width + 1] for node in nodes])
    return [
        Group([nodes[index] for index in own], LABELS[votes[own].sum(axis=0).argmax()], columns[region])
        for region, own in members.items()
    ]


def _merged(groups: NDArray[np.intp], pairs: NDArray[np.intp], logits: NDArray[Any]) -> NDArray[np.intp]:
    """Joins groups along the surest links first, and only while all the links between two groups are for it in sum."""
    owners, logits = list(range(len(groups))), logits.clip(-_SUREST, _SUREST)
    between: dict[int, Counter[int]] = defaultdict(Counter)
    for (one, other), logit in zip(groups[pairs].tolist(), logits.tolist(), strict=True):
        between[one][other] += logit
        between[other][one] += logit

    def owner(group: int) -> int:
        while owners[group] != group:
            owners[group] = group = owners[owners[group]]
        return group

    for pair in groups[pairs[np.argsort(-logits)[: np.sum(logits > 0)]]].tolist():
        small, large = sorted(map(owner, pair), key=lambda group: len(between[group]))
        if small != large and between[small][large] > 0:
            owners[small] = large
            for other, logit in between.pop(small).items():
                if other not in (small, large):
                    between[large][other] += logit
                    between[other][large] += between[other].pop(small)
            del between[large][small]
    return np.array([owner(group) for group in groups.tolist()])
