"""The settings of a Slack connection."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator

from sayso.core.chat import Chat
from sayso.net.secrets import Secret
from sayso.net.settings import ConnectionSettings
from sayso.net.transport import checked_url


def _domain(text: str) -> str:
    domain = text.strip().removeprefix("@")
    if not re.fullmatch(r"[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*", domain):
        raise ValueError("write a whole domain in ASCII, without wildcards, such as example.com")
    return domain.lower()


class Settings(ConnectionSettings):
    type: Literal["slack"] = "slack"
    bot_token: Secret
    app_token: Secret
    api_url: Annotated[str, AfterValidator(lambda url: checked_url(url))] = "https://slack.com/api"
    link_by_email: tuple[Annotated[str, AfterValidator(_domain)], ...] = ()

    def connect(self, name: str) -> Chat:
        # The SDK is slow to import, and checking a file does not need it.
        from sayso.chat.slack.adapter import Slack

        return Slack(name, self)
