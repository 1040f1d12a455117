"""Looking after the record while serving."""

from sayso.app.wiring import Sayso
from sayso.config.reader import Config


async def prepare_record(config: Config, sayso: Sayso, *, restored: bool) -> None:
    """Runs before any job or request. Not built yet."""


async def keep_record(config: Config, sayso: Sayso) -> None:
    """Runs until cancelled. Not built yet."""
