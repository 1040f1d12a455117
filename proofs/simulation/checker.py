"""The promises, judged by what the shop received and what people said, with no engine code."""

import hashlib
import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

from proofs.simulation.people import APPROVERS, Act, People
from proofs.simulation.processes import SKEW
from proofs.simulation.shop import NEW, SECRET, TIMEOUT, Name, Reading, Request
from sayso.core.tickets import Revision, Ticket

NOTHING_SENT = ("rejected", "cancelled", "expired", "superseded", "stale")
ENDS = (*NOTHING_SENT, "completed", "failed", "abandoned")


@dataclass
class Checker:
    people: People
    approvals: int
    """How many the policy asks for."""
    tickets: dict[str, Ticket]
    """As they stand at the end."""
    store: sqlite3.Connection
    log: str

    def faults(self) -> list[str]:
        self._sent: defaultdict[Name, list[Request]] = defaultdict(list)
        for request in self.people.shop.requests:
            self._sent[request.revision].append(request)
        checks = {
            "write without approval": self._authority,
            "not what was approved": self._as_approved,
            "double write": self._once,
            "false outcome": self._outcomes,
            "lost": self._acknowledged,
            "leaked secret": self._secrets,
            "broken record": self._record,
        }
        return [f"{kind}: {fault}" for kind, check in checks.items() for fault in check()]

    def _authority(self) -> Iterator[str]:
        for name, (first, *_) in self._sent.items():
            if len(voters := {act.by.id for act in self._approvals(first)}) < self.approvals:
                yield f"{name} was sent with the approval of {sorted(voters)}"
        for act in self.people.acts:
            if act.what == "approve" and act.acknowledged_at and not self._counts(act):
                yield f"the approval of {act.by} was accepted for {act.revision}"

    def _as_approved(self) -> Iterator[str]:
        for name, requests in self._sent.items():
            first, request = requests[0], self.tickets[name[0]].request(self._revision(name))
            seen = {(act.memo, act.total) for act in self._approvals(first)}
            seen.add((request.arguments["memo"], request.snapshot["total"]))
            if (reading := self._preflight(first)) is None:
                yield f"{name} was sent without reading the target again"
            elif seen != {(first.memo, reading.total)}:
                yield f"{name} sent {first.memo} at a total of {reading.total}, and showed {seen}"
            elif first.recovery != "same_key" and first.decided_at > reading.received_at + TIMEOUT:
                yield f"{name} was sent after its send-by time"
            if first.order != self.people.asks[first.memo].order:
                yield f"{name} went to order {first.order}"

    def _once(self) -> Iterator[str]:
        for name, requests in self._sent.items():
            if len(requests) > 1 and requests[0].recovery != "same_key":
                yield f"{name} was sent {len(requests)} times"
            if len({(each.key, each.order, each.memo) for each in requests}) > 1:
                yield f"{name} was sent again under another key or with other arguments"
        firsts = [requests[0] for requests in self._sent.values()]
        for one, other in combinations(firsts, 2):
            if one.memo == other.memo and one.revision[0] != other.revision[0]:
                yield f"{one.memo} was sent by two tickets"
            rivals = one.order == other.order != NEW
            if rivals and not (self._made_way(one, other) or self._made_way(other, one)):
                yield f"{one.revision} and {other.revision} both wrote, on one view of {one.order}"

    def _outcomes(self) -> Iterator[str]:
        for ticket in self.tickets.values():
            for revision in ticket.revisions:
                name, state = (ticket.id, revision.number), revision.state
                sent = self._sent.get(name, [])
                applied = [each for each in sent if each.applied_at]
                if state == "completed" and not applied:
                    yield f"{name} is completed, and the shop never applied it"
                if state in NOTHING_SENT and sent:
                    yield f"{name} is {state}, and was sent"
                if state == "failed" and any(not each.overdue for each in applied):
                    yield f"{name} is failed, and the shop applied it"
                heard = any(each.answered and not each.by.gone.is_set() for each in sent)
                if heard and state != "completed" and not revision.late_report:
                    yield f"{name} is {state}, and the reply that it was applied is not recorded"
        for act in self.people.acts:
            if act.what == "abandon" and act.acknowledged_at:
                for each in self._sent.get(act.revision, []):
                    if (each.applied_at or 0) > act.acknowledged_at + 2 * SKEW and not each.overdue:
                        yield f"{act.revision} was abandoned while its request was on its way"

    def _acknowledged(self) -> Iterator[str]:
        for told in self.people.told:
            stored = self.tickets.get(told.id)
            if stored is None or stored.version < told.version:
                yield f"version {told.version} of {told.id} was shown, and is not in the store"
                continue
            for then, now in zip(told.revisions, stored.revisions, strict=False):
                if then.state in ENDS and then.state != now.state:
                    yield f"{told.id} was shown as {then.state}, and is {now.state}"
        for act in self.people.acts:
            if act.acknowledged_at and act.what in ("approve", "reject"):
                votes = {(d.by, d.verdict) for d in self._revision(act.revision).decisions}
                if (act.by.id, act.what) not in votes:
                    yield f"the decision of {act.by.id} on {act.revision}"
        threads = [ticket.origin.place for ticket in self.tickets.values()]
        for ask in self.people.asks.values():
            if ask.thread and ask.acknowledged and threads.count(ask.thread) != 1:
                yield f"the thread of {ask.memo} has {threads.count(ask.thread)} tickets"

    def _secrets(self) -> Iterator[str]:
        channel = self.people.channel
        places = {
            "chat": str([channel.whispers, *(each.versions for each in channel.posts.values())]),
            "an error": str(self.people.refusals),
            "the log": self.log,
            "the store": self.store.serialize().decode("latin-1"),
        }
        yield from (f"it is in {place}" for place, text in places.items() if SECRET in text)

    def _record(self) -> Iterator[str]:
        heads: dict[str, str] = {}
        journal: defaultdict[Name, int] = defaultdict(int)
        entries = "SELECT chain, body, hash FROM ledger ORDER BY chain, seq"
        for chain, body, stored in self.store.execute(entries):
            heads[chain] = hashlib.sha256((heads.get(chain, "") + body).encode()).hexdigest()
            if heads[chain] != stored:
                yield f"the chain of {chain} does not verify"
            for event in json.loads(body)["events"]:
                if event["event"] in ("attempted", "resent"):
                    journal[chain, event["revision"]] += 1
        for ticket in self.tickets.values():
            if heads.get(ticket.id) != ticket.head:
                yield f"{ticket.id} is not at the head of its chain"
        for name, requests in self._sent.items():
            if journal[name] < len(requests):
                yield f"{name} sent {len(requests)} requests, and recorded {journal[name]}"

    def _revision(self, name: Name) -> Revision:
        return self.tickets[name[0]].revision(name[1])

    def _counts(self, act: Act) -> bool:
        entitled = act.by.id in APPROVERS and act.by.agent is None
        return entitled and act.names_digest and act.by.id != self.people.asks[act.memo].by

    def _approvals(self, request: Request) -> list[Act]:
        return [
            act
            for act in self.people.acts
            if (act.what, act.revision) == ("approve", request.revision)
            and act.at <= request.left_at
            and self._counts(act)
        ]

    def _preflight(self, request: Request) -> Reading | None:
        """Its sender's latest. A resend under the same key rests on an earlier sender's."""
        approved_at = min((act.at for act in self._approvals(request)), default=0)
        readings = [
            each
            for each in self.people.shop.readings
            if each.revision == request.revision and approved_at <= each.at <= request.decided_at
        ]
        if request.recovery == "same_key":
            shown = self.tickets[request.revision[0]].request(self._revision(request.revision))
            matching = [each for each in readings if each.total == shown.snapshot["total"]]
            return next(iter(matching or readings), None)
        return next((each for each in reversed(readings) if each.by is request.by), None)

    def _made_way(self, earlier: Request, later: Request) -> bool:
        """The earlier write had failed, or was out before the later one's target was shown."""
        if self._revision(earlier.revision).state == "failed":
            return True
        settled = [
            act.at
            for act in self.people.acts
            if act.revision == earlier.revision and act.what in ("abandon", "confirm")
        ]
        shown = [r.at for r in self.people.shop.readings if r.memo == later.memo and not r.revision]
        return max(shown) >= min([earlier.left_at, *settled])
