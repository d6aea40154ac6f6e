"""A single server's storage: one folder with the store, and the files of jobs and stored uploads."""

import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from pathlib import Path

from ocrmill.app.settings import Settings
from ocrmill.app.store.ballast import Ballast
from ocrmill.app.store.spool import Spool
from ocrmill.app.store.sqlite import SqliteStore
from ocrmill.app.store.storage import Result, Storage, data_dir_of
from ocrmill.app.teams import Teams
from ocrmill.app.threads import in_thread
from ocrmill.ocr import OcrmillError, writing_to_disk

_BALLAST_BYTES = 4 * 2**20  # SQLite's log grows about this long.
_SUBFOLDERS = ("spool", "jobs", "uploads")


class DataFolder(Storage):
    store: SqliteStore

    def __init__(self, settings: Settings, teams: Teams) -> None:
        path = data_dir_of(settings)
        is_new = not (path / "store.sqlite").exists()
        if is_new and any(any((path / name).glob("*")) for name in _SUBFOLDERS):
            raise OcrmillError(
                "bad_store",
                f"{path} holds spool/, jobs/ or uploads/ but no store, "
                "and those would be emptied. Choose another --data-dir.",
            )
        self._ballast = Ballast(path / "store.ballast", int(min(_BALLAST_BYTES, settings.disk_quota_mb * 2**20 / 10)))
        super().__init__(self._open_store(path), Spool(path), path, settings, teams)
        self.spool.empty()
        for name in _SUBFOLDERS:
            with suppress(OSError):
                (path / name).mkdir(mode=0o700)
        for table in ("jobs", "uploads"):
            known = {id for (id,) in self.store.sql(f"SELECT id FROM {table}")}
            for folder in (path / table).glob("*"):
                if folder.name not in known:  # A crash came between the files and their row.
                    shutil.rmtree(folder, ignore_errors=True)
        self.store.jobs.plan_missing()
        self._ballast.restore()

    def close(self) -> None:
        self.spool.remove()
        self.store.close()

    def using(self, folder: str, names: Iterable[str], will_add: bool = False) -> AbstractAsyncContextManager[None]:
        return nullcontext()

    async def add(self, folder: str, names: Iterable[str]) -> None:
        paths = [self.root / folder / name for name in names]
        with writing_to_disk():
            await in_thread(lambda: flush(*paths, *{path.parent for path in paths}, self.root / folder))

    async def remove(self, folder: str, names: Iterable[str] | None = None) -> None:
        if names is None:
            await in_thread(lambda: shutil.rmtree(self.root / folder, ignore_errors=True))
        for name in names or ():
            (self.root / folder / name).unlink(missing_ok=True)

    def even_if_full(self, write: Callable[[], Result]) -> Result:
        """Gives up the ballast for it, if need be."""
        with suppress(OcrmillError):
            return write()
        while True:
            self.store.empty_log()  # A write that failed has left its part there.
            try:
                return write()
            except OcrmillError:
                if not self._ballast.give_up_a_slice():
                    raise

    def on_room(self) -> None:
        self._ballast.restore()

    async def _put(self, spooled: Path, folder: str) -> int:
        def move() -> int:
            paths, target = list(spooled.rglob("*")), self.root / folder
            flush(*paths, spooled)
            size = sum(path.stat().st_size for path in paths if path.is_file())
            target.parent.mkdir(mode=0o700, exist_ok=True)
            flush(spooled.rename(target).parent)
            return size

        with writing_to_disk():
            return await in_thread(move)

    def _database_bytes(self) -> int:
        return self.store.path.stat().st_size

    def _on_deleted(self) -> None:
        if self.spool.free_bytes() < 4 * _BALLAST_BYTES:  # Room that was freed in the log is of no use to others.
            self.store.empty_log()
        super()._on_deleted()

    def _open_store(self, path: Path) -> SqliteStore:
        while True:
            try:
                return SqliteStore(path)
            except OcrmillError as error:
                if error.code != "disk_full":
                    raise
                if not self._ballast.give_up_a_slice():
                    return SqliteStore(path, is_exclusive=True)


def flush(*paths: Path) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
