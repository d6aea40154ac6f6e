"""Fits the curves of `text/ocr/calibration.py` on dense pages in other scripts, and shows them on those to check on.

It needs Chromium, `scripts/install-fonts` and `scripts/install-languages ara ell heb hin kor rus vie`.
"""

import tempfile
from collections.abc import Iterator
from itertools import pairwise, product
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np

from ocrmill.ocr import PageTask, Source
from ocrmill.ocr.analyse.page import analyse
from ocrmill.ocr.decode.files import load_page
from ocrmill.ocr.image import bounds
from ocrmill.ocr.languages import parse_lang
from ocrmill.ocr.networks.line import Crop
from ocrmill.ocr.networks.ppocr.models import load_models
from ocrmill.ocr.networks.tesseract.recognition import TesseractRecogniser
from ocrmill.ocr.text.ocr.calibration import CURVES, log_odds
from ocrmill.ocr.text.ocr.mixed_lines import words_of
from ocrmill.ocr.text.ocr.vocabulary import is_listed, letters_of
from scripts.synthetic.dense_pages import DENSE_KINDS
from scripts.synthetic.pages import CHECK_SEEDS, truth_of, write_pages

_SEEDS = 3
_UNLISTED_IN_PROSE = 0.07  # The lists leave out about this share of running text. The made-up pages have less.


class Sample(NamedTuple):
    listed: bool | None
    log_odds: float
    is_right: bool


def samples(first_seed: int) -> Iterator[Sample]:
    with tempfile.TemporaryDirectory() as folder:
        for path in write_pages(Path(folder), product(DENSE_KINDS, range(first_seed, first_seed + _SEEDS))):
            yield from _samples_of(path)


def _samples_of(path: Path) -> Iterator[Sample]:
    """A word is right if it is one of the true words within its line's box."""
    truth = truth_of(path)
    analysis = analyse(load_models(None), load_page(PageTask(Source(path), 1)))
    true = [word for region in truth["regions"] for word in region["words"]]
    texts = np.array([word["text"].strip(".,،") for word in true])
    x, y = (np.mean([word["polygon"] for word in true], axis=1) * analysis.frame.shown).T
    recogniser = TesseractRecogniser(parse_lang(truth["language"])[0].code)
    for line in recogniser.read([Crop(analysis.pixels, quad) for quad in analysis.lines]):
        left, top, right, bottom = analysis.frame.box_of(bounds(line.quad))
        within = set(texts[(left < x) & (x < right) & (top < y) & (y < bottom)])
        for word in filter(letters_of, words_of(line)):
            yield Sample(is_listed(word), log_odds(word), letters_of(word) in within)


def as_in_prose(made_up: list[Sample]) -> list[Sample]:
    """Repeats the right words that are in no list, until they are as common as in real text."""
    listed, unlisted = ([each for each in made_up if each.is_right and each.listed is it] for it in (True, False))
    wanted = round(len(listed) * _UNLISTED_IN_PROSE / (1 - _UNLISTED_IN_PROSE))
    return made_up + Random(0).choices(unlisted, k=wanted - len(unlisted))


def fitted_curve(own: list[Sample]) -> tuple[float, float]:
    """Fits a logistic regression by Newton's method."""
    inputs, wanted = np.array([(each.log_odds, 1) for each in own]), np.array([each.is_right for each in own])
    weights = np.zeros(2)
    for _ in range(20):
        given = 1 / (1 + np.exp(-inputs @ weights))
        weights += np.linalg.solve(inputs.T * given * (1 - given) @ inputs, inputs.T @ (wanted - given))
    return tuple(weights.round(2).tolist())


def main() -> None:
    work, check = (as_in_prose(list(samples(first))) for first in (CHECK_SEEDS.stop, CHECK_SEEDS.start))
    curves = {listed: fitted_curve([each for each in work if each.listed is listed]) for listed in CURVES}
    print(f"CURVES = {curves}")
    is_right = np.array([each.is_right for each in check])
    raw, fitted = [each.log_odds for each in check], [np.polyval(curves[each.listed], each.log_odds) for each in check]
    for name, odds in (("Tesseract's own", raw), ("Fitted", fitted)):
        given = 1 / (1 + np.exp(-np.array(odds)))
        print(f"{name}: Brier score {np.mean((given - is_right) ** 2):.4f}")
        for low, high in pairwise((0, 0.5, 0.7, 0.85, 0.95, 1)):
            if (within := (low <= given) & (given < high)).any():
                means = f"confidence {given[within].mean():.3f}, accuracy {is_right[within].mean():.3f}"
                print(f"  {low} to {high}: {within.sum()} words, {means}")


if __name__ == "__main__":
    main()
