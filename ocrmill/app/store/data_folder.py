"""A server's folder: the store, the files of jobs and stored uploads, and the spool."""

import os
import shutil
import tempfile
from pathlib import Path

from ocrmill.app.settings import Settings
from ocrmill.app.store.store import Store
from ocrmill.ocr import OcrmillError, writing_to_disk

_RESERVE_BYTES = 64 * 2**20  # This much stays free, so that the results of accepted work can still be stored.


class DataFolder:
    def __init__(self, settings: Settings) -> None:
        state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
        self.path = settings.data_dir or state / "ocrmill" / str(settings.port)
        is_new = not (self.path / "store.sqlite").exists()
        if is_new and any(any((self.path / name).glob("*")) for name in ("spool", "jobs", "uploads")):
            raise OcrmillError(
                "bad_store",
                f"{self.path} holds spool/, jobs/ or uploads/ but no store, "
                "and those would be emptied. Choose another --data-dir.",
            )
        self.store = Store(self.path)
        self._quota_bytes = settings.disk_quota_mb * 2**20
        self._spool = self.path / "spool"
        shutil.rmtree(self._spool, ignore_errors=True)
        self._spool.mkdir(mode=0o700)
        for table in ("jobs", "uploads"):
            (self.path / table).mkdir(mode=0o700, exist_ok=True)
            known = {id for (id,) in self.store.sql(f"SELECT id FROM {table}")}
            for folder in (self.path / table).iterdir():
                if folder.name not in known:  # A crash came between the files and their row.
                    shutil.rmtree(folder, ignore_errors=True)

    def close(self) -> None:
        shutil.rmtree(self._spool, ignore_errors=True)
        self.store.close()

    def new_spool(self) -> Path:
        with writing_to_disk():
            return Path(tempfile.mkdtemp(dir=self._spool))

    def room_bytes(self) -> float:
        """Tells what the quota and the disk leave for new jobs and stored uploads."""
        ((stored,),) = self.store.sql("SELECT (SELECT total(bytes) FROM jobs) + (SELECT total(bytes) FROM uploads)")
        used: float = stored + self.store.path.stat().st_size
        return min(self._quota_bytes - used, shutil.disk_usage(self.path).free - _RESERVE_BYTES)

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

    def keep(self, spool: Path, table: str, id: str) -> None:
        """Moves a spool folder to its lasting place, and returns once it is really on the disk."""
        with writing_to_disk():
            for path in (*spool.iterdir(), spool):
                _flush(path)
            _flush(spool.rename(self.path / table / id).parent)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
