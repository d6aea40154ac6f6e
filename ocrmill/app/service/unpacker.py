"""Turns an Office file, a container or a stack into parts, with a call to a worker for each file in it.

So each member has the limits of time and memory to itself, and one that ends its worker fails alone.
"""

import asyncio
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, count, groupby
from pathlib import Path

from ocrmill.app.service.engines import worker_limits
from ocrmill.app.settings import Settings
from ocrmill.app.threads import for_each, in_thread
from ocrmill.ocr import (
    Contents,
    EngineUnavailable,
    Limits,
    OcrmillError,
    Part,
    Source,
    check_page_count,
    writing_to_disk,
)
from ocrmill.ocr.contents import lies_in
from ocrmill.ocr.unpack.calls import open_file, separator_sheets
from ocrmill.ocr.unpack.extraction import Extraction, Member, PastLimit, too_deep, unread_part
from ocrmill.ocr.workers.pool import WorkerPool, affordable_workers

_MAX_WORKERS = 8
_GRACE_SECONDS = 0.5
_PAGES_PER_SEARCH = 8
_NAMES_IN_A_MESSAGE = 5
_NOT_THE_MEMBERS_FAULT = ("disk_full", "unwritable")


class Unpacker:
    """Has workers of its own, so that no upload's inspection waits behind a conversion."""

    def __init__(self, settings: Settings) -> None:
        self._limits = settings.limits
        limits = worker_limits(settings, settings.page_timeout_seconds)
        size = min(_MAX_WORKERS, max(2, settings.workers or affordable_workers()))
        self.pool = WorkerPool(size, replace(limits, grace_seconds=_GRACE_SECONDS, starts_programs=True))

    async def unpack(self, source: Source, folder: Path, separator: str | None, bulk: bool) -> Source:
        """Gives the source with its contents. If it already has some, only the members that failed are tried again."""
        earlier, source = source.contents, replace(source, contents=None, unpacked=None)
        failed = {part.name for part in earlier.parts if part.error and part.name} if earlier else None
        work = _Unpacking(self.pool, source, folder, self._limits, bulk, failed)
        try:
            with writing_to_disk():
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            parts = await work.parts_of(None, depth=0)
            check_page_count(sum(part.page_count for part in parts), self._limits)
            if separator:
                parts = await work.cut_at_separators(parts, separator)
            contents = Contents(tuple(_mended(earlier.parts, parts) if earlier else parts))
            check_page_count(contents.page_count, self._limits)
            _check_any_is_read(contents)
        except BaseException:
            await in_thread(partial(_keep_only, folder, earlier.parts if earlier else ()))
            raise
        await in_thread(partial(_keep_only, folder, contents.parts))
        return replace(source, contents=contents, unpacked=folder)


