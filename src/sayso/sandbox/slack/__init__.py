"""A stand-in for Slack: its Web API, Socket Mode, and people to drive them."""

from sayso.sandbox.slack.standin import SlackStandIn

__all__ = ["SlackStandIn"]
