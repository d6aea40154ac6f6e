"""Puts the routes together."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles

from ocrmill import __version__
from ocrmill.app.http.common import Backend, bad_field, error_response
from ocrmill.app.http.middleware import RequestMiddleware
from ocrmill.app.http.mistral import files as mistral_files
from ocrmill.app.http.mistral import ocr as mistral_ocr
from ocrmill.app.http.routes import explain, export, jobs, ocr, review, status
from ocrmill.ocr import OcrmillError


def create_app(backend: Backend) -> FastAPI:
    app = FastAPI(
        title="ocrmill",
        summary="A self-hosted OCR batch server.",
        version=__version__,
        redoc_url=None,
        # Its own spans would double ours, and record the query of a signed URL.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.backend = backend
    for routes in (ocr, export, jobs, review, explain, status, mistral_ocr, mistral_files):
        app.include_router(routes.router)
    app.mount("/static", StaticFiles(directory=status.WEB_FOLDER))
    for kind in (HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _as_error_response)
    app.add_middleware(RequestMiddleware, service=backend.service)
    return app


async def _as_error_response(request: Request, raised: Exception) -> Response:
    request_id, path = request.state.request_id, request.scope["path"]
    if not isinstance(raised, HTTPException):
        return error_response(bad_field(raised), request_id, path)
    code = {404: "not_found", 405: "method_not_allowed"}.get(raised.status_code, "bad_request")
    response = error_response(OcrmillError(code, f"{raised.detail}. /docs lists the routes."), request_id, path)
    response.headers.update(raised.headers or {})
    return response
