"""An agent's turns: what it was asked, each call that it made, and what it answered."""

from functools import partial

import msgspec
from starlette.responses import Response

from sayso.core.turns import turn_view
from sayso.store import turns
from sayso.web.console.visits import Visit

PAGE = 25


async def index(visit: Visit) -> Response:
    find = partial(
        turns.find,
        requested_by=visit.viewer.id,
        scopes=visit.policy.scopes_read_by(visit.viewer),
        cursor=visit.text("cursor") or None,
        limit=PAGE,
    )
    found, cursor = await visit.parts.gate.store.scan(find)
    return visit.page("turns", turns=[(turn, turn_view(turn)) for turn in found], cursor=cursor)


async def show(visit: Visit) -> Response:
    turn = await visit.parts.gate.turn(visit.viewer, visit.request.path_params["id"])
    return visit.page("turn", turn=turn, view=turn_view(turn), indented=_indented)


def _indented(value: object) -> str:
    """A model's arguments are the text that it wrote, which need not be JSON."""
    text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
    try:
        return msgspec.json.format(text, indent=2)
    except (ValueError, RecursionError):
        return text
