"""The console: pages for approving, investigating and configuring."""

from functools import cache

from fastapi import FastAPI
from starlette.types import ASGIApp, Receive, Scope, Send

from sayso.web.console.parts import Parts

_NOT_OURS = ("/v1/", "/mcp", "/.well-known/")


def add_to(app: FastAPI, parts: Parts) -> None:
    """It takes what no route matches, so it costs the API nothing, and is loaded on first use."""
    unmatched = app.router.default

    @cache
    def site() -> ASGIApp:
        from sayso.web.console.site import site

        return site(parts)

    async def default(scope: Scope, receive: Receive, send: Send) -> None:
        ours = scope["type"] == "http" and not scope["path"].startswith(_NOT_OURS)
        await (site() if ours else unmatched)(scope, receive, send)

    app.router.default = default
