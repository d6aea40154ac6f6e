"""Tells when a file in a watched folder has arrived whole."""

import time
from contextlib import suppress
from dataclasses import dataclass, field

import psutil

from ocrmill.app.runs.input_file import InputFile

# Programs write under such names, and rename the file when it is whole.
_TEMPORARY_ENDINGS = (".part", ".partial", ".filepart", ".crdownload", ".tmp")


@dataclass
class Arrival:
    """Tracks an unfinished file until it changes. Times are by our own clock, since a share's may differ."""

    stamp: str | None
    due: float
    since: float = field(default_factory=time.monotonic)
    is_taken: bool = False
    is_backlog: bool = False  # It was there when the run began.

    @property
    def age(self) -> float:
        return time.monotonic() - self.since


def has_a_temporary_name(file: InputFile) -> bool:
    base = file.name.rpartition("/")[2].lower()
    return base.startswith((".", "~$")) or base.endswith(_TEMPORARY_ENDINGS)


def being_written() -> set[str]:
    """Lists the files that the programs which we may look into have open for writing."""
    paths: set[str] = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            paths.update(file.path for file in process.open_files() if getattr(file, "mode", "r") != "r")
    return paths
