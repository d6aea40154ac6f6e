from contextlib import AsyncExitStack
from itertools import count

import pytest

from tests.support.engines import HeldEngine
from tests.support.running import serving


@pytest.fixture
async def replica(shared, tmp_path):
    """Starts a replica in this process, with a stand-in engine. Each has a `leave` that stops it."""
    numbers = count()
    async with AsyncExitStack() as all_replicas:

        async def start(is_open=True, seats=1, **settings):
            own = await all_replicas.enter_async_context(AsyncExitStack())
            folder, engine = tmp_path / f"replica{next(numbers)}", HeldEngine(seats, is_open)
            served = await own.enter_async_context(serving(folder, engine, **shared.settings | settings))
            served.engine, served.leave = engine, own.aclose
            return served

        yield start
