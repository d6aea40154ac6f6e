"""Rewrites the bundled recogniser for a quick first reading, of lines 32 pixels high."""

from pathlib import Path

import numpy as np
import onnx

from ocrmill.ocr.recognise.ppocr.graph import Graph, Weights, floats

FEATURES = 768

# The weights get 7 bits: CPUs without VNNI add pairs of products in 16 bits, which 8-bit weights overflow.
_WEIGHT_RANGE = 63


def quick_recogniser(path: Path, *heads: list[int]) -> list[bytes]:
    """Gives a model of each step's state and features, and for each list of classes one from states to probabilities.

    Nearly all of its time goes to pairs of 1x1 convolutions around a GELU, and to the 18,710-class head.
    These become 8-bit matrix products. The rest stays in floats, for quantising it changes the text.
    """
    graph = Graph(path)
    for erf in graph.all("Erf"):
        _quantise_mixer(graph, graph.before(erf, 3), graph.after(erf, 4))
    (pool,), head = graph.all("AveragePool"), graph.all("MatMul")[-1]
    _pool_any_height(graph, pool)
    states, (matrix, bias) = head.input[0], graph.layer(head)
    models = [graph.serialised(floats("x", 1, 3, "height", "width"), states, _features(graph, pool))]
    for classes in heads:
        probabilities = graph.add("Softmax", _product(graph, states, matrix[:, classes], bias[classes]), axis=2)
        models.append(graph.serialised(floats(states, 1, "steps", len(matrix)), probabilities))
    return models


def _quantise_mixer(graph: Graph, expand: onnx.NodeProto, project: onnx.NodeProto) -> None:
    """Adds the residual with the channels last too. The transposes then merge into the convolutions around them."""
    (first, first_bias), (second, second_bias) = graph.layer(expand), graph.layer(project)
    pixels = graph.add("Transpose", expand.input[0], perm=[0, 2, 3, 1])
    hidden = graph.add("Gelu", _product(graph, pixels, first[:, :, 0, 0].T, first_bias))
    mixed, end = _product(graph, hidden, second[:, :, 0, 0].T, second_bias), graph.after(project)
    if first.shape[1] == len(second):
        mixed, end = graph.add("Add", pixels, mixed), graph.after(end)
    graph.replace(end, graph.add("Transpose", mixed, perm=[0, 3, 1, 2]))


def _product(graph: Graph, source: str, matrix: Weights, bias: Weights) -> str:
    scale = np.abs(matrix).max(axis=0).clip(1e-12) / _WEIGHT_RANGE
    return graph.add("DynamicQuantizeMatMul", source, (matrix / scale).round().astype(np.int8), scale, "", bias)


def _pool_any_height(graph: Graph, pool: onnx.NodeProto) -> None:
    row = graph.add("ReduceMean", pool.input[0], axes=[2])
    graph.replace(pool, graph.add("AveragePool", row, kernel_shape=[1, 2], strides=[1, 2]))


def _features(graph: Graph, pool: onnx.NodeProto) -> str:
    """Gives what the last two stages of the backbone see, which is strokes more than characters."""
    *_, halving = (node for node in graph.nodes if any(list(one.ints) == [2, 1] for one in node.attribute))
    rows = graph.add("AveragePool", halving.input[0], kernel_shape=[2, 2], strides=[2, 2])
    early = graph.add("Reshape", rows, np.array([1, FEATURES // 2, 1, -1]))
    return graph.add("Concat", early, pool.output[0], axis=1)
