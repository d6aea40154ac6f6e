"""Rewrites PP-OCR's ONNX graphs for speed, in memory, as a worker starts."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

FEATURES = 768

_MIN_CHANNELS = 96
# The weights get 7 bits: CPUs without VNNI add pairs of products in 16 bits, which 8-bit weights overflow.
_WEIGHT_RANGE = 63
_NEGLIGIBLE = 1e-15  # The product of two weights above this is still a normal float.


def without_subnormals(path: Path) -> bytes:
    """Sets the vanishingly small weights to zero.

    Training left the bundled detector's dead channels with subnormal weights, which Intel's CPUs multiply in
    microcode. Two of its layers then take longer than all the others together.
    """
    model = onnx.load(path)
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            weights = numpy_helper.to_array(tensor)
            if (is_negligible := np.abs(weights) < _NEGLIGIBLE).any():
                tensor.CopyFrom(numpy_helper.from_array(np.where(is_negligible, np.float32(0), weights), tensor.name))
    return bytes(model.SerializeToString())


def quick_recogniser(path: Path) -> bytes:
    """Builds the bundled recogniser for lines 32 pixels high. Its second output is each step's features.

    Nearly all of its time goes to pairs of 1x1 convolutions around a GELU, and to the 18,710-class head.
    These become 8-bit matrix products. The rest stays in floats, for quantising it changes the text.
    """
    graph = _Graph(onnx.load(path))
    for node in list(graph.nodes):
        if node.op_type == "Erf":
            graph.quantise_mixer(node)
        elif node.op_type == "AveragePool":
            graph.pool_any_height(node)
    graph.quantise_head()
    graph.add_features()
    return graph.serialised()


class _Graph:
    def __init__(self, model: onnx.ModelProto) -> None:
        self.model = model
        self.weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
        self.nodes: list[onnx.NodeProto] = []
        aliases: dict[str, str] = {}
        for node in model.graph.node:
            node.input[:] = [aliases.get(name, name) for name in node.input]
            if node.op_type == "Identity":
                aliases[node.output[0]] = node.input[0]
            else:
                self.nodes.append(node)
        self.maker = {node.output[0]: node for node in self.nodes}
        self.users = defaultdict(list)
        for node in self.nodes:
            for name in node.input:
                self.users[name].append(node)
        self.replacements: dict[str, list[onnx.NodeProto]] = {}

    def quantise_mixer(self, erf: onnx.NodeProto) -> None:
        """Matches Conv, Add, GELU (as Div, Erf, Add, Mul, Mul), Conv, Add."""
        first_bias = self.maker[self.maker[erf.input[0]].input[0]]
        first = self.maker[first_bias.input[0]]
        second = self._after(erf, 4)
        second_bias = self._after(second, 1)
        if self.weights[first.input[1]].shape[1] < _MIN_CHANNELS:
            return
        out = second_bias.output[0]
        self.replacements[out] = [
            helper.make_node("Transpose", [first.input[0]], [f"{out}.in"], perm=[0, 2, 3, 1]),
            self._product(f"{out}.in", f"{out}.wide", self._matrix(first), first_bias),
            helper.make_node("Gelu", [f"{out}.wide"], [f"{out}.gelu"], domain="com.microsoft"),
            self._product(f"{out}.gelu", f"{out}.narrow", self._matrix(second), second_bias),
            helper.make_node("Transpose", [f"{out}.narrow"], [out], perm=[0, 3, 1, 2]),
        ]

    def quantise_head(self) -> None:
        bias = self.maker[self.nodes[-1].input[0]]
        head = self.maker[bias.input[0]]
        out = bias.output[0]
        self.replacements[out] = [self._product(head.input[0], out, self.weights[head.input[1]], bias)]

    def pool_any_height(self, pool: onnx.NodeProto) -> None:
        out = pool.output[0]
        self.replacements[out] = [
            helper.make_node("ReduceMean", [pool.input[0]], [f"{out}.row"], axes=[2]),
            helper.make_node("AveragePool", [f"{out}.row"], [out], kernel_shape=[1, 2], strides=[1, 2]),
        ]
        self.model.graph.input[0].type.tensor_type.shape.dim[2].dim_param = "height"

    def add_features(self) -> None:
        """Gives out what the last two stages of the backbone see, which is strokes more than characters."""
        (pool,) = (node for node in self.nodes if node.op_type == "AveragePool")
        *_, halving = (node for node in self.nodes if any(list(a.ints) == [2, 1] for a in node.attribute))
        self.weights["features.shape"] = np.array([1, FEATURES // 2, 1, -1])
        self.nodes += [
            helper.make_node("AveragePool", halving.input[:1], ["features.rows"], kernel_shape=[2, 2], strides=[2, 2]),
            helper.make_node("Reshape", ["features.rows", "features.shape"], ["features.early"]),
            helper.make_node("Concat", ["features.early", pool.output[0]], ["features"], axis=1),
        ]
        self.model.graph.output.append(helper.make_tensor_value_info("features", onnx.TensorProto.FLOAT, None))

    def serialised(self) -> bytes:
        needed = {output.name for output in self.model.graph.output}
        kept = []
        for original in reversed(self.nodes):
            for node in reversed(self.replacements.get(original.output[0], [original])):
                if needed.intersection(node.output):
                    needed.update(node.input)
                    kept.append(node)
        weights = [numpy_helper.from_array(v, name) for name, v in self.weights.items() if name in needed]
        old = self.model.graph
        graph = helper.make_graph(kept[::-1], old.name, old.input, old.output, weights)
        opsets = [*self.model.opset_import, helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=self.model.ir_version)
        return bytes(model.SerializeToString())

    def _after(self, node: onnx.NodeProto, steps: int) -> onnx.NodeProto:
        for _ in range(steps):
            (node,) = self.users[node.output[0]]
        return node

    def _matrix(self, convolution: onnx.NodeProto) -> NDArray[Any]:
        return self.weights[convolution.input[1]][:, :, 0, 0].T

    def _product(self, source: str, out: str, matrix: NDArray[Any], bias: onnx.NodeProto) -> onnx.NodeProto:
        scale = np.abs(matrix).max(axis=0).clip(1e-12) / _WEIGHT_RANGE
        self.weights[f"{out}.weights"] = np.ascontiguousarray((matrix / scale).round().astype(np.int8))
        self.weights[f"{out}.scale"] = scale.astype(np.float32)
        self.weights[f"{out}.bias"] = self.weights[bias.input[1]].ravel()
        inputs = [source, f"{out}.weights", f"{out}.scale", "", f"{out}.bias"]
        return helper.make_node("DynamicQuantizeMatMul", inputs, [out], domain="com.microsoft")
