"""Keeps a job's passwords until their files are read.

Each is split with a one-time pad. The pad is a row, and the rest is one of the job's files, so neither the database
nor the bucket tells anything alone.
"""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import Self

from ocrmill.app.store.database import Table

_MIN_BYTES = 128  # This hides the length.


@dataclass(frozen=True)
class SplitPassword:
    file: str
    pad: bytes = field(repr=False)

    @classmethod
    def write(cls, password: str, folder: Path) -> Self:
        plain = password.encode().ljust(_MIN_BYTES, b"\0")
        split = cls(f"{secrets.token_hex(8)}.password", secrets.token_bytes(len(plain)))
        (folder / split.file).write_bytes(_xor(plain, split.pad))
        return split

    def read(self, folder: Path) -> str | None:
        try:
            return _xor((folder / self.file).read_bytes(), self.pad).rstrip(b"\0").decode()
        except FileNotFoundError:
            return None


class PasswordTable(Table):
    def add(self, job_id: str, by_position: Mapping[int, SplitPassword]) -> None:
        for position, split in by_position.items():
            self._db.sql(
                "INSERT INTO passwords VALUES (?, ?, ?, ?) "
                "ON CONFLICT (job, position) DO UPDATE SET file = excluded.file, pad = excluded.pad",
                *(job_id, position, split.file, split.pad),
            )

    def find(self, job_id: str, position: int) -> SplitPassword | None:
        rows = self._db.sql("SELECT file, pad FROM passwords WHERE job = ? AND position = ?", job_id, position)
        return SplitPassword(*rows[0]) if rows else None

    def of_job(self, job_id: str) -> dict[int, SplitPassword]:
        rows = self._db.sql("SELECT position, file, pad FROM passwords WHERE job = ?", job_id)
        return {position: SplitPassword(file, pad) for position, file, pad in rows}

    def forget(self, job_id: str, position: int, split: SplitPassword) -> None:
        """Leaves alone a password that a retry has stored since."""
        self._db.sql("DELETE FROM passwords WHERE job = ? AND position = ? AND file = ?", job_id, position, split.file)


def _xor(content: bytes, pad: bytes) -> bytes:
    """Stores up to version 5 kept the password itself in the file. Their pad is empty."""
    return bytes(one ^ other for one, other in zip_longest(content, pad, fillvalue=0))
