"""From what was typed to a revision that can be sealed: validate, pin, and read the target."""

import asyncio
from collections.abc import Awaitable
from typing import Any, TypeVar

import msgspec
import structlog

from sayso.core.actions import Context, Write
from sayso.core.answers import ANSWER
from sayso.core.refusals import Refusal, Unavailable
from sayso.core.requests import Propose
from sayso.core.tickets import EarlierWrite, Request, Terms, target_digest
from sayso.core.values import JsonObject
from sayso.store import tickets
from sayso.store.store import Store

log = structlog.get_logger()

T = TypeVar("T")

MAX_REASON_CHARACTERS = 4000
REQUESTS_PER_READ = 4


async def propose(
    store: Store,
    name: str,
    action: Write[Any],
    arguments: JsonObject,
    reason: str | None,
    context: Context,
    fingerprint: str | None = None,
    repeats: tuple[EarlierWrite, ...] = (),
) -> Propose:
    """Raises `Refusal`, or `Unavailable` if the target could not be read."""
    if len(reason or "") > MAX_REASON_CHARACTERS:
        message = f"A reason may have at most {MAX_REASON_CHARACTERS} characters."
        raise Refusal("too_large", message, field="reason")
    args = action.resolve(action.parse(arguments), context.now)
    target, claim, earlier = action.target(args), None, repeats
    if target is not None:
        # Before the inspection, so that a write which lands during it makes this revision stale.
        system = action.system or name.partition(".")[0]
        claim, earlier = await tickets.history(store, system, target_digest(target))
    request = Request(
        requester=context.requester,
        arguments=args.model_dump(mode="json", by_alias=True, exclude_unset=True),
        reason=reason,
        snapshot=await inspected(name, action, args, context),
        target=target,
        summary=action.summary(args),
        fingerprint=fingerprint,
    )
    terms = Terms(
        contract=action.contract,
        recovery=action.recovery,
        timeout=action.timeout,
        check_window=action.check_window,
        closes_ticket=action.closes_ticket,
        internal=action.internal and name != ANSWER,
    )
    return Propose(
        revision=context.revision or 1,
        action=name,
        request=request,
        terms=terms,
        target=claim,
        earlier=earlier,
    )


async def inspected(
    name: str, action: Write[Any], args: Any, context: Context
) -> JsonObject | None:
    snapshot = await reading(name, action.inspect(args, context), action.timeout)
    return None if snapshot is None else dict(msgspec.to_builtins(snapshot))


async def reading(name: str, read: Awaitable[T], timeout: float) -> T:
    """Bounds an action's own code, and keeps its exceptions, which may quote anything, inside."""
    try:
        async with asyncio.timeout(timeout * REQUESTS_PER_READ):
            return await read
    except Refusal:
        raise
    except TimeoutError:
        raise Unavailable(f"{name} did not answer in time.") from None
    except Exception:
        log.exception("an action raised", action=name)
        raise Unavailable(f"{name} failed while reading its target.") from None
