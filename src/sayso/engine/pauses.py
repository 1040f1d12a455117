"""The switch that stops new attempts, for one connection or for all."""

import asyncio
from contextlib import suppress

from sayso.store import flags, ledger
from sayso.store.commit import Writes
from sayso.store.database import StoreUnavailable
from sayso.store.store import Store

ALL = "*"
REFRESH_SECONDS = 0.5
_PREFIX = "paused:"


class Pauses:
    def __init__(self, store: Store) -> None:
        self.paused: frozenset[str] = frozenset()
        self._store = store

    def stops(self, action: str | None) -> bool:
        return ALL in self.paused or (action or "").partition(".")[0] in self.paused

    async def switch(self, connection: str, *, paused: bool, by: str) -> None:
        """Resuming `ALL` lifts every pause."""
        await self.refresh()
        writes = Writes()
        for name in self.paused if connection == ALL and not paused else [connection]:
            flags.put(writes, _PREFIX + name, by if paused else None)
        event = {"event": "paused" if paused else "resumed", "connection": connection, "by": by}
        await ledger.record(self._store, event, writes)
        await self.refresh()

    async def refresh(self) -> None:
        names = await self._store.look_up(flags.every)
        self.paused = frozenset(n.removeprefix(_PREFIX) for n in names if n.startswith(_PREFIX))

    async def follow(self) -> None:
        """Another process, such as the CLI, may throw the switch."""
        while True:
            await asyncio.sleep(REFRESH_SECONDS)
            with suppress(StoreUnavailable):
                await self.refresh()
