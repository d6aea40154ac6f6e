"""Reads in this process."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager

from ocrmill.app.readers.base import RESTART_SECONDS, Reader
from ocrmill.app.service import ReadRequest, Service
from ocrmill.app.settings import Settings
from ocrmill.ocr.results import Page


class LocalReader(Reader):
    def __init__(self, service: Service) -> None:
        super().__init__(service.inspector, service.exporter)
        self.service, self.model = service, service.engine.model

    def files_at_once(self) -> int:
        return self.service.files_at_once

    def read(self, request: ReadRequest) -> AsyncGenerator[Page, None]:
        settings = self.service.settings
        restarts_vllm = settings.engine_name == "vllm" and not settings.vllm_url
        wait = max(settings.engine_wait_seconds, 5 * RESTART_SECONDS if restarts_vllm else 0)
        return self.service.read_with_retry(request, wait)


@asynccontextmanager
async def local_reader(settings: Settings, must_be_ready: bool = True) -> AsyncIterator[LocalReader]:
    async with Service(settings) as service:
        if must_be_ready:
            await service.wait_until_ready(settings.engine_wait_seconds)
        yield LocalReader(service)
