"""The interface between Sayso and a language model. A model proposes; it never acts."""

from collections.abc import Sequence
from typing import Protocol, TypeAlias

from msgspec import Struct

from sayso.core.actions import Finding
from sayso.core.values import JsonObject


class Tool(Struct, frozen=True):
    name: str
    description: str
    schema: JsonObject


class ToolCall(Struct, frozen=True):
    """As the model wrote it: the name may be invented and the JSON broken."""

    id: str
    name: str
    arguments: str


class Prompt(Struct, frozen=True, tag=True):
    text: str


class Response(Struct, frozen=True, tag=True):
    text: str = ""
    calls: tuple[ToolCall, ...] = ()


class ToolResult(Struct, frozen=True, tag=True):
    call: ToolCall
    text: str


Exchange: TypeAlias = Prompt | Response | ToolResult


class Model(Protocol):
    async def respond(
        self, instructions: str, history: Sequence[Exchange], tools: Sequence[Tool]
    ) -> Response:
        """One request, bounded in time and output. Raises `Unavailable`."""

    async def load(self) -> object:
        """Get ready ahead of the first request."""

    async def close(self) -> None: ...

    async def diagnose(self) -> list[Finding]: ...
