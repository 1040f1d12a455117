"""Erasing content by itself, once it is older than the retention period."""

import asyncio
import time
from contextlib import suppress
from functools import partial

from sayso.core.ledger import first_id
from sayso.core.times import HOUR
from sayso.core.turns import Turn
from sayso.engine.audit.erasure import Subject, erasure, forget_errors, hindrance
from sayso.engine.gate import Gate
from sayso.store import erasing
from sayso.store.commit import Conflict, Writes

RETENTION = "retention"
"""The job, of which one process runs one at a time, and who erases in the record."""
AT_ONCE = 50
REST = 9
"""It rests this many times as long as it works, so that serving hardly notices a backlog."""


async def sweep(gate: Gate, period: float | None, _subject: str = "") -> float | None:
    """The `retention` job. It ends for good once the setting is taken away."""
    if period is None:
        return None
    store, after, erased_any = gate.store, "", False
    cutoff = store.now() - period
    oldest = partial(erasing.with_content, before=first_id(cutoff), limit=AT_ONCE)
    while ids := await store.look_up(partial(oldest, after=after)):
        began, after, writes = time.monotonic(), ids[-1], Writes()
        for each in await store.look_up(partial(erasing.load, ids=ids)):
            if not hindrance(each, each.contents) and _last_active(each) < cutoff:
                digests, now = sorted(each.contents), store.now()
                writes.extend(erasure(each, digests, RETENTION, gate.policy, now, redraw=False))
                forget_errors(writes, each)
        if writes.rows:
            with suppress(Conflict):  # One of them changed just now. The next sweep has them.
                await store.commit(writes)
            gate.tickets.hear(ids)
            erased_any = True
        await asyncio.sleep(REST * (time.monotonic() - began))
    if erased_any:
        await erasing.empty_log(store)
    return store.now() + min(max(period / 10, 1), HOUR)


def _last_active(subject: Subject) -> float:
    if isinstance(subject, Turn):
        return subject.created_at
    return max(subject.closed_at or 0, *(each.settled_at or 0 for each in subject.revisions))
