"""The names of a bucket's objects, for as long as the store is open. There may be too many for memory."""

import json
from collections.abc import Sequence

from ocrmill.app.store.database import Database


class Listing:
    def __init__(self, db: Database) -> None:
        self._db = db
        db.sql("CREATE TEMP TABLE listing (name TEXT PRIMARY KEY) WITHOUT ROWID")

    def add(self, names: Sequence[str]) -> None:
        self._db.sql("INSERT OR IGNORE INTO listing SELECT value FROM json_each(?)", json.dumps(names))

    def remove(self, names: Sequence[str]) -> None:
        self._db.sql("DELETE FROM listing WHERE name IN (SELECT value FROM json_each(?))", json.dumps(names))

    def has(self, name: str) -> bool:
        return bool(self._db.sql("SELECT 1 FROM listing WHERE name = ?", name))

    def under(self, prefix: str) -> list[str]:
        query = "SELECT name FROM listing WHERE name > ? AND name < ? ORDER BY name"
        return [name for (name,) in self._db.sql(query, prefix, f"{prefix}\U0010ffff")]
