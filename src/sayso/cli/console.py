"""Getting into the console without an identity provider."""

from typing import Annotated

import typer

from sayso.cli.common import DEFAULT_FILE, ConfigFile, operator, with_store

app = typer.Typer()


@app.command("sign-in")
def sign_in(
    person: Annotated[str, typer.Argument(help="The person's id under `people`.")],
    config: ConfigFile = DEFAULT_FILE,
) -> None:
    """Print a link that signs a person in to the console, once, within 15 minutes."""
    from sayso.config.reader import Config
    from sayso.engine.sessions import Sessions
    from sayso.store.store import Store

    async def link(config: Config, store: Store) -> str:
        path = await Sessions(store).invite(config.policy, person.strip(), operator())
        return (config.settings.public_url or config.settings.local_url) + path

    typer.echo(with_store(config, link))
