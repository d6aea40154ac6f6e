"""Turns a recogniser's probabilities into symbols."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr.networks.lattice import Lattice, Symbol, symbols_along

_COMMAS, _CEDILLAS = "șțȘȚ", "şţŞŢ"
_FIRST_WIDE = "\u2e80"  # Chinese and Japanese start here.
_ODDS = 5  # A rare letter is believed against a blank that is this much likelier.


class Posteriors(NamedTuple):
    """Has a row for each step, and a column for each of `classes`. The alphabet's narrow ones come first."""

    probabilities: NDArray[np.float32]
    classes: NDArray[np.int64]


class Alphabet(list[str]):
    """Holds the character of each class. CTC's blank comes first."""

    def __init__(self, characters: list[str]) -> None:
        super().__init__(characters)
        self.array = np.array(characters, object)
        self._is_narrow = self.array < _FIRST_WIDE
        self.narrow = np.flatnonzero(self._is_narrow)
        narrow = self.array[self.narrow].tolist()
        self._rare = np.flatnonzero(["Ā" <= char <= "ț" for char in narrow])
        has_both = set(narrow).issuperset(_COMMAS + _CEDILLAS)
        self._hooks = np.array([[narrow.index(char) for char in hook] for hook in (_COMMAS, _CEDILLAS) if has_both])

    def pruned(self, probabilities: NDArray[np.float32]) -> Posteriors:
        """Leaves out each wide class that wins no step."""
        best = probabilities.argmax(axis=1)
        narrow = self.narrow[self.narrow < probabilities.shape[1]]  # A model may have no class for the space.
        classes = np.concatenate([narrow, np.array(sorted(set(best[~self._is_narrow[best]].tolist())), np.int64)])
        return Posteriors(probabilities.take(classes, axis=1), classes)

    def merged(self, narrow: NDArray[np.float32], steps: NDArray[np.bool_], whole: NDArray[np.float32]) -> Posteriors:
        """Takes the narrow classes' probabilities at every step, and all the classes' at some `steps`."""
        exact, classes = self.pruned(whole)
        probabilities = np.hstack([narrow, np.zeros((len(narrow), len(classes) - len(self.narrow)), np.float32)])
        probabilities[steps] = exact
        return Posteriors(probabilities, classes)

    def likeliest(self, probabilities: NDArray[np.float32]) -> NDArray[np.int64]:
        """Gives each step's column, boosting rare accented letters against the blank. It changes `probabilities`."""
        if len(self._hooks):  # The model splits its vote between comma and cedilla, and a line has only one of them.
            loser, winner = self._hooks[probabilities[:, self._hooks].sum(axis=(0, 2)).argsort()]
            probabilities[:, winner] += probabilities[:, loser]
            probabilities[:, loser] = 0
        best: NDArray[np.int64] = probabilities.argmax(axis=1)
        if len(self._rare):
            rare = probabilities.take(self._rare, axis=1)
            is_missed = (best == 0) & (_ODDS * rare.max(axis=1) > probabilities[:, 0])
            best[is_missed] = self._rare[rare[is_missed].argmax(axis=1)]
        return best


def ctc_decode(posteriors: Posteriors, alphabet: Alphabet, length: float, source: str) -> tuple[list[Symbol], Lattice]:
    """Makes one symbol of each run of a class. The steps span `length` times the line, for it was padded."""
    probabilities, characters = posteriors.probabilities, alphabet.array[posteriors.classes]
    best = alphabet.likeliest(probabilities)
    symbols = symbols_along(
        best.tolist(), probabilities[np.arange(len(best)), best].tolist(), characters, source, 0, length / len(best)
    )
    return symbols, Lattice.of(probabilities, characters, source, length)
