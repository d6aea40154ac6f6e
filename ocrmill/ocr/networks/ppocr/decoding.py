"""Turns a recogniser's probabilities into symbols."""

import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr.networks.lattice import Lattice, Symbol

_COMMAS, _CEDILLAS = "șțȘȚ", "şţŞŢ"
_FIRST_WIDE = "\u2e80"  # Chinese and Japanese start here.
_ODDS = 5  # A rare letter is believed against a blank that is this much likelier.


class Alphabet(list[str]):
    """Holds the character of each class. CTC's blank comes first."""

    def __init__(self, characters: list[str]) -> None:
        super().__init__(characters)
        self._rare = np.array([index for index, char in enumerate(characters) if "Ā" <= char <= "ț"], np.int64)
        self.array = np.array(characters, object)
        self.narrow = np.array([index for index, char in enumerate(characters) if char < _FIRST_WIDE], np.int64)
        has_both = set(characters).issuperset(_COMMAS + _CEDILLAS)
        self._hooks = [[self.index(char) for char in hook] for hook in (_COMMAS, _CEDILLAS)] if has_both else []

    def likeliest(self, probabilities: NDArray[np.float32]) -> NDArray[np.int64]:
        """Gives each step's class, with rare accented letters boosted against the blank. It changes `probabilities`."""
        if self._hooks:  # The model splits its vote between comma and cedilla, and a line has only one of them.
            loser, winner = sorted(self._hooks, key=lambda classes: probabilities[:, classes].sum())
            probabilities[:, winner] += probabilities[:, loser]
            probabilities[:, loser] = 0
        best: NDArray[np.int64] = probabilities.argmax(axis=1)
        if len(self._rare):
            rare = probabilities[:, self._rare]
            is_missed = (best == 0) & (_ODDS * rare.max(axis=1) > probabilities[:, 0])
            best[is_missed] = self._rare[rare[is_missed].argmax(axis=1)]
        return best


def ctc_decode(
    probabilities: NDArray[np.float32], alphabet: Alphabet, length: float, source: str
) -> tuple[list[Symbol], Lattice]:
    """Makes one symbol of each run of a class. The steps span `length` times the line, for it was padded."""
    best = alphabet.likeliest(probabilities)
    starts = np.flatnonzero(np.diff(best, prepend=-1))
    scores = np.maximum.reduceat(probabilities[np.arange(len(best)), best], starts)
    places = ((starts + np.append(starts[1:], len(best))) / 2 * length / len(best)).clip(0, 1)
    runs = zip(best[starts].tolist(), scores.tolist(), places.tolist(), strict=True)
    symbols = [Symbol(alphabet[index], score, place, source) for index, score, place in runs if index]
    narrow = alphabet.narrow[alphabet.narrow < probabilities.shape[1]]  # A model may have no class for the space.
    classes = np.concatenate([narrow, np.setdiff1d(best, narrow)])
    return symbols, Lattice.of(probabilities[:, classes], alphabet.array[classes], source, length)
