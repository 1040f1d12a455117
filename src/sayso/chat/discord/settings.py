"""The settings of a Discord connection."""

from importlib.util import find_spec
from typing import Annotated, Literal

from pydantic import AfterValidator

from sayso.core.chat import Chat
from sayso.core.refusals import Refusal
from sayso.net.secrets import Secret
from sayso.net.settings import ConnectionSettings
from sayso.net.transport import checked_url


class Settings(ConnectionSettings):
    type: Literal["discord"] = "discord"
    token: Secret
    api_url: Annotated[str, AfterValidator(lambda url: checked_url(url))] = (
        "https://discord.com/api/v10"
    )

    def connect(self, name: str) -> Chat:
        if not find_spec("hikari"):
            raise Refusal("missing_extra", f"{name} needs: pip install 'sayso[discord]'")
        from sayso.chat.discord.adapter import DiscordChat

        return DiscordChat(name, self)
