import sqlite3
from contextlib import closing

import pytest

from ocrmill.app.store import SqliteStore
from ocrmill.ocr import OcrmillError


def test_a_newer_store_and_a_second_owner_are_refused(tmp_path):
    with closing(SqliteStore(tmp_path)), pytest.raises(OcrmillError, match="Another ocrmill"):
        SqliteStore(tmp_path)
    with closing(sqlite3.connect(tmp_path / "store.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(OcrmillError, match="newer ocrmill"):
        SqliteStore(tmp_path)
