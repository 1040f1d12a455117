"""Conditions and patterns that operators write, compiled once when the configuration is read."""

from functools import lru_cache
from typing import Annotated, Any

import re2
from pydantic import AfterValidator

from sayso.core.values import JsonObject

MAX_PATTERN_BYTES = 256


@lru_cache(maxsize=4096)
def _program(source: str) -> Any:
    import cel  # Most configurations have no condition, and this import is slow.

    return cel.compile(source)


def holds(source: str, variables: JsonObject) -> bool:
    """Only a clean `true` counts: an error or any other value is a no."""
    try:
        return _program(source).execute(variables) is True
    except Exception:
        return False


def condition(*names: str) -> AfterValidator:
    """Validates a CEL expression over these variables."""

    def check(source: str) -> str:
        try:
            used = _program(source).variables()
        except ValueError:
            raise ValueError("this is not a valid CEL expression") from None
        if not set(used) & set(names):
            raise ValueError(f"the condition must use {' or '.join(names)}")
        return source

    return AfterValidator(check)


@lru_cache(maxsize=4096)
def _regex(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    return re2.compile(pattern, options)


def matches(patterns: list[str], text: str) -> bool:
    """RE2 takes linear time, so no pattern and no message can stall the service."""
    return any(_regex(pattern).search(text) for pattern in patterns)


def _check_pattern(pattern: str) -> str:
    if len(pattern.encode()) > MAX_PATTERN_BYTES:
        raise ValueError(f"a pattern may take at most {MAX_PATTERN_BYTES} bytes")
    try:
        _regex(pattern)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise ValueError(f"{cause}; patterns are RE2, which has no lookaround") from None
    return pattern


Pattern = Annotated[str, AfterValidator(_check_pattern)]
