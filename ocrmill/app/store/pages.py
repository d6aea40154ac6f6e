"""Page results. A result key names one file, read one way."""

import asyncio
import json
import sqlite3
import zlib
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator, Sequence
from contextlib import aclosing, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ocrmill.app.service import ReadRequest
from ocrmill.app.store.database import Table, in_batches, marks
from ocrmill.app.threads import in_thread
from ocrmill.ocr import INCOMPLETE, READER_VERSION, Notice, OcrmillError, Page, writing_to_disk
from ocrmill.ocr.formats.export import PagesInFile
from ocrmill.ocr.languages import Recognisers, has_more_for

_RETRYABLE_WARNINGS = ("vllm_unavailable", "vllm_failed")
_COLUMNS = "reading, number, result, status, retryable, has_notices, reader_version, unsure_words, doubts"
_MARKS = marks(_COLUMNS.split())
_RESULTS = "SELECT number, result FROM pages WHERE reading = ?"
_VALUES_PER_PAGE = 10  # Only so few pages are in memory at once.
_DELETED_AT_ONCE = 32  # Each deletion needs about as much room as it will free.


class PageTable(Table):
    """Keeps page results.

    The cursor rises with each one saved. A retry reads those marked `retryable`, and no others.
    """

    def save(self, result_key: str, page: Page, job_id: str | None = None) -> None:
        query = f"INSERT INTO pages (job, {_COLUMNS}) VALUES (?, {_MARKS}) ON CONFLICT DO NOTHING"
        self._db.sql(query, job_id, *_row(result_key, page))

    def save_in_round(self, result_key: str, page: Page, round: str) -> None:
        """Saves a job's page, unless it has that one, or has been retried or deleted since the round began.

        The lock on the round also makes a job's pages appear in the order of their cursors.
        """
        self._db.sql(
            f"INSERT INTO pages (job, {_COLUMNS}) SELECT job, {_MARKS} FROM rounds WHERE id = ? FOR UPDATE "
            "ON CONFLICT DO NOTHING",
            *(*_row(result_key, page), round),
        )

    def find(self, result_key: str, number: int) -> Page:
        return self.find_with_version(result_key, number)[0]

    def find_with_version(self, result_key: str, number: int) -> tuple[Page, bytes]:
        for (result,) in self._db.sql("SELECT result FROM pages WHERE reading = ? AND number = ?", result_key, number):
            return page_of(result), result
        raise OcrmillError("not_found", "There is no such page, or it has not been read yet. See the job's /pages.")

    def replace(self, result_key: str, page: Page, version: bytes) -> bool:
        """Stores a corrected page under its old cursor. Returns False if it has changed since it had that version."""
        with self._db.transaction():
            return bool(
                self._db.changes(
                    "UPDATE pages SET result = ?, corrected = ?, retryable = ?, unsure_words = ?, status = ?, "
                    "checked = ?, doubts = ? WHERE reading = ? AND number = ? AND result = ?",
                    *(_stored(page), page.is_corrected, _is_retryable(page), page.unsure_words),
                    *(page.status, page.checked, page.doubts_left, result_key, page.number, version),
                )
            )

    def renumber(self, result_key: str, numbers: dict[int, int]) -> None:
        """Moves pages to their new numbers, and deletes those that have none. The caller holds a transaction."""
        locked = self._db.sql("SELECT number FROM pages WHERE reading = ? FOR UPDATE", result_key)
        for number in {number for (number,) in locked} & numbers.keys():
            page = self.find(result_key, number).model_copy(update={"number": numbers[number]})
            query = "UPDATE pages SET number = ?, result = ? WHERE reading = ? AND number = ?"
            self._db.sql(query, -page.number, _stored(page), result_key, number)  # Negative ones cannot collide.
        self._db.sql("DELETE FROM pages WHERE reading = ? AND number > 0", result_key)
        self._db.sql("UPDATE pages SET number = -number WHERE reading = ?", result_key)

    def copy(self, from_key: str, to_key: str, numbers: dict[int, int]) -> None:
        """Saves the good pages of one result key under another too, with their numbers there."""
        for number in self.statuses(from_key, without_retryable=True).keys() & numbers.keys():
            self.save(to_key, self.find(from_key, number).model_copy(update={"number": numbers[number]}))

    def has_corrections(self, result_key: str) -> bool:
        return bool(self._db.sql("SELECT 1 FROM pages WHERE reading = ? AND corrected LIMIT 1", result_key))

    def restore(self, result_key: str, page: Page) -> None:
        """Saves a page of an earlier run, with a cursor below all those of this one."""
        cursor = "(SELECT min(0, ifnull(min(cursor), 0)) - 1 FROM pages)"
        query = f"INSERT INTO pages (cursor, {_COLUMNS}) VALUES ({cursor}, {_MARKS}) ON CONFLICT DO NOTHING"
        self._db.sql(query, *_row(result_key, page))

    def since(self, result_key: str, cursor: int) -> list[tuple[int, bytes]]:
        """Gives the cursor and the JSON of each page that was saved later."""
        query = "SELECT cursor, result FROM pages WHERE reading = ? AND cursor > ? ORDER BY cursor"
        return [(later, zlib.decompress(result)) for later, result in self._db.sql(query, result_key, cursor)]

    async def read_missing(
        self,
        result_key: str,
        request: ReadRequest,
        read: Callable[[ReadRequest], AsyncGenerator[Page, None]],
        on_saved: Callable[[], None],
    ) -> dict[int, str]:
        """Has `read` read the pages that the store lacks, and returns the status of each page asked for."""
        statuses = await asyncio.to_thread(self.statuses, result_key)
        if missing := [number for number in request.numbers if number not in statuses]:
            async with aclosing(read(replace(request, numbers=missing, in_order=False))) as pages:
                async for page in pages:
                    await in_thread(partial(self.save, result_key, page))
                    statuses[page.number] = page.status
                    on_saved()
        return {number: statuses[number] for number in request.numbers}

    def statuses(self, result_key: str, without_retryable: bool = False) -> dict[int, str]:
        return dict(
            self._db.sql(
                "SELECT number, status FROM pages WHERE reading = ? AND NOT (retryable AND ?)",
                result_key,
                without_retryable,
            )
        )

    def reader_versions(self, result_key: str) -> dict[int, int]:
        return dict(self._db.sql("SELECT number, reader_version FROM pages WHERE reading = ?", result_key))

    def unsure_words(self, result_key: str) -> dict[int, int]:
        query = "SELECT number, ifnull(unsure_words, count_unsure_words(result)) FROM pages WHERE reading = ?"
        return dict(self._db.sql(query, result_key))

    def of_older_readers(self, result_key: str) -> set[int]:
        return {number for number, version in self.reader_versions(result_key).items() if version < READER_VERSION}

    def with_notices(self, result_key: str) -> list[Page]:
        """Gives the pages that have an error, warnings or recognisers to report, without their blocks."""
        rows = self._db.sql("SELECT result FROM pages WHERE reading = ? AND has_notices ORDER BY number", result_key)
        return [page_of(result).model_copy(update={"blocks": []}) for (result,) in rows]

    def missing_a_recogniser(self, result_key: str, installed: Recognisers) -> list[int]:
        """Lists the pages that were read without a recogniser that is installed now."""
        if not installed:
            return []
        return [page.number for page in self.with_notices(result_key) if has_more_for(page.recognisers, installed)]

    def make_retryable(self, result_key: str, numbers: Sequence[int]) -> None:
        untouched = "reading = ? AND NOT corrected AND NOT checked"
        for some in in_batches(numbers):
            query = f"UPDATE pages SET retryable = TRUE WHERE {untouched} AND number IN ({marks(some)})"
            self._db.sql(query, result_key, *some)

    def in_order(self, result_key: str, numbers: Sequence[int], scratch: Path) -> Iterable[Page]:
        """Gives the pages in a form that can be sent to a worker.

        If that cannot open the store by itself, they are written to a file in `scratch`.
        """
        if self._db.readable_path:
            return _StoredPages(self._db.readable_path, result_key, set(numbers))
        missing, query = len(numbers), f"{_RESULTS} AND number IN ({{}}) ORDER BY number"
        with writing_to_disk(), (scratch / "pages").open("wb") as lines:
            for some in in_batches(numbers, _VALUES_PER_PAGE):
                for _, result in self._db.sql(query.format(marks(some)), result_key, *some):
                    lines.write(zlib.decompress(result) + b"\n")
                    missing -= 1
        _check_none_missing(missing)
        return PagesInFile(scratch / "pages")

    def good_ones(self, result_key: str, numbers: Sequence[int]) -> dict[int, bytes]:
        """Gives those of the pages that a retry would not read again, in the small form that `page_of` takes."""
        query = f"{_RESULTS} AND number BETWEEN ? AND ? AND NOT retryable"
        return dict(self._db.sql(query, result_key, min(numbers), max(numbers)))

    def count(self, result_key: str) -> int:
        return int(self._db.sql("SELECT count(*) FROM pages WHERE reading = ?", result_key)[0][0])

    def last_cursor(self) -> int:
        return int(self._db.sql("SELECT max(0, ifnull(max(cursor), 0)) FROM pages")[0][0])

    def forget(self, result_key: str, numbers: Sequence[int], up_to_cursor: int, only_retryable: bool) -> None:
        self._db.sql(
            "DELETE FROM pages WHERE reading = ? AND cursor <= ? AND (retryable OR NOT ?) "
            "AND number IN (SELECT value FROM json_each(?))",
            *(result_key, up_to_cursor, only_retryable, json.dumps(numbers)),
        )

    def of_job(self, job_id: str, after: int, limit: int) -> list[tuple[int, str, int, bytes]]:
        """Gives the cursor, the result key, the doubts left and the JSON of each page, in the order of their ends."""
        query = "SELECT cursor, reading, doubts, result FROM pages WHERE job = ? AND cursor > ? ORDER BY cursor LIMIT ?"
        rows = self._db.sql(query, job_id, after, limit)
        return [(cursor, key, doubts, zlib.decompress(result)) for cursor, key, doubts, result in rows]

    def review_of_job(self, job_id: str) -> dict[str, dict[str, int]]:
        """Counts, by result key, the doubts that are left, and the pages that are failed and checked."""
        rows = self._db.sql(
            f"SELECT reading, sum(doubts), count(*) FILTER (WHERE status IN {INCOMPLETE}), "
            "count(*) FILTER (WHERE checked) FROM pages WHERE job = ? AND (doubts > 0 OR checked) GROUP BY reading",
            job_id,
        )
        names = "doubts_left", "pages_failed", "pages_checked"
        return {key: dict(zip(names, counts, strict=True)) for key, *counts in rows}

    def delete_some(self, job_id: str) -> bool:
        """Deletes the last few pages of a job, and tells whether there were any."""
        last = "SELECT reading, number FROM pages WHERE job = ? ORDER BY cursor DESC LIMIT ?"
        return bool(
            self._db.changes(f"DELETE FROM pages WHERE (reading, number) IN ({last})", job_id, _DELETED_AT_ONCE)
        )

    def error_if_all_failed(self, result_key: str) -> Notice | None:
        """Gives the first page's error if every page failed."""
        if self._db.sql("SELECT 1 FROM pages WHERE reading = ? AND status != 'failed' LIMIT 1", result_key):
            return None
        first = self._db.sql("SELECT result FROM pages WHERE reading = ? ORDER BY number LIMIT 1", result_key)
        return next((page_of(result).error for (result,) in first), None)

    def statuses_of_job(self, job_id: str) -> list[str]:
        return [status for (status,) in self._db.sql("SELECT DISTINCT status FROM pages WHERE job = ?", job_id)]

    def retryable_keys(self, job_id: str) -> list[str]:
        return [
            key for (key,) in self._db.sql("SELECT DISTINCT reading FROM pages WHERE job = ? AND retryable", job_id)
        ]


