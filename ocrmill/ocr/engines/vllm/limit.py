"""Finds how many pages to keep inside one vLLM server: enough that a few always wait, and no more."""

import math

_START = 16
_WITHOUT_SIGNAL = 64


class InFlightLimit:
    def __init__(self, fixed: int | None) -> None:
        self._fixed = fixed
        self._limit = float(_START)

    @property
    def value(self) -> int:
        return self._fixed or round(self._limit)

    def observe(self, running: float, waiting: float, sent: int, is_pressed: bool) -> None:
        """Moves the limit.

        `sent` counts our own requests, and `is_pressed` says that the limit is holding pages back.
        """
        ours = min(running, sent)
        spare = max(2, math.ceil(ours / 8))
        if waiting > spare:
            if ours:  # While nothing runs yet, the server is only starting on its first pages.
                self._limit = min(self._limit, max(ours + spare, self._limit - (waiting - spare) / 2))
        elif is_pressed:
            wanted = self._limit * 1.5 if waiting == 0 else self._limit + (spare - waiting) / 2
            # If pages are held up before they reach its queue, more of them will not help.
            self._limit = max(self._limit, min(wanted, 2 * ours + _START))

    def give_up(self) -> None:
        """Fixes the limit, for when neither metrics nor first tokens tell what waits."""
        self._limit = _WITHOUT_SIGNAL
