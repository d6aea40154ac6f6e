"""Ends connections in good order: none is reset before its refusal is read, and none is kept for a silent caller."""

import asyncio
import fcntl
import resource
import sys
import termios
import time
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NoReturn

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from ocrmill.app.http.common.uploads import MIN_BYTES_PER_SECOND
from ocrmill.app.settings import Settings

_SWEEP_SECONDS = 0.25
_CROWDED_IDLE_SECONDS = 1.0
_LINGER_SECONDS = 5.0


class Connection(HttpToolsProtocol):
    """Times how long the server has waited for the caller. uvicorn times only the silence after a whole request."""

    _active_at = 0.0
    _unsent = 0

    def connection_made(self, transport: Any) -> None:
        self._active_at = time.monotonic()
        super().connection_made(transport)

    def resume_writing(self) -> None:
        self._active_at = time.monotonic()
        super().resume_writing()

    def on_response_complete(self) -> None:
        if not self.transport.is_closing() and not self.transport.get_write_buffer_size():
            self._active_at = time.monotonic()
        super().on_response_complete()  # type: ignore[no-untyped-call, unused-ignore]

    def idle_seconds(self, now: float) -> float:
        """Times the wait for a request's headers, or for the caller to take some of a reply."""
        unsent, unsent_before = self._unsent_bytes(), self._unsent
        self._unsent = unsent
        is_server_working = not unsent and self.cycle is not None and not self.cycle.response_complete
        if is_server_working or unsent < unsent_before:
            self._active_at = now
        return now - self._active_at

    def _unsent_bytes(self) -> int:
        """Counts the bytes that the caller has yet to take.

        They include the kernel's queue, which holds megabytes, and alone shows that a slow caller is reading.
        """
        if unsent := self.transport.get_write_buffer_size():
            with suppress(OSError, ValueError):
                descriptor = self.transport.get_extra_info("socket").fileno()
                unsent += int.from_bytes(fcntl.ioctl(descriptor, termios.TIOCOUTQ, bytes(4)), sys.byteorder)
        return unsent


async def drop_idle(connections: Collection[Any], idle_seconds: float) -> NoReturn:
    """Drops the connections that have been idle for too long.

    It is less patient once they hold half of the descriptors, for uploads and workers need some too.
    """
    descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    while True:
        await asyncio.sleep(_SWEEP_SECONDS)
        now = time.monotonic()
        idle = {connection: connection.idle_seconds(now) for connection in connections}
        surplus = len(idle) - descriptors // 2 if descriptors != resource.RLIM_INFINITY else 0
        for rank, connection in enumerate(sorted(idle, key=idle.__getitem__, reverse=True)):
            patience = min(idle_seconds, _CROWDED_IDLE_SECONDS) if rank < surplus else idle_seconds
            if idle[connection] > patience:
                connection.transport.abort()


class LingeringClose:
    """Takes in the rest of a body that was answered early.

    Closing a socket with unread bytes resets it, and a caller who is still sending then never sees the answer.
    """

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        has_body = headers.get("content-length", "0") != "0" or "transfer-encoding" in headers
        is_body_coming = has_body and "expect" not in headers  # With Expect, it comes only once it is asked for.
        is_end_held = False

        async def receive_and_note() -> Message:
            nonlocal is_body_coming
            message = await receive()
            is_body_coming = message.get("more_body", False)
            return message

        async def send_all_but_the_end(message: Message) -> None:
            nonlocal is_body_coming, is_end_held
            is_body_coming &= message.get("status") != 408  # That caller has stopped sending.
            if is_body_coming and message["type"] == "http.response.body" and not message.get("more_body"):
                is_end_held, message = True, {**message, "more_body": True}
            await send(message)

        await self._app(scope, receive_and_note, send_all_but_the_end)
        if is_end_held:
            await self._discard_body(receive)
            await send({"type": "http.response.body", "body": b""})

    async def _discard_body(self, receive: Receive) -> None:
        patience, clock = min(_LINGER_SECONDS, self._settings.idle_timeout_seconds), asyncio.get_running_loop().time
        with suppress(TimeoutError):
            async with asyncio.timeout(self._settings.timeout_seconds), asyncio.timeout(patience) as stall:
                while (message := await receive()).get("more_body"):
                    earned = len(message["body"]) / MIN_BYTES_PER_SECOND
                    stall.reschedule(min((stall.when() or 0) + earned, clock() + patience))
