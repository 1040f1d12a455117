"""Every version of a policy that is edited in the console."""

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import Connection, text

from sayso.core.policy import Policy
from sayso.store.commit import Statement, Writes
from sayso.store.schema import policies

_ADD = Statement(
    policies.name,
    """INSERT INTO policies (number, digest, author, at, summary, document)
    VALUES (:number, :digest, :author, :at, :summary, :document)""",
)
_NEWEST = text("SELECT coalesce(max(number), 0) FROM policies")
_DOCUMENT = text("SELECT document FROM policies WHERE number = :number")
_UP_TO = text(
    """SELECT number, digest, author, at, summary FROM policies WHERE number <= :number
    ORDER BY number DESC LIMIT :limit"""
)


class Version(Struct, frozen=True):
    number: int
    digest: str
    author: str
    at: float
    summary: str


def add(writes: Writes, version: Version, policy: Policy) -> Writes:
    """Conflicts on `policies` if the number is taken."""
    document = policy.model_dump_json(exclude_defaults=True)
    return writes.add(_ADD, document=document, **asdict(version))


def newest(db: Connection) -> int:
    """0 if there is none."""
    return int(db.execute(_NEWEST).scalar_one())


def load(db: Connection, number: int) -> Policy | None:
    document = db.execute(_DOCUMENT, {"number": number}).scalar()
    return Policy.model_validate_json(document) if document else None


def up_to(db: Connection, number: int, limit: int) -> list[Version]:
    """Newest first."""
    return [Version(*row) for row in db.execute(_UP_TO, {"number": number, "limit": limit}).all()]
