"""Checking arguments against a schema that someone else wrote, in bounded time and offline."""

from collections.abc import Iterator
from typing import Any

import msgspec
import re2
from jsonschema import Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry

from sayso.core.conditions import matches
from sayso.core.refusals import Refusal
from sayso.core.text import shortened, suggestion
from sayso.core.values import Json, JsonObject

# With one of these, `properties` need not be all the names that a tool takes.
_OPEN = {"allOf", "anyOf", "oneOf", "if", "$ref", "patternProperties", "unevaluatedProperties"}


class Checker:
    def __init__(self, schema: JsonObject) -> None:
        self._names = schema.get("properties")
        if _OPEN & schema.keys() or schema.get("additionalProperties", False) is not False:
            self._names = None
        draft = validators.validator_for(schema, Draft202012Validator)
        keywords = {"pattern": _pattern, "uniqueItems": _unique_items}
        # Less `$schema`, which would bring the stock keywords back wherever the root is referred
        # to. An empty registry, since the stock one fetches a `$ref` from any address.
        self._validator = validators.extend(draft, keywords)(  # type: ignore[no-untyped-call]
            {key: value for key, value in schema.items() if key != "$schema"}, registry=Registry()
        )

    def check(self, arguments: JsonObject) -> None:
        # A server ignores a misspelt `dry_run`, but the approver would have relied on it.
        for name in arguments if self._names is not None else ():
            if name not in (self._names or ()):
                fix = suggestion(name[:100], self._names or (), "see the tool's schema")
                raise _invalid([name], f"there is no such argument; {fix}")
        try:
            fault = best_match(self._validator.iter_errors(arguments))
        except Exception:  # A faulty schema fails in any way at all.
            message = "The tool's schema is broken, or refers to another document."
            raise Refusal("invalid_schema", message) from None
        if fault is None:
            return
        path = [*fault.absolute_path]
        if fault.validator == "required":
            missing = next(name for name in fault.validator_value if name not in fault.instance)
            raise _invalid([*path, missing], "this argument is required")
        raise _invalid(path, fault.message.replace(repr(fault.instance), "the value", 1))


def _invalid(path: list[Any], message: str) -> Refusal:
    field = shortened(".".join(map(str, path)), 100)
    message = f"{field or 'arguments'}: {shortened(message, 300)}"
    return Refusal("invalid_arguments", message, field=field or None)


def _pattern(_validator: Any, pattern: str, value: Json, _: Json) -> Iterator[ValidationError]:
    """By RE2, so that no text can stall the service. What it cannot read is left to the server."""
    try:
        if isinstance(value, str) and not matches([pattern], value):
            yield ValidationError(f"the value does not match {pattern}")
    except re2.error:
        return


def _unique_items(_validator: Any, unique: bool, value: Json, _: Json) -> Iterator[ValidationError]:
    """The stock keyword compares every pair of objects."""
    if unique and isinstance(value, list):
        distinct = {msgspec.json.encode(item, order="sorted") for item in value}
        if len(distinct) < len(value):
            yield ValidationError("the list holds an item twice")
