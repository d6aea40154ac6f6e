"""What the tables need of a database. Their statements are in the SQL that SQLite and PostgreSQL have in common."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from ocrmill.ocr import OcrmillError

Item = TypeVar("Item")

_VALUES_PER_STATEMENT = 900  # Older SQLite takes no more than 999.


class Database(ABC):
    """Runs the statements of this package. Any thread may call.

    Statements mark their values with `?`. They may lock rows with `FOR UPDATE`, which SQLite does not need.
    """

    readable_path: Path | None = None  # A worker may open this SQLite file by itself.

    def __init__(self) -> None:
        self.owner = secrets.randbits(31)  # This process's tasks bear it. In SQL, `is_gone(owner)` tells of the others.

    @abstractmethod
    def sql(self, statement: str, *values: object) -> list[Any]:
        """Gives the rows."""

    @abstractmethod
    def changes(self, statement: str, *values: object) -> int:
        """Gives the number of rows that were changed."""

    @abstractmethod
    def transaction(self, durable: bool = True) -> AbstractContextManager[None]:
        """Makes this thread's statements one transaction.

        A durable one survives a power cut. In SQLite, all else survives only a crash, and costs no disk flush.
        """

    @abstractmethod
    def close(self) -> None: ...

    def insert_all(self, table: str, rows: Sequence[Sequence[object]]) -> None:
        """Inserts rows into a table, which is named with its columns."""
        for some in in_batches(rows, len(rows[0]) if rows else 1):
            lists = ", ".join([f"({marks(some[0])})"] * len(some))
            self.sql(f"INSERT INTO {table} VALUES {lists}", *(value for row in some for value in row))

    def fact(self, name: str) -> str | None:
        return next((value for (value,) in self.sql("SELECT value FROM facts WHERE name = ?", name)), None)

    def set_fact(self, name: str, value: str) -> None:
        self.sql("INSERT INTO facts VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value", name, value)

    def first_fact(self, name: str, value: str) -> str:
        """Gives the fact, which gets this value if it has none yet."""
        if (known := self.fact(name)) is None:
            self.sql("INSERT INTO facts VALUES (?, ?) ON CONFLICT DO NOTHING", name, value)
        return known or self.fact(name) or value


@dataclass(frozen=True)
class Table:
    _db: Database


def marks(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))


def in_batches(items: Sequence[Item], values_each: int = 1) -> Iterator[Sequence[Item]]:
    """Yields as many items at a time as one statement takes."""
    size = _VALUES_PER_STATEMENT // values_each
    return (items[start : start + size] for start in range(0, len(items), size))


def store_unavailable(cause: str) -> OcrmillError:
    """Any caller may see this, so it names no address."""
    return OcrmillError("store_unavailable", f"{cause} Jobs are held until that is mended; /ocr goes on.", 2)
