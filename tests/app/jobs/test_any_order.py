import sqlite3
from contextlib import closing

import pytest

from tests.support.job_callers import call_in_any_order


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.slow
async def test_whatever_the_order_a_success_is_whole_and_nothing_is_left(tmp_path, monkeypatch, caplog, seed):
    def sql(statement):
        with closing(sqlite3.connect(tmp_path / "store.sqlite")) as db:
            return db.execute(statement).fetchall()

    await call_in_any_order([tmp_path], {}, seed, sql, monkeypatch, caplog)
    assert not any(tmp_path.glob("*/*"))
