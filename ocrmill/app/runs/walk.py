"""Walks the inputs lazily, in a stable order, and fetches a file when its turn comes."""

import asyncio
import os
import shutil
import stat
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from itertools import islice
from pathlib import Path

from ocrmill.app.runs.input_file import STATE_FOLDER, InputFile
from ocrmill.app.runs.s3.client import S3, S3Object, split_url
from ocrmill.app.service import new_id
from ocrmill.app.threads import in_thread
from ocrmill.ocr import Limits, OcrmillError, Source, cannot_open, disk_full, is_out_of_space, too_large
from ocrmill.ocr.decode.sniff import HEAD_BYTES
from ocrmill.ocr.formats.names import MAX_NAME_BYTES, shortened

Place = Path | str  # The text is an s3:// URL, without a slash at its end.

_LITTER = frozenset(("thumbs.db", "desktop.ini", ".ds_store", "__macosx", "@eadir", ".git"))
_IS_AN_OUTPUT = f"A folder that holds {STATE_FOLDER}/ is a run's output, and was left out. To read it, name it."
_FILES_AT_A_TIME = 64


@dataclass(frozen=True)
class Walk:
    paths: Sequence[Place]
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    avoid: Sequence[Place] = ()  # These are the output and high-resolution folders, which may lie inside an input.
    standard_input: Path | None = None
    s3: S3 | None = None
    limits: Limits = Limits()

    async def __aiter__(self) -> AsyncIterator[InputFile]:
        for path in dict.fromkeys(self.paths):
            if isinstance(path, Path):
                files = self._walk_path(path)
                # A share may be slow, and files with nothing to do must not starve those being read.
                while some := await asyncio.to_thread(list, islice(files, _FILES_AT_A_TIME)):
                    for file in some:
                        yield file
            elif found := await self._object_at(path):
                yield _of_object(found, found.url.rpartition("/")[2], is_named=True)
            else:
                async for file in self._walk_prefix(f"{path}/", f"{path}/"):
                    yield file

    async def _object_at(self, url: str) -> S3Object | None:
        assert self.s3
        if not split_url(url)["Key"]:
            return None
        async with aclosing(self.s3.listing(url, by_folder=True, MaxKeys=1)) as pages:
            _, objects = await anext(pages)
        return next((each for each in objects if each.url == url), None)

    @asynccontextmanager
    async def on_disk(self, file: InputFile, scratch: Path) -> AsyncIterator[InputFile]:
        """Yields the file, with a copy in `scratch` if it needs one."""
        if not file.stamp or file.is_litter or file.copy:
            yield file
            return
        copy = replace(file, copy=str(scratch / new_id()))
        try:
            await self._fetch(file, copy)
            yield copy
        finally:
            copy.local_path.unlink(missing_ok=True)

    async def _fetch(self, file: InputFile, copy: InputFile) -> None:
        """Fills the copy. Of what is no document, such as a film, it fetches only the first bytes."""
        if not file.should_be_document and file.size > HEAD_BYTES:
            await self._copy(file, copy.local_path, HEAD_BYTES)
            if not copy.is_document():
                return
        if file.size > self.limits.file_bytes:
            raise too_large(self.limits.file_bytes)
        await self._copy(file, copy.local_path, None)

    async def _copy(self, file: InputFile, target: Path, first_bytes: int | None) -> None:
        if self.s3 and file.is_object:
            await self.s3.download(file.path, target, first_bytes)
        else:
            await in_thread(partial(_copy_file, file, target, first_bytes))

    def _walk_path(self, path: Path) -> Iterator[InputFile]:
        if str(path) == "-":
            yield InputFile(str(self.standard_input), "stdin", is_named=True)
        elif identity := _folder_identity(path):
            avoided = {_folder_identity(folder) for folder in self.avoid if isinstance(folder, Path)}
            yield from self._walk_folder(os.path.abspath(path), "", avoided | {identity})
        else:
            yield _checked(InputFile(os.path.abspath(path), path.name, is_named=True))

    def _walk_folder(self, folder: str, prefix: str, closed: set[tuple[int, int] | None]) -> Iterator[InputFile]:
        """Walks one folder.

        `closed` holds those above it, so that a link to one of them does not lead round in circles.
        """
        try:
            names = sorted(os.listdir(folder))
        except OSError as error:
            yield InputFile(folder, prefix.rstrip("/") or os.path.basename(folder), error=cannot_open(error))
            return
        if prefix and STATE_FOLDER in names:
            yield InputFile(folder, prefix.rstrip("/"), is_litter=True, why_skipped=_IS_AN_OUTPUT)
            return
        for base in names:
            path, name = f"{folder}/{base}", prefix + base
            if self._is_excluded(name):
                continue
            if _is_litter(name):
                yield InputFile(path, name, is_litter=True)
            elif identity := _folder_identity(path):
                if identity not in closed:
                    yield from self._walk_folder(path, f"{name}/", closed | {identity})
            elif self._is_included(name):
                yield _checked(InputFile(path, name))

    async def _walk_prefix(self, root: str, prefix: str) -> AsyncIterator[InputFile]:
        """Walks one folder of a bucket, by the same rules."""
        assert self.s3
        async for folders, objects in self.s3.listing(prefix, by_folder=True):
            if prefix != root and f"{prefix}{STATE_FOLDER}/" in folders:
                yield InputFile(prefix, prefix.removeprefix(root), is_litter=True, why_skipped=_IS_AN_OUTPUT)
                return
            for each in objects:
                name = each.url.removeprefix(root)
                is_a_folders_marker = each.url.endswith("/")
                if not is_a_folders_marker and not self._is_excluded(name) and self._is_included(name):
                    yield _of_object(each, name, is_named=False)
            for folder in folders:
                name = folder.removeprefix(root)[:-1]
                if _is_litter(name):
                    yield InputFile(folder, name, is_litter=True)
                elif folder[:-1] not in self.avoid and not self._is_excluded(name):
                    async for file in self._walk_prefix(root, folder):
                        yield file

    def _is_excluded(self, name: str) -> bool:
        return name.rpartition("/")[2] == STATE_FOLDER or _matches(name, self.exclude)

    def _is_included(self, name: str) -> bool:
        return not self.include or _matches(name, self.include)


