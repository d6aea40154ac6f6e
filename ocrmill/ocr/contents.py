"""The parts of a file that is not simply pages: an Office file, a container, or a stack with separator sheets."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

Problem = tuple[str, str]  # These are a code and a message.


@dataclass(frozen=True)
class Part:
    """Describes a run of pages that are one document. A job stores it as JSON.

    One that failed counts as a page, so that it has a place among the results. One that was skipped has none.
    """

    name: str | None  # It is None for the whole of a file that is one document, as a Word file is.
    page_count: int = 1
    file: str | None = None  # This is in the unpacked folder. Without it, the pages are in the file itself.
    pages_before: int = 0  # In that file.
    is_typeset: bool = False  # Its text is known, and its file holds finished pages.
    is_separator: bool = False
    error: Problem | None = None
    why_skipped: str | None = None
    warnings: tuple[Problem, ...] = ()


@dataclass(frozen=True)
class Contents:
    """Numbers the pages through all the parts. A separator sheet keeps its number, so that the others keep theirs."""

    parts: tuple[Part, ...]

    @cached_property
    def _offsets(self) -> list[int]:
        return list(accumulate((part.page_count for part in self.parts), initial=0))

    @property
    def page_count(self) -> int:
        return self._offsets[-1]

    @cached_property
    def first_page(self) -> int:
        return next(offset + 1 for part, offset in self.with_offsets() if part.page_count and not part.is_separator)

    def with_offsets(self) -> Iterator[tuple[Part, int]]:
        """Yields each part, and how many pages come before it."""
        return zip(self.parts, self._offsets, strict=False)

    def find(self, number: int) -> tuple[Part, int]:
        """Gives a page's part, and how many pages come before that."""
        index = bisect_right(self._offsets, number - 1) - 1
        return self.parts[index], self._offsets[index]

    def numbers_in(self, later: "Contents") -> dict[int, int]:
        """Maps the numbers of the pages that both have. They move once a member that failed can be read."""
        offsets = {(part.name, part.page_count): offset for part, offset in later.with_offsets() if not part.error}
        return {
            offset + number: offsets[part.name, part.page_count] + number
            for part, offset in self.with_offsets()
            if not (part.error or part.is_separator) and (part.name, part.page_count) in offsets
            for number in range(1, part.page_count + 1)
        }


def lies_in(name: str | None, member: str | None) -> bool:
    """Tells whether a part is this member, or came out of it."""
    return f"{name}/".startswith(f"{member}/")
