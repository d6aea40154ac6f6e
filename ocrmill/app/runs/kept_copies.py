"""The copies of watched files that are still to be read. They outlast the run, since their originals may not."""

import json
import shutil
import time
from pathlib import Path

from ocrmill.app.runs.input_file import InputFile
from ocrmill.app.runs.walk import Walk
from ocrmill.app.store.data_folder import flush
from ocrmill.app.threads import in_thread
from ocrmill.ocr import writing_to_disk

_MAX_COPIES = 20_000
_DESCRIBED = ("path", "name", "is_named", "size", "stamp", "origin")


class KeptCopies:
    """Keeps each copy as `NUMBER`, and once that is whole, what it is of as `NUMBER.json`. The numbers rise."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._count = self._bytes = self._last_number = 0

    def left_over(self) -> list[InputFile]:
        """Lists what an earlier run copied and did not finish, oldest first. Deletes what it left half made."""
        files = []
        with writing_to_disk():
            for path in sorted(self._folder.glob("*")):
                if path.with_name(f"{path.name}.json").exists():
                    described = json.loads(path.with_suffix(".json").read_bytes())
                    files.append(InputFile(**described, copy=str(path)))
                    self._last_number = int(path.name)
                elif not (path.suffix == ".json" and path.with_suffix("").exists()):
                    path.unlink()
        self._count, self._bytes = len(files), sum(file.size for file in files)
        return files

    def has_room_for(self, file: InputFile, is_backlog: bool) -> bool:
        """Lets the copies take half of the disk's room. What was there at the start leaves half of that to arrivals."""
        with writing_to_disk():
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            room, share = self._bytes + shutil.disk_usage(self._folder).free, 0.5 if is_backlog else 1
        return not self._count or (self._count < share * _MAX_COPIES and self._bytes + file.size < share * room / 2)

    async def add(self, file: InputFile, walk: Walk) -> InputFile:
        self._last_number = max(self._last_number + 1, time.time_ns())
        path = self._folder / f"{self._last_number:020}"
        try:
            copy = await walk.copied(file, path)
            await in_thread(lambda: _describe(copy))
        except BaseException:
            if not path.with_suffix(".json").exists():
                path.unlink(missing_ok=True)
            raise
        self._count, self._bytes = self._count + 1, self._bytes + copy.size
        return copy

    def remove(self, file: InputFile) -> None:
        if file.copy:
            with writing_to_disk():
                file.local_path.with_suffix(".json").unlink(missing_ok=True)
                file.local_path.unlink(missing_ok=True)
            self._count, self._bytes = self._count - 1, self._bytes - file.size


def _describe(copy: InputFile) -> None:
    unfinished = copy.local_path.with_suffix(".new")
    with writing_to_disk():
        unfinished.write_text(json.dumps({name: getattr(copy, name) for name in _DESCRIBED}))
        flush(copy.local_path)
        flush(unfinished)
        unfinished.replace(unfinished.with_suffix(".json"))
