"""A message as the people in a chat stand-in see it, whatever the platform."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Posted:
    """A snapshot: it does not change when the message is edited."""

    id: str
    channel: str
    thread: str | None = None
    """The id of the thread's root, for a message in a thread."""
    author: str
    text: str
    """Everything that a reader sees, as plain text."""
    buttons: tuple[str, ...] = ()
    """The ids of those that can be pressed."""
    mentioned: tuple[str, ...] = ()
    """The accounts that would really be pinged, and "everyone" for a broadcast."""
    edits: int = 0
    """How often it had been edited, which tells the stand-in what a button held at the time."""
