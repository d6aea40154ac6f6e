"""A server's folder: the store, the files of jobs and stored uploads, and the spool."""

import hashlib
import os
import shutil
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from ocrmill.app.settings import Settings
from ocrmill.app.store.ballast import Ballast
from ocrmill.app.store.store import Store
from ocrmill.ocr import OcrmillError, writing_to_disk

Result = TypeVar("Result")

_RESERVE_BYTES = 64 * 2**20  # This much stays free, so that the results of accepted work can still be stored.
_BALLAST_BYTES = 4 * 2**20  # SQLite's log grows about this long.
_SUBFOLDERS = ("spool", "jobs", "uploads")


class DataFolder:
    def __init__(self, settings: Settings) -> None:
        self.path = settings.data_dir or state_folder() / str(settings.port)
        is_new = not (self.path / "store.sqlite").exists()
        if is_new and any(any((self.path / name).glob("*")) for name in _SUBFOLDERS):
            raise OcrmillError(
                "bad_store",
                f"{self.path} holds spool/, jobs/ or uploads/ but no store, "
                "and those would be emptied. Choose another --data-dir.",
            )
        self._quota_bytes = settings.disk_quota_mb * 2**20
        self._keeping = threading.Lock()
        self._prefix = f"ocrmill-{hashlib.sha256(os.fsencode(self.path.absolute())).hexdigest()[:12]}-"
        self.ballast = Ballast(self.path / "store.ballast", int(min(_BALLAST_BYTES, self._quota_bytes / 10)))
        # A result that is asked for while this disk is full is written to the next place that has room.
        self.spool_places = [self.path / "spool", Path(os.environ.get("TMPDIR") or "/tmp"), Path("/dev/shm")]
        self.store = self._open_store()
        self._empty_spool()
        for name in _SUBFOLDERS:
            with suppress(OSError):
                (self.path / name).mkdir(mode=0o700)
        for table in ("jobs", "uploads"):
            known = {id for (id,) in self.store.sql(f"SELECT id FROM {table}")}
            for folder in (self.path / table).glob("*"):
                if folder.name not in known:  # A crash came between the files and their row.
                    shutil.rmtree(folder, ignore_errors=True)
        self.ballast.restore()

    def close(self) -> None:
        self._empty_spool()
        shutil.rmtree(self.spool_places[0], ignore_errors=True)
        self.store.close()

    def new_spool(self, place: Path | None = None) -> Path:
        place = place or self.spool_places[0]
        with writing_to_disk():
            if place == self.spool_places[0]:
                place.mkdir(mode=0o700, exist_ok=True)
            return Path(tempfile.mkdtemp(prefix=self._prefix, dir=place))

    def free_bytes(self) -> int:
        return shutil.disk_usage(self.path).free

    def room_bytes(self) -> float:
        """Tells what the quota and the disk leave for new jobs and stored uploads."""
        return min(self._left_of_quota(), self.free_bytes() - _RESERVE_BYTES)

    def no_room(self, wanted_bytes: int = 0) -> OcrmillError:
        if wanted_bytes > self._quota_bytes:  # No wait would help.
            return OcrmillError(
                "file_too_large", "This is larger than all of --disk-quota-mb. Split it, or raise that."
            )
        return OcrmillError(
            "disk_full",
            "There is no room for this on the disk, or under --disk-quota-mb. Delete finished jobs, or raise it.",
            60,
        )

    def keep(self, spool: Path, table: str, id: str, add_row: Callable[[int], None]) -> None:
        """Moves a spool folder to its lasting place, and returns once it is really on the disk.

        `add_row` is given its size. The room is checked here, in turn: uploads that arrive together each fit alone.
        """
        target = self.path / table / id
        with writing_to_disk():
            size = flush_all(spool)
            with self._keeping:
                if size > self._left_of_quota() or self.free_bytes() < _RESERVE_BYTES:
                    raise self.no_room()
                try:
                    target.parent.mkdir(mode=0o700, exist_ok=True)
                    flush(spool.rename(target).parent)
                    add_row(size)
                except BaseException:
                    shutil.rmtree(target, ignore_errors=True)
                    raise

    def discard(self, table: str, id: str) -> None:
        """Deletes the row before the files, so that whoever finds a file gone can learn why."""
        delete_row = partial(self.store.sql_durably, f"DELETE FROM {table} WHERE id = ?", id)
        delete_files = partial(shutil.rmtree, self.path / table / id, ignore_errors=True)
        try:
            self.even_if_full(delete_row)
        except OcrmillError:  # Only the files can still make room.
            delete_files()
            self.even_if_full(delete_row)
        delete_files()

    def even_if_full(self, write: Callable[[], Result]) -> Result:
        """Makes a change to the store that will free room, at the cost of the ballast if need be."""
        with suppress(OcrmillError):
            return write()
        while True:
            self.store.empty_log()  # A write that failed has left its part there.
            try:
                return write()
            except OcrmillError:
                if not self.ballast.give_up_a_slice():
                    raise

    def _open_store(self) -> Store:
        while True:
            try:
                return Store(self.path)
            except OcrmillError as error:
                if error.code != "disk_full":
                    raise
                if not self.ballast.give_up_a_slice():
                    return Store(self.path, is_exclusive=True)

    def _left_of_quota(self) -> float:
        ((stored,),) = self.store.sql("SELECT (SELECT total(bytes) FROM jobs) + (SELECT total(bytes) FROM uploads)")
        return float(self._quota_bytes - stored - self.store.path.stat().st_size)

    def _empty_spool(self) -> None:
        own, *others = self.spool_places
        for folder in (*own.glob("*"), *(folder for place in others for folder in place.glob(f"{self._prefix}*"))):
            shutil.rmtree(folder, ignore_errors=True)


def state_folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")) / "ocrmill"


def flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def flush_all(folder: Path) -> int:
    """Flushes a folder with all that is under it, and gives the size of its files."""
    paths = list(folder.rglob("*"))
    for path in (*paths, folder):
        flush(path)
    return sum(path.stat().st_size for path in paths if path.is_file())
