"""Validating settings for the file and the console alike, with faults worded for the operator."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from sayso.core.references import suggestion
from sayso.core.refusals import Fault, Path

M = TypeVar("M", bound=BaseModel)

_WORDING = {
    "missing": "this key is required; add it",
    "list_type": "write a list, such as [a, b]",
    "tuple_type": "write a list, such as [a, b]",
    "dict_type": "write keys and values under it",
    "model_type": "write keys and values under it",
    "model_attributes_type": "write keys and values under it",
    "too_short": "this must not be empty",
    "union_tag_not_found": "add `kind: tickets` or `kind: chat`",
    "union_tag_invalid": "`kind` is either tickets or chat",
}


class Faults(Exception):
    def __init__(self, faults: list[Fault]) -> None:
        super().__init__(f"{len(faults)} faults")
        self.faults = faults


def validated(
    model: type[M], value: Any, at: Path = (), context: Mapping[str, Any] | None = None
) -> M:
    """Raises `Faults`, which never quote a value, because it may be a pasted secret."""
    try:
        return model.model_validate(value, context=context)
    except ValidationError as error:
        faults = []
        for each in error.errors(include_input=False, include_url=False):
            path = _path_in(value, each["loc"], each["type"] == "missing")
            message = _WORDING.get(each["type"]) or each["msg"].removeprefix("Value error, ")
            if each["type"] == "extra_forbidden":
                message = f"unknown key; {suggestion(str(path[-1]), _keys_at(model, path[:-1]))}"
            faults.append(Fault((*at, *path), message[0].lower() + message[1:]))
        raise Faults(faults) from None


def _path_in(value: Any, location: Path, missing: bool) -> Path:
    """The location without the names of union members, which are not in the file."""
    path = []
    for step in location:
        if (isinstance(value, dict) and step in value) or (
            isinstance(value, list) and isinstance(step, int)
        ):
            path.append(step)
            value = value[step]  # type: ignore[index]
    return (*path, location[-1]) if missing else tuple(path)


def _keys_at(model: type[BaseModel], path: Path) -> set[str]:
    models = [model]
    for step in path:
        fields = [
            each.model_fields[step]
            for each in models
            if isinstance(step, str) and step in each.model_fields
        ]
        models = [inner for field in fields for inner in _models_in(field.annotation)] or models
    return {key for each in models for key in each.model_fields}


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
