"""Groups a page's nodes as the network says: into regions, and those into columns."""

from collections import defaultdict
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr import Label
from ocrmill.ocr.image import enclosing
from ocrmill.ocr.regions.graphics import Rules
from ocrmill.ocr.regions.model.features import graph_of
from ocrmill.ocr.regions.model.graph import ACROSS, LINKS, NEAREST
from ocrmill.ocr.regions.model.network import LABELS, predict
from ocrmill.ocr.regions.model.overrides import SUREST, overrule
from ocrmill.ocr.regions.region import Slot
from ocrmill.ocr.text.lines import Placed

Indexes = NDArray[np.intp]

_TABLE, _MIN_CELLS = LABELS.index("table"), 8
_UNSURE, _MIN_DOUBTS = 1.5, 2  # A region's order is a guess if so many of its links have a smaller logit.


class Group(NamedTuple):
    nodes: list[Placed]
    label: Label
    column: int
    is_guess: bool  # It could as well be read across, with what stands beside it, as not.


def find_groups(nodes: list[Placed], rules: Rules, page_size: tuple[float, float]) -> list[Group]:
    graph = graph_of(nodes, rules, page_size)
    prediction = predict(graph)
    overrule(prediction, nodes, graph.links)
    starts, kinds = np.nonzero((graph.links >= 0) & np.isin(range(LINKS), NEAREST))
    pairs = np.stack([starts, graph.links[starts, kinds]], axis=1)
    may_join = _may_join(nodes, prediction.labels, pairs)
    regions = _merged(np.arange(len(nodes)), pairs[may_join], prediction.same_region[starts, kinds][may_join])
    votes = prediction.labels * np.sqrt([[node.width + 1] for node in nodes])
    _fill_tables(regions, nodes, votes)
    logits, is_across = prediction.same_column[starts, kinds], kinds >= ACROSS.start
    rows, is_down = _merged(regions, pairs[is_across], logits[is_across]), ~is_across & (logits > 0)
    logits[is_down] *= ~_is_at_a_fork(rows, nodes, pairs[is_down])
    columns = _merged(rows, pairs, logits)
    doubts = np.bincount(regions[starts], is_across & (np.abs(logits) < _UNSURE), len(nodes))
    is_guess = doubts >= np.maximum(_MIN_DOUBTS, np.bincount(regions[starts], is_across, len(nodes)) / 3)
    return [
        Group([nodes[i] for i in own], LABELS[votes[own].sum(axis=0).argmax()], columns[region], is_guess[region])
        for region, own in _members(regions).items()
    ]


def _members(groups: Indexes) -> dict[int, list[int]]:
    members = defaultdict(list)
    for index, group in enumerate(groups.tolist()):
        members[group].append(index)
    return members


def _may_join(nodes: list[Placed], labels: NDArray[Any], pairs: Indexes) -> NDArray[np.bool_]:
    """A figure takes in only its own labels, and a table that its rules drew is whole already."""
    floats = np.array([node.region.label if isinstance(node, Slot) else "" for node in nodes])
    is_a_label = (labels.argmax(axis=1) == LABELS.index("figure")) & (floats == "")
    is_labelled = (floats == "figure")[pairs] & is_a_label[pairs[:, ::-1]]
    return np.asarray((floats == "")[pairs].all(axis=1) | is_labelled.any(axis=1))


def _fill_tables(regions: Indexes, nodes: list[Placed], votes: NDArray[Any]) -> None:
    """Gives a table the regions of text within its box. Its rows would else lose a column, such as their names."""
    floats = {regions[index] for index, node in enumerate(nodes) if isinstance(node, Slot)}
    texts = {region: own for region, own in _members(regions).items() if region not in floats}
    boxes = np.reshape([enclosing([nodes[index].rect for index in own]) for own in texts.values()], (-1, 4))
    middles = boxes[:, 1::2].mean(axis=1)
    for box, (region, own) in zip(boxes, texts.items(), strict=True):
        if len(own) > _MIN_CELLS and regions[own[0]] == region and votes[own].sum(axis=0).argmax() == _TABLE:
            slack = nodes[own[0]].size
            is_inside = (boxes[:, :2] > box[:2] - slack).all(axis=1) & (boxes[:, 2:] < box[2:] + slack).all(axis=1)
            is_inside &= (box[1] < middles) & (middles < box[3])
            taken = np.isin(regions, np.array(list(texts))[is_inside])
            regions[taken], votes[taken] = region, votes[own].mean(axis=0)


def _is_at_a_fork(groups: Indexes, nodes: list[Placed], pairs: Indexes) -> NDArray[np.bool_]:
    """Marks the links from a group to several that stand side by side. A column ends there."""
    boxes = {group: enclosing([nodes[index].rect for index in own]) for group, own in _members(groups).items()}
    faced: dict[tuple[int, bool], set[int]] = defaultdict(set)
    links = groups[pairs].tolist()
    for one, other in links + [link[::-1] for link in links]:
        faced[one, boxes[other][1] > boxes[one][1]] |= {other} - {one}
    forks = set()
    for (one, _), others in faced.items():
        for first, second in pairwise(sorted(others, key=lambda other: boxes[other][1])):
            (left, _, right, bottom), (start, top, end, _) = boxes[first], boxes[second]
            if top < bottom and (right < start or end < left):
                forks |= {(one, first), (first, one), (one, second), (second, one)}
    return np.array([(one, other) in forks for one, other in links], bool)


def _merged(groups: Indexes, pairs: Indexes, logits: NDArray[Any]) -> Indexes:
    """Joins groups along the surest links first, and only while all the links between two groups are for it in sum."""
    owners, logits = list(range(len(groups))), logits.clip(-SUREST, SUREST)
    between: dict[int, dict[int, float]] = defaultdict(lambda: defaultdict(float))
    for (one, other), logit in zip(groups[pairs].tolist(), logits.tolist(), strict=True):
        between[one][other] += logit
        between[other][one] += logit

    def owner(group: int) -> int:
        while owners[group] != group:
            owners[group] = owners[owners[group]]
            group = owners[group]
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
