"""Listing the tickets that a caller may see, newest first."""

from collections.abc import Iterator, Sequence

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, Select, select

from sayso.core.identities import Caller
from sayso.core.ledger import first_id
from sayso.core.lifecycle import State
from sayso.core.tickets import Ticket, target_digest
from sayso.store.schema import deciders, tickets
from sayso.store.tickets import with_contents


class Search(Struct, frozen=True, kw_only=True):
    state: State | None = None
    scope: str | None = None
    person: str | None = None
    """Who asked or decided."""
    requested_by: str | None = None
    target: str | None = None
    since: float | None = None
    until: float | None = None
    cursor: str | None = None
    limit: int = 50


def find(
    db: Connection, search: Search, viewer: Caller, scopes: Sequence[str]
) -> tuple[list[Ticket], str | None]:
    """One page and the next one's cursor. In `scopes` the viewer sees every ticket."""
    # One short, index-ordered query for each way of seeing a ticket; an OR would sort them all.
    ids = {id for query in _queries(search, viewer, scopes) for id in db.execute(query).scalars()}
    page = sorted(ids, reverse=True)[: search.limit]
    documents = (
        select(tickets.c.document).where(tickets.c.id.in_(page)).order_by(tickets.c.id.desc())
    )
    found = with_contents(db, db.execute(documents).scalars().all())
    return found, page[-1] if len(ids) > search.limit else None


def _queries(search: Search, viewer: Caller, scopes: Sequence[str]) -> Iterator[Select[str]]:
    own = [tickets.c.requested_by == viewer.id]
    if viewer.agent:
        own.append(tickets.c.run_as == viewer.agent)
    in_scopes = [[tickets.c.scope == scope] for scope in scopes if search.scope in (None, scope)]
    for visible in (own, *in_scopes):
        query = select(tickets.c.id).where(*visible, *_filters(search))
        if search.person is None:
            yield _page(query, tickets.c.id, search)
        else:
            yield _page(query.where(tickets.c.requested_by == search.person), tickets.c.id, search)
            decided = query.join(deciders, deciders.c.ticket == tickets.c.id)
            yield _page(
                decided.where(deciders.c.person == search.person), deciders.c.ticket, search
            )


def _filters(search: Search) -> Iterator[ColumnElement[bool]]:
    if search.state is State.NEEDS_ATTENTION:
        yield tickets.c.needs_attention == True  # noqa: E712 - spelt as in the partial index
    elif search.state:
        yield tickets.c.state == search.state.value
    if search.scope:
        yield tickets.c.scope == search.scope
    if search.requested_by:
        yield tickets.c.requested_by == search.requested_by
    if search.target:
        yield tickets.c.target == target_digest(search.target)


def _page(query: Select[str], id: ColumnElement[str], search: Search) -> Select[str]:
    if search.cursor:
        query = query.where(id < search.cursor)
    if search.since is not None:
        query = query.where(id >= first_id(search.since))
    if search.until is not None:
        query = query.where(id < first_id(search.until))
    return query.order_by(id.desc()).limit(search.limit + 1)
