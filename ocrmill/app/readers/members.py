"""Has a server or a cluster read a container that was unpacked here, a member at a time."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import replace

from ocrmill.app.service import ReadRequest
from ocrmill.app.service.parts import known_page, needs_no_engine, place_in
from ocrmill.ocr import Contents, OcrmillError, Page, Source

Read = Callable[[ReadRequest], AsyncGenerator[Page, None]]

_THE_FILES_FAULT = (413, 415, 422)  # These are HTTP statuses.


async def read_members(
    request: ReadRequest, contents: Contents, read: Read, at_once: int
) -> AsyncGenerator[Page, None]:
    """Yields the pages as they end."""
    files: dict[Source, dict[int, int]] = {}  # Each maps its own page numbers to the container's.
    for number in request.numbers:
        if needs_no_engine(request.source, number):
            page = await asyncio.to_thread(known_page, request.source, number, "embedded")
            if not request.options.with_bboxes:
                page.drop_boxes()
            yield place_in(contents, page, number)
        else:
            own, own_number = request.source.locate(number)
            files.setdefault(own, {})[own_number] = number
    unsent = (_read_file(request, contents, own, numbers, read) for own, numbers in files.items())
    running: dict[asyncio.Future[Page | None], AsyncGenerator[Page, None]] = {}
    try:
        while True:
            while len(running) < at_once and (pages := next(unsent, None)):
                running[asyncio.ensure_future(anext(pages, None))] = pages
            if not running:
                return
            for task in (await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED))[0]:
                if result := task.result():
                    running[asyncio.ensure_future(anext(running[task], None))] = running[task]
                del running[task]
                if result:
                    yield result
    finally:
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
        await asyncio.gather(*(pages.aclose() for pages in running.values()), return_exceptions=True)


async def _read_file(
    request: ReadRequest, contents: Contents, source: Source, numbers: dict[int, int], read: Read
) -> AsyncGenerator[Page, None]:
    own = replace(request, source=source, options=replace(request.options, separator=None), numbers=list(numbers))
    if source.path != request.source.path:
        name = contents.find(next(iter(numbers.values())))[0].name
        digest = request.digest and f"{request.digest}/{name}"
        own = replace(own, name="/".join(filter(None, (request.name, name))), is_a_copy=True, digest=digest)
    try:
        async with aclosing(read(own)) as pages:
            async for page in pages:
                yield place_in(contents, page, numbers.pop(page.number))
    except OcrmillError as error:
        if error.http_status not in _THE_FILES_FAULT:
            raise
        for number in numbers.values():
            yield place_in(contents, Page.failed(number, "embedded", error), number)
