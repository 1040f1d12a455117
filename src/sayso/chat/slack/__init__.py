"""Slack, over Socket Mode: no public address is needed."""

from sayso.chat.slack.installation import manifest
from sayso.chat.slack.settings import Settings

__all__ = ["Settings", "manifest"]
