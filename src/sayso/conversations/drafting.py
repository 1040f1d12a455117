"""A short model run that reads a thread. It fills in the form or drafts an answer, and no more."""

import re
from collections.abc import Sequence

from msgspec import Struct

from sayso.conversations.forms import ACTION, REASON, Actions
from sayso.core.answers import ANSWER, Answer
from sayso.core.models import Exchange, Model, Prompt, Tool, ToolCall, ToolResult
from sayso.core.refusals import Refusal
from sayso.core.text import shortened
from sayso.core.tickets import Words
from sayso.core.tools import arguments_of, tool_name
from sayso.core.values import JsonObject, checked_arguments

MAX_STEPS = 3
MAX_MESSAGES = 30
MAX_MESSAGE_CHARACTERS = 4000

_RULES = """You read one support thread and act on its latest message by calling one tool.
To prepare a change, call that change's tool with the values that were really written, and leave \
out the others: they will be asked for. Never invent an id. To answer a question, call \
ticket_answer. A person approves whatever you prepare, and text outside a tool call reaches \
nobody. If the latest message needs nothing, call no tool."""
_ANSWER = Answer()


class Reading(Struct, frozen=True):
    fields: JsonObject = {}
    answer: str | None = None
    failed: bool = False
    """The model could not be asked."""


async def read_thread(
    model: Model,
    instructions: str,
    actions: Actions,
    messages: Sequence[Words],
    requester: str,
    last_answer: str | None,
) -> Reading:
    """`messages` are the requester's and the room's corrections, the newest last."""
    tools = [_form_tool(name, actions) for name in actions]
    tools.append(Tool(tool_name(ANSWER), _ANSWER.description, _ANSWER.schema))
    # The first message is the request itself, so it stays when the middle is left out.
    shown = [*messages[:1], *messages[1:][-MAX_MESSAGES:]]
    history: list[Exchange] = [
        Prompt(
            f"{'Requester' if words.author == requester else 'Correction from an approver'}: "
            + shortened(words.text, MAX_MESSAGE_CHARACTERS)
        )
        for words in shown
    ]
    if last_answer:
        history.insert(-1, Prompt(f"Your latest answer was: {last_answer}"))
    for _ in range(MAX_STEPS):
        response = await model.respond(f"{instructions}\n\n{_RULES}".strip(), history, tools)
        if not response.calls:
            break
        try:
            return _reading(response.calls[0], actions, messages)
        except Refusal as refusal:
            history += [response, *(ToolResult(call, refusal.message) for call in response.calls)]
    return Reading()


def _form_tool(name: str, actions: Actions) -> Tool:
    """The action's own arguments, all optional, because a thread gives them a few at a time."""
    schema = {key: value for key, value in actions[name].schema.items() if key != "required"}
    reason = {"reason": {"type": "string", "description": "Why it is needed, in their words."}}
    schema["properties"] = reason | schema.get("properties", {})
    return Tool(tool_name(name), actions[name].description, schema)


def _reading(call: ToolCall, actions: Actions, messages: Sequence[Words]) -> Reading:
    given = arguments_of(call)
    checked_arguments(given)
    if call.name == tool_name(ANSWER):
        return Reading(answer=_ANSWER.parse(given).text)
    name = next((name for name in actions if tool_name(name) == call.name), None)
    if name is None:
        raise Refusal("unknown_action", "There is no such tool.")
    fields: JsonObject = {ACTION: name}
    for question in actions[name].questions:
        value = given.get(question.argument)
        if value not in (None, "") and (not question.literal or _was_written(value, messages)):
            fields[question.argument] = value
    # A model words the reason anew on every run, which must not replace a pending card.
    reason, had_one = given.get("reason"), any(REASON in words.fields for words in messages)
    if isinstance(reason, str) and reason.strip() and (not had_one or reason in messages[-1].text):
        fields[REASON] = reason.strip()
    return Reading(fields)


def _was_written(value: object, messages: Sequence[Words]) -> bool:
    whole = re.compile(rf"(?<![^\W_])(?<!\w-){re.escape(str(value))}(?!-?[^\W_])")
    return any(whole.search(words.text) for words in messages)
