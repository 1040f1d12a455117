"""A stand-in for Discord: one server, its REST API and its gateway, on a loopback port."""

from sayso.sandbox.discord.standin import DiscordStandIn

__all__ = ["DiscordStandIn"]
