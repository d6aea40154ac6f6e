"""What a run and the Python API need of the place that reads their pages, and the plainest such place."""

import asyncio
import logging
import math
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import aclosing, asynccontextmanager, contextmanager

from ocrmill.app.readers.members import read_members
from ocrmill.app.service import Exporter, FileInspector, ReadRequest, Service
from ocrmill.app.settings import Settings
from ocrmill.ocr import OcrmillError, Page, Source
from ocrmill.ocr.languages import Recognisers

RESTART_SECONDS = 120  # Once a run is under way, its server or its vLLM may restart.

log = logging.getLogger(__name__)


class Reader(ABC):
    """Reads files somewhere.

    Files are inspected and results are written on this machine, wherever the pages are read.
    """

    _reads_containers = False  # Otherwise it is given each member as a file.

    def __init__(self, inspector: FileInspector, exporter: Exporter) -> None:
        self.inspector, self.exporter = inspector, exporter
        self.model, self.capacity = "", 1
        self.recognisers: Recognisers = {}

    async def read(self, request: ReadRequest) -> AsyncGenerator[Page, None]:
        """Yields the file's pages, and raises before any that may be of other content than its stamp stands for."""
        contents = None if self._reads_containers else request.source.contents
        reading = read_members(request, contents, self._read, self.files_at_once()) if contents else self._read(request)
        async with aclosing(reading) as pages:
            async for page in pages:
                request.source.check_unchanged()
                yield page

    @abstractmethod
    def _read(self, request: ReadRequest) -> AsyncGenerator[Page, None]: ...

    def files_at_once(self) -> int:
        """Tells how many one-page files must be open to keep it busy."""
        return self.capacity

    @property
    def check_note(self) -> str | None:
        """Says how many cores it would take, if checking a model's answers here left vLLM's seats empty."""
        return None

    async def aclose(self) -> None:
        await asyncio.gather(self.inspector.aclose(), self.exporter.aclose())


class LocalReader(Reader):
    _reads_containers = True

    def __init__(self, service: Service) -> None:
        super().__init__(service.inspector, service.exporter)
        self.service, self.model, self.recognisers = service, service.engine.model, service.engine.recognisers()

    def files_at_once(self) -> int:
        return self.service.files_at_once

    @property
    def check_note(self) -> str | None:
        return self.service.engine.check_note

    def _read(self, request: ReadRequest) -> AsyncGenerator[Page, None]:
        settings = self.service.settings
        launches_vllm = settings.engine_name == "vllm" and not settings.vllm_url
        restart = 5 * RESTART_SECONDS if launches_vllm else 0
        return self.service.read_with_retry(request, max(settings.engine_wait_seconds, restart))


@contextmanager
def blaming_a_change(source: Source) -> Iterator[None]:
    """Turns an error into `file_changed` if the file did change, for one that is half written looks damaged."""
    try:
        yield
    except OcrmillError as error:
        if error.http_status < 500:
            source.check_unchanged()
        raise


@asynccontextmanager
async def local_reader(
    settings: Settings, must_be_ready: bool = True, has_one_caller: bool = False
) -> AsyncIterator[LocalReader]:
    async with Service(settings, has_one_caller=has_one_caller) as service:
        if must_be_ready:
            if service.unavailable_reason and math.isinf(settings.engine_wait_seconds):
                log.warning("Waiting for the engine: %s", service.unavailable_reason)
            await service.wait_until_ready(settings.engine_wait_seconds)
        yield LocalReader(service)
