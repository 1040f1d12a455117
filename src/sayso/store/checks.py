"""What the slow checks found when they last ran."""

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, text

from sayso.core.actions import Finding
from sayso.store.commit import Statement, Writes
from sayso.store.schema import checks

_PUT = Statement(
    checks.name,
    """INSERT INTO checks (kind, subject, at, findings) VALUES (:kind, :subject, :at, :findings)
    ON CONFLICT (kind, subject) DO UPDATE SET at = excluded.at, findings = excluded.findings""",
)
_OF_KIND = text("SELECT subject, at, findings FROM checks WHERE kind = :kind")
_UNDER_WAY = text("SELECT subject FROM jobs WHERE kind = :kind")


class Checked(Struct, frozen=True):
    at: float
    findings: list[Finding]

    @property
    def faults(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.fix]


def put(kind: str, subject: str, checked: Checked) -> Writes:
    findings = msgspec.json.encode(checked.findings).decode()
    return Writes().add(_PUT, kind=kind, subject=subject, at=checked.at, findings=findings)


def latest(db: Connection, kind: str) -> tuple[dict[str, Checked], set[str]]:
    """The results by subject, and the subjects that are being checked now."""
    # In this order, a check that ends in between shows as under way, never as not made.
    under_way = set(db.execute(_UNDER_WAY, {"kind": kind}).scalars())
    results = {
        row.subject: Checked(row.at, msgspec.json.decode(row.findings, type=list[Finding]))
        for row in db.execute(_OF_KIND, {"kind": kind}).all()
    }
    return results, under_way
