"""Edits an ONNX graph."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Weights = NDArray[Any]

_RUNTIMES_OWN = ("Gelu", "DynamicQuantizeMatMul")


class Graph:
    """Holds the nodes as they were read, which stay the same, and the nodes that are to take their places."""

    def __init__(self, path: Path) -> None:
        self.model = onnx.load(path)
        self.weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in self.model.graph.initializer}
        self.nodes: list[onnx.NodeProto] = []
        aliases: dict[str, str] = {}
        for node in self.model.graph.node:
            node.input[:] = [aliases.get(name, name) for name in node.input]
            if node.op_type == "Identity":
                aliases[node.output[0]] = node.input[0]
            else:
                self.nodes.append(node)
        self._makers = {name: node for node in self.nodes for name in node.output}
        self._users = defaultdict(list)
        for node in self.nodes:
            for name in node.input:
                self._users[name].append(node)

    def all(self, kind: str) -> list[onnx.NodeProto]:
        return [node for node in self.nodes if node.op_type == kind]

    def before(self, node: onnx.NodeProto, steps: int = 1) -> onnx.NodeProto:
        for _ in range(steps):
            node = self._makers[node.input[0]]
        return node

    def after(self, node: onnx.NodeProto, steps: int = 1) -> onnx.NodeProto:
        """Follows the last user of each output."""
        for _ in range(steps):
            node = self._users[node.output[0]][-1]
        return node

    def layer(self, node: onnx.NodeProto) -> tuple[Weights, Weights]:
        """Gives the weights of a convolution or a product, and the bias that the next node adds."""
        return self.weights[node.input[1]], self.weights[self.after(node).input[1]].ravel()

    def add(self, kind: str, *inputs: str | Weights, **attributes: Any) -> str:
        """Adds a node, and gives the name of its output."""
        out = f"added.{len(self._makers)}"
        names = [one if isinstance(one, str) else f"{out}.{index}" for index, one in enumerate(inputs)]
        self.weights |= {name: one for name, one in zip(names, inputs, strict=True) if not isinstance(one, str)}
        domain = "com.microsoft" if kind in _RUNTIMES_OWN else ""
        self._makers[out] = helper.make_node(kind, names, [out], domain=domain, **attributes)
        return out

    def replace(self, node: onnx.NodeProto, source: str) -> None:
        """Gives `source` to all the users of this node."""
        self._makers[node.output[0]] = helper.make_node("Identity", [source], node.output)

    def serialised(self, source: onnx.ValueInfoProto, *outputs: str) -> bytes:
        """Makes a model of the nodes that lead from `source` to these outputs."""
        needed, nodes, pending = {source.name}, [], list(outputs)
        while pending:
            if (name := pending.pop()) not in needed:
                needed.add(name)
                if node := self._makers.get(name):
                    needed.update(node.output)
                    nodes.append(node)
                    pending += node.input
        weights = [numpy_helper.from_array(one, name) for name, one in self.weights.items() if name in needed]
        ends = [floats(name) for name in outputs]
        graph = helper.make_graph(nodes, self.model.graph.name, [source], ends, weights)
        opsets = [*self.model.opset_import, helper.make_opsetid("com.microsoft", 1)]
        return bytes(
            helper.make_model(graph, opset_imports=opsets, ir_version=self.model.ir_version).SerializeToString()
        )


def floats(name: str, *shape: int | str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape or None)
