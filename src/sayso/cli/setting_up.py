"""From nothing to a configuration that works."""

import typer

from sayso.cli.common import DEFAULT_FILE, ConfigFile, configuration

app = typer.Typer()


@app.command()
def check(config: ConfigFile = DEFAULT_FILE) -> None:
    """Validate the configuration, offline."""
    loaded = configuration(config)
    counts = {"connections": loaded.connections, **dict(loaded.policy)}
    summary = ", ".join(f"{name}: {len(entries)}" for name, entries in counts.items())
    typer.echo(f"{config} is valid ({summary}).")
