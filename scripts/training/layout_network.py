"""The layout model's network in torch, and its fitting. ocrmill/ocr/regions/model/network.py is the same in NumPy."""

from collections.abc import Sequence
from random import Random

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ocrmill.ocr.regions.model.graph import LINKS
from ocrmill.ocr.regions.model.network import LABELS
from scripts.training.layout_examples import Example

_STATE, _MESSAGE, _HIDDEN, _LINK, _LAYERS = 64, 24, 96, 32, 7
_BATCH, _RATE, _SKIPPED = 12, 3e-3, 0.08


class Batch:
    """Holds several pages as one graph."""

    def __init__(self, examples: Sequence[Example]) -> None:
        graphs, counts = [example.graph for example in examples], [len(example.truth) for example in examples]
        starts = np.cumsum([0, *counts])
        self.nodes = torch.from_numpy(np.concatenate([graph.nodes for graph in graphs])).float()
        self.edges = torch.from_numpy(np.concatenate([graph.edges for graph in graphs])).float().flatten(1)
        self.is_link = torch.from_numpy(np.concatenate([graph.links >= 0 for graph in graphs]))
        links = [graph.links.clip(0).astype(int) + start for graph, start in zip(graphs, starts, strict=False)]
        self.links = torch.from_numpy(np.concatenate(links)).long()
        self.truth = torch.from_numpy(np.concatenate([example.truth for example in examples])).long()
        faces = [graph.faces.astype(int) + start for graph, start in zip(graphs, starts, strict=False)]
        self.faces = torch.from_numpy(np.unique(np.concatenate(faces), return_inverse=True)[1])
        self.pages = torch.from_numpy(np.repeat(np.arange(len(counts)), counts))
        self.weights = torch.from_numpy(np.concatenate([_weights(example) for example in examples])).float()

    def of_neighbours(self, values: Tensor) -> Tensor:
        return values.index_select(0, self.links.flatten()).view(*self.links.shape, -1)


def _weights(example: Example) -> np.ndarray:
    """A table of a hundred cells counts for less than a hundred headings."""
    _, regions, counts = np.unique(example.truth[:, 1], return_inverse=True, return_counts=True)
    return counts[regions] ** -0.35 * (example.truth[:, 0] >= 0)


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.send = nn.Linear(_STATE, _MESSAGE)
        self.hidden = nn.Linear(_STATE + (LINKS + 2) * _MESSAGE, _HIDDEN)
        self.update = nn.Linear(_HIDDEN, _STATE)

    def forward(self, state: Tensor, batch: Batch) -> Tensor:
        own = _normalised(state)
        sent = self.send(own)
        received = (batch.of_neighbours(sent) * batch.is_link[..., None]).flatten(1)
        seen = torch.cat([own, received, _means(sent, batch.faces), _means(sent, batch.pages)], 1)
        return state + self.update(self.hidden(seen).relu()) * _kept(len(state), self.training)


def _means(values: Tensor, groups: Tensor) -> Tensor:
    counts = groups.bincount()[:, None]
    return (torch.zeros(len(counts), values.shape[1]).index_add(0, groups, values) / counts).index_select(0, groups)


def _kept(count: int, is_training: bool) -> Tensor:
    """Has a few nodes skip a layer, so that no one path is relied on."""
    return (torch.rand(count, 1) > _SKIPPED) / (1 - _SKIPPED) if is_training else torch.ones(1)


def _normalised(state: Tensor) -> Tensor:
    return state * (state.square().mean(1, keepdim=True) + 1e-5).rsqrt()


class Network(nn.Module):
    def __init__(self, example: Example) -> None:
        super().__init__()
        edges = example.graph.edges[0].size
        self.embed = nn.Linear(example.graph.nodes.shape[1] + edges, _STATE)
        self.layers = nn.ModuleList(Layer() for _ in range(_LAYERS))
        self.label, self.link = nn.Linear(_STATE, len(LABELS)), nn.Linear(_LINK, 2)
        self.start, self.end = nn.Linear(_STATE + edges, LINKS * _LINK), nn.Linear(_STATE, _LINK)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        nodes = batch.nodes * (torch.rand_like(batch.nodes) > 0.03)  # No one feature is to be trusted alone.
        state = self.embed(torch.cat([nodes if self.training else batch.nodes, batch.edges], 1))
        for layer in self.layers:
            state = layer(state, batch)
        state = _normalised(state)
        own = self.start(torch.cat([state, batch.edges], 1)).view(-1, LINKS, _LINK)
        return self.label(state), self.link((own + batch.of_neighbours(self.end(state))).relu())


def losses(network: Network, batch: Batch) -> Tensor:
    """Gives the losses of the labels, the regions and the columns."""
    labels, links = network(batch)
    of_labels = functional.cross_entropy(labels, batch.truth[:, 0].clamp(0), reduction="none", label_smoothing=0.005)
    others = batch.truth[batch.links]
    are_same = (others[..., 1:] == batch.truth[:, None, 1:]).float()
    weights = (batch.weights[:, None] * batch.weights[batch.links]).sqrt() * batch.is_link
    of_links = functional.binary_cross_entropy_with_logits(links, are_same, reduction="none") * weights[..., None]
    return torch.cat([(of_labels * batch.weights).sum()[None], of_links.sum((0, 1)) / 2]) / batch.weights.sum()


def fit(network: Network, examples: list[Example], steps: int, chance: Random) -> None:
    optimiser = torch.optim.AdamW(network.parameters(), _RATE, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, total_steps=steps, pct_start=0.06)
    total = torch.zeros(3)
    for step in range(1, steps + 1):
        own = losses(network, Batch(chance.sample(examples, _BATCH)))
        optimiser.zero_grad()
        own.sum().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1, foreach=True)
        optimiser.step()
        schedule.step()
        total += own.detach()
        if step % 500 == 0:
            print(step, *(f"{loss:.3f}" for loss in total / 500), flush=True)
            total.zero_()
