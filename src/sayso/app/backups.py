"""`sayso backup` and `sayso restore`: the store, with the bundled record service's files."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from sqlalchemy import Connection, inspect
from sqlalchemy.exc import DBAPIError

from sayso.app.files import drafted, require_free
from sayso.app.opening import open_store, store_url
from sayso.app.policies import policy_in_force
from sayso.config.reader import Config
from sayso.core.refusals import Refusal
from sayso.core.text import listed
from sayso.engine.audit.restored import stop_what_was_under_way
from sayso.store import copying, flags
from sayso.store.database import failures
from sayso.store.restoring import COPY
from sayso.store.store import Store, known_versions, migrate, version_of

RECORDS = "*-records.db"


async def back_up(config: Config, store: Store, path: Path) -> list[str]:
    """Returns the record files that it includes."""
    require_free(path)
    records = sorted(config.path.parent.glob(RECORDS))
    with (
        drafted(path, replace=True) as draft,
        failures(),
        copying.opened(draft) as backup,
    ):
        # The store first, so that whatever it calls completed is in the records too.
        await store.scan(partial(copying.back_up, backup=backup))
        for each in records:
            copying.pack(backup, each, draft.with_name(each.name))
    return [each.name for each in records]


async def restore(config: Config, path: Path, *, replace: bool) -> list[str]:
    """Returns the tickets that need attention."""
    with _backup_at(path) as backup:
        url, records = await store_url(config), _records_in(backup, config)
        if await copying.is_in_use(url) or any(map(copying.is_open_elsewhere, records)):
            raise Refusal("store_in_use", "The store is in use. Stop every `sayso serve` first.")
        if not replace and (there := next(filter(Path.exists, records), None)):
            message = f"{there} exists, and restoring would discard it. Move it, or add --replace."
            raise Refusal("store_not_empty", message)
        async with open_store(config) as store:
            with _unpacking(backup, records):
                take_in = partial(copying.restore, backup=backup, replace=replace)
                await store.database.transact(take_in)
            return await stop_what_was_under_way(store, await policy_in_force(config, store))


async def require_unpacked(store: Store) -> None:
    """A backup can be served as it is, unless that would leave its records behind."""
    if names := await store.look_up(copying.packed):
        raise Refusal(
            "invalid_configuration",
            f"The store is a backup that also holds {listed(names)}. "
            "Move it elsewhere, then run `sayso restore FILE --replace`.",
        )


@contextmanager
def _backup_at(path: Path) -> Iterator[Connection]:
    """Checked, and in today's format. The file itself is never written to."""
    with ExitStack() as stack:
        try:
            backup = stack.enter_context(copying.opened(path, read_only=True))
            whole = backup.exec_driver_sql("PRAGMA quick_check(1)").scalar() == "ok"
            if whole and version_of(backup) not in (None, known_versions()[-1]):
                folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="sayso-"))
                copy = shutil.copyfile(path, Path(folder, "backup"))
                migrate(backup := stack.enter_context(copying.opened(copy)))
            whole = (
                whole and COPY in flags.every(backup) and inspect(backup).has_table(copying.FILES)
            )
        except (DBAPIError, sqlite3.Error):
            whole = False
        if not whole:
            raise Refusal(
                "invalid_request",
                f"{path} is not a whole backup made by `sayso backup`. For any other copy of a "
                "store, put it in place and run `sayso serve --restored`.",
            )
        yield backup


def _records_in(backup: Connection, config: Config) -> list[Path]:
    names = [Path(name) for name in copying.packed(backup)]
    return [config.path.with_name(name.name) for name in names if name.match(RECORDS)]


@contextmanager
def _unpacking(backup: Connection, records: list[Path]) -> Iterator[None]:
    """The files take their places only if the block succeeds."""
    with ExitStack() as stack:
        for path in records:
            with stack.enter_context(drafted(path, replace=True)).open("wb") as file:
                file.writelines(copying.pieces(backup, path.name))
        yield
        for path in records:
            for log in ("-wal", "-shm"):  # SQLite would play an old file's log into the new one.
                path.with_name(path.name + log).unlink(missing_ok=True)
