"""Runs the network, which scripts/training/layout_model.py fits on made-up documents."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr import Label
from ocrmill.ocr.networks.weights import load_weights
from ocrmill.ocr.regions.model.features import Graph

WEIGHTS = Path(__file__).with_name("weights.npz")
MEMBERS = 4  # Networks that are fitted alike err on different real pages, so their answers are averaged.
LABELS: list[Label] = ["text", "heading", "list_item", "caption", "footnote", "page_header", "page_footer"]
LABELS += ["table", "formula", "code", "figure"]


class Prediction(NamedTuple):
    """Holds logits: of each node's `LABELS`, and that each link stays within a region, and within a column."""

    labels: NDArray[Any]
    same_region: NDArray[Any]
    same_column: NDArray[Any]


def predict(graph: Graph) -> Prediction:
    members = (_predicted(graph, member) for member in range(MEMBERS))
    return Prediction(*(np.mean(logits, axis=0) for logits in zip(*members, strict=True)))


def _predicted(graph: Graph, member: int) -> Prediction:
    weights, count = load_weights(WEIGHTS, np.float32), len(graph.nodes)

    def linear(name: str, values: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(values @ weights[f"{member}.{name}.weight"].T + weights[f"{member}.{name}.bias"])

    state = linear("embed", np.hstack([graph.nodes, graph.edges.reshape(count, -1)]))
    for layer in range(sum(name.endswith("send.bias") for name in weights) // MEMBERS):
        own = _normalised(state)
        sent = linear(f"layers.{layer}.send", own)
        received = (sent[graph.links] * (graph.links >= 0)[..., None]).reshape(count, -1)
        sums = np.zeros((graph.faces.max() + 1, sent.shape[1]), np.float32)
        np.add.at(sums, graph.faces, sent)
        of_face = (sums / np.bincount(graph.faces)[:, None].astype(np.float32))[graph.faces]
        of_page = np.tile(sent.mean(axis=0), (count, 1))
        hidden = linear(f"layers.{layer}.hidden", np.hstack([own, received, of_face, of_page]))
        state = state + linear(f"layers.{layer}.update", hidden.clip(0))
    state = _normalised(state)
    own = linear("start", np.hstack([state, graph.edges.reshape(count, -1)])).reshape(*graph.links.shape, -1)
    links = linear("link", (own + linear("end", state)[graph.links]).clip(0))
    return Prediction(linear("label", state), links[..., 0], links[..., 1])


def _normalised(state: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(state / np.sqrt(np.square(state).mean(axis=1, keepdims=True) + 1e-5))
