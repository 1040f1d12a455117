"""The console's addresses, and what holds for every one of them."""

from collections.abc import Awaitable, Callable
from http import HTTPStatus
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route, Router
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from sayso.core.refusals import Refusal
from sayso.engine.policy_versions import require_admin
from sayso.web.console import (
    account,
    audit,
    editing,
    inbox,
    overview,
    policy,
    signing_in,
    ticket,
    turns,
)
from sayso.web.console.drawing import STATIC, query, templates
from sayso.web.console.parts import Parts
from sayso.web.console.visits import Visit
from sayso.web.problems import status_of

Page = Callable[[Visit], Awaitable[Response]]

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}

OPEN: dict[str, Page] = {
    "GET /sign-in": signing_in.ways,
    "GET /sign-in/link/{link}": signing_in.invitation,
    "POST /sign-in/link/{link}": signing_in.accept,
    "GET /sign-in/start": signing_in.start,
    "GET /sign-in/callback": signing_in.callback,
}
SIGNED_IN: dict[str, Page] = {
    "GET /": inbox.show,
    "GET /tickets/{id}": ticket.show,
    "GET /tickets/{id}/thread": ticket.thread,
    "POST /tickets/{id}": ticket.act,
    "GET /turns": turns.index,
    "GET /turns/{id}": turns.show,
    "GET /audit": audit.show,
    "GET /audit/tickets.csv": audit.spreadsheet,
    "POST /audit/export": audit.export,
    "POST /audit/verify": audit.verify,
    "GET /overview": overview.show,
    "GET /account": account.show,
    "POST /account/link": account.link,
    "POST /sign-out": signing_in.sign_out,
}
ADMINS: dict[str, Page] = {
    "POST /overview/check": overview.check,
    "POST /overview/pause": overview.pause,
    "POST /overview/retry": overview.retry,
    "GET /policy": policy.show,
    "GET /policy.yaml": policy.export,
    "GET /policy/try": policy.try_out,
    "POST /policy/try": policy.try_out,
    "GET /policy/versions": policy.versions,
    "GET /policy/versions/{number}": policy.version,
    "POST /policy/versions/{number}": policy.roll_back,
    "GET /policy/{section}": policy.show,
    "GET /policy/{section}/edit": editing.show,
    "POST /policy/{section}/edit": editing.submit,
}


def site(parts: Parts) -> ASGIApp:
    environment = templates(urlsplit(parts.url).path)
    files = StaticFiles(directory=STATIC)

    def route(address: str, page: Page) -> Route:
        async def endpoint(request: Request) -> Response:
            visit = Visit(request, parts, environment)
            try:
                await visit.read()
                response = await _guarded(visit, address, page)
            except Refusal as refusal:
                response = _refused(visit, refusal)
            return _secured(response)

        method, path = address.split()
        return Route(path, endpoint, methods=[method])

    async def static(request: Request) -> Response:
        response = _secured(await files.get_response(request.path_params["name"], request.scope))
        # Pages name the edition that they need.
        response.headers["Cache-Control"] = "max-age=86400" if request.url.query else "no-cache"
        return response

    pages = OPEN | SIGNED_IN | ADMINS | {"GET /{anything:path}": _missing}
    routes = [route(address, page) for address, page in pages.items()]
    return Router([Route("/static/{name}", static), *routes])


async def _guarded(visit: Visit, address: str, page: Page) -> Response:
    if address not in OPEN and page is not _missing:
        posted = visit.request.method == "POST"
        if visit.caller is None:
            return visit.go("/sign-in" if posted else f"/sign-in{query(next=visit.here)}")
        if posted:
            visit.require_csrf()
        if address in ADMINS:
            require_admin(visit.policy, visit.caller.id)
    return await page(visit)


async def _missing(_visit: Visit) -> Response:
    raise Refusal("not_found", "There is no such page.")


def _refused(visit: Visit, refusal: Refusal) -> Response:
    status = 403 if refusal.code == "forged" else status_of(refusal)
    return visit.page("refused", status, title=HTTPStatus(status).phrase, message=refusal.message)


def _secured(response: Response) -> Response:
    response.headers.update(HEADERS)
    return response
