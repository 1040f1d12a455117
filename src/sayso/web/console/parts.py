"""What the console is given."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from sayso.core.chat import Chat
from sayso.core.policy import Policy
from sayso.engine.checks import Check
from sayso.engine.figures import Figures
from sayso.engine.gate import Gate
from sayso.engine.policy_versions import PolicyVersions
from sayso.engine.sessions import Sessions
from sayso.net.secrets import Secret


@dataclass(frozen=True)
class Provider:
    """An OpenID provider."""

    issuer: str
    client_id: str
    client_secret: Secret
    ca_file: Path | None


@dataclass(frozen=True, kw_only=True)
class Parts:
    url: str
    """Where people reach the console."""
    gate: Gate
    sessions: Sessions
    provider: Provider | None
    figures: Figures
    connections: Mapping[str, str]
    """Each connection's type."""
    chats: Mapping[str, Chat]
    not_ready: Callable[[], list[str]]
    health: Check
    verification: Check
    export: Callable[[], AsyncIterator[bytes]]
    versions: PolicyVersions
    editable: bool
    """The policy is kept in the store."""
    offer_code: Callable[[str, str], Awaitable[str]]
    """A linking code for a person, on a chat connection."""
    try_message: Callable[[Policy, str, str], list[str]]
    """What a text would do in a conversation of this policy."""
