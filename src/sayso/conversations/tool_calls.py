"""A model's tool calls, each checked against our own schema and taken through the Gate."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from msgspec.structs import replace

from sayso.core.actions import TurnCall
from sayso.core.identities import Caller, Identity
from sayso.core.jobs import QUIET_SECONDS
from sayso.core.lifecycle import State
from sayso.core.models import Tool, ToolCall
from sayso.core.refusals import Refusal, Unavailable
from sayso.core.tickets import Origin, Ticket
from sayso.core.tools import arguments_of, tool_name
from sayso.core.turns import Asked, Called, Turn
from sayso.core.values import JsonObject
from sayso.core.views import problem_of
from sayso.engine.gate import Call, Gate
from sayso.engine.sealed import context_of
from sayso.store.database import StoreUnavailable

# A write that takes longer than QUIET_SECONDS announces itself, so waiting just past that leaves
# no outcome untold.
WAIT_SECONDS = QUIET_SECONDS + 1
FIRST_LOOK_SECONDS = 2.0

_NO_SUCH_TOOL = (
    "There is no such tool, so nothing was done. No tool approves anything or records an approval."
)


class ToolCalls:
    def __init__(self, gate: Gate, turn: Turn, say_once: Callable[[str], Awaitable[None]]) -> None:
        asked = next((step for step in turn.steps if isinstance(step, Asked)), None)
        requester = asked.requester if asked else Identity(turn.requested_by, turn.requested_by)
        self._caller = Caller(requester, turn.run_as, turn.place.connection)
        self._gate = gate
        self._turn = turn
        self._say_once = say_once

    async def offered(self) -> list[Tool]:
        await self._gate.catalog.discovered()
        return [
            Tool(tool_name(name), action.description, action.schema)
            for _, name, action in self._gate.actions_for(self._caller)
        ]

    async def run(self, call: ToolCall, done: list[Called]) -> Called:
        """Safe to repeat: the turn and the call's index name one ticket for good."""
        await self._gate.catalog.discovered()
        names = {tool_name(name): name for _, name, _ in self._gate.actions_for(self._caller)}
        record = Called(index=len(done), call=call, action=names.get(call.name))
        try:
            if record.action is None:
                raise Refusal("unknown_action", _NO_SUCH_TOOL)
            arguments = arguments_of(call)
            if repeated := _equal_write(record.action, arguments, done):
                return await self.refreshed(
                    replace(repeated, index=record.index, call=call, repeat=True)
                )
            turn = self._turn
            origin = Origin(
                "turn", turn.place, turn.conversation, TurnCall(turn.id, turn.message, record.index)
            )
            key = f"turn:{turn.id}:{record.index}"
            called = await self._gate.call(
                self._caller, Call(record.action, arguments, key=key, origin=origin)
            )
        except StoreUnavailable:
            raise
        except Refusal as refusal:
            if isinstance(refusal, Unavailable):
                await self._say_once(refusal.message)
            return replace(record, problem=refusal.problem)
        if called.ticket is None:
            return replace(record, result=called.result)
        return self._with_outcome(record, await self._wait(called.ticket))

    async def refreshed(self, called: Called) -> Called:
        return self._with_outcome(called, await self._gate.tickets.load(called.ticket or ""))

    async def _wait(self, ticket: Ticket) -> Ticket:
        if ticket.current.state is State.AWAITING_APPROVAL:
            return ticket
        ticket = await self._gate.tickets.wait(ticket, FIRST_LOOK_SECONDS)
        if not ticket.at_rest and (problem := ticket.report(ticket.current).problem):
            await self._say_once(f"{problem.message} I have the change and will keep trying.")
        remaining = ticket.created_at + WAIT_SECONDS - self._gate.store.now()
        return await self._gate.tickets.wait(ticket, remaining)

    def _with_outcome(self, record: Called, ticket: Ticket) -> Called:
        current, key = ticket.current, None
        with suppress(Refusal):
            context = context_of(ticket, current, self._gate.store.now())
            key = self._gate.catalog.write(current.action).idempotency_key(context)
        return replace(
            record,
            key=key,
            ticket=ticket.id,
            state=current.state,
            result=ticket.report(current).result,
            problem=problem_of(ticket, current),
        )


def _equal_write(action: str, arguments: JsonObject, done: list[Called]) -> Called | None:
    equal = (
        c for c in done if c.ticket and c.action == action and arguments_of(c.call) == arguments
    )
    return next(equal, None)
