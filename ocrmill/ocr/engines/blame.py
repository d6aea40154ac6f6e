"""Decides whose fault a failure is. The page's fault fails that page; the engine's is waited out."""

from collections import Counter
from collections.abc import Awaitable, Callable

from ocrmill.ocr import EngineBusy, EngineUnavailable, OcrmillError

_MAX_COINCIDENCES = 5


class Blame:
    """Counts failures, and moves the blame once they have repeated too often to be chance."""

    def __init__(self) -> None:
        self.refusals_in_a_row = 0
        self._engine_failures: Counter[int] = Counter()

    async def for_refusal(
        self, message: str, is_overloaded: bool, reads_other_pages: Callable[[], Awaitable[bool]]
    ) -> OcrmillError:
        """Blames the page that a healthy server keeps refusing. One that refuses many is put to a test."""
        if is_overloaded:
            return EngineBusy.because(message)
        self.refusals_in_a_row += 1
        if self.refusals_in_a_row > _MAX_COINCIDENCES:
            if not await reads_other_pages():
                return EngineUnavailable.because(message)
            self.refusals_in_a_row = 0
        return OcrmillError("engine_error", message)

    def for_breakdown(self, error: EngineUnavailable, page: int) -> OcrmillError:
        """Blames the engine that broke down, unless it keeps doing so on this same page."""
        self._engine_failures[page] += not isinstance(error, EngineBusy)
        if self._engine_failures[page] < _MAX_COINCIDENCES:
            return error
        return OcrmillError("engine_error", f"The engine broke down {_MAX_COINCIDENCES} times on this page. {error}")
