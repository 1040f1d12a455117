"""Verifying one chain: its links, its signed hashes, its content, and the document beside it."""

from typing import Any

import msgspec
from msgspec import Struct

from sayso.core.ledger import SYSTEM, linked, salted
from sayso.core.lifecycle import State
from sayso.core.tickets import Ticket
from sayso.core.values import JsonObject
from sayso.engine.audit.lines import Content, Document, Entry
from sayso.store import tickets, turns

ERASED = "erased"
RESTORED = "store_restored"


class Broken(Exception):
    """The first thing that is wrong with a chain. What follows it cannot be judged."""


class Body(Struct, frozen=True, gc=False):
    chain: str
    seq: int
    at: float
    events: list[JsonObject]


_decode = msgspec.json.Decoder(Body).decode


class Chain:
    """Raises `Broken`; or `ValueError`, `TypeError` or `KeyError` for what cannot be read."""

    def __init__(self, id: str, signed: dict[int, str], through: int) -> None:
        self.id = id
        self.unsigned = 0
        self.erased = 0
        self.restored_at: list[float] = []
        self._signed = signed
        self._signed_length = max(signed, default=0)
        self._through = through
        self._length, self._head, self._position = 0, "", 0
        self._events: list[JsonObject] = []
        self._awaited: set[str] = set()
        self._has_document = False

    def entry(self, line: Entry) -> None:
        seq = self._length + 1
        if line.seq != seq:
            raise Broken(f"entry {seq} was removed or is out of order")
        body = _decode(line.body)
        if (body.chain, body.seq) != (self.id, seq) or line.position <= self._position:
            raise Broken(f"entry {seq} is out of order")
        if linked(self._head, line.body) != line.hash:
            raise Broken(f"entry {seq} was changed")
        if self._signed.get(seq, line.hash) != line.hash:
            raise Broken(f"it was rewritten at or before entry {seq}, which is not as signed")
        if seq > self._signed_length:
            if line.position <= self._through:
                raise Broken(f"entry {seq} was added behind a checkpoint that does not cover it")
            self.unsigned += 1
        self._length, self._head, self._position = seq, line.hash, line.position
        for event in body.events:
            self._take(event, body.at)

    def _take(self, event: JsonObject, at: float) -> None:
        if self.id == SYSTEM:
            self.restored_at += [at] * (event["event"] == RESTORED)
            return
        self._events.append(event)
        if digest := event.get("content"):
            self._awaited.add(digest)
        elif event["event"] == ERASED:
            self._awaited.difference_update(event["contents"])
            self.erased += len(event["contents"])

    def content(self, line: Content) -> None:
        self._require_whole()
        if line.digest not in self._awaited:
            raise Broken(f"content {line.digest[:12]} was added, or is there though it was erased")
        if salted(line.salt, line.body) != line.digest:
            raise Broken(f"content {line.digest[:12]} was changed")
        self._awaited.remove(line.digest)

    def document(self, line: Document) -> None:
        self._require_whole()
        self._has_document = True
        shown = tickets.decode(line.body) if line.kind == "ticket" else turns.decode(line.body)
        if shown.version > self._length:
            raise Broken(f"it was cut off after entry {self._length} of {shown.version}")
        if (shown.id, shown.version, shown.head) != (self.id, self._length, self._head) or (
            isinstance(shown, Ticket) and _shown(shown) != _recorded(self._events)
        ):
            raise Broken(f"the stored {line.kind} is not what its entries say")

    def finish(self, *, needs_document: bool) -> None:
        self._require_whole()
        if self._awaited:
            raise Broken(f"content {min(self._awaited)[:12]} was removed without an erasure")
        if needs_document and self.id != SYSTEM and not self._has_document:
            raise Broken("the stored ticket or turn was removed, and only its entries remain")

    def _require_whole(self) -> None:
        if not self._length:
            raise Broken("it was removed")
        if self._length < self._signed_length:
            raise Broken(f"it was cut off after entry {self._length} of {self._signed_length}")


Facts = dict[tuple[int, str], Any]
"""Who asked, and of each revision its state, what was sealed, and who decided what."""


def _shown(ticket: Ticket) -> Facts:
    facts: Facts = {(0, "opened"): (ticket.scope, ticket.requested_by, ticket.run_as)}
    for each in ticket.revisions:
        facts[each.number, "state"] = each.state
        if each.digest:
            facts[each.number, "sealed"] = (each.digest, each.action, each.request)
        if each.decisions:
            facts[each.number, "decided"] = [(d.by, d.verdict, d.note) for d in each.decisions]
    return facts


def _recorded(events: list[JsonObject]) -> Facts:
    facts: Facts = {(1, "state"): State.COLLECTING}
    for e in events:
        if "state" in e:
            facts[e["revision"], "state"] = e["state"]
        elif e["event"] == "opened":
            facts[0, "opened"] = (e["scope"], e["requested_by"], e.get("run_as"))
        elif e["event"] == "sealed":
            facts[e["revision"], "sealed"] = (e["digest"], e["action"], e["content"])
        elif e["event"] == "decided":
            decision = (e["decided_by"], e["verdict"], e.get("content"))
            facts.setdefault((e["revision"], "decided"), []).append(decision)
    return facts
