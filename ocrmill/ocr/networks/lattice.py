"""Holds all that a CTC recogniser thought possible along a line, so that any text can be scored against it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

# The picture hardly tells these apart, and the models split their votes between them.
UNIFY = str.maketrans("‘’“”–—−●µ∆șțȘȚ", "''\"\"---•μΔşţŞŢ")

_POSSIBLE = 1e-4
_RUNNER_UP, _MOST_RUNNERS_UP = 0.003, 6
_BLANK, _EDGE, _NEVER = 0, -2, -1  # These are columns. At a text's edges, a space is as good as a blank.


class Symbol(NamedTuple):
    """A character with its combining marks. Its place along the line runs from 0 to 1."""

    text: str
    score: float
    place: float
    source: str = ""  # This names the recogniser.
    chance: float | None = None  # The probability that its word is right, once that is weighed or doubted.


@dataclass(frozen=True, eq=False)
class Lattice:
    """Has a row for each step, and a column for each character that is possible somewhere. The blank comes first."""

    characters: list[str]
    probabilities: NDArray[np.float32]
    source: str
    length: float = 1  # The steps cover this much of the line, from `start`.
    start: float = 0

    @classmethod
    def of(
        cls, probabilities: NDArray[np.float32], characters: Any, source: str, length: float, start: float = 0
    ) -> Self:
        peaks = probabilities.max(axis=0)
        peaks[_BLANK] = 2
        possible = np.flatnonzero(peaks > _POSSIBLE)
        variants: dict[str, list[int]] = {}
        for column in possible[np.argsort(-peaks[possible], kind="stable")].tolist():
            variants.setdefault(characters[column].translate(UNIFY), []).append(column)
        merged = probabilities[:, [*(columns[0] for columns in variants.values()), _BLANK, _BLANK]]
        for index, (character, columns) in enumerate(variants.items()):
            for column in columns[1:]:
                merged[:, index] += probabilities[:, column]
            if character == " ":
                merged[:, _EDGE] += merged[:, index]
        merged[:, _NEVER] = 0
        likeliest = [characters[columns[0]] for columns in variants.values()]
        return cls(likeliest, np.ascontiguousarray(merged), source, length, start)

    def steps(self, start: float, end: float) -> range:
        """Finds the steps between two places. The line's end has its padding too, where a last point may be read."""
        count = len(self.probabilities)
        first, last = (round((place - self.start) / self.length * count) for place in (start, end))
        return range(max(0, first), count if end >= 1 else last)

    @property
    def whole(self) -> range:
        return range(len(self.probabilities))

    @cached_property
    def reading(self) -> list[Symbol]:
        return self.symbols(self.whole)

    def texts(self, steps: range) -> Iterator[tuple[str, list[int]]]:
        """Yields the likeliest text with its path, and then those that a runner-up at one step would give."""
        own = slice(steps.start, steps.stop)
        best, second, chances = self._two_best[0][own], self._two_best[1][own], self._two_best[2][own]
        yield self._text(best), best
        close = [step for step, chance in enumerate(chances) if chance > _RUNNER_UP]
        for step in sorted(close, key=chances.__getitem__, reverse=True)[:_MOST_RUNNERS_UP]:
            path = [*best[:step], second[step], *best[step + 1 :]]
            yield self._text(path), path

    def symbols(self, steps: range, path: list[int] | None = None) -> list[Symbol]:
        path = self._two_best[0][steps.start : steps.stop] if path is None else path
        scores, width = self.probabilities[steps, path].tolist(), self.length / len(self.probabilities)
        return symbols_along(path, scores, self.characters, self.source, self.start + steps.start * width, width)

    def peak(self, character: str, steps: range) -> float:
        """Gives a character's highest probability in these steps."""
        if character not in self._columns:
            return 0
        return float(self.probabilities[steps.start : steps.stop, self._columns[character]].max(initial=0))

    def states(self, text: str) -> list[int]:
        """Gives the columns of CTC's states for a text: its characters, with blanks between and around them."""
        states = [_BLANK] * (2 * len(text) + 1)
        states[1::2] = [self._columns.get(character, _NEVER) for character in text.translate(UNIFY)]
        states[0] = states[-1] = _EDGE
        return states

    def _text(self, path: list[int]) -> str:
        return "".join([self.characters[column] for column, _ in groupby(path)]).strip()

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {character.translate(UNIFY): column for column, character in enumerate(self.characters)}

    @cached_property
    def _two_best(self) -> tuple[list[int], list[int], list[float]]:
        rest = self.probabilities[:, :_EDGE].copy()
        best = rest.argmax(axis=1)
        rest[np.arange(len(rest)), best] = 0
        return best.tolist(), rest.argmax(axis=1).tolist(), rest.max(axis=1).tolist()


def symbols_along(
    path: list[int], scores: list[float], characters: Any, source: str, start: float, width: float
) -> list[Symbol]:
    """Makes one symbol of each run of a column. The steps begin at `start`, and each has this `width`."""
    ends = [step for step in range(1, len(path)) if path[step] != path[step - 1]]
    return [
        Symbol(characters[path[first]], max(scores[first:end]), min(1, start + (first + end) / 2 * width), source)
        for first, end in pairwise([0, *ends, len(path)])
        if first < end and path[first]
    ]


def likelihoods(questions: Sequence[tuple[Lattice, range, str]]) -> NDArray[np.float64]:
    """Gives the probability of each text over those steps of its lattice, by CTC's forward algorithm.

    The states of all the texts lie end to end in one array, the longest in steps first. So a page takes only as many
    calls into NumPy as its longest word has steps.
    """
    if not questions:
        return np.zeros(0)
    order = np.argsort([-len(steps) for _, steps, _ in questions], kind="stable")
    lattices = list(dict.fromkeys(lattice for lattice, _, _ in questions))
    offsets = dict(zip(lattices, np.cumsum([0, *(one.probabilities.size for one in lattices)]).tolist(), strict=False))
    flat = np.concatenate([lattice.probabilities.ravel() for lattice in lattices])
    columns, rows = [], []
    for lattice, steps, text in (questions[index] for index in order):
        states, width = [_NEVER, _NEVER, *lattice.states(text)], lattice.probabilities.shape[1]  # Two part the texts.
        columns += states
        rows.append((offsets[lattice] + steps.start * width, width, len(steps), len(states)))
    firsts, widths, durations, counts = np.array(rows).T
    column, ends, stride = np.array(columns), np.cumsum(counts), np.repeat(widths, counts)
    at = np.repeat(firsts, counts) + column % stride
    may_skip = (column[2:] > _BLANK) & (column[2:] != column[:-2])
    alpha = np.zeros(len(column))
    alpha[ends - counts + 2] = 1
    for step in range(durations[0]):
        end = ends[np.searchsorted(-durations, -step) - 1]
        alpha[2:end] += alpha[1 : end - 1] + alpha[: end - 2] * may_skip[: end - 2]
        alpha[:end] *= flat[at[:end] + step * stride[:end]]
    return np.asarray((alpha[ends - 1] + alpha[ends - 2])[np.argsort(order)])
