"""Groups a page's nodes as the network says: into regions, and those into columns."""

from collections import defaultdict
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr import Label, is_number
from ocrmill.ocr.image import enclosing
from ocrmill.ocr.regions.graphics import Rules
from ocrmill.ocr.regions.model.features import graph_of
from ocrmill.ocr.regions.model.graph import ACROSS, LINKS, NEAREST
from ocrmill.ocr.regions.model.network import LABELS, Prediction, predict
from ocrmill.ocr.regions.region import Slot
from ocrmill.ocr.text.lines import Placed, TextLine

Indexes = NDArray[np.intp]

_UNSURE, _SUREST = 1.5, 6  # These are logits. No one link outvotes several others.
_MIN_DOUBTS = 2
_MARGINS: tuple[Label, Label] = "page_header", "page_footer"


class Group(NamedTuple):
    nodes: list[Placed]
    label: Label
    column: int
    is_guess: bool  # It could as well be read across, with what stands beside it, as not.


def find_groups(nodes: list[Placed], rules: Rules, page_size: tuple[float, float]) -> list[Group]:
    graph = graph_of(nodes, rules, page_size)
    prediction = predict(graph)
    _keep_amounts_in_their_rows(nodes, graph.links, prediction)
    starts, kinds = np.nonzero((graph.links >= 0) & np.isin(range(LINKS), NEAREST))
    pairs = np.stack([starts, graph.links[starts, kinds]], axis=1)
    may_join = _may_join(nodes, prediction.labels, pairs)
    regions = _merged(np.arange(len(nodes)), pairs[may_join], prediction.same_region[starts, kinds][may_join])
    logits, is_across = prediction.same_column[starts, kinds], kinds >= ACROSS.start
    rows, is_down = _merged(regions, pairs[is_across], logits[is_across]), ~is_across & (logits > 0)
    logits[is_down] *= ~_is_at_a_fork(rows, nodes, pairs[is_down])
    columns = _merged(rows, pairs, logits)
    votes = _without_stray_margins(nodes, prediction.labels) * np.sqrt([[node.width + 1] for node in nodes])
    doubts = np.bincount(regions[starts], is_across & (np.abs(logits) < _UNSURE), len(nodes))
    is_guess = doubts >= np.maximum(_MIN_DOUBTS, np.bincount(regions[starts], is_across, len(nodes)) / 3)
    return [
        Group([nodes[i] for i in own], LABELS[votes[own].sum(axis=0).argmax()], columns[region], is_guess[region])
        for region, own in _members(regions).items()
    ]


def _keep_amounts_in_their_rows(nodes: list[Placed], links: Indexes, prediction: Prediction) -> None:
    """A column of numbers with nothing to its right means nothing by itself, whatever the network makes of it."""
    is_value = np.array([*(isinstance(node, TextLine) and is_number(node.text) for node in nodes), False])
    above, below, before, after = links[:, NEAREST].T
    ends = np.flatnonzero(is_value[:-1] & (is_value[above] | is_value[below]) & (before >= 0) & (after < 0))
    for logits in (prediction.same_region, prediction.same_column):
        logits[ends, ACROSS.start] = logits[before[ends], ACROSS.start + 1] = _SUREST


def _without_stray_margins(nodes: list[Placed], labels: NDArray[Any]) -> NDArray[Any]:
    """A header lies above the body, and a footer below it. Their lines would else be read out of turn."""
    middles, margins = np.array([node.middle for node in nodes]), [LABELS.index(name) for name in _MARGINS]
    body = [node for node, label in zip(nodes, labels.argmax(axis=1), strict=True) if label not in margins]
    labels[middles > min((node.bottom for node in body), default=np.inf), margins[0]] -= 3 * _SUREST
    labels[middles < max((node.top for node in body), default=-np.inf), margins[1]] -= 3 * _SUREST
    return labels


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


def _is_at_a_fork(groups: Indexes, nodes: list[Placed], pairs: Indexes) -> NDArray[np.bool_]:
    """Marks the links from a group to several that stand side by side. A column ends there."""
    boxes = {group: enclosing([nodes[index].rect for index in own]) for group, own in _members(groups).items()}
    faced, pairs = defaultdict(set), groups[pairs]
    for one, other in pairs.tolist():
        if one != other:
            faced[one, boxes[other][1] > boxes[one][1]].add(other)
            faced[other, boxes[one][1] > boxes[other][1]].add(one)
    forks = set()
    for (one, _), others in faced.items():
        for first, second in pairwise(sorted(others, key=lambda other: boxes[other][1])):
            (left, _, right, bottom), (start, top, end, _) = boxes[first], boxes[second]
            if top < bottom and (right < start or end < left):
                forks |= {(one, first), (first, one), (one, second), (second, one)}
    return np.array([(one, other) in forks for one, other in pairs.tolist()], bool)


def _merged(groups: Indexes, pairs: Indexes, logits: NDArray[Any]) -> Indexes:
    """Joins groups along the surest links first, and only while all the links between two groups are for it in sum."""
    owners, logits = list(range(len(groups))), logits.clip(-_SUREST, _SUREST)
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
