"""`sayso demo`."""

import typer

app = typer.Typer()
