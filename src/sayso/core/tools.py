"""Actions as a model's tools, and a model's calls as arguments."""

import re

import msgspec

from sayso.core.models import ToolCall
from sayso.core.refusals import Refusal
from sayso.core.values import JsonObject, sha256

MAX_TOOL_NAME = 64


def tool_name(action: str) -> str:
    """`connection_verb`, within the characters and the length that every provider takes."""
    name = re.sub(r"[^A-Za-z0-9_-]", "_", action)
    if len(name) <= MAX_TOOL_NAME:
        return name
    return f"{name[: MAX_TOOL_NAME - 9]}_{sha256(action.encode())[:8]}"


def arguments_of(call: ToolCall) -> JsonObject:
    try:
        return msgspec.json.decode(call.arguments or "{}", type=dict[str, object])
    except (ValueError, RecursionError):
        raise Refusal("invalid_arguments", "The arguments must be one valid JSON object.") from None