class _Unpacking:
    """Holds what one container has used of its limits. With `only`, it opens just the members that lead to these."""

    def __init__(
        self, pool: WorkerPool, source: Source, folder: Path, limits: Limits, bulk: bool, only: set[str] | None
    ) -> None:
        self._pool, self._source, self._folder, self._limits, self._bulk = pool, source, folder, limits, bulk
        self._only, self._used = only, Extraction(folder, limits)
        self._places = asyncio.Semaphore(pool.size)  # Then other files take turns with this one's members.

    async def parts_of(self, member: Member | None, depth: int) -> list[Part]:
        """Lists the parts of a member, or of the file itself, under their whole names."""
        own_name, file = (member.name, member.file) if member else (None, None)
        async with self._places:
            used = self._used
            before = Extraction(self._folder, self._limits, used.member_count, used.unpacked_bytes)
            found = await self._pool.call(open_file, self._source_of(file), before, bulk=self._bulk)
            used.count(found.member_count - before.member_count, found.unpacked_bytes - before.unpacked_bytes)
        if depth >= self._limits.depth and any(item.name for item in found.items):
            raise too_deep(self._limits)
        if not found.items:
            raise OcrmillError("empty_file", "The zip is empty. Pack it again.")

        async def parts_of_item(item: Part | Member) -> list[Part]:
            name = "/".join(filter(None, (own_name, item.name))) or None
            if isinstance(item, Part):
                return [replace(item, name=name, file=item.file or file)]
            return await self._parts_of_member(Member(name or "", item.file), depth + 1)

        return list(chain.from_iterable(await for_each(found.items, parts_of_item, self._pool.size)))

    async def _parts_of_member(self, member: Member, depth: int) -> list[Part]:
        if self._only is not None and not any(
            lies_in(name, member.name) or lies_in(member.name, name) for name in self._only
        ):
            return []
        try:
            return await self.parts_of(member, depth)
        except OcrmillError as error:
            if isinstance(error, EngineUnavailable | PastLimit) or error.code in _NOT_THE_MEMBERS_FAULT:
                raise
            return [unread_part(member.name, error, should_be_document=False)]

    async def cut_at_separators(self, parts: list[Part], value: str) -> list[Part]:
        searches = [
            (index, range(first, min(first + _PAGES_PER_SEARCH, part.page_count + 1)))
            for index, part in enumerate(parts)
            if not (part.error or part.is_typeset)
            for first in range(1, part.page_count + 1, _PAGES_PER_SEARCH)
        ]

        async def search(place: tuple[int, range]) -> list[tuple[int, int]]:
            index, numbers = place
            return [(index, number) for number in await self._sheets(parts[index], numbers, value)]

        sheets = set(chain.from_iterable(await for_each(searches, search, self._pool.size)))
        return [
            piece
            for index, part in enumerate(parts)
            for piece in _cut(part, [(index, number) in sheets for number in range(1, part.page_count + 1)])
        ]

    async def _sheets(self, part: Part, numbers: range, value: str) -> list[int]:
        source, last = self._source_of(part.file), part.page_count
        try:
            return await self._pool.call(separator_sheets, source, numbers, last, value, self._limits, bulk=self._bulk)
        except EngineUnavailable:
            raise
        except OcrmillError:  # A page has ended the worker. It will fail when it is read, and the others must not.
            alone = [range(number, number + 1) for number in numbers if len(numbers) > 1]
            return [sheet for one in alone for sheet in await self._sheets(part, one, value)]

    def _source_of(self, file: str | None) -> Source:
        return Source(self._folder / file, password=self._source.password) if file else self._source


def _cut(part: Part, is_sheet: list[bool]) -> Iterator[Part]:
    """Cuts a part into its documents and its separator sheets. A member without any keeps its name."""
    if (part.name and not any(is_sheet)) or part.is_typeset:
        yield part
        return
    numbers, before, warnings = count(1), 0, part.warnings
    for is_separator, pages in groupby(is_sheet):
        piece = replace(part, page_count=len(list(pages)), pages_before=before, is_separator=is_separator, warnings=())
        before += piece.page_count
        if not is_separator:
            name = "/".join(filter(None, (part.name, str(next(numbers)))))
            piece, warnings = replace(piece, name=name, warnings=warnings), ()
        yield piece


def _mended(earlier: Iterable[Part], new: list[Part]) -> Iterator[Part]:
    for part in earlier:
        yield from [each for each in new if part.error and lies_in(each.name, part.name)] or [part]


def _check_any_is_read(contents: Contents) -> None:
    if any(part.page_count and not part.is_separator for part in contents.parts):
        return
    if contents.page_count:
        raise OcrmillError("bad_field", "separator: each page of the file is a separator sheet. Check its value.")
    names = [part.name or "" for part in contents.parts]
    listed = ", ".join(names[:_NAMES_IN_A_MESSAGE]) + " and others" * (len(names) > _NAMES_IN_A_MESSAGE)
    raise OcrmillError("unsupported_type", f"The file holds nothing that can be read ({listed}). Convert that to PDF.")


def _keep_only(folder: Path, parts: Iterable[Part]) -> None:
    """Deletes what was only a step on the way, such as a zip within the zip."""
    needed = {part.file for part in parts}
    for path in (path for path in folder.glob("*") if path.name not in needed):
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)
