"""Running a function on a connection. All that differs between the two databases is here."""

import asyncio
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol, TypeVar

from sqlalchemy import Connection, NullPool, create_engine, make_url
from sqlalchemy.exc import DBAPIError

from sayso.core.refusals import Unavailable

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
        """Durable when it returns. Other processes then hear the `news`."""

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
    caught: tuple[type[Exception], ...] = (DBAPIError, OSError, *others)
    try:
        yield
    except caught as error:
        raise StoreUnavailable(error) from None


class Sqlite(Database):
    """One thread writes. In WAL mode a reader never waits, so look-ups skip the hop to a thread."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.touch(mode=0o600)
        self._engine = create_engine(
            f"sqlite:///{path}",
            poolclass=NullPool,
            isolation_level="AUTOCOMMIT",
            hide_parameters=True,
            connect_args={"check_same_thread": False, "timeout": 20},
        )
        self._writer = self._connect()
        self._reader = self._connect()
        self._thread = ThreadPoolExecutor(1, "sayso-store")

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
                return _transaction(db, "BEGIN", work)

        return await asyncio.to_thread(run)

    async def transact(self, work: Work[T], news: Collection[str] = ()) -> T:
        with failures():
            return await asyncio.get_running_loop().run_in_executor(
                self._thread, _transaction, self._writer, "BEGIN IMMEDIATE", work
            )

    async def listen(self, hear: Callable[[list[str] | None], None]) -> None:
        """One process serves a SQLite store, so there is nobody to hear from."""
        return

    async def close(self) -> None:
        await asyncio.get_running_loop().run_in_executor(self._thread, self._writer.close)
        self._reader.close()
        self._thread.shutdown()


def _transaction(db: Connection, begin: str, work: Work[T]) -> T:
    driver = db.connection.dbapi_connection
    db.exec_driver_sql(begin)
    try:
        result = work(db)
        db.exec_driver_sql("COMMIT")
    except BaseException:
        if driver:
            driver.rollback()
        raise
    return result
