"""Files that a worker keeps open from one call to the next, and closes soon after their last use."""

import time
from collections.abc import Hashable
from typing import Any, Protocol

UNUSED_SECONDS = 3  # A deleted file takes its room on the disk, and a password stays in memory, until it is closed.

_MOST = 8


class Closable(Protocol):
    def close(self) -> None: ...


_kept: dict[Hashable, tuple[Closable, float]] = {}


def take(key: Hashable) -> Any:
    """Hands a file over for the caller alone, or gives None."""
    return _kept.pop(key, (None,))[0]


def keep(key: Hashable, file: Closable) -> None:
    """Closes the newcomer if there are too many. Files are read in turn, so the oldest is the next one needed."""
    close_unused()
    if key in _kept or len(_kept) >= _MOST:
        file.close()
    else:
        _kept[key] = file, time.monotonic()


def close_unused() -> None:
    for key in [key for key, (_, used_at) in _kept.items() if time.monotonic() - used_at >= UNUSED_SECONDS]:
        take(key).close()
