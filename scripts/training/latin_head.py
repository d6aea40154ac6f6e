"""Fine-tunes the fast recogniser's last stage on made-up lines, and writes it into the package as the Latin head.

    pip install torch
    python -m scripts.training.latin_head

The published model has seldom seen fractions, rare signs and old type. Its steps are also too wide for a run of one
digit, since CTC needs a blank between each two. The stages before the last stay as they are, and both heads share them.
"""

import argparse
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from random import Random

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader, IterableDataset

from ocrmill.ocr.image import resize
from ocrmill.ocr.networks.ppocr.files import FAST_RECOGNISER, LATIN_HEAD
from ocrmill.ocr.networks.ppocr.models import Network
from ocrmill.ocr.networks.ppocr.recognition import FAST_STRETCH, pad_strip
from scripts.training.last_stage import LastStage
from scripts.training.printed_lines import any_line
from scripts.training.texts import ALPHABET

_CLASSES = ["", *dict.fromkeys(ALPHABET.replace(" ", "").replace("…", "")), " "]
_POOL, _BATCH_WIDTH, _BATCHES_AN_UPDATE = 1500, 1800, 3  # Lines of like width are batched, up to so many pixels.
_RATE = 0.006  # This is relative to each tensor's own size, since the published ones differ a hundredfold.
_SIZE_OF_NEW_WEIGHTS = 0.03


class Lines(IterableDataset):
    """Lets a second process make the batches."""

    def __iter__(self) -> Iterator[tuple[Tensor, list[str]]]:
        return batches(Random(0))


def batches(chance: Random) -> Iterator[tuple[Tensor, list[str]]]:
    trunk = Network(FAST_RECOGNISER)
    while True:
        lines = sorted(
            filter(_is_spelt, (any_line(chance) for _ in range(_POOL))),
            key=lambda line: line[0].shape[1] / len(line[0]),
        )
        groups, widths = [], [FAST_STRETCH * trunk.height * picture.shape[1] / len(picture) for picture, _ in lines]
        start = 0
        while start < len(lines):
            count = min(12, max(1, round(_BATCH_WIDTH / widths[start])))
            groups.append((lines[start : start + count], np.median(widths[start : start + count])))
            start += count
        for group, width in chance.sample(groups, len(groups)):
            features = [trunk(pad_strip(resize(picture, width, trunk.height)))[-1] for picture, _ in group]
            yield torch.tensor(np.stack(features)).permute(0, 2, 3, 1).contiguous(), [text for _, text in group]


def _is_spelt(line: tuple[np.ndarray, str]) -> bool:
    return set(line[1]) <= set(_CLASSES)


def loss_of(model: LastStage, features: Tensor, texts: list[str]) -> Tensor:
    rows = model(features).log_softmax(2).transpose(0, 1)
    targets = torch.tensor([_CLASSES.index(char) for char in "".join(texts)])
    lengths = [len(rows)] * len(texts), list(map(len, texts))
    losses = functional.ctc_loss(rows, targets, *lengths, reduction="none", zero_infinity=True)
    return (10 * (losses / 10).log1p()).sum()  # A line that is worn past reading must not outweigh the rest.


def train(updates: int) -> LastStage:
    model, source = LastStage(_CLASSES), iter(DataLoader(Lines(), None, num_workers=1, prefetch_factor=100))
    rates = [_RATE * (weight.square().mean().sqrt().item() or _SIZE_OF_NEW_WEIGHTS) for weight in model.parameters()]
    optimiser = torch.optim.Adam([{"params": [weight]} for weight in model.parameters()], fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, rates, updates, pct_start=0.05, anneal_strategy="linear", cycle_momentum=False
    )
    losses = []
    for update in range(1, updates + 1):
        for features, texts in islice(source, _BATCHES_AN_UPDATE):
            loss = loss_of(model, features, texts)
            loss.backward()
            losses.append(loss.item() / len(texts))
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        if update % 100 == 0:
            print(f"{update} of {updates}: loss {np.mean(losses[-100 * _BATCHES_AN_UPDATE :]):.3f}", flush=True)
    return model


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--updates", type=int, default=4500)
    parser.add_argument("--out", type=Path, default=LATIN_HEAD)
    given = parser.parse_args()
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    given.out.write_bytes(train(given.updates).serialised())
