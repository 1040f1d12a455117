"""From nothing to a configuration that works."""

from typing import Annotated, Literal

import typer

from sayso.cli.common import (
    DEFAULT_FILE,
    AsJson,
    ConfigFile,
    configuration,
    failing_on_refusal,
    print_json,
    run,
)
from sayso.core.text import listed, visible

app = typer.Typer()


@app.command()
def init(
    job: Annotated[
        Literal["tickets", "records", "mcp"],
        typer.Argument(
            case_sensitive=False,
            help="tickets: Slack and Gravitee. records: a Discord agent. mcp: an agent's tools.",
        ),
    ],
    application: Annotated[
        int | None, typer.Option(min=1, metavar="ID", help="For Discord's invite link.")
    ] = None,
    config: ConfigFile = DEFAULT_FILE,
) -> None:
    """Write the smallest configuration for one job. Nothing is overwritten."""
    from sayso.app import starters

    with failing_on_refusal():
        written = starters.write(job, config)
    typer.echo(f"Wrote {listed([*map(str, written)])}. Next:\n")
    steps = starters.next_steps(job, config, str(application) if application else None)
    for number, step in enumerate(steps, 1):
        typer.echo(f"{number}. " + step.replace("\n", "\n   "))


@app.command()
def check(config: ConfigFile = DEFAULT_FILE) -> None:
    """Validate the configuration, offline."""
    loaded = configuration(config)
    counts = {"connections": loaded.connections, **dict(loaded.policy)}
    summary = ", ".join(f"{name}: {len(entries)}" for name, entries in counts.items())
    typer.echo(f"{config} is valid ({summary}).")


@app.command()
def doctor(
    connection: Annotated[str | None, typer.Argument(help="Default: every connection.")] = None,
    sample: Annotated[
        str | None,
        typer.Option(
            "--subscription",
            "--sample",
            metavar="ID",
            help="A target to read. Gravitee then shows whether it returns the owner's email.",
        ),
    ] = None,
    as_json: AsJson = False,
    config: ConfigFile = DEFAULT_FILE,
) -> None:
    """Try the store and each connection, by reading only, and say what to fix."""
    from sayso.app.doctor import doctor

    found = run(doctor(configuration(config), connection, sample and sample.strip()))
    rows = [
        {"connection": name, "message": each.message, "fix": each.fix}
        for name, findings in found.items()
        for each in findings
    ]
    to_fix = sum(bool(row["fix"]) for row in rows)
    if as_json:
        print_json(rows)
    else:
        for name, findings in found.items():
            typer.secho(name, bold=True)
            for each in findings:
                mark = typer.style("FIX", "red") if each.fix else typer.style("ok ", "green")
                lines = [each.message, each.fix] if each.fix else [each.message]
                typer.echo(f"  {mark} " + visible("\n".join(lines)).replace("\n", "\n      "))
        typer.echo(f"\n{to_fix or 'Nothing'} to fix.")
    raise typer.Exit(1 if to_fix else 0)
