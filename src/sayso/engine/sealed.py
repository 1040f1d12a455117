"""Calling the action of a sealed revision, whatever its code does."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
import structlog
from msgspec.structs import replace

from sayso.core.actions import Context, Done, Failed, NotSent, Outcome, Unknown, Write
from sayso.core.refusals import Refusal
from sayso.core.tickets import Revision, Ticket
from sayso.engine.gate import Gate

log = structlog.get_logger()


def context_of(ticket: Ticket, revision: Revision, now: float) -> Context:
    if (request := ticket.request(revision)) is None:
        raise Refusal("erased", "The content of this request was erased.")
    return Context(
        requester=request.requester,
        agent=ticket.run_as,
        now=now,
        turn=ticket.origin.turn,
        ticket=ticket.id,
        revision=revision.number,
        digest=revision.digest,
        snapshot=request.snapshot,
        key=f"{ticket.id}-{revision.number}",
    )


class Sealed:
    """A sealed revision, with what it takes to call its action."""

    def __init__(self, gate: Gate, ticket: Ticket, revision: Revision) -> None:
        """Raises `Refusal` if the action is no longer the one that was approved."""
        request = ticket.request(revision)
        self.name = revision.action or ""
        self.action: Write[Any] = gate.catalog.write(self.name)
        if request is None or self.action.contract != revision.sealed_terms.contract:
            message = f"The schema or the connection of {self.name} changed after it was asked for."
            raise Refusal("contract_changed", message)
        self.args = self.action.parse(request.arguments)
        self.context = context_of(ticket, revision, gate.store.now())

    async def outcome_of(self, call: Callable[[], Awaitable[Outcome]], seconds: float) -> Outcome:
        """Whatever goes wrong in the action's own code, the write may have landed."""
        try:
            async with asyncio.timeout(seconds):
                outcome = await call()
            if isinstance(outcome, Done):
                return replace(outcome, result=msgspec.to_builtins(outcome.result))
            if isinstance(outcome, Failed | NotSent | Unknown):
                return outcome
            return Unknown(f"{self.name} returned no outcome.")
        except Refusal as refusal:
            return Unknown(refusal.message)
        except TimeoutError:
            return Unknown(f"{self.name} did not answer in time.")
        except Exception:
            log.exception("an action raised", action=self.name)
            return Unknown(f"{self.name} failed before its outcome was known.")

    def words_for(self, outcome: Outcome) -> str | None:
        try:
            if isinstance(outcome, Done):
                return self.action.announcement(self.args, outcome.result)
            return self.action.what_to_check(self.args, self.context)
        except Exception:  # The outcome must be recorded with or without its wording.
            log.exception("an action raised", action=self.name)
            return None
