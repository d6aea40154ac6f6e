"""Corrects for the bundled model's shyness of the Latin letters that it seldom saw."""

import numpy as np
from numpy.typing import NDArray

_COMMAS, _CEDILLAS = "șțȘȚ", "şţŞŢ"
_ODDS = 5  # A seldom letter is believed against a blank that is this much likelier.


class Alphabet(list[str]):
    """Holds the character of each class. CTC's blank comes first."""

    def __init__(self, characters: list[str]) -> None:
        super().__init__(characters)
        self._seldom = np.array([index for index, char in enumerate(characters) if "Ā" <= char <= "ț"], np.int64)
        has_both = set(characters).issuperset(_COMMAS + _CEDILLAS)
        self._hooks = [[self.index(char) for char in hook] for hook in (_COMMAS, _CEDILLAS)] if has_both else []

    def likeliest(self, probabilities: NDArray[np.float32]) -> NDArray[np.int64]:
        """Gives each step's class. It may change `probabilities`."""
        if self._hooks:  # The model splits its vote between comma and cedilla, and a line has only one of them.
            loser, winner = sorted(self._hooks, key=lambda classes: probabilities[:, classes].sum())
            probabilities[:, winner] += probabilities[:, loser]
            probabilities[:, loser] = 0
        best: NDArray[np.int64] = probabilities.argmax(axis=1)
        if len(self._seldom):
            seldom = probabilities[:, self._seldom]
            is_missed = (best == 0) & (_ODDS * seldom.max(axis=1) > probabilities[:, 0])
            best[is_missed] = self._seldom[seldom[is_missed].argmax(axis=1)]
        return best
