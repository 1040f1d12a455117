"""An open, migrated store."""

from pathlib import Path
from typing import Self

from sqlalchemy import Connection, inspect, text

from sayso.core.refusals import Refusal
from sayso.store.commit import GroupCommit
from sayso.store.database import Database, connect

MIGRATIONS = Path(__file__).with_name("migrations")


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.commit = GroupCommit(database)
        self.now = database.now
        self.look_up = database.look_up
        self.rows = database.rows
        self.scan = database.scan

    @classmethod
    async def open(cls, url: str) -> Self:
        database = await connect(url)
        try:
            if await database.look_up(version_of) != known_versions()[-1]:
                await database.transact(migrate)
        except BaseException:
            await database.close()
            raise
        return cls(database)

    async def close(self) -> None:
        await self.commit.idle()
        await self.database.close()


def known_versions() -> list[str]:
    """Read from the files' names, so that a store that is up to date never loads Alembic."""
    return sorted(path.name[:4] for path in MIGRATIONS.glob("versions/[0-9]*.py"))


def version_of(db: Connection) -> str | None:
    if not inspect(db).has_table("alembic_version"):
        return None
    return db.execute(text("SELECT version_num FROM alembic_version")).scalar()


def migrate(db: Connection) -> None:
    from alembic import command, config

    if db.dialect.name == "postgresql":
        # Processes that start together take turns, however long loading the migrations takes.
        db.execute(text("SET LOCAL idle_in_transaction_session_timeout = 0"))
        db.execute(text("SELECT pg_advisory_xact_lock(hashtext('sayso migrations'))"))
    if (version := version_of(db)) not in (None, *known_versions()):
        raise Refusal(
            "store_too_new",
            f"The store has format {version}, from a newer Sayso. Upgrade Sayso to open it.",
        )
    settings = config.Config(attributes={"connection": db})
    settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(settings, "head")
