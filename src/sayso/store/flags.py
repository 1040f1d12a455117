"""Small facts about the whole store."""

from sqlalchemy import Connection, text

from sayso.store.commit import Statement, Writes

_CLEAR = Statement("flags", "DELETE FROM flags WHERE name = :name")
_SET = Statement(
    "flags",
    """INSERT INTO flags (name, value) VALUES (:name, :value)
    ON CONFLICT (name) DO UPDATE SET value = excluded.value""",
)
_ALL = text("SELECT name, value FROM flags")


def put(writes: Writes, name: str, value: str | None) -> Writes:
    """None clears the flag."""
    if value is None:
        return writes.add(_CLEAR, name=name)
    return writes.add(_SET, name=name, value=value)


def every(db: Connection) -> dict[str, str]:
    return {row.name: row.value for row in db.execute(_ALL).all()}
