"""One deadline covers a whole request, from its upload to its reply."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from ocrmill.app.service import Service
from ocrmill.ocr.errors import OcrmillError


@asynccontextmanager
async def deadline(service: Service) -> AsyncIterator[asyncio.Timeout]:
    try:
        async with asyncio.timeout(service.settings.timeout_seconds) as timeout:
            yield timeout
    except TimeoutError:
        raise past_deadline(service) from None


def past_deadline(service: Service) -> OcrmillError:
    seconds = service.settings.timeout_seconds
    return OcrmillError(
        "deadline_exceeded", f"The request took over {seconds:g} s (--timeout-seconds). Use /jobs for long work."
    )
