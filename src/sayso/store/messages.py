"""Where each of our chat messages is, or may be."""

from msgspec import Struct
from sqlalchemy import Connection, text

from sayso.core.chat import Place
from sayso.store.commit import Statement, Writes

_BEGIN = Statement(
    "messages",
    """INSERT INTO messages (owner, slot, connection, channel, thread, key, begun_at, gone)
    VALUES (:owner, :slot, :connection, :channel, :thread, :key, :begun_at, false)""",
)
_UPDATE = Statement(
    "messages",
    """UPDATE messages SET message = :message, drawn = :drawn, gone = :gone
    WHERE owner = :owner AND slot = :slot""",
)
_SELECT = """SELECT connection, channel, thread, owner, slot, key, begun_at, message, drawn, gone
    FROM messages"""
_OF_OWNER = text(f"{_SELECT} WHERE owner = :owner")
_IN_SLOT = text(f"{_SELECT} WHERE owner = :owner AND slot = :slot")
_WITH_ID = text(
    f"{_SELECT} WHERE message = :message AND channel = :channel AND connection = :connection"
)


_BEGUN_IN = text(
    """SELECT owner FROM messages WHERE message IS NULL AND channel = :channel
    AND connection = :connection AND slot = :slot AND NOT gone ORDER BY begun_at DESC"""
)


class Placed(Struct, frozen=True):
    place: Place
    owner: str
    slot: str
    key: str
    begun_at: float
    message: str | None = None
    """None until the post is known to have landed."""
    drawn: str | None = None
    gone: bool = False


def begin(placed: Placed) -> Writes:
    """Conflicts on `messages` if the slot is taken."""
    return Writes().add(
        _BEGIN,
        owner=placed.owner,
        slot=placed.slot,
        connection=placed.place.connection,
        channel=placed.place.channel,
        thread=placed.place.thread,
        key=placed.key,
        begun_at=placed.begun_at,
    )


def update(placed: Placed) -> Writes:
    return Writes().add(
        _UPDATE,
        owner=placed.owner,
        slot=placed.slot,
        message=placed.message,
        drawn=placed.drawn,
        gone=placed.gone,
    )


def of_owner(db: Connection, owner: str) -> dict[str, Placed]:
    """By slot."""
    rows = db.execute(_OF_OWNER, {"owner": owner}).all()
    return {row.slot: Placed(Place(*row[:3]), *row[3:]) for row in rows}


def in_slot(db: Connection, owner: str, slot: str) -> Placed | None:
    row = db.execute(_IN_SLOT, {"owner": owner, "slot": slot}).one_or_none()
    return Placed(Place(*row[:3]), *row[3:]) if row else None


def with_id(db: Connection, place: Place, message: str) -> Placed | None:
    where = {"connection": place.connection, "channel": place.channel, "message": message}
    row = db.execute(_WITH_ID, where).first()
    return Placed(Place(*row[:3]), *row[3:]) if row else None


def begun_in(db: Connection, place: Place, slot: str) -> str | None:
    """The owner of a post in this channel that may have landed without being recorded yet."""
    where = {"connection": place.connection, "channel": place.channel, "slot": slot}
    return db.execute(_BEGUN_IN, where).scalar()
