"""Rewrites the bundled detector so that it gives the same heat map with less work.

ONNX Runtime convolves in blocks of channels. As published, the graph leaves that layout and enters it again many
times, and copies its largest tensors each time.
"""

from pathlib import Path

import numpy as np
import onnx

from ocrmill.ocr.recognise.ppocr.graph import Graph, Weights

_BLOCK = 16  # AVX-512 has blocks of so many channels, and AVX2 of half as many.
_DEAD = 1e-12


def quick_detector(path: Path) -> bytes:
    graph = Graph(path)
    _fill_the_stems_blocks(graph)
    for erf in graph.all("Erf"):
        _drop_dead_channels(graph, graph.before(erf, 3), graph.after(erf, 4))
    for pool in graph.all("ReduceMean"):
        _return_to_blocks(graph, pool)
    for pool in graph.all("GlobalAveragePool"):
        _scale_in_one_step(graph, pool)
    _enlarge_last(graph)
    return graph.serialised(graph.model.graph.input[0], graph.nodes[-1].output[0])


def _fill_the_stems_blocks(graph: Graph) -> None:
    """Pads the channels to whole blocks, and convolves the two branches apart instead of joining them."""
    first, narrow, wide, joined = graph.all("Conv")[:4]
    start = graph.add("Relu", _padded(graph, first.input[0], *graph.layer(first), strides=[2, 2], pads=[1] * 4))
    fine = start
    for node in (narrow, wide):
        fine = graph.add("Relu", _padded(graph, fine, *graph.layer(node), pads=[0, 0, 1, 1]))
    pooled = graph.add("MaxPool", start, kernel_shape=[2, 2], pads=[0, 0, 1, 1])
    weights, bias = graph.layer(joined)
    halves = [
        graph.add("Conv", source, _in_blocks(half, 1), bias / 2, strides=[2, 2], pads=[1] * 4)
        for source, half in zip((pooled, fine), np.split(weights, 2, axis=1), strict=True)
    ]
    graph.replace(graph.after(joined), graph.add("Add", *halves))


def _padded(graph: Graph, source: str, weights: Weights, bias: Weights, **attributes: list[int]) -> str:
    weights = _in_blocks(weights, 1) if weights.shape[1] > 3 else weights
    return graph.add("Conv", source, _in_blocks(weights, 0), _in_blocks(bias, 0), **attributes)


def _in_blocks(weights: Weights, axis: int) -> Weights:
    return np.pad(weights, [(0, -size % _BLOCK * (index == axis)) for index, size in enumerate(weights.shape)])


def _drop_dead_channels(graph: Graph, expand: onnx.NodeProto, project: onnx.NodeProto) -> None:
    strength = np.abs(graph.weights[project.input[1]]).max(axis=(0, 2, 3))
    count = np.count_nonzero(strength > _DEAD)
    kept = np.sort(np.argsort(-strength)[: count + -count % _BLOCK])
    for name, axis in ((expand.input[1], 0), (graph.after(expand).input[1], 1), (project.input[1], 1)):
        graph.weights[name] = graph.weights[name].take(kept, axis)


def _return_to_blocks(graph: Graph, pool: onnx.NodeProto) -> None:
    """Follows a block's gate with a convolution that changes nothing, so that its residual is added in blocks."""
    scaling = graph.after(pool, 7)
    channels = graph.weights[graph.after(pool).input[1]].shape[1]
    graph.replace(pool, graph.add("GlobalAveragePool", pool.input[0]))
    ones = np.ones((channels, 1, 1, 1), np.float32)
    graph.replace(scaling, graph.add("Conv", graph.add("Mul", *scaling.input), ones, group=channels))


def _scale_in_one_step(graph: Graph, pool: onnx.NodeProto) -> None:
    """The neck's gates compute x + x * gate of a 1x1 convolution x. Scaling its weights does the same."""
    convolution, gate = graph.before(pool), graph.after(pool, 6)
    source, name = convolution.input
    weights = graph.weights[name]
    factor = graph.add("Add", gate.output[0], np.ones(1, np.float32))
    if weights.shape[0] >= weights.shape[1]:
        graph.replace(pool, graph.add("Conv", graph.add("GlobalAveragePool", source), weights))
        scaled = graph.add("Conv", source, graph.add("Mul", weights, graph.add("Transpose", factor, perm=[1, 0, 2, 3])))
    else:
        scaled = graph.add("Mul", convolution.output[0], factor)
    graph.replace(graph.after(gate, 2), scaled)


def _enlarge_last(graph: Graph) -> None:
    """Computes the 4x4 pixels that two transposed convolutions make of each one as channels, and then spreads them."""
    first, second = graph.all("ConvTranspose")
    (spread, spread_bias), (merge, merge_bias) = graph.layer(first), graph.layer(second)
    expand = spread.transpose(2, 3, 1, 0).reshape(-1, len(spread), 1, 1)
    hidden = graph.add("Relu", graph.add("Conv", first.input[0], expand, np.tile(spread_bias, 4)))
    same = np.eye(2, dtype=np.float32)
    project = np.einsum("ai,bj,cyx->aybxijc", same, same, merge[:, 0]).reshape(16, -1, 1, 1)
    pixels = graph.add("Conv", hidden, project, np.tile(merge_bias, 16))
    graph.replace(graph.after(second), graph.add("DepthToSpace", pixels, blocksize=4))
