"""Claim, read the target again, commit the attempt, send one request, commit the outcome.

This file holds the only call to a write's `send`, and it follows a committed `Journal` or `Resend`.
"""

import asyncio
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from sayso.core.actions import NotSent, Outcome, Recovery, Unknown
from sayso.core.attempts import (
    Claim,
    Drifted,
    Journal,
    Observed,
    Overtaken,
    Replied,
    Resend,
    Stranded,
    Unreachable,
    attempts_of,
    doubt_began,
    may_resend,
    window_end,
)
from sayso.core.decisions import Tick
from sayso.core.facts import differences
from sayso.core.jobs import next_look
from sayso.core.lifecycle import State
from sayso.core.refusals import Refusal, Unavailable
from sayso.core.text import listed
from sayso.core.tickets import Revision, Ticket
from sayso.core.times import HOUR, MINUTE
from sayso.engine.gate import Gate
from sayso.engine.proposals import REQUESTS_PER_READ, inspected
from sayso.engine.sealed import Sealed
from sayso.store import tickets
from sayso.store.commit import Conflict
from sayso.store.database import StoreUnavailable

COMMIT_SECONDS = 5.0
PAUSE_POLL_SECONDS = 2.0
# The holder wakes its rivals when it lets go. This is for a wake-up that was missed.
RIVAL_POLL_SECONDS = 30.0


