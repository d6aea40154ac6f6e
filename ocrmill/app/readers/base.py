"""What a run and the Python API need of the place that reads their pages."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator

from ocrmill.app.service import Exporter, FileInspector, ReadRequest
from ocrmill.ocr.results import Page

RESTART_SECONDS = 120  # Once a run is under way, its server or its vLLM may restart.


class Reader(ABC):
    """Files are inspected and results are written on this machine, wherever the pages are read."""

    def __init__(self, inspector: FileInspector, exporter: Exporter) -> None:
        self.inspector, self.exporter = inspector, exporter
        self.model = ""

    @abstractmethod
    def read(self, request: ReadRequest) -> AsyncGenerator[Page, None]: ...

    def files_at_once(self) -> int:
        """Tells how many one-page files must be open to keep it busy."""
        return 1

    async def aclose(self) -> None:
        await asyncio.gather(self.inspector.pool.close(), self.exporter.pool.close())
