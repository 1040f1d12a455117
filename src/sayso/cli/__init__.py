"""The `sayso` command. Commands import what they need when they run, so that it starts quickly."""

import typer

from sayso.cli import (
    audit,
    backups,
    console,
    demo,
    explain,
    jobs,
    operating,
    records,
    setting_up,
    tickets,
    tokens,
    turns,
)

app = typer.Typer(
    help="The right person sees exactly what will happen and says so. Sayso does that, once.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # They print local variables, which may be secrets.
)
for commands in (demo, setting_up, explain, operating, console, backups):
    app.add_typer(commands.app)
app.add_typer(audit.app, name="audit")
app.add_typer(tokens.app, name="token")
app.add_typer(tickets.app, name="tickets")
app.add_typer(turns.app, name="turns")
app.add_typer(jobs.app, name="jobs")
app.add_typer(records.app, name="records")


def main() -> None:
    app(prog_name="sayso")
