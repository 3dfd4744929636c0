"""Putting the web application together."""

import sqlite3
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, ProcessCollector, generate_latest

from bandwatch.errors import BandwatchError
from bandwatch_fusion import page
from bandwatch_fusion.center import Center
from bandwatch_fusion.web import fleet, past, present
from bandwatch_fusion.web.guard import Guard
from bandwatch_fusion.web.metrics import CenterCollector
from bandwatch_fusion.web.shapes import Problem

API = "/api/v1"
MAX_DETAIL = 500  # an error may quote the request


def build_app(center: Center) -> FastAPI:
    # FastAPI's own pages for the API load their scripts from the internet.
    app = FastAPI(
        title="bandwatch",
        version=version("bandwatch"),
        openapi_url=f"{API}/openapi.json",
        docs_url=None,
        redoc_url=None,
    )
    app.state.center = center
    app.add_middleware(Guard, token=center.folder.token(), is_loopback=center.config.http.is_loopback)
    for kind in (BandwatchError, RequestValidationError, sqlite3.Error):
        app.add_exception_handler(kind, _one_line)

    registry = CollectorRegistry()
    registry.register(CenterCollector(center))
    ProcessCollector(registry=registry)

    @app.get("/metrics", response_class=Response)
    def metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @app.get("/healthz")
    async def healthz(response: Response) -> dict[str, str]:
        """`ok`, `overloaded`, or with the status 503 `storage_failing`."""
        response.status_code = 503 if center.recorder.failure else 200
        return {"status": center.state}

    for router in [fleet.router, present.router, past.router, *(added.routes() for added in center.extensions)]:
        if router:
            app.include_router(router, prefix=API, responses={"4XX": {"model": Problem}})
    page.mount(app)
    return app


def _one_line(_: Request, error: Exception) -> Response:
    status, detail = 400, str(error)
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        detail = f"{'.'.join(map(str, fault['loc'][1:])) or 'the body'}: {fault['msg'].removeprefix('Value error, ')}"
    elif isinstance(error, sqlite3.Error):
        status, detail = 503, f"history cannot be read: {error}"
    return JSONResponse({"detail": detail[:MAX_DETAIL].encode(errors="replace").decode()}, status)