class Attempts:
    def __init__(self, gate: Gate) -> None:
        self.stopping = False
        self._gate = gate
        self._now = gate.store.now
        self._apply = gate.tickets.apply

    async def advance(self, id: str) -> float | None:
        """The `advance` job: take the ticket's next step, and say when to look again."""
        ticket = await self._gate.tickets.recall(id)
        # Only a first attempt may start from a remembered copy: its commit checks the version.
        if not ticket.claimant or ticket.claimant.attempt or ticket.claimant.report:
            ticket = await self._gate.tickets.load(id)
        if not ticket.claimant:
            ticket = await self._claim_or_wait(ticket)
        if not (revision := ticket.claimant):
            if ticket.current.state is State.APPROVED:
                held = self._held(ticket.current)
                return self._now() + (PAUSE_POLL_SECONDS if held else RIVAL_POLL_SECONDS)
            return next_look(ticket)

        await self._gate.catalog.discovered(revision.action)
        if revision.open_attempt or revision.state is State.NEEDS_ATTENTION:
            ticket = await self._recover(ticket, revision)
        else:
            ticket = await self._attempt(ticket, revision)
        due_at = next_look(ticket)
        return self._next_check(ticket.claimant) if ticket.claimant and due_at else due_at

    def longest_send(self) -> float:
        """How many seconds an attempt that is in flight now may still need."""
        connectors = self._gate.catalog.connectors.values()
        timeouts = [action.timeout for each in connectors for action in each.actions.values()]
        return 2 * max(timeouts) + COMMIT_SECONDS

    async def _claim_or_wait(self, ticket: Ticket) -> Ticket:
        current = ticket.current
        if current.target and not current.settled:
            holder = await self._gate.store.look_up(partial(tickets.holder, target=current.target))
            if holder and holder[1]:
                return await self._apply(ticket.id, Overtaken(current.number, holder[0]))
        if current.state is State.APPROVED and not self._held(current):
            with suppress(Conflict):
                return await self._apply(ticket.id, Claim())
        return await self._apply(ticket.id, Tick())

    async def _attempt(self, ticket: Ticket, revision: Revision) -> Ticket:
        number, attempts = revision.number, attempts_of(revision)
        if self._held(revision):
            return await self._gate.tickets.load(ticket.id)
        try:
            sealed = await self._preflight(ticket, revision)
        except Unavailable as refusal:
            return await self._apply(ticket.id, Unreachable(number, attempts, refusal.problem))
        except Refusal as refusal:
            return await self._apply(ticket.id, Drifted(number, attempts, refusal.problem))
        if self._held(revision):
            return ticket
        # Counted from the preflight, so that a pause cannot make an old reading pass for a new one.
        send_by = self._now() + revision.sealed_terms.timeout
        return await self._send(ticket, sealed, Journal(number, attempts, send_by))

    async def _preflight(self, ticket: Ticket, revision: Revision) -> Sealed:
        sealed = Sealed(self._gate, ticket, revision)
        if not revision.sealed_terms.internal:
            self._gate.policy.scope(ticket.scope).rule(sealed.name)
        snapshot = await inspected(sealed.name, sealed.action, sealed.args, sealed.context)
        if changed := differences(sealed.context.snapshot, snapshot):
            message = f"The target changed after it was read: {listed(changed[:10])}."
            raise Refusal("target_changed", message)
        if self._gate.catalog.write(sealed.name) is not sealed.action:
            return Sealed(self._gate, ticket, revision)  # Inspecting made the connector look again.
        return sealed

    async def _send(self, ticket: Ticket, sealed: Sealed, journal: Journal | Resend) -> Ticket:
        try:
            ticket = await self._apply(ticket.id, journal)
        except StoreUnavailable:
            raise
        except Refusal:  # Another worker got there first.
            return await self._gate.tickets.load(ticket.id)

        revision = ticket.revision(journal.revision)
        context = replace(sealed.context, may_send=lambda: self._now() <= journal.send_by)
        outcome: Outcome = NotSent("The time for sending had passed.")
        if context.may_send():
            seconds = journal.send_by + revision.sealed_terms.timeout - self._now()
            send = partial(sealed.action.send, sealed.args, context)
            outcome = await sealed.outcome_of(send, seconds)
        reply = Replied(revision.number, attempts_of(revision), outcome, sealed.words_for(outcome))
        while True:
            # Only this task knows the outcome. Its commit is tried again; its send never is.
            with suppress(StoreUnavailable):
                return await self._apply(ticket.id, reply)
            await asyncio.sleep(1)

    async def _recover(self, ticket: Ticket, revision: Revision) -> Ticket:
        number, attempt, terms = revision.number, attempts_of(revision), revision.sealed_terms
        began_at = self._now()
        try:
            sealed = Sealed(self._gate, ticket, revision)
        except Refusal as refusal:
            # The connection may now point elsewhere, where neither a read nor a resend means much.
            unknown = Unknown(refusal.message)
            return await self._apply(ticket.id, Observed(number, attempt, unknown, None, began_at))

        if terms.recovery is Recovery.OBSERVE:
            observe = partial(sealed.action.observe, sealed.args, sealed.context)
            seen = await sealed.outcome_of(observe, terms.timeout * REQUESTS_PER_READ)
            observed = Observed(number, attempt, seen, sealed.words_for(seen), began_at)
            return await self._apply(ticket.id, observed)
        if revision.open_attempt and may_resend(revision, began_at):
            if self._held(revision):
                return ticket
            resend = Resend(number, revision.open_attempt, began_at + terms.timeout)
            return await self._send(ticket, sealed, resend)
        lost = Unknown("Sayso was interrupted before it recorded the target's reply.")
        return await self._apply(ticket.id, Stranded(number, attempt, lost, sealed.words_for(lost)))

    def _held(self, revision: Revision) -> bool:
        return self.stopping or self._gate.pauses.stops(revision.action)

    def _next_check(self, revision: Revision) -> float:
        """At least every five seconds for a minute, then ever more slowly, down to hourly."""
        now = self._now()
        elapsed = now - (
            doubt_began(revision) if revision.open_attempt else revision.claimed_at or 0
        )
        if self._held(revision) and revision.state is State.EXECUTING:
            return now + PAUSE_POLL_SECONDS
        gap = min(max(elapsed / 2, 0.2), 4 if elapsed < MINUTE else HOUR)
        end = window_end(revision)
        return min(now + gap, end) if now < end else now + gap
