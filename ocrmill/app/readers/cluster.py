"""Spreads a run over an existing Ray cluster whose nodes see the input files, or are sent the copies."""

import asyncio
import logging
import os
import signal
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import psutil

from ocrmill.app.readers.cluster_actor import ServiceActor
from ocrmill.app.readers.reader import Reader
from ocrmill.app.service import Exporter, FileInspector, ReadRequest
from ocrmill.app.settings import Settings
from ocrmill.ocr import EngineUnavailable, OcrmillError, Page
from ocrmill.timing.relay import is_relaying, relay
from ocrmill.timing.spans import trace_headers

_CPUS_PER_ACTOR = 4  # This is small enough to fit beside other work, and large enough to share a parent process.
_ATTEMPTS = 3
_NO_ACTOR_SECONDS = 120
_ONLY_FROM_A_NODE = (
    "HOST:PORT works only on a node of the cluster. Run ocrmill on one, "
    "or join this machine with `ray start --address HOST:PORT --num-cpus 0`."
)

log = logging.getLogger(__name__)


@dataclass(eq=False)
class _Actor:
    handle: Any
    cpus: int
    capacity: int = 0
    busy: int = 0

    @property
    def places(self) -> int:
        """Allows a few more pages than it works on, so that it never waits for the driver."""
        return self.capacity + max(1, self.capacity // 4)


class ClusterReader(Reader):
    def __init__(self, ray: Any, settings: Settings) -> None:
        super().__init__(FileInspector(settings), Exporter(settings))
        self._ray, self._settings = ray, settings
        self._ready: set[_Actor] = set()
        self._starting: dict[_Actor, asyncio.Task[None]] = {}
        self._start_error: OcrmillError | None = None
        self._changed = asyncio.Condition()

    def files_at_once(self) -> int:
        return 4 + sum(actor.places for actor in self._ready)

    async def start(self) -> None:
        size = self._settings.workers or _CPUS_PER_ACTOR
        for node in self._ray.nodes():
            whole, rest = divmod(int(node["Resources"].get("CPU", 0)) if node["Alive"] else 0, size)
            for _ in range(whole):
                self._add_actor(size)
            if rest:
                self._add_actor(rest)
        await self._release(await self._take_place())  # This waits for the first actor, or raises why none starts.

    async def aclose(self) -> None:
        for task in self._starting.values():
            task.cancel()
        await super().aclose()

    async def _read(self, request: ReadRequest) -> AsyncGenerator[Page, None]:
        """Sends one page at a time, so that each is stored as it ends and a lost node costs little."""
        unsent, running = list(reversed(request.numbers)), set[asyncio.Task[Page]]()
        request = replace(request, source=replace(request.source, stamp=None))  # A node's mount may show other times.
        # The references are in a list, so that Ray hands a node the content only when the node asks for it.
        contents = [await asyncio.to_thread(self._share, path) for path in request.source.paths if request.is_a_copy]
        try:
            while unsent or running:
                while unsent and len(running) < self.files_at_once():
                    running.add(asyncio.create_task(self._read_page(request, unsent.pop(), contents)))
                done, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                for task in done:
                    running.remove(task)
                    yield task.result()
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)
            if contents:
                for actor in self._ready:
                    actor.handle.forget.remote(request.request_id, request.source.path)

    def _share(self, path: Path) -> Any:
        return self._ray.put(path.read_bytes())

    async def _read_page(self, request: ReadRequest, number: int, contents: list[Any]) -> Page:
        for _ in range(_ATTEMPTS):
            actor = await self._take_place()
            try:
                reading = actor.handle.read.remote(replace(request, numbers=[number]), trace_headers(), contents)
                outcome, actor.capacity, spans = await reading
            except self._ray.exceptions.RayError:
                self._replace(actor)
                continue
            finally:
                await self._release(actor)
            relay(spans)
            if isinstance(outcome, Page):
                return outcome
            raise outcome
        error = OcrmillError(
            "worker_crashed", f"{_ATTEMPTS} Ray actors were lost while they held this page. Try --retry-failed."
        )
        return Page.failed(number, "vllm" if self._settings.engine_name == "vllm" else "embedded", error)

    async def _take_place(self) -> _Actor:
        async with self._changed:
            while not (free := [actor for actor in self._ready if actor.busy < actor.places]):
                if self._start_error and not self._ready and not self._starting:
                    raise self._start_error
                try:
                    async with asyncio.timeout(self._seconds_to_wait_for_a_place()):
                        await self._changed.wait()
                except TimeoutError:
                    raise EngineUnavailable.because(
                        "The Ray cluster has no free CPU for an actor. See `ray status`."
                    ) from None
            actor = min(free, key=lambda actor: actor.busy / actor.places)
            actor.busy += 1
            return actor

    def _seconds_to_wait_for_a_place(self) -> float | None:
        if self._ready:
            return None  # A busy actor will free one.
        return _NO_ACTOR_SECONDS if self._starting else 0

    async def _release(self, actor: _Actor) -> None:
        actor.busy -= 1
        async with self._changed:
            self._changed.notify(1 if actor in self._ready else len(self._ready) + 1)

    def _replace(self, actor: _Actor) -> None:
        if actor in self._ready:
            log.warning("A Ray actor was lost. Its pages go to the others")
            self._ready.remove(actor)
            self._ray.kill(actor.handle)
            self._add_actor(actor.cpus)

    def _add_actor(self, cpus: int) -> None:
        remote = self._ray.remote(num_cpus=cpus, max_restarts=0, max_task_retries=0, max_concurrency=10_000)
        actor = _Actor(remote(ServiceActor).remote(), cpus)
        self._starting[actor] = asyncio.create_task(self._start_actor(actor))

    async def _start_actor(self, actor: _Actor) -> None:
        try:
            settings = self._settings.model_copy(update={"workers": actor.cpus})
            outcome = await actor.handle.start.remote(settings, is_relaying())
        except self._ray.exceptions.RayError as error:
            cause = str(error).strip().splitlines()[-1][:300]
            outcome = EngineUnavailable.because(
                f"A Ray actor cannot start ({cause}). Install the same ocrmill on every node."
            )
        del self._starting[actor]
        if isinstance(outcome, OcrmillError):
            log.warning("%s", outcome)
            self._start_error = outcome
        else:
            self.model, actor.capacity, self.recognisers = outcome
            self._ready.add(actor)
        async with self._changed:
            self._changed.notify_all()


