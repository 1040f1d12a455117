"""The only door. Every surface turns its input into a call or a command and brings it here."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec import Struct

from sayso.core.actions import Action, Context, Read
from sayso.core.attempts import Claim
from sayso.core.change import Command
from sayso.core.chat import Place
from sayso.core.decisions import UNAUTHORISED, Decide, Intervention, Refused
from sayso.core.identities import Caller
from sayso.core.ledger import is_id, new_id
from sayso.core.lifecycle import SPENT, State
from sayso.core.policy import CALLS_PER_MINUTE, Policy
from sayso.core.refusals import Refusal
from sayso.core.requests import Open
from sayso.core.text import listed
from sayso.core.tickets import EarlierWrite, Origin, Ticket
from sayso.core.turns import Turn
from sayso.core.values import Json, JsonObject, checked_arguments, joined, sha256
from sayso.core.views import is_draft_to, may_see
from sayso.engine.catalog import Catalog
from sayso.engine.limits import PerMinute
from sayso.engine.locks import Locks
from sayso.engine.pauses import Pauses
from sayso.engine.proposals import propose, reading
from sayso.engine.tickets import Tickets, not_found
from sayso.store import flags, keys, ledger, passes, search, tokens, turns
from sayso.store.commit import Conflict, Writes
from sayso.store.search import Search
from sayso.store.store import Store


class Call(Struct, frozen=True):
    action: str
    arguments: JsonObject
    reason: str | None = None
    scope: str | None = None
    key: str | None = None
    """Names one ticket for good, among this caller's."""
    origin: Origin | None = None
    internal: bool = False
    """Set only by Sayso's own code, to reach an internal action."""


class Called(Struct, frozen=True):
    """A read has a result and no ticket. A write has a ticket."""

    result: Json = None
    ticket: Ticket | None = None


