"""Limits on how often something may happen. Each process keeps its own count."""

from collections.abc import Hashable

from sayso.core.times import MINUTE

MAX_TRACKED = 50_000


class PerMinute:
    """A bucket for each key, which holds one minute's allowance and refills evenly."""

    def __init__(self) -> None:
        self._buckets: dict[Hashable, tuple[float, float]] = {}

    def allows(self, key: Hashable, limit: int, now: float) -> bool:
        left, at = self._buckets.pop(key, (limit, now))
        left = min(limit, left + max(0, now - at) * limit / MINUTE)
        self._buckets[key] = (left - 1 if left >= 1 else left, now)
        if len(self._buckets) > MAX_TRACKED:
            del self._buckets[next(iter(self._buckets))]
        return left >= 1
