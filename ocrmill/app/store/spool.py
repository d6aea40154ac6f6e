"""A server's scratch space: uploads as they arrive, and results as they are written."""

import hashlib
import os
import shutil
import tempfile
from pathlib import Path

from ocrmill.ocr import writing_to_disk


class Spool:
    def __init__(self, data_dir: Path) -> None:
        self._data_dir = data_dir
        self._prefix = f"ocrmill-{hashlib.sha256(os.fsencode(data_dir.absolute())).hexdigest()[:12]}-"
        # A result that is asked for while this disk is full is written to the next place that has room.
        self.places = [data_dir / "spool", Path(os.environ.get("TMPDIR") or "/tmp"), Path("/dev/shm")]

    def new(self, place: Path | None = None) -> Path:
        """Makes a folder, which the caller removes."""
        place = place or self.places[0]
        with writing_to_disk():
            if place == self.places[0]:
                place.mkdir(mode=0o700, exist_ok=True)
            return Path(tempfile.mkdtemp(prefix=self._prefix, dir=place))

    def free_bytes(self) -> int:
        return shutil.disk_usage(self._data_dir).free

    def empty(self) -> None:
        own, *others = self.places
        for folder in (*own.glob("*"), *(folder for place in others for folder in place.glob(f"{self._prefix}*"))):
            shutil.rmtree(folder, ignore_errors=True)

    def remove(self) -> None:
        self.empty()
        shutil.rmtree(self.places[0], ignore_errors=True)
