"""The faults that a test can ask of either chat stand-in."""

from collections import deque
from typing import Literal, TypeAlias, get_args

from sayso.sandbox.standin import StandIn

Fault: TypeAlias = Literal["error", "lose_reply", "rate_limit", "refuse"]


class FallibleChat(StandIn):
    def __init__(self) -> None:
        super().__init__()
        self.retry_after = 1.0
        """Seconds that a `rate_limit` fault asks for."""
        self._faults: dict[str, deque[Fault]] = {}

    def fail(self, operation: str, how: Fault, times: int = 1) -> None:
        """Spoil the next calls of an operation: `post`, `edit`, `read`, `dialog` and so on."""
        if how not in get_args(Fault) or operation not in self._faults:
            raise ValueError(f"there is no fault {how!r} for {operation!r}")
        self._faults[operation].extend([how] * times)

    def recover(self) -> None:
        """Forget the faults that have not struck yet."""
        for faults in self._faults.values():
            faults.clear()

    def _may_fail(self, *operations: str) -> None:
        self._faults |= {operation: deque() for operation in operations}

    def _next_fault(self, operation: str) -> Fault | None:
        faults = self._faults[operation]
        return faults.popleft() if faults else None
