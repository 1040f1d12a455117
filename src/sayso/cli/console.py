"""Not built yet."""

import typer

app = typer.Typer()
