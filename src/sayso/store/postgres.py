"""PostgreSQL, which any number of processes may share."""

import asyncio
import secrets
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from typing import Self

import asyncpg
from sqlalchemy import Connection, text
from sqlalchemy.exc import TimeoutError as PoolTimeout
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from sayso.store.database import Database, T, Work, failures

CHANNEL = "sayso"
NEWS_PER_NOTICE = 400  # A notice holds 8,000 bytes.
_NOTIFY = text(f"SELECT pg_notify('{CHANNEL}', :news)")
_ERRORS = (asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError, PoolTimeout)
_SETTINGS = {
    "application_name": "sayso",
    "synchronous_commit": "on",
    # A process that freezes inside a commit must not keep its locks from the others.
    "idle_in_transaction_session_timeout": "5s",
}


class Postgres(Database):
    def __init__(self, url: str) -> None:
        # The driver reads the address itself, so that libpq's options such as sslmode all work.
        self._dial = partial(
            asyncpg.connect, url, timeout=10, command_timeout=60, server_settings=_SETTINGS
        )
        self._writes = self._engine(2, "READ COMMITTED")
        self._reads = self._engine(6, "AUTOCOMMIT")
        self._scans = self._engine(
            4,
            "REPEATABLE READ",
            server_settings={"application_name": "sayso"},
            command_timeout=None,
        )
        self._name = secrets.token_hex(4)

    @classmethod
    async def connect(cls, url: str) -> Self:
        database = cls(url)
        with failures(*_ERRORS):
            connection = await database._dial()
            await database._set_clock(connection)
            await connection.close()
        return database

    def _engine(self, size: int, isolation: str, **options: object) -> AsyncEngine:
        return create_async_engine(
            "postgresql+asyncpg://",
            async_creator=partial(self._dial, **options),
            pool_size=size,
            max_overflow=0,
            isolation_level=isolation,
            hide_parameters=True,
        )

    async def look_up(self, work: Work[T]) -> T:
        with failures(*_ERRORS):
            async with self._reads.connect() as db:
                return await db.run_sync(work)

    async def scan(self, work: Work[T]) -> T:
        with failures(*_ERRORS):
            async with self._scans.begin() as db:
                return await db.run_sync(work)

    async def transact(self, work: Work[T], news: Collection[str] = ()) -> T:
        def work_and_tell(db: Connection) -> T:
            result, words = work(db), list(news)
            for start in range(0, len(words), NEWS_PER_NOTICE):
                notice = " ".join([self._name, *words[start : start + NEWS_PER_NOTICE]])
                db.execute(_NOTIFY, {"news": notice})
            return result

        with failures(*_ERRORS):
            async with self._writes.begin() as db:
                return await db.run_sync(work_and_tell)

    async def listen(self, hear: Callable[[list[str] | None], None]) -> None:
        def on_notice(_connection: object, _pid: int, _channel: str, notice: str) -> None:
            sender, *words = notice.split()
            if sender != self._name:
                hear(words)

        while True:
            with suppress(OSError, *_ERRORS):
                connection = await self._dial()
                try:
                    await connection.add_listener(CHANNEL, on_notice)
                    hear(None)
                    while True:
                        await asyncio.sleep(5)
                        await self._set_clock(connection)  # This also finds a dead connection.
                finally:
                    connection.terminate()
            await asyncio.sleep(1)

    async def _set_clock(self, connection: asyncpg.Connection) -> None:
        before = time.time()
        theirs = await connection.fetchval("SELECT extract(epoch FROM clock_timestamp())::float8")
        if (after := time.time()) - before < 1:  # A pause in between would skew the offset.
            self.offset = theirs - (before + after) / 2

    async def close(self) -> None:
        for engine in (self._writes, self._reads, self._scans):
            await engine.dispose()
