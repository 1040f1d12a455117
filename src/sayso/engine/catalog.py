"""Actions by their full name, `connection.verb`."""

from collections.abc import Iterator, Mapping
from typing import Any

from sayso.core.actions import Action, Connector, Write
from sayso.core.answers import Answer
from sayso.core.policy import Scope
from sayso.core.refusals import Refusal, Unavailable
from sayso.core.text import shortened


class Catalog:
    def __init__(self, connectors: Mapping[str, Connector]) -> None:
        self.connectors = {**connectors, "ticket": Connector({"answer": Answer()})}

    async def discovered(self, action: str | None = None) -> None:
        """Just after a start, waits until this action's connection, or each, lists its verbs."""
        for name in [action.partition(".")[0]] if action else self.connectors:
            if (connector := self.connectors.get(name)) and connector.discovers_actions:
                await connector.discovered()

    def action(self, name: str, *, internal: bool = False) -> Action[Any]:
        connection, _, verb = name.partition(".")
        connector = self.connectors.get(connection)
        if connector and connector.discovers_actions and not connector.actions:
            raise Unavailable(f"{connection} has not listed its actions yet.")
        action = connector.actions.get(verb) if connector else None
        if action is None or (action.internal and not internal):
            raise Refusal("unknown_action", f"There is no action named {shortened(name, 100)}.")
        return action

    def write(self, name: str | None) -> Write[Any]:
        """The action of a revision, which may be an internal one."""
        action = self.action(name or "", internal=True)
        if not isinstance(action, Write):
            raise Refusal("unknown_action", f"{name} is not a write.")
        return action

    def listed_in(self, scope: Scope) -> Iterator[tuple[str, Action[Any]]]:
        """What a model or a token can reach in this scope."""
        for connection, connector in self.connectors.items():
            for verb, action in connector.actions.items():
                if not action.internal and scope.listing(f"{connection}.{verb}") is not None:
                    yield f"{connection}.{verb}", action
