"""The web application: every surface that is reached over HTTP."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import version

from fastapi import FastAPI, Response
from starlette.exceptions import HTTPException

from sayso.core.refusals import Refusal
from sayso.core.values import JsonObject
from sayso.store import flags
from sayso.store.database import StoreUnavailable
from sayso.web import mcp
from sayso.web.api import Api
from sayso.web.messages import reply
from sayso.web.problems import problem
from sayso.web.services import Services


def application(services: Services) -> FastAPI:
    app = FastAPI(
        title="Sayso",
        version=version("sayso"),
        docs_url=None,  # Those pages load scripts from another host.
        redoc_url=None,
        # It would record the details of requests.
        telemetry={"tracing": False, "metrics": False, "logs": False},
        exception_handlers={Refusal: problem, HTTPException: problem, Exception: problem},
    )
    Api(services).add_to(app)
    mcp.add_to(app, services)

    @app.get("/healthz")
    async def healthy() -> Response:
        """The process answers."""
        return reply({"status": "ok"})

    @app.get("/readyz")
    async def ready() -> Response:
        """The store and every chat connection are up."""
        waiting_for = services.not_ready()
        try:
            await services.gate.store.look_up(flags.every)
        except StoreUnavailable:
            waiting_for = [*{*waiting_for, "store"}]
        return reply({"waiting_for": waiting_for}, 503 if waiting_for else 200)

    app.openapi = partial(_with_token, app.openapi)  # type: ignore[method-assign]
    return app


def _with_token(openapi: Callable[[], JsonObject]) -> JsonObject:
    schemes = {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}}
    return openapi() | {"components": schemes}
