"""A replica's copies of the bucket's files. Workers read from disk, and a file's next pages usually come soon."""

import asyncio
import shutil
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from weakref import WeakValueDictionary

from ocrmill.app.store.bucket import Bucket
from ocrmill.app.store.spool import Spool
from ocrmill.app.threads import for_each
from ocrmill.ocr import writing_to_disk

_KEPT_SECONDS = 30
_AT_ONCE = 8


class Copies:
    def __init__(self, root: Path, bucket: Bucket, spool: Spool) -> None:
        self.root, self._bucket, self._spool = root, bucket, spool
        self._users: Counter[Path] = Counter()  # A folder that is in use keeps all that is under it.
        self._used_at: dict[Path, float] = {}
        self._fetching: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()

    @asynccontextmanager
    async def using(self, folder: str, names: Iterable[str], will_add: bool) -> AsyncIterator[None]:
        files = [self.root / folder / name for name in names]
        paths = Counter([*files, self.root / folder] if will_add else files)
        self._users += paths
        try:
            if will_add:
                with writing_to_disk():
                    (self.root / folder).mkdir(parents=True, exist_ok=True)
            await for_each(files, self._fetch, _AT_ONCE)
            yield
        finally:
            self._users -= paths
            self._used_at |= dict.fromkeys(paths, time.monotonic())

    async def drop_unused(self) -> None:
        """Deletes what has not been used lately. Its time counts from when it is first seen here."""
        paths = await asyncio.to_thread(self._deepest_first)
        now = time.monotonic()
        self._used_at = {path: self._used_at.get(path, now) for path in paths}
        for path in paths:
            if now - self._used_at[path] > _KEPT_SECONDS and not any(map(self._users.get, (path, *path.parents))):
                with suppress(OSError):
                    path.rmdir() if path.is_dir() else path.unlink()
                await asyncio.sleep(0)

    def _deepest_first(self) -> list[Path]:
        with suppress(OSError):  # A job's folder was deleted meanwhile.
            return sorted(self.root.glob("*/*/**/*"), reverse=True) + list(self.root.glob("*/*"))
        return []

    async def _fetch(self, path: Path) -> None:
        async with self._fetching.setdefault(path, asyncio.Lock()):
            if path.exists():
                return
            scratch = self._spool.new()
            try:
                if await self._bucket.get(str(path.relative_to(self.root)), scratch / "file"):
                    with writing_to_disk():
                        path.parent.mkdir(parents=True, exist_ok=True)
                        (scratch / "file").rename(path)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
