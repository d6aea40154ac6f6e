"""The last stage and the neck of PP-OCRv6 small in torch, with a head for a smaller alphabet and twice the steps."""

from collections.abc import Iterator

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from ocrmill.ocr.networks.ppocr.files import bundled, characters_of
from scripts.training.fast_recogniser import last_stage, quantise
from scripts.training.graph import Graph, floats

_WIDTH, _HEADS, _CHANNELS = 120, 8, 384
_START_AS = dict.fromkeys("⅓⅔", "½") | dict.fromkeys("⅛⅜⅝⅞", "¾") | {"✗": "✘", "„": ",", "¡": "i", "ſ": "f"}


class LastStage(nn.Module):
    """Takes its weights in the order in which the published graph uses them, and gives them back by their names."""

    def __init__(self, alphabet: list[str]) -> None:
        super().__init__()
        self.alphabet, self.graph = alphabet, Graph(bundled("rec"))
        nodes, weights = self.graph.nodes[self.graph.nodes.index(last_stage(self.graph)) :], self.graph.weights
        used = (name for node in nodes for name in node.input if name in weights and weights[name].size > 50)
        *self.names, matrix, bias = used
        self.weights = nn.ParameterList(torch.tensor(weights[name]) for name in self.names)
        published = ["", *characters_of(bundled("rec")), " "]
        classes = [published.index(char if char in published else _START_AS[char]) for char in alphabet]
        is_new = np.array([char not in published for char in alphabet], np.float32)
        self.matrix = nn.Parameter(torch.tensor(weights[matrix][:, classes]))
        self.bias = nn.Parameter(torch.tensor(weights[bias][classes] - is_new))
        self.halves = nn.Parameter(torch.zeros(2 * _CHANNELS, 2 * _WIDTH))

    def forward(self, features: Tensor) -> Tensor:
        """Takes batches with the channels last, and gives two rows of logits for each step of the published model."""
        take = iter(self.weights)
        x = _mixer(_depthwise(features, take, stride=(2, 1)), take)
        x = _depthwise(x, take)
        x = x * functional.hardsigmoid(_pointwise(_pointwise(x.mean((1, 2), keepdim=True), take).relu(), take))
        x = _depthwise(x + _mixer(x, take), take)
        pairs = (x + _mixer(x, take)).mean(1).unflatten(1, (-1, 2))
        steps = _neck(pairs.mean(2), take)
        halves = steps[:, :, None] + (pairs.flatten(2) @ self.halves).unflatten(2, (2, _WIDTH))
        return halves.flatten(1, 2) @ self.matrix + self.bias

    def serialised(self) -> bytes:
        graph = Graph(bundled("rec"))
        graph.weights |= {name: weight.detach().numpy() for name, weight in zip(self.names, self.weights, strict=True)}
        quantise(graph)
        halves, matrix, bias = (weight.detach().numpy() for weight in (self.halves, self.matrix, self.bias))
        row = graph.add("AveragePool", graph.all("AveragePool")[0].input[0], kernel_shape=[2, 1])
        pairs = graph.add("Reshape", graph.add("Transpose", row, perm=[0, 2, 3, 1]), np.array([1, -1, 2 * _CHANNELS]))
        steps = graph.all("MatMul")[-1].input[0]
        both = graph.add("Add", graph.add("Concat", steps, steps, axis=2), graph.add("MatMul", pairs, halves))
        rows = graph.add("Reshape", both, np.array([1, -1, _WIDTH]))
        probabilities = graph.add("Softmax", graph.add("Add", graph.add("MatMul", rows, matrix), bias), axis=2)
        source = floats(last_stage(graph).input[0], 1, _CHANNELS // 2, 4, "columns")
        model = onnx.load_from_string(graph.serialised(source, probabilities))
        onnx.helper.set_model_props(model, {"character": "\n".join(self.alphabet[1:-1])})
        return bytes(model.SerializeToString())


def _depthwise(x: Tensor, take: Iterator[Tensor], stride: tuple[int, int] = (1, 1)) -> Tensor:
    weight, bias = next(take), next(take).flatten()
    return functional.conv2d(x.permute(0, 3, 1, 2), weight, bias, stride, 1, groups=len(bias)).permute(0, 2, 3, 1)


def _pointwise(x: Tensor, take: Iterator[Tensor]) -> Tensor:
    return functional.linear(x, next(take).flatten(1), next(take).flatten())


def _mixer(x: Tensor, take: Iterator[Tensor]) -> Tensor:
    return _pointwise(functional.gelu(_pointwise(x, take)), take)


def _neck(x: Tensor, take: Iterator[Tensor]) -> Tensor:
    skip, x = (_normalised(x @ next(take).flatten(1).T, take) for _ in range(2))
    near = functional.conv1d(x.mT, next(take)[:, :, 0], padding=3, groups=_WIDTH).mT
    x = x + _normalised(near, take)
    for _ in range(2):
        mixed = _linear(_layer_norm(x, take), take).unflatten(2, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        x = x + _linear(functional.scaled_dot_product_attention(*mixed).transpose(1, 2).flatten(2), take)
        x = x + _linear(functional.silu(_linear(_layer_norm(x, take), take)), take)
    return _layer_norm(x, take) + skip


def _normalised(x: Tensor, take: Iterator[Tensor]) -> Tensor:
    """Applies a batch normalisation with its published statistics, and the activation after it."""
    scale, bias, mean, variance = (next(take) for _ in range(4))
    return functional.silu((x - mean.detach()) * (scale / (variance.detach() + 1e-5).sqrt()) + bias)


def _layer_norm(x: Tensor, take: Iterator[Tensor]) -> Tensor:
    return functional.layer_norm(x, [_WIDTH], next(take), next(take))


def _linear(x: Tensor, take: Iterator[Tensor]) -> Tensor:
    return x @ next(take) + next(take)
