"""Makes the fast recogniser from PP-OCRv6 small, as RapidOCR ships it, and writes it into the package.

    python -m scripts.training.fast_recogniser

It takes lines that are 32 pixels high. It gives each step's features too, for the script classifier, and what goes into
its last stage, for the Latin head. Nearly all of the published model's time goes to pairs of 1x1 convolutions around a
GELU, and to its head of 18,710 classes. These become 8-bit matrix products. The rest stays in floats, for quantising it
changes the text.

Nine classes in ten are Chinese or Japanese. They are left out at the steps where some other class is clear.
"""

import numpy as np
import onnx

from ocrmill.ocr.networks.ppocr.decoding import Alphabet
from ocrmill.ocr.networks.ppocr.files import FAST_RECOGNISER, bundled, characters_of
from scripts.training.graph import Graph, Weights, floats

_FEATURES = 768
# The weights get 7 bits: CPUs without VNNI add pairs of products in 16 bits, which 8-bit weights overflow.
_WEIGHT_RANGE = 63
# These are a step's highest logit among the narrow classes. Over the first, the wide ones seldom have 1% between them.
_CLEAR, _FOREIGN = np.float32([18]), np.float32([8])  # With a step under the second, no step of the line is clear.


def fast_recogniser() -> bytes:
    graph = Graph(bundled("rec"))
    quantise(graph)
    (pool,), head = graph.all("AveragePool"), graph.all("MatMul")[-1]
    outputs = (
        *_two_level_head(graph, head.input[0], *graph.layer(head)),
        _features(graph, pool),
        last_stage(graph).input[0],
    )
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


def _two_level_head(graph: Graph, steps: str, matrix: Weights, bias: Weights) -> tuple[str, str, str]:
    """Gives the narrow classes' probabilities at all steps, a 1 for each unclear step, and all classes' at those."""
    narrow = Alphabet(["", *characters_of(bundled("rec")), " "]).narrow
    logits = _product(graph, steps, matrix[:, narrow], bias[narrow])
    peaks = graph.add("ReduceMax", logits, axes=[2], keepdims=0)
    is_foreign = graph.add("Less", graph.add("ReduceMin", peaks), _FOREIGN)
    is_unclear = graph.add("Or", graph.add("Less", peaks, _CLEAR), is_foreign)
    unclear = graph.add("Compress", steps, graph.add("Reshape", is_unclear, np.array([-1])), axis=1)
    return (
        graph.add("Softmax", logits, axis=2),
        graph.add("Cast", is_unclear, to=onnx.TensorProto.FLOAT),
        graph.add("Softmax", _product(graph, unclear, matrix, bias), axis=2),
    )


def _features(graph: Graph, pool: onnx.NodeProto) -> str:
    """Gives what the last two stages of the backbone see, which is strokes more than characters."""
    rows = graph.add("AveragePool", last_stage(graph).input[0], kernel_shape=[2, 2], strides=[2, 2])
    early = graph.add("Reshape", rows, np.array([1, _FEATURES // 2, 1, -1]))
    return graph.add("Concat", early, pool.output[0], axis=1)


if __name__ == "__main__":
    FAST_RECOGNISER.write_bytes(fast_recogniser())
