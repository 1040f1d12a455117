"""What is waiting or stuck. Each count reads an index, so settled tickets cost it nothing."""

from msgspec import Struct
from sqlalchemy import Connection, func, select, text

from sayso.store.schema import jobs, ledger, scopes, tickets

# A job that runs or backs off is free again soon, so the timers further off are never read.
_DUE = text(
    """SELECT count(*), count(error), min(due_at) FROM jobs
    WHERE free_at <= :horizon AND due_at <= :now"""
)
_PARKED = text("SELECT count(*) FROM jobs WHERE free_at IS NULL")
_IN_DOUBT = (
    select(func.count()).select_from(tickets).where(tickets.c.needs_attention == True)  # noqa: E712 - spelt as in the partial index
)
_OPEN = select(scopes.c.name, scopes.c.open_tickets)
_POSITION = select(func.max(ledger.c.position))


class Backlog(Struct, frozen=True, kw_only=True):
    due: int
    failing: int
    oldest_age: float
    """Of the jobs that are due. A parked one is not."""
    parked: int
    needing_attention: int
    open_tickets: dict[str, int]
    ledger_position: int


def count(db: Connection, now: float, longest_backoff: float) -> Backlog:
    due, failing, oldest = db.execute(_DUE, {"now": now, "horizon": now + longest_backoff}).one()
    return Backlog(
        due=due,
        failing=failing,
        oldest_age=0 if oldest is None else now - oldest,
        parked=db.execute(_PARKED).scalar_one(),
        needing_attention=db.execute(_IN_DOUBT).scalar_one(),
        open_tickets={row.name: row.open_tickets for row in db.execute(_OPEN).all()},
        ledger_position=db.execute(_POSITION).scalar() or 0,
    )


def failed(db: Connection, subject: str | None) -> list[tuple[str, str]]:
    """The kind and subject of each job whose last run failed: all of them, or one subject's."""
    query = select(jobs.c.kind, jobs.c.subject).where(jobs.c.error.is_not(None))
    if subject is not None:
        query = query.where(jobs.c.subject == subject)
    return [(row.kind, row.subject) for row in db.execute(query).all()]
