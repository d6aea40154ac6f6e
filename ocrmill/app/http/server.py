"""Runs the HTTP server, and stops it in good order."""

import asyncio
import ipaddress
import logging
import socket
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

import uvicorn

from ocrmill.app.http.app import create_app
from ocrmill.app.http.common import Backend, running_backend
from ocrmill.app.http.connections import Connection, LingeringClose, drop_idle
from ocrmill.app.service import Service
from ocrmill.app.settings import Settings
from ocrmill.app.stop import Stop
from ocrmill.ocr import OcrmillError

log = logging.getLogger(__name__)


async def serve(service: Service, stop: Stop, listener: socket.socket | None = None) -> None:
    """Serves until `stop` is asked for. It is one process, for several would each have a queue of their own."""
    settings = service.settings
    with closing(listener or bind(settings)) as bound:
        async with running_backend(service) as backend:
            config = uvicorn.Config(
                LingeringClose(create_app(backend), settings),
                http=Connection,
                log_config=None,
                access_log=False,
                lifespan="off",
                ws="none",
                server_header=False,
                timeout_graceful_shutdown=2,
            )
            server = _Server(config)
            serving = asyncio.create_task(server.serve([bound]))
            sweeping = asyncio.create_task(drop_idle(server.server_state.connections, settings.idle_timeout_seconds))
            host, port = bound.getsockname()[:2]
            log.info(
                "Serving on http://%s:%d with the %s engine and %d worker(s); jobs are kept in %s",
                f"[{host}]" if ":" in host else host,
                port,
                service.engine.name,
                service.workers,
                f"PostgreSQL and {settings.files_url}" if settings.files_url else backend.storage.root,
            )
            if service.unavailable_reason:
                log.warning("Not ready yet: %s", service.unavailable_reason)
            try:
                await stop.wait()
                await _drain(backend, server)
            finally:
                service.abandon_all()
                backend.jobs.followers.wake_all()
                server.should_exit = True
                sweeping.cancel()
                await serving


def bind(settings: Settings) -> socket.socket:
    """Takes the port before the models load, but refuses connections until they have."""
    try:
        family, kind, _, _, address = socket.getaddrinfo(settings.host, settings.port, type=socket.SOCK_STREAM)[0]
        is_guarded = settings.api_key or settings.teams_file or settings.allow_unauthenticated
        if not (ipaddress.ip_address(address[0]).is_loopback or is_guarded):
            raise OcrmillError(
                "bad_settings",
                f"--host {settings.host} lets other machines in. "
                "Set --api-key or --teams-file, or pass --allow-unauthenticated.",
            )
        listener = socket.socket(family, kind, socket.IPPROTO_TCP)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            listener.bind(address)
        except OSError:
            listener.close()
            raise
    except (OSError, UnicodeError) as error:
        raise OcrmillError(
            "bad_settings",
            f"Cannot listen on {settings.host}:{settings.port} ({error}). Choose another --host or --port.",
        ) from error
    return listener


async def _drain(backend: Backend, server: uvicorn.Server) -> None:
    """Waits for the work in hand. It keeps listening meanwhile, so that /readyz can tell a load balancer why."""
    log.info("Stopping: finishing the work in hand")
    backend.drain()
    give_up_at = time.monotonic() + backend.service.settings.drain_seconds
    while (server.server_state.tasks or backend.jobs.dispatcher.has_work_in_hand) and time.monotonic() < give_up_at:
        await asyncio.sleep(0.05)


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # The command handles signals, and drains first.
