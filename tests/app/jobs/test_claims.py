import asyncio

from ocrmill.app.jobs.claims import Claims
from ocrmill.app.store.tasks import Task


async def test_a_task_that_is_lost_and_claimed_again_is_read_and_counted_once():
    claims, task, started = Claims(lambda: None), Task(1, "job", "round", "", "pages", 0, [1, 2], [1, 2]), []

    async def work(claim):
        started.append(claim)
        return True

    for _ in range(2):
        claims.start(task, ("", False), work)
    assert claims.pages_held.total() == 2
    await asyncio.wait([claims.running[1].work])
    assert (len(started), claims.pages_held.total(), list(claims.done)) == (1, 0, [1])
