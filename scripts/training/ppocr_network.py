"""The bundled PP-OCR recogniser in PyTorch, with the weights of its ONNX file."""

import onnx
import torch
from torch import nn
from torch.nn import functional

from ocrmill.ocr.recognise.ppocr.files import bundled

BLOCKS, WIDTH, HEADS = 13, 120, 8


class Weights:
    """Hands out the file's layers, in the order in which the graph uses them."""

    def __init__(self):
        graph = onnx.load(bundled("rec")).graph
        tensors = {one.name: torch.tensor(onnx.numpy_helper.to_array(one)) for one in graph.initializer}
        self.queue = []
        for node in graph.node:
            own = [tensors[name] for name in node.input if name in tensors]
            if node.op_type == "Identity" and own:
                tensors[node.output[0]] = own[0]
                continue
            strides = next((tuple(one.ints) for one in node.attribute if one.name == "strides"), None)
            self.queue += [(tensor, strides) for tensor in own if tensor.is_floating_point() and tensor.numel() > 1]

    def take(self):
        return self.queue.pop(0)[0]

    def peek(self):
        return self.queue[0][0]

    def convolution(self, is_depthwise=False, has_norm=False):
        weight, strides = self.queue.pop(0)
        if has_norm:
            scale, shift, mean, variance = (self.take() for _ in range(4))
            scale = scale / (variance + 1e-5).sqrt()
            return convolution(weight * scale.view(-1, 1, 1, 1), shift - mean * scale, strides, is_depthwise)
        return convolution(weight, self.take().flatten(), strides, is_depthwise)

    def linear(self):
        return with_weights(nn.Linear(1, 1), self.take().T, self.take())

    def norm(self, epsilon=1e-5):
        return with_weights(nn.LayerNorm(WIDTH, epsilon), self.take(), self.take())


def with_weights(layer, weight, bias):
    layer.weight, layer.bias = nn.Parameter(weight.detach().contiguous().clone()), nn.Parameter(bias.detach().clone())
    return layer


def convolution(weight, bias, strides=1, is_depthwise=False):
    outputs, inputs, *kernel = weight.shape
    groups, padding = outputs if is_depthwise else 1, [(side - 1) // 2 for side in kernel]
    return with_weights(nn.Conv2d(inputs * groups, outputs, kernel, strides, padding, groups=groups), weight, bias)


class Stem(nn.Module):
    def __init__(self, weights):
        super().__init__()
        self.first, self.narrow, self.wide, self.joined, self.last = (weights.convolution() for _ in range(5))
        self.first = convolution(self.first.weight.sum(1, keepdim=True), self.first.bias, 2)  # Lines come in grey.

    def forward(self, x):
        x = functional.pad(self.first(x).relu(), (0, 1, 0, 1))
        fine = self.wide(functional.pad(self.narrow(x).relu(), (0, 1, 0, 1))).relu()
        return self.last(self.joined(torch.cat([functional.max_pool2d(x, 2, 1), fine], 1)).relu()).relu()


class Spatial(nn.Module):
    """A block's depthwise convolution, with its squeeze and excitation if it has one."""

    def __init__(self, weights):
        super().__init__()
        self.depthwise, self.gate = weights.convolution(is_depthwise=True), None
        if len(weights.peek()) < self.depthwise.out_channels:
            self.gate = nn.Sequential(weights.convolution(), nn.ReLU(), weights.convolution(), nn.Hardsigmoid())

    def forward(self, x):
        x = self.depthwise(x)
        return x * self.gate(x.mean((2, 3), keepdim=True)) if self.gate else x


class Mixer(nn.Module):
    def __init__(self, expand, activation, project):
        super().__init__()
        self.expand, self.activation, self.project = expand, activation, project
        self.is_residual = expand.in_channels == project.out_channels

    def forward(self, x):
        mixed = self.project(self.activation(self.expand(x)))
        return x + mixed if self.is_residual else mixed


class Pool(nn.Module):
    def forward(self, x):
        return functional.avg_pool2d(x, 2)


class Attention(nn.Module):
    def __init__(self, weights):
        super().__init__()
        self.norm, self.projections, self.out = weights.norm(), weights.linear(), weights.linear()
        self.feed_forward = nn.Sequential(weights.norm(), weights.linear(), nn.SiLU(), weights.linear())

    def forward(self, x):
        projected = self.projections(self.norm(x)).reshape(len(x), -1, 3, HEADS, WIDTH // HEADS)
        query, key, value = projected.permute(2, 0, 3, 1, 4)
        attention = (query * (WIDTH // HEADS) ** -0.5 @ key.transpose(2, 3)).softmax(-1)
        x = x + self.out((attention @ value).transpose(1, 2).reshape(len(x), -1, WIDTH))
        return x + self.feed_forward(x)


class Neck(nn.Module):
    def __init__(self, weights):
        super().__init__()
        self.skip, self.reduce = weights.convolution(has_norm=True), weights.convolution(has_norm=True)
        self.local = weights.convolution(is_depthwise=True, has_norm=True)
        self.context = nn.Sequential(Attention(weights), Attention(weights), weights.norm(1e-6))

    def forward(self, x):
        reduced = functional.silu(self.reduce(x))
        steps = (reduced + functional.silu(self.local(reduced))).flatten(2).transpose(1, 2)
        return self.context(steps) + functional.silu(self.skip(x)).flatten(2).transpose(1, 2)


class Recogniser(nn.Module):
    """Takes grey lines that are 32 pixels high. Its backbone is the stem, then pairs of Spatial and Mixer, and Pool."""

    def __init__(self):
        super().__init__()
        weights = Weights()
        self.backbone = nn.Sequential(Stem(weights))
        for _ in range(BLOCKS):
            self.backbone.extend([Spatial(weights), Mixer(weights.convolution(), nn.GELU(), weights.convolution())])
        self.backbone.append(Pool())
        self.neck, self.head = Neck(weights), weights.linear()

    def forward(self, x):
        return self.head(self.neck(self.backbone(x)))
