"""How a signal reaches a command."""

import asyncio


class Stop:
    """A signal cancels the command, unless the command is waiting for one in order to end by itself."""

    def __init__(self) -> None:
        self.is_awaited = False
        self._asked = asyncio.Event()

    def ask(self) -> None:
        self.is_awaited = False
        self._asked.set()

    async def wait(self) -> None:
        self.is_awaited = not self._asked.is_set()
        await self._asked.wait()
