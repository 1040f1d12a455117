"""Counting the tickets of one day."""

from msgspec import Struct
from sqlalchemy import Connection, text

from sayso.core.ledger import first_id
from sayso.core.times import DAY, HOUR, MINUTE

WAITS = (MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 4 * HOUR, DAY, 3 * DAY)
"""The upper edges of the bands in which times to decision are counted. One more band is open."""

_BAND = " ".join(f"WHEN decided_in < {edge} THEN {band}" for band, edge in enumerate(WAITS))
_OF_DAY = text(
    f"""SELECT scope, state, CASE {_BAND} WHEN decided_in IS NOT NULL THEN {len(WAITS)} END,
        count(*), count(closed_at)
    FROM tickets WHERE id >= :first AND id < :last GROUP BY 1, 2, 3"""
)


class Tally(Struct, frozen=True):
    scope: str
    state: str
    band: int | None
    """None unless people decided."""
    tickets: int
    closed: int


def of_day(db: Connection, start: float) -> list[Tally]:
    """The tickets that were opened in the 24 hours from `start`, as they stand now."""
    ids = {"first": first_id(start), "last": first_id(start + DAY)}
    return [Tally(*row) for row in db.execute(_OF_DAY, ids).all()]
