"""Running a function on a connection. All that differs between the two databases is here."""

import asyncio
import sqlite3
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol, TypeVar

from sqlalchemy import Connection, NullPool, create_engine, make_url
from sqlalchemy.exc import DBAPIError

from sayso.core.refusals import Unavailable
from sayso.store.sql import driver_of

BUSY_SECONDS = 20

T = TypeVar("T")
Work = Callable[[Connection], T]


class StoreUnavailable(Unavailable):
    """A commit that fails this way may still have been stored."""

    def __init__(self, error: BaseException) -> None:
        # The driver's own text can quote a row, so only the kind of failure is kept.
        cause = getattr(error, "orig", None) or error
        code = getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None)
        message = f"Sayso's database cannot be used ({code or type(cause).__name__})."
        super().__init__(message, code="store_unavailable")
        self.deadlock = code == "40P01"
        self.bad_row = str(code).startswith(("22", "54"))
        """PostgreSQL refused a value, such as one too long for an index, and is itself well."""


class Database(Protocol):
    offset: float = 0.0
    """How far the database's clock, which all processes share, is ahead of this machine's."""

    def now(self) -> float:
        return round(time.time() + self.offset, 3)

    async def look_up(self, work: Work[T]) -> T:
        """For a few rows found by an index. Each statement sees the latest commit."""

    async def scan(self, work: Work[T]) -> T:
        """For reading that may take long. Every statement sees the same snapshot."""

    async def transact(self, work: Work[T], news: Collection[str] = ()) -> T:
        """For brief work. Durable when it returns; other processes then hear the `news`."""

    async def listen(self, hear: Callable[[list[str] | None], None]) -> None:
        """Hear other processes' news until cancelled; None means that some may have been missed."""

    async def close(self) -> None: ...


async def connect(url: str) -> Database:
    if url.startswith("sqlite"):
        with failures():
            return Sqlite(Path(make_url(url).database or ""))
    from sayso.store.postgres import Postgres  # Its driver is an optional extra.

    return await Postgres.connect(url)


@contextmanager
def failures(*others: type[Exception]) -> Iterator[None]:
    caught: tuple[type[Exception], ...] = (DBAPIError, sqlite3.Error, OSError, *others)
    try:
        yield
    except caught as error:
        raise StoreUnavailable(error) from None


class Sqlite(Database):
    """Statements run on the event loop, and only the wait for the disk on another thread.

    SQLite gives up the interpreter's lock for each row, and winning it back from a busy loop takes
    a thread far longer than the row does. In WAL mode a reader never waits.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        path.touch(mode=0o600)
        self._engine = create_engine(
            f"sqlite:///{path}",
            poolclass=NullPool,
            isolation_level="AUTOCOMMIT",
            hide_parameters=True,
            connect_args={"check_same_thread": False, "timeout": BUSY_SECONDS},
        )
        self._reader = self._connect()
        self._writer = self._connect()
        self._writer.exec_driver_sql("PRAGMA busy_timeout = 0")  # `_begin` waits instead.
        self._driver: sqlite3.Connection = driver_of(self._writer)
        self._thread = ThreadPoolExecutor(1, "sayso-store")
        self._turn = asyncio.Lock()
        self._storing: asyncio.Future[None] | None = None

    def _connect(self) -> Connection:
        db = self._engine.connect()
        # `secure_delete` overwrites what is deleted, so that erased text leaves no bytes behind.
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "secure_delete=ON"):
            db.exec_driver_sql(f"PRAGMA {pragma}")
        return db

    async def look_up(self, work: Work[T]) -> T:
        with failures():
            return work(self._reader)

    async def scan(self, work: Work[T]) -> T:
        def run() -> T:
            with failures(), self._connect() as db:
                db.exec_driver_sql("BEGIN")
                return work(db)

        return await asyncio.to_thread(run)

    async def transact(self, work: Work[T], news: Collection[str] = ()) -> T:
        async with self._turn:
            with failures():
                await self._begin()
                try:
                    result = work(self._writer)
                except BaseException:
                    self._driver.rollback()
                    raise
                loop = asyncio.get_running_loop()
                self._storing = loop.run_in_executor(self._thread, self._commit)
                await asyncio.shield(self._storing)
                return result

    async def _begin(self) -> None:
        if self._storing and not self._storing.done():  # Its caller was cancelled.
            await asyncio.wait([self._storing])
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                self._driver.execute("BEGIN IMMEDIATE")
                return
            except sqlite3.OperationalError as error:
                if "BUSY" not in error.sqlite_errorname or time.monotonic() > deadline:
                    raise
            await asyncio.sleep(0.001)  # Another process is writing, such as the CLI.

    def _commit(self) -> None:
        try:
            self._driver.commit()
        finally:
            self._driver.rollback()  # A commit that fails can leave its transaction open.

    async def listen(self, hear: Callable[[list[str] | None], None]) -> None:
        """One process serves a SQLite store, so there is nobody to hear from."""
        return

    async def close(self) -> None:
        await asyncio.get_running_loop().run_in_executor(self._thread, self._writer.close)
        self._reader.close()
        self._thread.shutdown()
