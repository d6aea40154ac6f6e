from collections import Counter
from itertools import groupby, product

import numpy as np
import pytest

from ocrmill.ocr.networks.lattice import Lattice, likelihoods
from ocrmill.ocr.networks.ppocr.decoding import Alphabet, ctc_decode


def lattice(characters, rows):
    return Lattice.of(np.array(rows, np.float32), ["", *characters], "test", 1)


def test_a_texts_likelihood_is_the_sum_over_all_its_paths():
    chance, questions, sums = np.random.default_rng(0), [], []
    for steps in (range(5), range(2, 4), range(1, 7), range(3, 3)):
        rows, totals = chance.dirichlet([1, 1, 1], 7), Counter()
        for path in product(range(3), repeat=len(steps)):
            totals["".join(" ab"[column] for column, _ in groupby(path) if column)] += rows[steps, path].prod()
        own = lattice("ab", rows)
        for text in ("", "a", "ab", "aa", "bab", "aaaa", "c"):
            questions.append((own, steps, text))
            sums.append(totals[text])
    assert likelihoods(questions) == pytest.approx(sums, abs=1e-6)


def test_spaces_around_a_text_and_the_kind_of_its_dash_do_not_count_against_it():
    own = lattice(" -−5", [[0, 1, 0, 0, 0], [0, 0, 0.4, 0.6, 0], [0, 0, 0, 0, 1], [0.5, 0.5, 0, 0, 0]])
    assert likelihoods([(own, range(4), text) for text in ("-5", "−5", "5", "- 5")]) == pytest.approx([1, 1, 0, 0])
    assert [text for text, _ in own.texts(range(1, 3))] == ["−5"]


def test_a_runner_up_gives_another_text():
    own = lattice("ce", [[0, 0.1, 0.9], [1, 0, 0], [0.8, 0, 0.2]])
    assert [text for text, _ in own.texts(range(3))] == ["e", "ee", "c"]


def test_a_model_without_a_class_for_the_space_is_decoded():
    alphabet = Alphabet(["", "a", "山", " "])
    symbols, own = ctc_decode(alphabet.pruned(np.eye(3, dtype=np.float32)[[1, 0, 2]]), alphabet, 1, "test")
    assert [symbol.text for symbol in symbols] == ["a", "山"]
    assert likelihoods([(own, own.whole, "a山")]) == [1]
