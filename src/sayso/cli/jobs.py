"""`sayso jobs`: work that keeps failing. These work on the store directly."""

from functools import partial
from typing import Annotated

import typer

from sayso.cli.common import DEFAULT_FILE, AsJson, ConfigFile, fail, print_rows, with_store

app = typer.Typer(help="List and retry jobs that are failing or parked.", no_args_is_help=True)


@app.command("list")
def list_(as_json: AsJson = False, config: ConfigFile = DEFAULT_FILE) -> None:
    """The jobs whose last run failed: the oldest 1,000."""
    from sayso.core.times import iso
    from sayso.store import jobs

    rows = [
        (
            job.kind,
            job.subject,
            "parked" if job.next_try_at is None else "retrying",
            job.tries,
            iso(job.due_at),
            job.next_try_at and iso(job.next_try_at),
            job.error,
        )
        for job in with_store(config, lambda _, store: store.scan(jobs.troubled))
    ]
    columns = ("kind", "subject", "state", "tries", "due_at", "next_try_at", "error")
    print_rows(columns, rows, as_json)


@app.command()
def retry(
    subject: Annotated[str | None, typer.Argument(help="As `jobs list` shows it.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Every failing or parked job.")] = False,
    config: ConfigFile = DEFAULT_FILE,
) -> None:
    """Run failed jobs again now. This never repeats a write that may have landed."""
    from sayso.config.reader import Config
    from sayso.store import backlog, jobs
    from sayso.store.commit import Writes
    from sayso.store.store import Store

    if (subject is not None) == every:
        fail("Give either a SUBJECT from `sayso jobs list`, or --all.")

    async def again(_: Config, store: Store) -> int:
        found = await store.scan(partial(backlog.failed, subject=subject and subject.strip()))
        writes, now = Writes(), store.now()
        for key in found:
            jobs.retry(writes, *key, now)
        await store.commit(writes)
        return len(found)

    count = with_store(config, again)
    if not (count or every):
        fail("No failed job has that subject. `sayso jobs list` shows them.")
    typer.echo(f"{count} {'job is' if count == 1 else 'jobs are'} due again.")
