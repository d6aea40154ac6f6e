"""Makes the fast recogniser from PP-OCRv6 small, as RapidOCR ships it, and writes it into the package.

    python -m scripts.training.fast_recogniser

It takes lines that are 32 pixels high. It gives each step's features too, for the script classifier, and what goes into
its last stage, for the Latin head. Nearly all of the published model's time goes to pairs of 1x1 convolutions around a
GELU, and to its head of 18,710 classes. These become 8-bit matrix products. The rest stays in floats, for quantising it
changes the text.
"""

import numpy as np
import onnx

from ocrmill.ocr.networks.ppocr.files import FAST_RECOGNISER, bundled
from scripts.training.graph import Graph, Weights, floats

_FEATURES = 768
# The weights get 7 bits: CPUs without VNNI add pairs of products in 16 bits, which 8-bit weights overflow.
_WEIGHT_RANGE = 63


def fast_recogniser() -> bytes:
    graph = Graph(bundled("rec"))
    quantise(graph)
    (pool,), head = graph.all("AveragePool"), graph.all("MatMul")[-1]
    probabilities = graph.add("Softmax", _product(graph, head.input[0], *graph.layer(head)), axis=2)
    outputs = probabilities, _features(graph, pool), last_stage(graph).input[0]
    return graph.serialised(floats("x", 1, 3, 32, "width"), *outputs)


def quantise(graph: Graph) -> None:
    for erf in graph.all("Erf"):
        _quantise_mixer(graph, graph.before(erf, 3), graph.after(erf, 4))
    _pool_any_height(graph, *graph.all("AveragePool"))


def last_stage(graph: Graph) -> onnx.NodeProto:
    """Finds the last convolution that halves the height."""
    return [node for node in graph.nodes if any(list(one.ints) == [2, 1] for one in node.attribute)][-1]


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
    rows = graph.add("AveragePool", last_stage(graph).input[0], kernel_shape=[2, 2], strides=[2, 2])
    early = graph.add("Reshape", rows, np.array([1, _FEATURES // 2, 1, -1]))
    return graph.add("Concat", early, pool.output[0], axis=1)


if __name__ == "__main__":
    FAST_RECOGNISER.write_bytes(fast_recogniser())
