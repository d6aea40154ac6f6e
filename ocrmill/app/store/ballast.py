"""A file that only holds room, so that a server on a full disk can still start, and delete jobs."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

_SLICES = 8


class Ballast:
    def __init__(self, path: Path, size: int) -> None:
        self._path, self._size = path, size

    def give_up_a_slice(self) -> bool:
        """Tells whether any was left. It goes in slices, since whoever filled the disk may take what is freed."""
        if left := self._present():
            os.truncate(self._path, max(0, left - self._size // _SLICES - 1))
        return bool(left)

    def restore(self) -> None:
        missing = self._size - self._present()
        with suppress(OSError):
            if missing > 0 and shutil.disk_usage(self._path.parent).free > 4 * self._size:
                with self._path.open("ab") as file:
                    file.write(os.urandom(missing))  # A file system may store zeros in no room at all.

    def _present(self) -> int:
        return self._path.stat().st_size if self._path.exists() else 0
