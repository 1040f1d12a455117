"""A YAML file that remembers the line of each key."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, ClassVar, Self

import yaml

from sayso.core.refusals import Fault, Refusal
from sayso.core.text import visible

MAX_FILE_BYTES = 16 * 1024 * 1024
MAX_DEPTH = 64
MAX_FAULTS_SHOWN = 20


class _Loader(yaml.CSafeLoader):
    """YAML 1.2's plain values: `no`, `0123` and `2027-01-02` stay the text that was typed."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    problem = f"{key.value} appears twice; keep one"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


for _tag, _pattern in {
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "0|-?[1-9][0-9]{0,30}",
    "float": r"-?[0-9]+\.[0-9]+",
    "null": "~|null|Null|NULL|",
    "merge": "<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)


class YamlFile:
    def __init__(self, path: Path, root: yaml.Node | None, data: dict[Any, Any]) -> None:
        self.path = path
        self.data = data
        self._root = root

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise _refusal(f"{path}: the file is over {MAX_FILE_BYTES >> 20} MB")
            text = path.read_text("utf-8-sig")
        except OSError as error:
            fix = "name another with -c, or write one with `sayso init tickets`"
            raise _refusal(f"{path}: {error.strerror}; {fix}") from None
        except UnicodeError:
            raise _refusal(f"{path}: save the file as UTF-8") from None
        try:
            _check_depth(text)
            loader = _Loader(text)
            root = loader.get_single_node()
            data = loader.construct_document(root) if root else {}
        except yaml.YAMLError as error:
            raise _refusal(_syntax_fault(path, text, error)) from None
        if not isinstance(data, dict):
            raise _refusal(f"{path}:1: write keys such as `connections:` and `scopes:`")
        return cls(path, root, data)

    def refusal(self, faults: Iterable[Fault]) -> Refusal:
        placed = sorted((*self._locate(fault), fault.message) for fault in faults)
        lines = [visible(f"{self.path}:{line}: {key}: {text}") for line, key, text in placed]
        if (more := len(lines) - MAX_FAULTS_SHOWN) > 0:
            lines[MAX_FAULTS_SHOWN:] = [f"and {more} more"]
        return _refusal("\n".join(lines))

    def _locate(self, fault: Fault) -> tuple[int, str]:
        """The line of the nearest key that exists, and the dotted key."""
        node, line = self._root, 0
        for step in fault.path:
            if isinstance(node, yaml.MappingNode):
                # Backwards, because a key of its own overrides one merged from an anchor.
                key, node = next(
                    ((k, v) for k, v in reversed(node.value) if k.value == str(step)), (None, None)
                )
                line = key.start_mark.line if key else line
            elif isinstance(node, yaml.SequenceNode) and isinstance(step, int):
                node = node.value[step]
                line = node.start_mark.line
        return line + 1, ".".join(str(step) for step in fault.path if isinstance(step, str))


def _check_depth(text: str) -> None:
    """The C loader recurses, and would crash the process on a file that nests without end."""
    depth = 0
    for event in yaml.parse(text, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            problem = f"this nests more than {MAX_DEPTH} levels"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)  # type: ignore[arg-type]


def _syntax_fault(path: Path, text: str, error: yaml.YAMLError) -> str:
    """The parser's own rendering quotes the line, which may hold a pasted secret."""
    mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
    if mark is None:
        return f"{path}: the file holds a control character; remove it"
    line = "".join(text.split("\n")[mark.line : mark.line + 1])
    hint = ""
    if "\t" in line:
        hint = "; use spaces, not tabs"
    elif "\u00a0" in line:
        hint = "; the line holds a no-break space, so retype its spaces"
    return f"{path}:{mark.line + 1}: {problem}{hint}"


def _refusal(message: str) -> Refusal:
    return Refusal("invalid_configuration", message)
