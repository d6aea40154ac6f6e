"""Fits the model that weighs the readings of a word, on made-up pages, and writes it into the package.

    pip install torch
    python -m scripts.training.word_model

Run it again after any change to the recognisers or to the features.
"""

import argparse
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from random import Random
from typing import NamedTuple

import cv2
import numpy as np
import torch
from rapidfuzz.distance import Levenshtein

from ocrmill.ocr.networks.lattice import UNIFY
from ocrmill.ocr.networks.line import Crop
from ocrmill.ocr.networks.ppocr.models import load_models
from ocrmill.ocr.networks.ppocr.recognition import recognise_fast
from ocrmill.ocr.text.ocr.consensus import add_full_size_opinions
from ocrmill.ocr.text.ocr.spans import Span, spans_of
from ocrmill.ocr.text.ocr.word_model import WEIGHTS, PageFacts, features, needs_latin_head, normalise_word
from scripts.training.printed_lines import any_page

_HIDDEN = 16
_LEGIBLE = 0.6  # The reader drops a line with lower scores.
_PLAIN = 0.98  # Words that both heads score higher are seldom read again, so only some of them are here.


class Example(NamedTuple):
    """Holds a row for each candidate of one span."""

    features: np.ndarray
    is_right: list[bool]
    is_exact: list[bool]
    needs_latin_head: bool


def examples_of_page(seed: int) -> list[Example]:
    models, chance = load_models(None), Random(f"page {seed}")
    pictures, texts = zip(*any_page(chance), strict=True)
    truths: dict[Span, str] = {}
    for line, text in zip(recognise_fast(models, list(map(Crop.whole, pictures))), texts, strict=True):
        if len(line.lattices) > 1 and (line.confidence > _LEGIBLE or len(text) < 3):
            spans = spans_of(line)
            truths |= zip(spans, _shared_out(text.translate(UNIFY), spans), strict=True)
    facts = PageFacts.of(list(truths))
    examples = list(_examples(list(truths), truths, facts))
    unsure = [span for span in truths if not _is_plain(span) or chance.random() < 0.05]
    add_full_size_opinions(models, unsure)
    return examples + list(_examples(unsure, truths, facts))


def _is_plain(span: Span) -> bool:
    return len(set(span.readings)) == 1 and all(symbol.score > _PLAIN for symbol in span.own)


def _shared_out(truth: str, spans: list[Span]) -> list[str]:
    """Gives each span its part of the line's true text."""
    read = " ".join(span.readings[1] for span in spans)
    places = [len(truth)] * (len(read) + 2)
    for step in Levenshtein.opcodes(read, truth):
        for index in range(step.src_start, step.src_end):
            places[index] = min(step.dest_start + index - step.src_start, step.dest_end)
    ends = [places[end] for end in np.cumsum([len(span.readings[1]) + 1 for span in spans]) - 1]
    return [truth[start:end].strip() for start, end in zip([0, *ends], ends, strict=False)]


def _examples(spans: list[Span], truths: dict[Span, str], facts: PageFacts) -> Iterator[Example]:
    rows = iter(features(spans, facts) if spans else [])
    for span in spans:
        own, truth = np.float32([next(rows) for _ in span.candidates]), truths[span]
        is_right = [normalise_word(text) == normalise_word(truth) for text in span.candidates]
        yield Example(own, is_right, [text == truth for text in span.candidates], needs_latin_head(span))


def fitted(examples: list[Example]) -> list[np.ndarray]:
    """Takes a softmax over each span's candidates and one more, which stands for none of them.

    Made-up lines flatter the head that was tuned on them: on real print the two are about as good. So each example is
    also given with the heads swapped, unless it has one of the marks that the Latin head was tuned for.
    """
    swapped = [2, 3, 0, 1, *range(4, examples[0].features.shape[1])]
    examples = examples + [
        one if one.needs_latin_head else one._replace(features=one.features[:, swapped]) for one in examples
    ]
    rows = torch.tensor(np.concatenate([one.features for one in examples]))
    owner = torch.repeat_interleave(torch.tensor([len(one.features) for one in examples]))
    is_right = torch.tensor(np.concatenate([one.is_right for one in examples]))
    is_exact = torch.tensor(np.concatenate([one.is_exact for one in examples]))

    def sums(values: torch.Tensor) -> torch.Tensor:
        return torch.zeros(len(examples)).index_add(0, owner, values)

    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(rows.shape[1], _HIDDEN), torch.nn.Tanh(), torch.nn.Linear(_HIDDEN, 1))
    optimiser = torch.optim.LBFGS(network.parameters(), max_iter=250, line_search_fn="strong_wolfe")
    has_none, has_exact = sums(is_right.float()) == 0, sums(is_exact.float()) > 0

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        odds = network(rows)[:, 0].clamp(-30, 30).exp()
        right = sums(odds * is_right) + has_none
        choice = (right[has_exact] / sums(odds * is_exact)[has_exact]).log().sum() / len(examples)
        size = network[0].weight.square().sum() + network[2].weight.square().sum()
        total = ((1 + sums(odds)) / right).log().mean() + choice + 5e-5 * size
        total.backward()
        return total

    optimiser.step(loss)
    print(f"{len(examples) // 2} words, loss {loss().item():.4f}")
    return [weight.detach().numpy().T for weight in network.parameters()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pages", type=int, default=500)
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    with ProcessPoolExecutor() as pool:
        pages = list(pool.map(examples_of_page, range(parser.parse_args().pages)))
    np.savez(WEIGHTS, *fitted([example for page in pages for example in page]))
