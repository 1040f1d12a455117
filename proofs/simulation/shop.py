"""The target: a shop that refunds as often as it is asked, and keeps its own books."""

import asyncio
from dataclasses import dataclass, replace

from proofs.simulation.processes import Process, World
from sayso.core.actions import (
    Arguments,
    Context,
    Done,
    Failed,
    NotSent,
    Outcome,
    Recovery,
    Unknown,
    Write,
)
from sayso.core.refusals import Refusal, Unavailable
from sayso.core.values import JsonObject

SECRET = "canary-shop-token-4be1"
TIMEOUT = 4.0
CHECK_WINDOW = 14.0
ORDERS = ("A", "B")
NEW = "new"
"""A write to this order is a create, which has no target."""

Name = tuple[str, int]
"""A ticket and one of its revisions."""


@dataclass(frozen=True)
class Order:
    total: int = 10
    closed: bool = False
    keys: tuple[str, ...] = ()


@dataclass(frozen=True)
class Reading:
    """One inspection. It names a revision if it was a preflight."""

    by: Process
    memo: str
    revision: Name | None
    total: int
    at: float
    received_at: float


@dataclass
class Request:
    """A write that left a process."""

    by: Process
    revision: Name
    recovery: Recovery
    order: str
    memo: str
    key: str
    decided_at: float
    """When its sender last found that it might send."""
    left_at: float
    applied_at: float | None = None
    answered: bool = False
    """The sender was told in time that it was applied."""

    @property
    def overdue(self) -> bool:
        """A pause after the last check, or the network, held it past its timeout."""
        return (self.applied_at or 0) > self.decided_at + TIMEOUT


class Shop:
    def __init__(self, world: World, lag: float) -> None:
        self.readings: list[Reading] = []
        self.requests: list[Request] = []
        self.lag = lag
        self.down_until = 0.0
        self._world = world
        self._versions = {order: [(-lag, Order())] for order in (*ORDERS, NEW)}
        self._answers: dict[str, Outcome] = {}

    def order(self, order: str) -> Order:
        return self._versions[order][-1][1]

    def change(self, order: str, **fields: object) -> None:
        self._versions[order].append((self._world.now, replace(self.order(order), **fields)))

    def read(self, order: str) -> Order:
        world = self._world
        if world.now < self.down_until:
            raise Unavailable("The shop is down.")
        if world.strikes("exception", "shop", odds=0.3):
            raise RuntimeError(f"Bearer {SECRET}")
        if world.strikes("lagging read", "shop"):
            then = world.now - self.lag
            return next(seen for at, seen in reversed(self._versions[order]) if at <= then)
        return self.order(order)

    def receive(self, request: Request) -> Outcome:
        keyed = request.recovery is Recovery.SAME_KEY
        if self._world.strikes("turned away", "shop"):
            return Failed("busy", "The shop is busy.")
        if keyed and request.key in self._answers:
            return self._answers[request.key]
        answer: Outcome = Failed("refused", "The shop refused.", key_checked=keyed)
        if not self._world.strikes("refusal", "shop"):
            # As in Gravitee, a write that is under way overwrites a closing.
            keys = (*self.order(request.order).keys, request.key)
            self.change(request.order, closed=False, keys=keys)
            request.applied_at, answer = self._world.now, Done({"memo": request.memo})
            self._world.note(f"shop: applied {request.memo} to {request.order}")
        self._answers[request.key] = answer
        return answer


class RefundArguments(Arguments):
    order: str
    memo: str
    """Unique to each thing that was asked for, so the checker can follow it."""


class Refund(Write[RefundArguments]):
    arguments = RefundArguments
    timeout = TIMEOUT
    check_window = CHECK_WINDOW

    def __init__(self, shop: Shop, process: Process, recovery: Recovery) -> None:
        self.recovery = recovery
        self._shop = shop
        self._process = process
        self._world = process.world

    def target(self, args: RefundArguments) -> str | None:
        return None if args.order == NEW else args.order

    async def inspect(self, args: RefundArguments, context: Context) -> JsonObject:
        order, at = await self._read(args)
        name = _name(context) if context.digest else None
        reading = Reading(self._process, args.memo, name, order.total, at, self._world.now)
        self._shop.readings.append(reading)
        if order.closed:
            raise Refusal("closed", "The order is closed.")
        return {"total": order.total}

    async def observe(self, args: RefundArguments, context: Context) -> Outcome:
        order, _ = await self._read(args)
        if context.key in order.keys:
            return Done({"memo": args.memo})
        return Failed("closed", "The order is closed.") if order.closed else Unknown("Not seen.")

    async def send(self, args: RefundArguments, context: Context) -> Outcome:
        world, process = self._world, self._process
        await process.wire(0.05, odds=3)
        if not context.may_send() or world.strikes("no connection", process.name):
            return NotSent("No connection was made.")
        decided_at = world.now
        await process.wire(0.01, odds=3)
        name, key = _name(context), context.key or ""
        request = Request(
            process, name, self.recovery, args.order, args.memo, key, decided_at, world.now
        )
        self._shop.requests.append(request)
        world.note(f"{process.name}: sent {args.memo} ({self.recovery}) for {name}")
        reply = process.loop.create_future()
        world.outside.create_task(self._travel(request, reply))
        process.tempt_fate(odds=4)
        try:
            async with asyncio.timeout(TIMEOUT):
                outcome: Outcome = await reply
        except TimeoutError:
            return Unknown("The shop did not answer in time.")
        if world.strikes("exception", process.name):
            raise RuntimeError(f"Bearer {SECRET}")
        request.answered = isinstance(outcome, Done)
        return outcome

    async def _travel(self, request: Request, reply: asyncio.Future[Outcome]) -> None:
        """Once it has left, a request goes on whatever becomes of its sender."""
        world = self._world
        slow = world.strikes("slow request", "network")
        outcome: Outcome = Unknown("The connection broke.")
        if slow and world.strikes("impatient proxy", "network") and not reply.done():
            reply.set_result(outcome)
        await asyncio.sleep(world.luck.uniform(0, TIMEOUT * 0.9 if slow else 0.1))
        if not world.strikes("lost request", "network"):
            answer = self._shop.receive(request)
            outcome = outcome if world.strikes("lost reply", "network") else answer
        if not reply.done():
            reply.set_result(outcome)

    async def _read(self, args: RefundArguments) -> tuple[Order, float]:
        await self._process.wire(0.05)
        order, at = self._shop.read(args.order), self._world.now
        await self._process.wire(0.05, odds=3)
        return order, at


def _name(context: Context) -> Name:
    return context.ticket or "", context.revision or 0