def _of_object(found: S3Object, name: str, is_named: bool) -> InputFile:
    """Makes an input of an object, and renames the parts of its key that fit no path or would lead out of --out."""
    parts = (f"_{part}" if part in ("", ".", "..") else shortened(part, MAX_NAME_BYTES) for part in name.split("/"))
    return InputFile(found.url, "/".join(parts), is_named, _is_litter(name), size=found.size, stamp=found.stamp)


def _copy_file(file: InputFile, target: Path, first_bytes: int | None) -> None:
    try:
        if first_bytes:
            with open(file.path, "rb") as original:
                target.write_bytes(original.read(first_bytes))
        else:
            shutil.copyfile(file.path, target)
    except OSError as error:
        raise disk_full(error) if is_out_of_space(error) else cannot_open(error) from error
    finally:
        Source(Path(file.path), stamp=file.stamp).check_unchanged()


def _checked(file: InputFile) -> InputFile:
    """Marks what is no regular file. A pipe or a device could block for ever, and a broken link has nothing to read."""
    try:
        if stat.S_ISREG((status := os.stat(file.path)).st_mode):
            return replace(file, size=status.st_size)
        error = OcrmillError("unreadable", "This is not a regular file. To read from a pipe, name `-`.")
    except OSError as raised:
        error = cannot_open(raised)
    return InputFile(file.path, file.name, is_litter=True, error=error if file.should_be_document else None)


def _is_litter(name: str) -> bool:
    base = name.rpartition("/")[2]
    return base.startswith("._") or base.lower() in _LITTER


def _matches(name: str, patterns: Sequence[str]) -> bool:
    candidates = name.lower(), name.rpartition("/")[2].lower()
    return any(
        fnmatchcase(text, pattern.lower().removeprefix("./").rstrip("/")) for pattern in patterns for text in candidates
    )


def _folder_identity(path: str | Path) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISDIR(status.st_mode) else None