@asynccontextmanager
async def cluster_reader(settings: Settings, address: str) -> AsyncIterator[ClusterReader]:
    if settings.engine_name != "embedded" and not settings.vllm_url:
        raise OcrmillError("bad_settings", "With --ray, give --vllm-url: actors do not each start a vLLM.")
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError:
        raise OcrmillError(
            "bad_settings", "--ray needs the `ray` extra. In the ocrmill folder, run: pip install '.[ray]'"
        ) from None
    await _check_reachable(address)
    on_sigterm = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        signal.signal(signal.SIGTERM, on_sigterm)  # Ray's own handler would exit on the spot.
    except (ConnectionError, RuntimeError, ValueError) as error:
        raise EngineUnavailable.because(
            f"Cannot join the Ray cluster at {address}: {error} {_ONLY_FROM_A_NODE}"
        ) from error
    reader = ClusterReader(ray, settings)
    try:
        await reader.start()
        yield reader
    finally:
        await reader.aclose()
        ray.shutdown()


async def _check_reachable(address: str) -> None:
    """Raises if the cluster cannot be joined from here. Ray itself keeps trying for minutes."""
    host, _, port = address.rpartition("://")[2].rpartition(":")
    if port.isdecimal():
        try:
            _, writer = await asyncio.wait_for(asyncio.open_connection(host.strip("[]"), int(port)), 10)
        except (OSError, OverflowError) as error:
            raise EngineUnavailable.because(
                f"No Ray cluster answers at {address}. Check --ray, or see `ray status`."
            ) from error
        writer.close()
        if "://" not in address and not _is_a_node():
            raise EngineUnavailable.because(
                f"This machine is no node of the Ray cluster at {address}. {_ONLY_FROM_A_NODE}"
            )


def _is_a_node() -> bool:
    """Looks for a raylet, or for its socket, which is all that a container beside it sees."""
    sockets = Path(os.environ.get("RAY_TMPDIR", "/tmp")).glob("ray/session_latest/sockets/raylet*")
    return any(process.info["name"] == "raylet" for process in psutil.process_iter(["name"])) or any(sockets)
