"""Narrows the recogniser's backbone layer by layer. Each layer is fitted to undo the errors of those before it."""

import copy
import random

import torch
from torch import nn
from torch.nn import functional

from scripts.training.ppocr_network import Mixer, Pool, Stem, convolution

# The channels that each mixer keeps. Those that widen the stream have no way around them, and so keep more.
HIDDEN = [48, 48, 48, 128, 80, 80, 80, 80, 80, 80, 224, 128, 320]
STEM = 16, 16, 16, 32
SAMPLES, MIXER_STEPS, MIXER_BATCH, STEM_STEPS = 300_000, 1500, 512, 1200


def pruned_backbone(teacher, pictures):
    stem, *layers, last_mixer, pool = teacher
    student = nn.Sequential(_pruned_stem(stem, pictures))
    ours, theirs = _through(student, pictures), _through(stem, pictures)
    widths = iter(HIDDEN)
    for layer in layers:
        theirs = _through(layer, theirs)
        is_mixer = isinstance(layer, Mixer)
        student.append(_pruned_mixer(layer, next(widths), ours, theirs) if is_mixer else copy.deepcopy(layer))
        ours = _through(student[-1], ours)
    # The last mixer costs a quarter after the pooling.
    ours, theirs = _through(pool, ours), _through(nn.Sequential(last_mixer, pool), theirs)
    return student.extend([Pool(), _pruned_mixer(last_mixer, next(widths), ours, theirs)])


@torch.no_grad()
def _through(layer, inputs):
    return [layer(x.contiguous(memory_format=torch.channels_last)) for x in inputs]


def _rows(maps, count=SAMPLES):
    """Gives a sample of the maps' places, the same for all maps of one size, as rows of channels."""
    rows = torch.cat([x.permute(0, 2, 3, 1).flatten(0, 2) for x in maps])
    return rows[torch.randperm(len(rows), generator=torch.Generator().manual_seed(0))[:count]]


def _most_telling(channels, wanted, count):
    """Picks channels one by one, each for how much of what is `wanted` it explains beyond those before it."""
    channels = channels - channels.mean(0)
    gram, cross = (channels.T @ channels).double(), (channels.T @ wanted).double()
    floor, chosen = 1e-6 * gram.diag().mean(), []
    for _ in range(count):
        gains = cross.square().sum(1) / (gram.diag().abs() + floor)
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        column = gram[:, best] / (gram[best, best] + floor)
        cross, gram = cross - column.outer(cross[best]), gram - column.outer(gram[best])
    return chosen


def _least_squares(channels, wanted):
    centred = channels - channels.mean(0)
    gram = (centred.T @ centred).double()
    gram += 1e-5 * gram.diag().mean() * torch.eye(len(gram))
    weight = torch.linalg.solve(gram, (centred.T @ wanted).double()).float()
    return weight.T, wanted.mean(0) - channels.mean(0) @ weight


def size_of(weights):
    return max(weights.detach().square().mean().sqrt().item(), 0.02)


def _fit(parameters, loss_at, steps, rate):
    groups = [{"params": [one.requires_grad_()], "lr": rate * size_of(one)} for one in parameters]
    optimiser = torch.optim.Adam(groups, betas=(0.9, 0.98), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: min(step / 30, 1 - step / steps))
    errors = []
    for step in range(steps):
        (loss := loss_at(step)).backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        errors.append(loss.item())
    print(f"A layer's error went from {errors[0]:.4f} to {sum(errors[-20:]) / 20:.4f} of its variance.", flush=True)


def _pruned_mixer(mixer, width, inputs, outputs):
    x, wanted = _rows(inputs), _rows(outputs)
    variance = wanted.var(0).mean()
    wanted = wanted - x if mixer.is_residual else wanted
    # It is fitted on inputs and hidden channels of one scale, which Adam needs, and the scales are then folded in.
    mean, spread = x.mean(0), x.std(0) + 0.1 * x.std(0).mean()
    expand, bias = mixer.expand.weight.flatten(1) * spread, mixer.expand.bias + mixer.expand.weight.flatten(1) @ mean
    x = (x - mean) / spread
    sample = functional.linear(x[:40_000], expand, bias)
    chosen = _most_telling(sample.relu(), wanted[:40_000], width)
    scale = sample.std(0)[chosen]
    first = [expand[chosen] / scale[:, None], bias[chosen] / scale]
    second = [one.contiguous() for one in _least_squares((sample[:, chosen] / scale).relu(), wanted[:40_000])]

    def loss_at(step):
        start = step * MIXER_BATCH % (len(x) - MIXER_BATCH)
        rows = slice(start, start + MIXER_BATCH)
        guess = functional.linear(functional.linear(x[rows], *first).relu(), *second)
        return functional.mse_loss(guess, wanted[rows]) / variance

    _fit(first + second, loss_at, MIXER_STEPS, 0.08)
    expand = first[0] / spread
    return Mixer(
        convolution(expand[..., None, None], first[1] - expand @ mean),
        nn.ReLU(),
        convolution(second[0][..., None, None], second[1]),
    )


def _pruned_stem(stem: Stem, pictures):
    layers, seen = [stem.first, stem.narrow, stem.wide, stem.joined], []
    hooks = [layer.register_forward_hook(lambda _, __, out: seen.append(out.relu())) for layer in layers]
    _through(stem, pictures[:8])
    for hook in hooks:
        hook.remove()
    channels = [_rows(seen[index :: len(layers)], 40_000) for index in range(len(layers))]
    kept = [_most_telling(rows, rows, count) for rows, count in zip(channels, STEM, strict=True)]
    # Each dropped channel is stood in for by its best estimate from the kept ones.
    stand_ins = [_least_squares(rows[:, own], rows) for rows, own in zip(channels, kept, strict=True)]
    joined = torch.block_diag(stand_ins[0][0], stand_ins[2][0]), torch.cat([stand_ins[0][1], stand_ins[2][1]])
    student = copy.deepcopy(stem)
    student.first = convolution(stem.first.weight[kept[0]], stem.first.bias[kept[0]], 2)
    student.narrow = _narrowed(stem.narrow, *stand_ins[0], kept[1])
    student.wide = _narrowed(stem.wide, *stand_ins[1], kept[2])
    student.joined = _narrowed(stem.joined, *joined, kept[3])
    student.last = _narrowed(stem.last, *stand_ins[3], slice(None))
    student.to(memory_format=torch.channels_last)
    wanted, chance = _through(stem, pictures), random.Random(0)
    variance = _rows(wanted[:8]).var(0).mean()

    def loss_at(_):
        index = chance.randrange(len(pictures))
        rows = chance.sample(range(len(pictures[index])), max(1, len(pictures[index]) // 4))
        return functional.mse_loss(student(pictures[index][rows]), wanted[index][rows]) / variance

    _fit(list(student.parameters()), loss_at, STEM_STEPS, 0.02)
    return student


def _narrowed(layer, stand_in, offset, outputs):
    weight = torch.einsum("oihw,ik->okhw", layer.weight, stand_in)
    bias = layer.bias + layer.weight.sum((2, 3)) @ offset
    return convolution(weight[outputs], bias[outputs], layer.stride)
