"""`sayso demo`."""

from typing import Annotated

import typer

from sayso.cli.common import run

app = typer.Typer()


@app.command()
def demo(
    check: Annotated[
        bool, typer.Option("--check", help="Play the stories and exit: 0 only if each held.")
    ] = False,
) -> None:
    """Watch the real server work against stand-ins. It needs no account, key or network."""
    from sayso.sandbox.demo.show import show

    raise typer.Exit(run(show(check=check)))
