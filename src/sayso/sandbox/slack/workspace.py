"""What a Slack workspace holds: accounts, channels and messages."""

import re
import time
from dataclasses import dataclass, field

from sayso.core.values import JsonObject

TEAM = "T0SANDBOX"
APP = "A0SAYSO"


class ApiError(Exception):
    """Answered as `{"ok": false, "error": code}`."""


@dataclass
class Channel:
    id: str
    name: str
    private: bool = False
    joined: bool = True
    """Whether our bot is a member."""
    archived: bool = False
    direct_with: str | None = None
    absent: set[str] = field(default_factory=set)
    """People who are not in it. Everyone else is."""

    @property
    def kind(self) -> str:
        return "im" if self.direct_with else "group" if self.private else "channel"

    def scope(self, right: str) -> str:
        return f"{self.kind}{'' if self.direct_with else 's'}:{right}"


@dataclass
class Stored:
    channel: Channel
    versions: list[JsonObject]
    """The message as it was posted, and after each edit."""
    event_id: str = ""

    @property
    def now(self) -> JsonObject:
        return self.versions[-1]


class Workspace:
    def __init__(self) -> None:
        self.enterprise: str | None = None
        self.users: dict[str, JsonObject] = {}
        self.channels: dict[str, Channel] = {}
        self.messages: dict[str, Stored] = {}
        """By ts, oldest first."""
        self.whispers: list[JsonObject] = []
        self._last_microsecond = 0
        self.bot = self.add_user("Sayso", is_bot=True)

    def next_ts(self) -> str:
        self._last_microsecond = max(self._last_microsecond + 1, time.time_ns() // 1000)
        seconds, microseconds = divmod(self._last_microsecond, 1_000_000)
        return f"{seconds}.{microseconds:06}"

    def _new_id(self, prefix: str, name: str) -> str:
        new = f"{prefix}0{re.sub('[^A-Z0-9]', '', name.upper())[:9]}"
        taken = new in self.users or new in self.channels
        return f"{new[:8]}{len(self.users) + len(self.channels):04}" if taken else new

    def add_user(self, name: str, email: str | None = None, **flags: object) -> str:
        account = self._new_id("U", name)
        self.users[account] = {
            "id": account,
            "team_id": TEAM,
            "name": name.lower(),
            "deleted": False,
            "is_bot": False,
            "is_restricted": False,
            "is_ultra_restricted": False,
            "profile": {"real_name": name, "email": email},
            **flags,
        }
        return account

    def add_channel(self, name: str, *, private: bool = False, joined: bool = True) -> str:
        channel = Channel(self._new_id("C", name), name, private, joined)
        self.channels[channel.id] = channel
        return channel.id

    def direct(self, account: str) -> Channel:
        channel = Channel(f"D{account[1:]}", account, direct_with=account)
        return self.channels.setdefault(channel.id, channel)

    def signature(self, bot: str) -> JsonObject:
        """What marks a message as an app's."""
        app = APP if bot == self.bot else f"A{bot[1:]}"
        profile = {"id": f"B{bot[1:]}", "app_id": app, "name": self.users[bot]["name"]}
        return {"bot_id": profile["id"], "app_id": app, "bot_profile": profile}

    def add_message(self, channel: Channel, thread: str | None, fields: JsonObject) -> Stored:
        message = {"type": "message", "ts": self.next_ts(), "team": TEAM, **fields}
        # As in Slack, a reply to a reply joins its thread, and one to nothing starts none.
        if (parent := self.messages.get(thread or "")) and parent.channel is channel:
            root = self.messages.get(parent.now.get("thread_ts", ""), parent).now
            root["thread_ts"] = root["ts"]
            message |= {"thread_ts": root["ts"], "parent_user_id": root.get("user")}
        stored = self.messages[message["ts"]] = Stored(channel, [message])
        return stored


def thread_of(message: JsonObject) -> str | None:
    thread: str | None = message.get("thread_ts")
    return None if thread == message["ts"] else thread
