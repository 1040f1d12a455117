"""Showing other people's text without letting it hide or disguise anything."""

import unicodedata
from collections.abc import Collection
from difflib import get_close_matches

# Letters and symbols by category, which nevertheless draw as nothing.
_BLANKS = frozenset("\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0")


def visible(text: str) -> str:
    """Spell out each invisible or direction-changing character, as in `<U+202E>`."""
    if text.isascii() and text.isprintable():
        return text
    return "".join(f"<U+{ord(char):04X}>" if _is_hidden(char) else char for char in text)


def _is_hidden(char: str) -> bool:
    if char in "\n\t":
        return False
    return (
        not char.isprintable() or char in _BLANKS or "VARIATION SEL" in unicodedata.name(char, "")
    )


def shortened(text: str, limit: int) -> str:
    """At most `limit` characters, with a mark where something was left out."""
    return text if len(text) <= limit else text[: limit - 1] + "…"


def listed(names: list[str], last: str = "and") -> str:
    """`a`, `a and b`, `a, b and c`."""
    return f"{', '.join(names[:-1])} {last} {names[-1]}" if len(names) > 1 else "".join(names)


def suggestion(word: str, choices: Collection[str], otherwise: str = "define it first") -> str:
    """The likely fix for a word that is not among the choices."""
    lowered = {choice.lower(): choice for choice in choices}
    if close := get_close_matches(word.lower(), lowered, n=1):
        return f"did you mean {lowered[close[0]]}?"
    if 0 < len(choices) <= 12:
        return f"use {listed(sorted(choices), 'or')}"
    return otherwise


def pieces(text: str, limit: int) -> list[str]:
    """Split at line ends or spaces where possible. The pieces add up to the text exactly."""
    found, start = [], 0
    while len(text) - start > limit:
        low, high = start + limit // 2, start + limit
        end = text.rfind("\n", low, high) + 1 or text.rfind(" ", low, high) + 1 or high
        found.append(text[start:end])
        start = end
    return [*found, text[start:]]
