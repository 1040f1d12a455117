"""The API's own routes, served without the layers that FastAPI puts around each.

Their endpoints take a request and return a response, so those layers would only cost time. FastAPI
still describes them, answers for a wrong method, and serves everything else.
"""

from fastapi import FastAPI
from fastapi.routing import APIRoute
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from sayso.core.refusals import Refusal
from sayso.web.problems import problem


class Direct:
    def __init__(self, app: FastAPI) -> None:
        self._app = app
        self._routes = [
            (route.methods or set(), route.path_regex.match, route.endpoint)
            for route in app.routes
            if isinstance(route, APIRoute) and route.path.startswith("/v1/")
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        for methods, match, endpoint in self._routes:
            if scope.get("method") in methods and (found := match(scope["path"])):
                scope["path_params"] = found.groupdict()
                request = Request(scope, receive)
                try:
                    response = await endpoint(request)
                except Refusal as refusal:
                    response = await problem(request, refusal)
                except Exception as error:
                    await (await problem(request, error))(scope, receive, send)
                    raise  # For the server to log.
                await response(scope, receive, send)
                return
        await self._app(scope, receive, send)
