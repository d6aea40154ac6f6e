"""Tells the script of a line, and its orientation, from the features that the bundled recogniser computes anyway.

The weights are made by `scripts/training/script_classifier.py`, from lines that it renders.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr.languages import HAN, LATIN, SCRIPTS
from ocrmill.ocr.networks.weights import load_weights

NO_SCRIPT = ""  # Digits, signs, formulas and stray marks belong to none.
CLASSES = (NO_SCRIPT, LATIN, HAN, *SCRIPTS)
WEIGHTS = Path(__file__).with_suffix(".npz")

_FEW_STEPS = 2


@dataclass(frozen=True)
class ScriptScores:
    """Holds, for each step along a line, the probability of each script when upright and when upside down."""

    steps: NDArray[np.float32]

    @classmethod
    def of(cls, features: NDArray[np.float32]) -> Self:
        first, first_bias, second, second_bias = load_weights(WEIGHTS, np.float32).values()
        logits = np.maximum(features @ first + first_bias, 0) @ second + second_bias
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return cls((odds / odds.sum(axis=1, keepdims=True)).reshape(-1, 2, len(CLASSES)))

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros((0, 2, len(CLASSES)), np.float32))

    def between(self, start: float, end: float) -> Self:
        """Takes the steps between two places along the line, which run from 0 to 1."""
        count = len(self.steps)
        return type(self)(self.steps[max(0, int(start * count)) : int(end * count) + 1])

    def without(self, scripts: Iterable[str]) -> Self:
        """Counts what these scripts have as no script's."""
        steps, columns = self.steps.copy(), [CLASSES.index(script) for script in scripts]
        steps[:, :, 0] += steps[:, :, columns].sum(axis=2)
        steps[:, :, columns] = 0
        return type(self)(steps)

    def lengths(self) -> dict[str, float]:
        """Gives how many steps of the line are in each script. A step is a little under a letter wide."""
        return dict(zip(CLASSES, self.steps.sum(axis=(0, 1)).tolist(), strict=True))

    @property
    def may_be_upside_down(self) -> bool:
        """Tells whether the line is worth reading the other way up. Digits show no orientation, so they always are."""
        upright, upside_down = self.steps[:, :, 1:].sum(axis=(0, 2)).tolist()
        return bool(upright < 2 * upside_down + _FEW_STEPS)

    @property
    def other_steps(self) -> tuple[float, float]:
        """Gives how many steps are in a script that the bundled model lacks: upright, and upside down."""
        upright, upside_down = self.steps[:, :, -len(SCRIPTS) :].sum(axis=(0, 2)).tolist()
        return upright, upside_down
