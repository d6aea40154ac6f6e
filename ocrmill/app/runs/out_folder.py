"""A folder as --out: where the outputs go, and where the store lies that remembers them."""

import os
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from itertools import takewhile
from pathlib import Path

from ocrmill.app.store import Output, SqliteStore
from ocrmill.ocr import writing_to_disk
from ocrmill.ocr.formats.export import remove_pictures
from ocrmill.ocr.formats.names import Format

REPORT_NAME = "report.jsonl"


class OutFolder:
    """Holds a run's outputs, by their paths under the folder. `OutBucket` overrides what differs in a bucket."""

    def __init__(self, path: Path, store: SqliteStore) -> None:
        self.store, self._path = store, path
        self.report_place = str(store.folder / REPORT_NAME)
        self.copies_folder = store.folder / "arrivals"

    def storable(self, name: str) -> str:
        """Gives an input's name as an output can have it."""
        return name

    def has(self, name: str) -> bool:
        return os.path.exists(f"{self._path}/{name}")

    async def remove(self, names: Sequence[str], pictures: str | None = None) -> None:
        with writing_to_disk():
            for name in names:
                if (self._path / name).is_file():
                    (self._path / name).unlink()
            if pictures:
                remove_pictures(self._path / pictures)

    def remove_empty_folders(self, stem: str, top: str) -> None:
        """Removes those above a part's files, up to its document's own."""
        with suppress(OSError):
            for folder in takewhile(lambda each: each.is_relative_to(top), Path(stem).parents):
                (self._path / folder).rmdir()

    @asynccontextmanager
    async def writing(self, names: Mapping[Format, str], pictures: str) -> AsyncIterator[Path]:
        """Yields the folder under which to write these files. They are in their place once the block ends."""
        yield self._path

    async def save(self, output: Output) -> None:
        self.store.outputs.save(output)

    async def restore_pages(self, result_key: str) -> None:
        """Makes sure that the store has the pages which earlier runs read."""

    @asynccontextmanager
    async def keeping_pages(self, result_key: str) -> AsyncIterator[None]:
        """Makes sure that the pages which are stored during the block outlast this run."""
        yield
