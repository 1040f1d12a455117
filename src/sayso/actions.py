"""The public interface for actions of your own. Import from here; all else may move."""

from sayso.connectors.python import Connection
from sayso.core.actions import (
    Arguments,
    Connector,
    Context,
    Done,
    Failed,
    Finding,
    NotSent,
    Outcome,
    Question,
    Read,
    Recovery,
    Unknown,
    Write,
)
from sayso.core.refusals import Refusal, Unavailable
from sayso.net.secrets import Secret
from sayso.net.transport import NeverLeft, NoReply, Reply, Transport, segment

__all__ = [
    "Arguments",
    "Connection",
    "Connector",
    "Context",
    "Done",
    "Failed",
    "Finding",
    "NeverLeft",
    "NoReply",
    "NotSent",
    "Outcome",
    "Question",
    "Read",
    "Recovery",
    "Refusal",
    "Reply",
    "Secret",
    "Transport",
    "Unavailable",
    "Unknown",
    "Write",
    "segment",
]
