"""What would happen to a call, and by which rule. Nothing is read, stored or sent.

The answer comes from the code that decides real calls, run on a ticket that is then thrown away.
"""

import time
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from sayso.core.actions import Action, Read, Write
from sayso.core.change import Change
from sayso.core.conditions import variables
from sayso.core.identities import Caller
from sayso.core.policy import Policy
from sayso.core.refusals import Refusal, Unavailable
from sayso.core.requests import Open, Propose
from sayso.core.text import listed
from sayso.core.tickets import Origin, Request, Revision, Terms, Ticket
from sayso.core.times import format_duration
from sayso.core.values import JsonObject, checked_arguments
from sayso.engine.catalog import Catalog
from sayso.engine.gate import Call, scope_for


class Explanation(Struct, frozen=True):
    verdict: Literal["refused", "read", "allowed", "needs_approval", "depends"]
    sentence: str
    scope: str | None = None
    rule: str | None = None
    """The name or wildcard, among the scope's actions, that governs the call."""
    approvals: int = 0
    approvers: tuple[str, ...] = ()
    code: str | None = None
    """The refusal's."""


def explain(
    policy: Policy,
    catalog: Catalog,
    caller: Caller,
    call: Call,
    snapshot: JsonObject | None = None,
    *,
    any_arguments: bool = False,
) -> Explanation:
    """`snapshot` stands in for the target. With `any_arguments`, the call's are not looked at."""
    scope = rule = None
    try:
        action = _listed_action(catalog, call.action)
        scope = scope_for(policy, caller, call)
        rule = policy.scopes[scope].listing(call.action)
        if not any_arguments:
            call = replace(call, arguments=_as_sealed(action, call.arguments))
        if isinstance(action, Read):
            found = Explanation("read", f"{call.action} is a read, and runs at once.")
        else:
            found = _write(policy, scope, caller, call, snapshot, any_arguments)
        if action is None:
            caveat = "That holds if its server has it, and it is not listed under `reads`."
            found = replace(found, sentence=f"{found.sentence} {caveat}")
    except Refusal as refusal:
        sentence = f"{call.action} is refused: {refusal.message.rstrip('.')}."
        found = Explanation("refused", sentence, code=refusal.code)
    source = f" The rule is {rule} in the scope {scope}." if rule else ""
    return replace(found, sentence=found.sentence + source, scope=scope, rule=rule)


def _listed_action(catalog: Catalog, name: str) -> Action[Any] | None:
    """None if only its server could say what it is."""
    try:
        return catalog.action(name)
    except Unavailable:
        return None


def _as_sealed(action: Action[Any] | None, arguments: JsonObject) -> JsonObject:
    checked_arguments(arguments)
    if action is None:
        return arguments
    args = action.parse(arguments)
    if isinstance(action, Write):
        args = action.resolve(args, time.time())
        action.target(args)
    return dict(args.model_dump(mode="json", by_alias=True, exclude_unset=True))


def _write(
    policy: Policy,
    scope: str,
    caller: Caller,
    call: Call,
    snapshot: JsonObject | None,
    any_arguments: bool,
) -> Explanation:
    rule = policy.scopes[scope].rule(call.action)
    if rule is None:
        return Explanation("allowed", f"{call.action} runs without approval.")
    condition = rule.allow_when or ""
    unknown = [
        words
        for name, words, missing in (
            ("args", "the arguments", any_arguments),
            ("target", "the target", snapshot is None),
        )
        if missing and condition and name in variables(condition)
    ]
    undecided = f"{call.action} depends on {listed(unknown)}: it runs at once if {condition}."
    try:
        revision = _sealed(policy, scope, caller, call, snapshot)
    except Refusal as refusal:
        if not unknown:
            raise
        sentence = f"{undecided} Otherwise it is refused: {refusal.message}"
        return Explanation("depends", sentence, code=refusal.code)
    if not (revision.approvals_needed or unknown):
        return Explanation("allowed", f"{call.action} runs without approval, as {condition}.")

    approvers = tuple(
        person
        for person in dict.fromkeys(policy.scopes[scope].approvers)
        if rule.requester_may_approve or person != caller.id
    )
    names, time_left = [*map(policy.name, approvers)], format_duration(rule.decide_within)
    needs = f"needs the approval of {listed(names, 'or')} within {time_left}"
    if rule.approvals > 1:
        needs = f"needs the approval of {rule.approvals} of {listed(names)} within {time_left}"
    if unknown:
        sentence = f"{undecided} Otherwise it {needs}."
        return Explanation("depends", sentence, approvals=rule.approvals, approvers=approvers)
    cause = f", because {condition} is not true of it" if condition else ""
    sentence = f"{call.action} {needs}{cause}."
    return Explanation("needs_approval", sentence, approvals=rule.approvals, approvers=approvers)


def _sealed(
    policy: Policy, scope: str, caller: Caller, call: Call, snapshot: JsonObject | None
) -> Revision:
    blank = Ticket(
        id="",
        scope=scope,
        origin=Origin("call"),
        requested_by=caller.id,
        run_as=caller.agent,
        created_at=0,
    )
    propose = Propose(
        revision=1,
        action=call.action,
        request=Request(requester=caller.identity, arguments=call.arguments, snapshot=snapshot),
        terms=Terms("", Write.recovery, Write.timeout, Write.check_window),
        target=None,
        earlier=(),
    )
    change = Change(blank, policy, 0)
    Open(caller).apply(change)
    propose.apply(change)
    return change.ticket.current
