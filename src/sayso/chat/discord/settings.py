"""The settings of a Discord connection."""

from typing import Annotated, Literal

from pydantic import AfterValidator

from sayso.core.chat import Chat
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
        from sayso.chat.discord.adapter import DiscordChat

        return DiscordChat(name, self)
