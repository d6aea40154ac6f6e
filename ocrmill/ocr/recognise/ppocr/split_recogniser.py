"""Splits the bundled recogniser into a body and heads: as it is, and in 8 bits for a quick first reading."""

from collections.abc import Callable

import numpy as np
import onnx
from numpy.typing import NDArray

from ocrmill.ocr.recognise.ppocr.graph import Graph, Weights, floats

FEATURES = 768

# The weights get 7 bits: CPUs without VNNI add pairs of products in 16 bits, which 8-bit weights overflow.
_WEIGHT_RANGE = 63


def full_recogniser(graph: Graph, is_han: NDArray[np.bool_]) -> list[bytes]:
    """Gives a body that leads to each step's state, the whole head, and the head without the Chinese characters."""
    states = graph.all("MatMul")[-1].input[0]
    return [graph.serialised(floats("x", 1, 3, 48, "width"), states), *_heads(graph, is_han, _float_product)]


def quick_recogniser(graph: Graph, is_han: NDArray[np.bool_]) -> list[bytes]:
    """Gives the same for lines 32 pixels high, with each step's features as the body's second output.

    Nearly all of the time goes to pairs of 1x1 convolutions around a GELU, and to the 18,710-class head.
    These become 8-bit matrix products. The rest stays in floats, for quantising it changes the text.
    """
    for erf in graph.all("Erf"):
        _quantise_mixer(graph, graph.before(erf, 3), graph.after(erf, 4))
    (pool,), states = graph.all("AveragePool"), graph.all("MatMul")[-1].input[0]
    _pool_any_height(graph, pool)
    body = graph.serialised(floats("x", 1, 3, 32, "width"), states, _features(graph, pool))
    return [body, *_heads(graph, is_han, _product)]


def _heads(graph: Graph, is_han: NDArray[np.bool_], product: Callable[..., str]) -> list[bytes]:
    node = graph.all("MatMul")[-1]
    states, (matrix, bias) = node.input[0], graph.layer(node)
    source = floats(states, 1, "steps", len(matrix))
    every, kept = product(graph, states, matrix, bias), product(graph, states, matrix[:, ~is_han], bias[~is_han])
    lead = _lead(graph, states, kept, matrix.compress(is_han, axis=1))
    return [
        graph.serialised(source, graph.add("Softmax", every, axis=2)),
        graph.serialised(source, graph.add("Softmax", kept, axis=2), lead),
    ]


def _lead(graph: Graph, states: str, logits: str, left_out: Weights) -> str:
    """Gives by how many standard deviations a step's best logit lies above the mean of those that are left out."""
    mean = graph.add("MatMul", states, left_out.mean(axis=1, keepdims=True))
    root = np.linalg.cholesky(np.cov(left_out, dtype=np.float32))
    deviation = graph.add("ReduceL2", graph.add("MatMul", states, root), axes=[2])
    return graph.add("Div", graph.add("Sub", graph.add("ReduceMax", logits, axes=[2]), mean), deviation)


def _float_product(graph: Graph, source: str, matrix: Weights, bias: Weights) -> str:
    return graph.add("Add", graph.add("MatMul", source, matrix), bias)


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