class Gate:
    def __init__(
        self, store: Store, catalog: Catalog, policy: Policy, public_url: str | None = None
    ) -> None:
        self.public_url = public_url
        self.store = store
        self.catalog = catalog
        self.policy = policy
        self.tickets = Tickets(store, lambda: self.policy)
        self.pauses = Pauses(store)
        self._rates = PerMinute()
        self._lock = Locks()

    async def adopt(self, policy: Policy, by: str = "file", also: Writes | None = None) -> None:
        """Put a policy in force, once its version is in the record."""
        if also or (await self.store.look_up(flags.every)).get("policy") != policy.version:
            event: JsonObject = {"event": "policy_adopted", "version": policy.version, "by": by}
            writes = flags.put(also or Writes(), "policy", policy.version)
            if revoked := await self._dismiss_the_removed(policy, writes):
                event["tokens_revoked"] = revoked
            await ledger.record(self.store, event, writes)
        self.policy = policy

    async def _dismiss_the_removed(self, policy: Policy, writes: Writes) -> list[str]:
        """Or whoever is given their id later would share it with them. Returns the tokens."""
        for person in await self.store.look_up(passes.holders) - policy.people.keys():
            passes.forget(writes, person)
        live = [token for token in await self.store.look_up(tokens.every) if not token.revoked_at]
        people, agents = {None, *policy.people}, {None, *policy.agents}
        revoked = [t.id for t in live if t.person not in people or t.agent not in agents]
        for id in revoked:
            writes.extend(tokens.revoke(id, self.store.now()))
        return revoked

    # Asking.

    def actions_for(self, caller: Caller) -> list[tuple[str, str, Action[Any]]]:
        """What the caller may ask for, as (scope, name, action)."""
        return [
            (scope, name, action)
            for scope, rules in self.policy.scopes.items()
            if self.policy.may_ask(caller, scope)
            for name, action in self.catalog.listed_in(rules)
        ]

    async def call(self, caller: Caller, call: Call) -> Called:
        if not call.internal:
            self._count(caller)
        await self.catalog.discovered(call.action)
        action = self.catalog.action(call.action, internal=call.internal)
        scope = scope_for(self.policy, caller, call)
        typed = checked_arguments(call.arguments)
        turn = call.origin.turn if call.origin else None
        context = Context(
            requester=caller.identity, agent=caller.agent, now=self.store.now(), turn=turn
        )
        if isinstance(action, Read):
            read = action.read(action.parse(call.arguments), context)
            return Called(result=await reading(call.action, read, action.timeout))
        asked = joined(caller.id, caller.agent or "", scope, call.action)
        fingerprint = sha256(asked.encode() + typed)[:32]
        key = _key_of(caller, call)
        async with self._lock(fingerprint):
            while True:
                # Losing a key means that an equal call got there first, and is found next time.
                with suppress(Conflict):
                    ticket = await self._write(caller, call, scope, context, fingerprint, key)
                    return Called(ticket=ticket)

    async def _write(
        self,
        caller: Caller,
        call: Call,
        scope: str,
        context: Context,
        fingerprint: str,
        key: str | None,
    ) -> Ticket:
        if key and (named := await self.ticket_under(key)):
            request = named.request(named.current)
            if request and request.fingerprint != fingerprint:
                raise Refusal("idempotency_mismatch", "That key was used for another request.")
            return named
        writes, request_key = Writes(), keys.of_request(fingerprint)
        equal = await self.ticket_under(request_key)
        if equal and not equal.current.settled:
            if key:
                await self.store.commit(keys.take(writes, key, equal.id))
            return equal

        action = self.catalog.write(call.action)
        try:
            proposal = await propose(
                self.store, call.action, action, call.arguments, call.reason, context,
                fingerprint, _repeats(equal),
            )  # fmt: skip
        except Refusal:
            # The same call may have run in another process meanwhile, and changed the target.
            if key and await self.ticket_under(key):
                raise Conflict("keys") from None
            raise
        cards = self.policy.scope(scope).cards
        board = Place(cards.connection, cards.channel) if cards else None
        blank = self.blank(caller, scope, call.origin or Origin("call", board))
        if equal:
            keys.release(writes, request_key, equal.id)
        for taken in (request_key, key) if key else (request_key,):
            keys.take(writes, taken, blank.id)
        return await self.open(blank, caller, [proposal], writes)

    async def ticket_named(self, caller: Caller, call: Call) -> Ticket | None:
        """The ticket that the call's key already names."""
        key = _key_of(caller, call)
        return await self.ticket_under(key) if key else None

    async def ticket_under(self, key: str) -> Ticket | None:
        id = await keys.owner(self.store, key)
        return await self.tickets.load(id) if id else None

    def blank(self, caller: Caller, scope: str, origin: Origin, **fields: Any) -> Ticket:
        now = self.store.now()
        return Ticket(
            id=new_id(now),
            scope=scope,
            origin=origin,
            requested_by=caller.id,
            run_as=caller.agent,
            created_at=now,
            **fields,
        )

    async def open(
        self,
        blank: Ticket,
        caller: Caller,
        commands: Sequence[Command] = (),
        also: Writes | None = None,
    ) -> Ticket:
        """Raises `Conflict` if a key is taken, such as the thread's."""
        try:
            return await self.tickets.create(blank, [Open(caller), *commands], also)
        except Conflict as conflict:
            if conflict.table != "scopes":
                raise
            cap = self.policy.scope(blank.scope).max_open_tickets
            message = f"{blank.scope} is full at {cap} open tickets. Ask again once one is closed."
            raise Refusal("scope_full", message) from None

    def _count(self, caller: Caller) -> None:
        agent = self.policy.agents.get(caller.agent or "")
        limit = agent.calls_per_minute if agent else CALLS_PER_MINUTE
        if not self._rates.allows(caller.agent or caller.id, limit, self.store.now()):
            raise Refusal("rate_limited", f"The limit is {limit} calls a minute. Wait a moment.")

    # Deciding.

    async def act(self, id: str, command: Decide | Intervention) -> Ticket:
        """A person's command. Those who may not give it are recorded, once a minute."""
        try:
            if isinstance(command, Decide) and not self.pauses.paused:
                # Claiming in the same commit saves one. If the target is held, the job waits.
                with suppress(Conflict):
                    return await self.tickets.apply(id, command, Claim())
            return await self.tickets.apply(id, command)
        except Refusal as refusal:
            by = command.by
            if refusal.code in UNAUTHORISED and self.first_in_a_minute("record", id, by.id):
                await self.tickets.apply(id, Refused(by, refusal.code))
            raise

    def first_in_a_minute(self, *key: str) -> bool:
        return self._rates.allows(key, 1, self.store.now())

    # Reading.

    async def ticket(self, viewer: Caller, id: str) -> Ticket:
        ticket = await self.tickets.load(id)
        if not may_see(ticket, viewer, self.policy):
            raise not_found()
        return ticket

    async def turn(self, viewer: Caller, id: str) -> Turn:
        turn = await self.store.look_up(partial(turns.load, id=id)) if is_id(id) else None
        scopes = self.policy.scopes_read_by(viewer)
        if turn and not viewer.agent and (turn.requested_by == viewer.id or turn.scope in scopes):
            return turn
        raise Refusal("not_found", "There is no such turn, or it is not yours to see.")

    async def find(self, viewer: Caller, query: Search) -> tuple[list[Ticket], str | None]:
        scopes = self.policy.scopes_read_by(viewer)
        found, cursor = await self.store.scan(
            partial(search.find, search=query, viewer=viewer, scopes=scopes)
        )
        if query.target:  # Or a search would confirm a guess at what a draft is about.
            found = [t for t in found if not is_draft_to(t, t.current, viewer, self.policy)]
        return found, cursor


def scope_for(policy: Policy, caller: Caller, call: Call) -> str:
    """The one scope in which this caller may make this call."""
    agent = policy.agents.get(caller.agent or "")
    named = call.scope or (agent and agent.scope)
    allowed = [s for s in ([named] if named else policy.scopes) if policy.may_ask(caller, s)]
    if not allowed:
        raise Refusal("not_requester", "You may not ask for anything in that scope.")
    found = [s for s in allowed if call.internal or policy.scopes[s].listing(call.action)]
    if not found:
        raise Refusal("action_not_allowed", f"No scope of yours allows {call.action}.")
    if len(found) > 1:
        raise Refusal("scope_required", f"Name the scope: {listed(found, 'or')}.", field="scope")
    return found[0]


def _key_of(caller: Caller, call: Call) -> str | None:
    if call.key is None:
        return None
    # Keys that Sayso makes are kept apart, so that no caller can take one of them first.
    maker = "sayso" if call.internal or call.origin else "caller"
    return f"call:{sha256(joined(maker, caller.id, caller.agent or '', call.key).encode())[:32]}"


def _repeats(equal: Ticket | None) -> tuple[EarlierWrite, ...]:
    """A write without a target has no claims to remember it by, only its equals."""
    if equal is None:
        return ()
    last = equal.current
    if last.state not in SPENT:
        return last.earlier
    return (EarlierWrite(equal.id, last.settled_at or 0, last.state is State.COMPLETED),)
