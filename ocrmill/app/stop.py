"""How a signal reaches a command."""

import asyncio


class Stop:
    """Tells a command that it is asked to stop.

    A signal cancels the command, unless it is waiting here in order to end by itself.
    """

    def __init__(self) -> None:
        self.is_awaited = False
        self._asked = asyncio.Event()

    def ask(self) -> None:
        self.is_awaited = False
        self._asked.set()

    async def wait(self) -> None:
        self.is_awaited = not self._asked.is_set()
        await self._asked.wait()
