"""Finds how many pages to keep inside one vLLM server: enough that a few always wait, and no more."""

import math

_START = 16
_FALLBACK = 64


class InFlightLimit:
    def __init__(self, fixed: int | None) -> None:
        self._fixed = fixed
        self._limit = float(_START)
        self._ceiling = math.inf  # The server, or a gateway before it, has turned requests away beyond this.

    @property
    def value(self) -> int:
        return int(min(self._fixed or round(self._limit), self._ceiling))

    @property
    def is_capped(self) -> bool:
        return self._ceiling < (self._fixed or round(self._limit))

    def turned_away(self, accepted: int) -> None:
        self._ceiling = max(1, min(self._ceiling, accepted))

    def answered(self) -> None:
        """Tries one more seat after each round of answers, since whoever else used the server may have left."""
        self._ceiling += 1 / self.value

    def observe(self, running: float, waiting: float, sent: int, is_full: bool) -> None:
        """Moves the limit.

        `sent` counts our own requests, and `is_full` says that the limit is holding pages back.
        """
        ours = min(running, sent)
        spare = max(2, math.ceil(ours / 8))
        if waiting > spare:
            if ours:  # While nothing runs yet, the server is only starting on its first pages.
                self._limit = min(self._limit, max(ours + spare, self._limit - (waiting - spare) / 2))
        elif is_full:
            wanted = self._limit * 1.5 if waiting == 0 else self._limit + (spare - waiting) / 2
            # If pages are held up before they reach its queue, more of them will not help.
            self._limit = max(self._limit, min(wanted, 2 * ours + _START))

    def use_fallback(self) -> None:
        """Fixes the limit, for when neither metrics nor first tokens tell what waits."""
        self._limit = _FALLBACK
