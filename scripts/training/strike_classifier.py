"""Trains the classifier that finds struck words, on made-up ones, and writes it into the package.

pip install torch
python -m scripts.training.strike_classifier
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from random import Random

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from ocrmill.ocr.networks.line import Crop
from ocrmill.ocr.networks.strike_classifier import HEIGHT, NETWORK, WIDTH, tiles_of
from scripts.training.struck_words import any_word

_BATCH, _RATE = 128, 0.004
# Each layer has its channels, its kernel and its stride. The fourth leaves one row.
_LAYERS = [(12, (5, 5), (2, 2)), (24, (3, 3), (2, 2)), (32, (3, 3), (2, 1)), (48, (4, 3), (4, 2)), (48, (1, 3), (1, 1))]


class Classifier(nn.Module):
    """Takes the tiles as the channels of one picture, and gives a row of logits, as `Network.run` has it."""

    def __init__(self) -> None:
        super().__init__()
        self.layers, given = nn.Sequential(), 1
        for channels, kernel, stride in _LAYERS:
            padding = kernel[0] // 2 * (kernel[0] % 2), kernel[1] // 2
            self.layers += nn.Sequential(
                nn.Conv2d(given, channels, kernel, stride, padding, bias=False), nn.BatchNorm2d(channels), nn.ReLU()
            )
            given = channels
        self.head = nn.Sequential(nn.Linear(2 * given, 32), nn.ReLU(), nn.Linear(32, 1))

    def forward(self, tiles: Tensor) -> Tensor:
        columns = self.layers(tiles.transpose(0, 1)).flatten(2)
        return self.head(torch.cat([columns.mean(2), columns.amax(2)], 1)).T


def examples(seed: int) -> list[tuple[np.ndarray, bool]]:
    chance = Random(f"word {seed}")
    return [(np.float16(chance.choice(tiles_of(Crop.whole(word)))), is_struck) for word, is_struck in any_word(chance)]


def train(tiles: Tensor, labels: Tensor, epochs: int) -> Classifier:
    torch.manual_seed(0)
    model = Classifier().to(memory_format=torch.channels_last)
    batches = [batch for _ in range(epochs) for batch in torch.randperm(len(tiles)).split(_BATCH)]
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, len(batches), pct_start=0.1)
    for step, batch in enumerate(batches):
        given = tiles[batch].float()
        given = given.flip(2) if step % 4 == 0 else given  # Mirrored letters stand in for other scripts.
        optimiser.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(model(given[None])[0], labels[batch].float()).backward()
        optimiser.step()
        schedule.step()
    return model.eval()


def report(model: Classifier, tiles: Tensor, labels: Tensor) -> None:
    with torch.no_grad():
        logits = torch.cat([model(batch.float()[None])[0] for batch in tiles.split(_BATCH)])
    for least in range(10):
        found, false = ((logits[labels == label] > least).float().mean() for label in (True, False))
        print(f"A logit over {least}: {found:.1%} of held-out struck tiles, and {false:.3%} of the others")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--words", type=int, default=260_000)
    parser.add_argument("--epochs", type=int, default=6)
    given = parser.parse_args()
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    with ProcessPoolExecutor() as pool:
        made = [example for word in pool.map(examples, range(given.words), chunksize=500) for example in word]
    tiles, labels = (torch.from_numpy(np.stack(column)) for column in zip(*made, strict=True))
    held_out = len(made) // 12
    model = train(tiles[held_out:], labels[held_out:], given.epochs)
    report(model, tiles[:held_out], labels[:held_out])
    sample, axes = torch.zeros(1, 2, HEIGHT, WIDTH), {"tiles": {1: "count"}}
    torch.onnx.export(model, (sample,), NETWORK, input_names=["tiles"], dynamic_axes=axes, dynamo=False)


if __name__ == "__main__":
    main()
