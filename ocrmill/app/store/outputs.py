"""What a run has written, and from which input."""

import os
from dataclasses import astuple, dataclass
from typing import Any

from ocrmill.app.store.database import Table


@dataclass
class Output:
    """Describes one input's outputs. `name` lacks the extension, and `stamp` tells cheaply that nothing changed."""

    name: str
    input: str
    stamp: str | None = None
    digest: str | None = None
    settings_key: str | None = None
    formats: str | None = None
    report: str | None = None
    version: int = 1  # A watched run counts the contents that have come under this name.
    format_options: str | None = None  # As JSON.
    origin: str | None = None
    part_stems: str | None = None  # If it is split: as JSON, each part's stem, and whether it has more than an error.

    @property
    def stem(self) -> str:
        return self.name if self.version == 1 else f"{self.name}~{self.version}"


class OutputTable(Table):
    """Keeps paths as bytes, for a file's name need not be UTF-8."""

    def find(self, name: str) -> Output | None:
        return next(map(_output, self._db.sql("SELECT * FROM outputs WHERE name = ?", os.fsencode(name))), None)

    def starting_with(self, prefix: str) -> list[Output]:
        first = os.fsencode(prefix)
        return list(
            map(_output, self._db.sql("SELECT * FROM outputs WHERE name BETWEEN ? AND ?", first, first + b"\xff"))
        )

    def delete(self, name: str) -> None:
        self._db.sql("DELETE FROM outputs WHERE name = ?", os.fsencode(name))

    def save(self, output: Output) -> None:
        values = os.fsencode(output.name), os.fsencode(output.input), *astuple(output)[2:]
        self._db.sql("INSERT OR REPLACE INTO outputs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", *values)


def _output(row: tuple[Any, ...]) -> Output:
    return Output(os.fsdecode(row[0]), os.fsdecode(row[1]), *row[2:])
