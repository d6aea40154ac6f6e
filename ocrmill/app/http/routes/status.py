"""Health, statistics and the web page."""

import asyncio
from pathlib import Path
from typing import Annotated, Any

import prometheus_client
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import FileResponse

from ocrmill.app.http.common import ERRORS, backend_of, error_response
from ocrmill.timing.requests import KEPT_SECONDS

WEB_FOLDER = Path(__file__).parents[2] / "web"

# An explanation is opened from memory, so it has this policy too, and its styles are within it.
_PAGE_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data: blob:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
)

router = APIRouter(tags=["Status"], responses=ERRORS)


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz")
async def alive() -> dict[str, str]:
    return {"status": "ok"}


@router.head("/readyz", include_in_schema=False, response_model=None)
@router.get("/readyz", response_model=dict[str, str])
async def ready(request: Request) -> Response | dict[str, str]:
    """Answers 503, with the reason, while the engine is down, the disk is full or the server is shutting down.

    Trouble that only jobs have, and all replicas alike, comes as `code` and `message` in a 200.
    """
    backend = backend_of(request)
    backend.jobs.holds.look()
    if reason := backend.service.unready_reason:
        reply = error_response(reason, request.state.request_id)
        reply.status_code = 503
        return reply
    if trouble := backend.overview.job_trouble(request.state.tenant):
        return {"status": "degraded", "code": trouble.code, "message": trouble.message}
    return {"status": "ready"}


@router.get("/stats")
async def stats(request: Request, batches: Annotated[int, Query(ge=0, le=1000)] = 0) -> dict[str, Any]:
    """Tells what batching is doing. `batches` adds that many of the newest batch records, and `depths`."""
    backend, service = backend_of(request), backend_of(request).service
    backend.jobs.holds.look()
    recognisers = await asyncio.to_thread(service.engine.recognisers)
    state = backend.overview.stats(request.state.tenant) | {"recognisers": recognisers}
    if not batches:
        return state
    records = [record.as_json() for record in list(service.recorder.batches)[-batches:]]
    for record in records:
        del record["request_ids"]  # They may be other tenants'.
    return state | {"batches": records, "depths": service.batcher.depths.rows()}


@router.get("/stats/requests")
async def slow_requests(request: Request) -> dict[str, Any]:
    """Tells where the time of the caller's slowest recent uploads went, and that of its slowest files of jobs."""
    slowest = backend_of(request).service.recorder.slow_requests.of(request.state.tenant)
    return {"seconds": KEPT_SECONDS, "requests": [times.as_json() for times in slowest]}


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(request: Request) -> Response:
    registry = backend_of(request).service.recorder.registry
    return Response(prometheus_client.generate_latest(registry), media_type="text/plain; version=0.0.4; charset=utf-8")


@router.get("/", include_in_schema=False)
async def web_page() -> Response:
    return FileResponse(WEB_FOLDER / "index.html", headers={"Content-Security-Policy": _PAGE_POLICY})
