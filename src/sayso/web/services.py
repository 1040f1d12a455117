"""What the web surfaces are given."""

from collections.abc import Callable
from dataclasses import dataclass

from sayso.engine.gate import Gate
from sayso.engine.tokens import Tokens


@dataclass(frozen=True)
class Services:
    gate: Gate
    tokens: Tokens
    not_ready: Callable[[], list[str]]
