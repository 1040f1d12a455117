"""Storing a transition, and loading what it stored."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection

from sayso.core.change import Transition
from sayso.core.lifecycle import SPENT, State
from sayso.core.tickets import EarlierWrite, Target, Ticket
from sayso.store import jobs, keys, ledger
from sayso.store.commit import Statement, Writes
from sayso.store.sql import Sql
from sayso.store.store import Store

EARLIER_WRITES_SHOWN = 3

_SAVE = Statement(
    "tickets",
    """INSERT INTO tickets (id, scope, requested_by, run_as, state, needs_attention, target,
        thread_on, decided_in, closed_at, document)
    VALUES (:id, :scope, :requested_by, :run_as, :state, :needs_attention, :target,
        :thread_on, :decided_in, :closed_at, :document)
    ON CONFLICT (id) DO UPDATE SET state = excluded.state, document = excluded.document,
        needs_attention = excluded.needs_attention, thread_on = excluded.thread_on,
        decided_in = excluded.decided_in, closed_at = excluded.closed_at""",
)
# Apart, because SQLite rewrites a page of this large index whenever the column is named.
_RETARGET = Statement("tickets", "UPDATE tickets SET target = :target WHERE id = :id")
_DECIDED = Statement(
    "deciders",
    "INSERT INTO deciders (person, ticket) VALUES (:person, :ticket) ON CONFLICT DO NOTHING",
)
_IS_THIS_CLAIM = "target = :target AND system = :system AND generation = :generation"
_RELEASE = Statement("claims", f"DELETE FROM claims WHERE {_IS_THIS_CLAIM}")
_CLAIM = Statement(
    "claims",
    """INSERT INTO claims (target, system, generation, ticket)
    VALUES (:target, :system, :generation, :ticket)""",
)
_SPEND = Statement(
    "claims", f"UPDATE claims SET spent_at = :at, certain = :certain WHERE {_IS_THIS_CLAIM}"
)
_VACATE = Statement(
    "scopes", "UPDATE scopes SET open_tickets = open_tickets - 1 WHERE name = :name"
)
_OCCUPY = Statement(
    "scopes",
    """INSERT INTO scopes (name, open_tickets, cap) VALUES (:name, 1, :cap)
    ON CONFLICT (name) DO UPDATE SET open_tickets = scopes.open_tickets + 1, cap = excluded.cap""",
)

_DOCUMENT = Sql("SELECT document FROM tickets WHERE id = :id")
_HOLDER = Sql(f"SELECT ticket, spent_at IS NOT NULL FROM claims WHERE {_IS_THIS_CLAIM}")
_HISTORY = Sql(
    f"""SELECT generation, ticket, spent_at, certain FROM claims
    WHERE target = :target AND system = :system AND spent_at IS NOT NULL
    ORDER BY generation DESC LIMIT {EARLIER_WRITES_SHOWN}"""
)
_OPEN_THREADS = Sql("SELECT document FROM tickets WHERE thread_on = :connection")

decode = msgspec.json.Decoder(Ticket).decode


def save(transition: Transition, cap: int, now: float) -> Writes:
    """May conflict on `ledger` (the version), `claims`, `keys` (a thread) or `scopes` (a cap)."""
    before, ticket, writes = transition.before, transition.ticket, Writes()
    ledger.append(writes, transition.entry, transition.contents)
    _save_document(writes, before, ticket)
    _move_claim(writes, before, ticket, now)
    for job in transition.jobs:
        jobs.schedule(writes, job, now)
    if not before.version:
        writes.add(_OCCUPY, name=ticket.scope, cap=cap)
        if ticket.is_thread and ticket.origin.place:
            keys.take(writes, keys.of_thread(ticket.origin.place), ticket.id)
    elif ticket.current.decisions != before.current.decisions and ticket.current.decisions:
        writes.add(_DECIDED, person=ticket.current.decisions[-1].by, ticket=ticket.id)
    if ticket.room and ticket.room != before.room:
        keys.take(writes, keys.of_thread(ticket.room), ticket.id)
    if ticket.closed_at and not before.closed_at:
        writes.add(_VACATE, name=ticket.scope)
    if ticket.at_rest:
        writes.news.append(ticket.id)
    return writes


def _save_document(writes: Writes, before: Ticket, ticket: Ticket) -> None:
    current, place = ticket.current, ticket.origin.place
    target, decided = _target_of(ticket), current.decisions and current.decided_at
    if before.version and target != _target_of(before):
        writes.add(_RETARGET, id=ticket.id, target=target)
    writes.add(
        _SAVE,
        id=ticket.id,
        scope=ticket.scope,
        requested_by=ticket.requested_by,
        run_as=ticket.run_as,
        state=current.state.value,
        needs_attention=ticket.needs_attention,
        target=target,
        thread_on=place.connection if place and ticket.is_thread and not ticket.closed_at else None,
        decided_in=decided - current.created_at if decided else None,
        closed_at=ticket.closed_at,
        document=msgspec.json.encode(replace(ticket, contents={})).decode(),
    )


def _target_of(ticket: Ticket) -> str | None:
    for revision in reversed(ticket.revisions):
        if revision.target:
            return revision.target.digest
    return None


def _move_claim(writes: Writes, before: Ticket, ticket: Ticket, now: float) -> None:
    if before.claimed == ticket.claimed:
        return
    if before.claimed and (target := (revision := ticket.revision(before.claimed)).target):
        if revision.state in SPENT:
            writes.add(_SPEND, at=now, certain=revision.state is State.COMPLETED, **_claim(target))
        else:
            writes.add(_RELEASE, **_claim(target))
        jobs.wake_rivals(writes, target.digest, now)
    if ticket.claimant and ticket.claimant.target:
        writes.add(_CLAIM, ticket=ticket.id, **_claim(ticket.claimant.target))


def _claim(target: Target) -> dict[str, str | int]:
    return {"target": target.digest, "system": target.system, "generation": target.generation}


def load(db: Connection, id: str) -> Ticket | None:
    document = _DOCUMENT.value(db, id=id)
    return replace(decode(document), contents=ledger.contents_of(db, id)) if document else None


def with_contents(db: Connection, documents: Sequence[str]) -> list[Ticket]:
    tickets = [decode(document) for document in documents]
    contents = ledger.contents_of_each(db, [ticket.id for ticket in tickets])
    return [replace(ticket, contents=contents[ticket.id]) for ticket in tickets]


def open_threads(db: Connection, connection: str) -> list[Ticket]:
    """Without their content."""
    return [decode(document) for (document,) in _OPEN_THREADS.rows(db, connection=connection)]


def holder(db: Connection, target: Target) -> tuple[str, bool] | None:
    """The ticket that claimed this write to the target, and whether it has spent the claim."""
    rows = _HOLDER.rows(db, **_claim(target))
    return next(((ticket, bool(spent)) for ticket, spent in rows), None)


async def history(
    store: Store, system: str, digest: str
) -> tuple[Target, tuple[EarlierWrite, ...]]:
    """The next write to a target, and the latest that did or may have happened."""
    rows = await store.rows(_HISTORY, target=digest, system=system)
    earlier = tuple(EarlierWrite(ticket, at, bool(certain)) for _, ticket, at, certain in rows)
    return Target(system, digest, rows[0][0] + 1 if rows else 0), earlier
