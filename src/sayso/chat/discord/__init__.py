"""Discord. Importing this package does not import hikari, which is an optional extra."""

from sayso.chat.discord.permissions import invite_link
from sayso.chat.discord.settings import Settings

__all__ = ["Settings", "invite_link"]
