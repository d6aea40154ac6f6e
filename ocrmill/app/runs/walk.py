"""Walks the inputs lazily, in a stable order, and fetches a file when its turn comes."""

import asyncio
import errno
import os
import shutil
import stat
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from itertools import islice
from pathlib import Path

from ocrmill.app.runs.births import with_birth
from ocrmill.app.runs.input_file import STANDARD_INPUT, STATE_FOLDER, InputFile
from ocrmill.app.s3.client import S3, S3Object, split_url
from ocrmill.app.service import new_id
from ocrmill.app.threads import in_thread
from ocrmill.ocr import Limits, OcrmillError, Source, cannot_open, cannot_write, is_out_of_space, too_large
from ocrmill.ocr.decode.sniff import HEAD_BYTES, is_litter
from ocrmill.ocr.formats.names import MAX_NAME_BYTES, shortened

Place = Path | str  # The text is an s3:// URL, without a slash at its end.
Identity = tuple[int, int]  # These are a folder's device and inode.

_VOLUMES = Path("/dev/disk/by-uuid")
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
                async for file in self._walk_prefix(f"{path}/"):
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
        target = scratch / new_id()
        try:
            yield await self.copied(file, target)
        finally:
            target.unlink(missing_ok=True)

    async def copied(self, file: InputFile, target: Path) -> InputFile:
        """Makes a copy of the file. Of what is no document, such as a film, it takes only the first bytes."""
        if not file.should_be_document and file.size > HEAD_BYTES:
            start = await self._copy(file, target, only_its_start=True)
            if not start.is_document():
                return start
        if file.size > self.limits.file_bytes:
            raise too_large(self.limits.file_bytes)
        return await self._copy(file, target, only_its_start=False)

    async def _copy(self, file: InputFile, target: Path, only_its_start: bool) -> InputFile:
        stamp = file.stamp or ""
        if self.s3 and file.is_object:
            most_bytes = HEAD_BYTES if only_its_start else self.limits.file_bytes
            stamp = await self.s3.download(S3Object(file.path, file.size, stamp), target, most_bytes, only_its_start)
        else:
            await in_thread(partial(_copy_file, file, target, only_its_start))
        return replace(file, copy=str(target), stamp=stamp)

    def _walk_path(self, path: Path) -> Iterator[InputFile]:
        if str(path) == "-":
            yield InputFile(str(self.standard_input), STANDARD_INPUT, is_named=True, is_standard_input=True)
        elif identity := _folder_identity(path):
            yield from self._walk_folder(os.path.abspath(path), identity)
        else:
            origin = with_birth(_origin(_folder_identity(path.parent)), path.parent)
            yield _checked(InputFile(os.path.abspath(path), path.name, is_named=True), origin)

    def _walk_folder(self, root: str, identity: Identity) -> Iterator[InputFile]:
        """Walks a folder, however deep. A link to a folder that is open would lead round in circles."""
        avoided = {_folder_identity(folder) for folder in self.avoid if isinstance(folder, Path)}
        open_folders, origin = {identity: self._entries(root, "")}, with_birth(_origin(identity), root)
        while open_folders:
            entry = next(open_folders[next(reversed(open_folders))], None)
            if entry is None:
                open_folders.popitem()
            elif entry.is_litter or entry.error:
                yield entry
            elif inner := _folder_identity(entry.path):
                if inner not in open_folders and inner not in avoided:
                    open_folders[inner] = self._entries(entry.path, f"{entry.name}/")
            elif self._is_included(entry.name):
                yield _checked(entry, origin)

    def _entries(self, folder: str, prefix: str) -> Iterator[InputFile]:
        """Yields what one folder holds, or else why it is left out."""
        try:
            names = sorted(os.listdir(folder))
        except OSError as error:
            yield InputFile(folder, prefix.rstrip("/") or os.path.basename(folder), error=cannot_open(error))
            return
        if prefix and STATE_FOLDER in names:
            yield InputFile(folder, prefix.rstrip("/"), is_litter=True, why_skipped=_IS_AN_OUTPUT)
            return
        for base in names:
            if not self._is_excluded(name := prefix + base):
                yield InputFile(f"{folder}/{base}", name, is_litter=is_litter(name))

    async def _walk_prefix(self, root: str) -> AsyncIterator[InputFile]:
        """Walks the folders of a bucket, by the same rules."""
        open_folders = [self._objects_in(root, root)]
        while open_folders:
            entry = await anext(open_folders[-1], None)
            if entry is None:
                open_folders.pop()
            elif isinstance(entry, str):
                open_folders.append(self._objects_in(root, entry))
            else:
                yield entry

    async def _objects_in(self, root: str, prefix: str) -> AsyncIterator[InputFile | str]:
        """Yields the objects of one folder, and the URLs of its subfolders."""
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
                if is_litter(name):
                    yield InputFile(folder, name, is_litter=True)
                elif folder[:-1] not in self.avoid and not self._is_excluded(name):
                    yield folder

    def _is_excluded(self, name: str) -> bool:
        return name.rpartition("/")[2] == STATE_FOLDER or _matches(name, self.exclude)

    def _is_included(self, name: str) -> bool:
        return not self.include or _matches(name, self.include)


def _of_object(found: S3Object, name: str, is_named: bool) -> InputFile:
    """Makes an input of an object, and renames the parts of its key that fit no path or would lead out of --out."""
    parts = (f"_{part}" if part in ("", ".", "..") else shortened(part, MAX_NAME_BYTES) for part in name.split("/"))
    return InputFile(found.url, "/".join(parts), is_named, is_litter(name), size=found.size, stamp=found.stamp)


def _copy_file(file: InputFile, target: Path, only_its_start: bool) -> None:
    try:
        if only_its_start:
            with open(file.path, "rb") as original:
                target.write_bytes(original.read(HEAD_BYTES))
        else:
            shutil.copyfile(file.path, target)
    except OSError as error:
        is_ours = is_out_of_space(error) or error.filename == str(target)
        raise cannot_write(error) if is_ours else cannot_open(error) from error
    finally:
        Source(Path(file.path), stamp=file.stamp).check_unchanged()


def _checked(file: InputFile, origin: str | None) -> InputFile:
    """Marks what is no regular file. A pipe or a device could block for ever, and a broken link has nothing to read."""
    is_lost = file.should_be_document
    try:
        if stat.S_ISREG((status := os.stat(file.path)).st_mode):
            return replace(file, size=status.st_size, origin=origin)
        error = OcrmillError("unreadable", "This is not a regular file. To read from a pipe, name `-`.")
    except OSError as raised:
        error = cannot_open(raised)
        is_lost |= raised.errno not in (errno.ENOENT, errno.ELOOP)  # It may be a folder that is too deep to reach.
    return InputFile(file.path, file.name, is_litter=True, error=error if is_lost else None, why_skipped=error.message)


def _origin(folder: Identity | None) -> str | None:
    """Names a folder by its inode and its file system's UUID. Two sticks may get one device number in turn."""
    if folder is None:
        return None
    device, inode = folder
    for link in _VOLUMES.glob("*"):
        with suppress(OSError):
            if link.stat().st_rdev == device:
                return f"{inode} {link.name}"
    return str(inode)


def _matches(name: str, patterns: Sequence[str]) -> bool:
    candidates = name.lower(), name.rpartition("/")[2].lower()
    return any(
        fnmatchcase(text, pattern.lower().removeprefix("./").rstrip("/")) for pattern in patterns for text in candidates
    )


def _folder_identity(path: str | Path) -> Identity | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISDIR(status.st_mode) else None