@dataclass(frozen=True)
class _StoredPages:
    """Yields a file's stored pages. It can be sent to a worker, which walks it on a connection of its own."""

    path: Path
    result_key: str
    numbers: set[int]

    def __iter__(self) -> Iterator[Page]:
        missing, query = len(self.numbers), f"{_RESULTS} AND number BETWEEN ? AND ? ORDER BY number"
        with closing(sqlite3.connect(self.path)) as db:
            for number, result in db.execute(query, [self.result_key, min(self.numbers), max(self.numbers)]):
                if number in self.numbers:
                    missing -= 1
                    yield page_of(result)
        _check_none_missing(missing)


def _check_none_missing(count: int) -> None:
    if count:
        raise OcrmillError("bad_store", f"The store lacks {count} of this file's pages. Read the file again.")


def _row(result_key: str, page: Page) -> tuple[object, ...]:
    has_notices = bool(page.error or page.warnings or page.recognisers)
    described = page.status, _is_retryable(page), has_notices, page.reader_version, page.unsure_words, page.doubts_left
    return result_key, page.number, _stored(page), *described


def _is_retryable(page: Page) -> bool:
    """Tells whether a retry should read the page again. It never does if that would wipe out a person's work."""
    may_gain = page.error is not None or any(warning.code in _RETRYABLE_WARNINGS for warning in page.warnings)
    return may_gain and not page.is_corrected and not (page.checked and page.text)


def _stored(page: Page) -> bytes:
    return zlib.compress(page.model_dump_json().encode(), 3)


def page_of(stored: bytes) -> Page:
    return Page.model_validate_json(zlib.decompress(stored))
